"""Made-up inputs for an excerpt, true to everything that a pass may know about them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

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
        low, high = (info.min, info.max) if dtype.itemsize <= 2 else (0, 3)
        return np.asarray(random.integers(low, high, shape, dtype, endpoint=True))
    size, pool = math.prod(shape), _normal_numbers()
    start = int(random.integers(len(pool) // 2))
    numbers = pool[start : start + size] if size <= len(pool) // 2 else np.resize(np.roll(pool, start), size)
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
    dtypes = [value.dtype for value in part.values.values() if is_float(value.dtype)]
    usual = dtypes[0] if dtypes else None
    tried = set()
    for lengths in _LENGTHS:
        for rank in ranks:
            symbols = _Symbols(lengths)
            shapes = tuple(symbols.sized(_shape(value, rank), channels) for value in inputs)
            if shapes not in tried and sum(map(math.prod, shapes)) <= MOST_ELEMENTS:
                tried.add(shapes)
                yield {
                    value.name: _filled(value, value.dtype or usual or np.dtype(np.float32), shape, symbols, random)
                    for value, shape in zip(inputs, shapes, strict=True)
                }


def _shape(value: Value, rank: int) -> Shape:
    return tuple(f"{ANY_LENGTH}axis{axis}" for axis in range(rank)) if value.shape is None else value.shape


def _filled(value: Value, dtype: np.dtype, shape: tuple[int, ...], symbols: _Symbols, random: Any) -> np.ndarray:
    if value.type.contents is None:
        return seeded_array(dtype, shape, 3, random)
    return np.array([1 if each is None else symbols.length(each) for each in value.type.contents], dtype).reshape(shape)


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
