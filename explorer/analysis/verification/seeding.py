"""Made-up inputs for a subgraph, true to everything that a pass may know about them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from explorer.analysis.verification.subgraph import upstream
from explorer.errors import Decline
from explorer.ir import INPUT, Dim, Graph, Shape, Value, is_float
from explorer.ir.types import ANY_LENGTH
from explorer.ops import dialect_of, families
from explorer.ops.affine import Channels
from explorer.ops.runtime import Arrays
from explorer.ops.symbols import terms

MOST_ELEMENTS = 2**28
_LENGTHS = ((3, 7, 9, 11), (12,), (1,), (2,), (64,))
"""For symbols, in turn. Real lengths are mostly even, so the first try is odd and unequal ones."""
_RANKS = (4, 3, 2, 1, 5, 0)
_LONG, _LONGEST = 300, 2**21
_MOST_SYMBOLS_VARIED = 4
_MOST_NUMBERS_READ = 16
_SPREAD = 3
"""Wide integers within this spread are never negative, so that they can serve as indices."""
_SPREAD_OF_INTEGER_DATA = 100
_PERIOD = 100_003
"""Of seeded floats. It is prime, so rows differ."""


@cache
def _normal_numbers() -> np.ndarray:
    """Drawing fresh numbers would take longer than running most subgraphs. Two periods, so that one starts anywhere."""
    return np.tile(np.random.default_rng(0).standard_normal(_PERIOD, np.float32), 2)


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
    size, shift = math.prod(shape), int(random.integers(_PERIOD // 2))
    start = shift if size <= _PERIOD // 2 else _PERIOD - shift
    with np.errstate(all="ignore"):  # Some 4-bit types cannot hold them.
        numbers = (_normal_numbers()[start : start + min(size, _PERIOD)] * spread).astype(dtype, copy=False)
    return numbers.reshape(shape) if size <= _PERIOD else np.resize(numbers, shape)


def refilled(arrays: Arrays, free: Collection[str], spread: float, random: np.random.Generator) -> Arrays:
    """Other numbers for the floats among `free`, in the same shapes."""
    floats = (name for name in free if is_float(getattr(arrays[name], "dtype", None)))
    return {**arrays, **{name: seeded_array(arrays[name].dtype, arrays[name].shape, spread, random) for name in floats}}


class Layout(NamedTuple):
    """A length for each symbol, and the rank of the inputs whose rank is unknown."""

    lengths: Mapping[str, int]
    rank: int


class Seeder:
    """Arrays for the inputs of a subgraph: equal symbols get equal lengths, and known elements are kept."""

    def __init__(
        self, inputs: Sequence[Value], part: Graph, free: Collection[str], random: np.random.Generator
    ) -> None:
        self._inputs = inputs
        self._free = free
        self._random = random
        self._channels, self._layer_inputs = _first_layer(part)
        floats = [value.dtype for value in part.values.values() if is_float(value.dtype)]
        self._usual_type = np.dtype(floats[0] if floats else np.float32)
        self._divides = bool(part.by_kind["Div"] or part.by_kind["Mod"])
        self._ranks = _RANKS if any(value.shape is None for value in inputs) else _RANKS[:1]
        self._tried: set[Hashable] = set()

    def guesses(self, real: Arrays | None) -> Iterator[Layout]:
        """Layouts on which the subgraph may run. The lengths of the `real` arrays come last."""
        if any(value.type.opaque for value in self._inputs):
            return
        for lengths in _LENGTHS:
            yield from (self._layout(lengths, rank, {}) for rank in self._ranks)
        if real:
            shapes = [(value.shape or (), real[value.name].shape) for value in self._inputs]
            pairs = (pair for dims, lengths in shapes for pair in zip(dims, lengths, strict=False))
            yield self._layout(_LENGTHS[0], self._ranks[0], {dim: n for dim, n in pairs if isinstance(dim, str)})

    def variations(self, layout: Layout, long: Sequence[int], emptied: Collection[str]) -> Iterator[Layout]:
        """Other ranks, lengths of 1, the other parity, each length in turn `long`, and those of `emptied` 0."""
        lengths, rank = layout
        symbols = [each for each in lengths if each not in self._channel_symbols(rank)][-_MOST_SYMBOLS_VARIED:]
        ones = {**lengths, **dict.fromkeys(symbols, 1)}
        changes = [ones, {symbol: lengths[symbol] + 1 for symbol in symbols}]
        if long or len(self._inputs) > 1:
            changes += [{symbol: 1} for symbol in symbols]
        for symbol, length in itertools.product(symbols, long):
            changes += [{symbol: length} if length < _LONG else {**ones, symbol: length}]
        changes += [{symbol: 0} for symbol in symbols if symbol in emptied]
        yield from (Layout({**lengths, **change}, rank) for change in changes)
        yield from (self._layout(_LENGTHS[0], other, {}) for other in self._ranks)

    def arrays(self, layout: Layout, most_elements: int = MOST_ELEMENTS) -> Arrays | None:
        """None if they would be too large, or if this layout has been tried."""
        symbols = _Symbols(_LENGTHS[0], layout.lengths)
        shapes = tuple(tuple(map(symbols.length, _shape(value, layout.rank))) for value in self._inputs)
        key = (shapes, *layout.lengths.values())
        if key in self._tried or sum(map(math.prod, shapes)) > most_elements:
            return None
        self._tried.add(key)
        return {
            value.name: self._array(value, shape, symbols) for value, shape in zip(self._inputs, shapes, strict=True)
        }

    def _array(self, value: Value, shape: tuple[int, ...], symbols: _Symbols) -> np.ndarray:
        dtype = self._usual_type if value.dtype is None else value.dtype
        if value.type.contents is not None:
            elements = [1 if each is None else symbols.length(each) for each in value.type.contents]
            return np.array(elements, dtype).reshape(shape)
        spread = _SPREAD_OF_INTEGER_DATA if dtype.kind in "iu" and value.name in self._free else _SPREAD
        array = seeded_array(dtype, shape, spread, self._random)
        return _without_zeros(array) if self._divides else array

    def _layout(self, lengths: tuple[int, ...], rank: int, given: Mapping[str, int]) -> Layout:
        symbols = _Symbols(lengths, {**self._channel_symbols(rank), **given})
        for value in self._inputs:
            for dim in (*_shape(value, rank), *(value.type.contents or ())):
                symbols.length(dim or 0)
        return Layout(symbols.chosen, rank)

    def _channel_symbols(self, rank: int) -> dict[str, int]:
        if self._channels is None:
            return {}
        axis, count = self._channels.axis, self._channels.count
        shapes = (_shape(value, rank) for value in self._layer_inputs)
        dims = (shape[axis] for shape in shapes if len(shape) >= -axis)
        return {dim: count for dim in dims if isinstance(dim, str)}


def long_lengths(sides: Iterable[Graph]) -> list[int]:
    """Lengths at and just past the small integers that these subgraphs hold, such as the end of a Slice."""
    numbers = {_LONG}
    for node in (node for side in sides for node in side.walk()):
        if node.tensor and node.tensor.dtype.kind == "i" and node.tensor.size <= _MOST_NUMBERS_READ:
            numbers.update(map(abs, node.tensor.array.ravel().tolist()))
        for name in ("starts", "ends", "kernel_shape", "strides", "split"):
            numbers.update(map(abs, node.attributes.get(name, ())))
    largest = sorted(number for number in numbers if 1 < number <= _LONGEST)[-3:]
    return sorted({2, *(number + 1 for number in largest), *(number for number in largest if number < _LONG)})


def _without_zeros(array: np.ndarray) -> np.ndarray:
    return np.where(array == 0, 1, array).astype(array.dtype) if array.dtype.kind in "iu" else array


def _shape(value: Value, rank: int) -> Shape:
    return tuple(f"{ANY_LENGTH}axis{axis}" for axis in range(rank)) if value.shape is None else value.shape


def _first_layer(part: Graph) -> tuple[Channels | None, list[Value]]:
    """How many channels the first layer wants, and the inputs that reach it, whose type may not say."""
    for node in part.ops.values():
        is_norm = node.kind in families.NORMS
        if is_norm or node.kind in families.LINEAR:
            try:
                layer = dialect_of(part).layer(node)
                channels = layer.output_channels if is_norm else layer.input_channels
            except Decline:
                if is_norm:  # It keeps its input's shape, so the next layer can tell.
                    continue
                break
            return channels, upstream(node.inputs, lambda v: None if v.producer.kind == INPUT else v.producer)[1]
    return None, []


class _Symbols:
    def __init__(self, lengths: tuple[int, ...], chosen: Mapping[str, int]) -> None:
        self._lengths = lengths
        self.chosen = dict(chosen)

    def length(self, dim: Dim) -> int:
        return sum(count * math.prod(map(self._choose, term)) for term, count in terms(dim).items())

    def _choose(self, symbol: str) -> int:
        return self.chosen.setdefault(symbol, self._lengths[len(self.chosen) % len(self._lengths)])
