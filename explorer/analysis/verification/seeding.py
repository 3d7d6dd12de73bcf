"""Made-up inputs for an excerpt, true to everything that a pass may know about them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from explorer.analysis.verification.program import Arrays
from explorer.errors import Decline
from explorer.ir import Dim, Graph, Shape, Value, is_float
from explorer.ir.types import ANY_LENGTH
from explorer.ops import dialect_of, families
from explorer.ops.affine import Channels

MOST_ELEMENTS = 2**28
_LENGTHS = ((3, 7, 9, 11), (12,), (1,), (2,), (64,))
"""For symbols, in turn. Real lengths are mostly even, so the first try is odd and unequal ones."""
_RANKS = (4, 3, 2, 1, 5)
_SPREAD = 3
"""Wide integers within this spread are never negative, so that they can serve as indices."""
_SPREAD_OF_INTEGER_DATA = 100


@cache
def _normal_numbers() -> np.ndarray:
    """Drawing fresh numbers would take longer than running most excerpts. The count is prime, so rows differ."""
    return np.random.default_rng(0).standard_normal(100_003, np.float32)


def seeded_array(dtype: np.dtype, shape: tuple[int, ...], spread: float, random: np.random.Generator) -> np.ndarray:
    if dtype.kind == "O":
        return np.asarray(random.choice(np.array(["a", "b", "c"], object), shape), object)
    if dtype.kind == "b":
        return np.asarray(random.integers(0, 2, shape, bool))
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        reach = 2**16 if dtype.itemsize <= 2 else math.ceil(spread)
        low = 0 if spread <= _SPREAD and dtype.itemsize > 2 else max(info.min, -reach)
        return np.asarray(random.integers(low, min(info.max, reach), shape, dtype, endpoint=True))
    size, pool = math.prod(shape), _normal_numbers()
    start = int(random.integers(len(pool) // 2))
    numbers = pool[start : start + size] if size <= len(pool) // 2 else np.resize(np.roll(pool, start), size)
    with np.errstate(all="ignore"):  # Some 4-bit types cannot hold them.
        return (numbers * spread).astype(dtype, copy=False).reshape(shape)


def refilled(arrays: Arrays, spread: float, random: np.random.Generator) -> Arrays:
    """Other floats in the same shapes. Integers may be shapes or indices, so they stay."""
    return {
        name: seeded_array(each.dtype, each.shape, spread, random) if is_float(getattr(each, "dtype", None)) else each
        for name, each in arrays.items()
    }


def from_types(inputs: Sequence[Value], part: Graph, random: np.random.Generator) -> Iterator[Arrays]:
    """Guesses at arrays for `inputs`: equal symbols get equal lengths, and known elements are kept."""
    if any(value.type.opaque for value in inputs):
        return
    channels = _first_channels(part)
    ranks = _RANKS if any(value.shape is None for value in inputs) else _RANKS[:1]
    floats = (value.dtype for value in part.values.values() if is_float(value.dtype))
    usual = next(floats, None) or np.dtype(np.float32)
    divides = bool(part.by_kind["Div"] or part.by_kind["Mod"])
    tried = set()
    for lengths in _LENGTHS:
        for rank in ranks:
            symbols = _Symbols(lengths)
            shapes = tuple(symbols.sized(_shape(value, rank), channels) for value in inputs)
            if shapes not in tried and sum(map(math.prod, shapes)) <= MOST_ELEMENTS:
                tried.add(shapes)
                arrays = {}
                for value, shape in zip(inputs, shapes, strict=True):
                    dtype = usual if value.dtype is None else value.dtype
                    if value.type.contents is None:
                        spread = _SPREAD_OF_INTEGER_DATA if dtype.kind in "iu" and is_elementwise(part) else _SPREAD
                        array = seeded_array(dtype, shape, spread, random)
                        arrays[value.name] = _without_zeros(array) if divides else array
                    else:
                        elements = [1 if each is None else symbols.length(each) for each in value.type.contents]
                        arrays[value.name] = np.array(elements, dtype).reshape(shape)
                yield arrays


def is_elementwise(part: Graph) -> bool:
    """If so, its integers are plain numbers, and neither shapes nor indices."""
    return all(node.kind in families.ELEMENTWISE for node in part.ops.values())


def _without_zeros(array: np.ndarray) -> np.ndarray:
    return np.where(array == 0, 1, array).astype(array.dtype) if array.dtype.kind in "iu" else array


def _shape(value: Value, rank: int) -> Shape:
    return tuple(f"{ANY_LENGTH}axis{axis}" for axis in range(rank)) if value.shape is None else value.shape


def _first_channels(part: Graph) -> Channels | None:
    """How many channels the first layer wants, for inputs whose type does not say."""
    for node in part.ops.values():
        if node.kind in families.LINEAR or node.kind in families.NORMS:
            try:
                return dialect_of(part).layer(node).input_channels
            except Decline:
                return None
    return None


class _Symbols:
    def __init__(self, lengths: tuple[int, ...]) -> None:
        self._lengths = lengths
        self._chosen: dict[str, int] = {}

    def sized(self, shape: Shape, channels: Channels | None) -> tuple[int, ...]:
        if channels and len(shape) >= -channels.axis and isinstance(symbol := shape[channels.axis], str):
            self._chosen.setdefault(symbol, channels.count)
        return tuple(map(self.length, shape))

    def length(self, dim: Dim) -> int:
        if not isinstance(dim, str):
            return dim
        if dim.isdigit():
            return int(dim)
        if parts := _split(dim):
            left, sign, right = parts
            return self.length(left) + self.length(right) if sign == "+" else self.length(left) * self.length(right)
        return self._chosen.setdefault(dim, self._lengths[len(self._chosen) % len(self._lengths)])


def _split(symbol: str) -> tuple[str, str, str] | None:
    """The two terms of a symbol such as `(h?1.2*w?1.3)`. A label may hold signs too, but a term never ends in one."""
    if not (symbol.startswith("(") and symbol.endswith(")")):
        return None
    inner, depth = symbol[1:-1], 0
    for place, character in enumerate(inner):
        depth += (character == "(") - (character == ")")
        left = inner[:place]
        if character in "+*" and not depth and (left.isdigit() or ANY_LENGTH in left):
            return left, character, inner[place + 1 :]
    return None
