"""Inputs aimed at the places where a step could be wrong and noise would not show it."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import ml_dtypes
import numpy as np

from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.subgraph import upstream
from explorer.analysis.verification.traits import SUMS
from explorer.ir import INPUT, Value, is_float
from explorer.ops import families
from explorer.ops.masking import passable_fill
from explorer.ops.runtime import Arrays

_PLAIN_NUMBERS = (0, 1, 0.5, 1.5, 2, 2.5, 3, 6)
_FIRST_INEXACT_INTEGERS = (2**8 + 1, 2**11 + 1, 2**24 + 1, 2**53 + 1)
"""In bfloat16, float16, float32 and float64."""
_LARGEST_INTEGER_TERM = 2**32
"""onnxruntime adds integers up in float64, so the sum of far larger ones depends on their order."""
_MOST_CONSTANTS = 6
_TINY = 16
_MOST_TINY_INPUTS = 4
_SPIKE = 100
_LARGEST_ATTENDED = 256
"""In Q, K and V. The scores then stay above a mask of −1e9, as whoever wrote that mask relies on."""


class Probes:
    """Each probe has the shapes of `template`, and other numbers in the arrays named in `free`."""

    def __init__(self, claim: Claim, template: Arrays, free: Collection[str], random: np.random.Generator) -> None:
        self._traits = claim.traits
        self._template = template
        self._free = {name: template[name] for name in free if _is_numeric(template[name]) and template[name].size}
        self._random = random
        self._ops_before = list(claim.before.ops.values())
        self._ops = [*self._ops_before, *claim.after.ops.values()]
        self._constants = self._pointwise_constants()
        operands = [value for node in claim.after.by_kind["Attention"] for value in node.inputs[:3]]
        sources = upstream(operands, lambda value: None if value.producer.kind == INPUT else value.producer)[1]
        self._attended = {value.name for value in sources if is_float(value.dtype)}

    def signs(self) -> Iterator[Arrays]:
        """Every combination of signs and truth values in the tiny inputs, where noise may not have both."""
        tiny = [name for name, array in self._free.items() if array.size < _TINY][:_MOST_TINY_INPUTS]
        if tiny:
            yield self._with({name: _signed(array, array <= 0) for name, array in self._free.items()})
            for signs in itertools.product((True, False), repeat=len(tiny)):
                yield self._with(
                    {name: _signed(self._free[name], sign) for name, sign in zip(tiny, signs, strict=True)}
                )

    def ends(self) -> Iterator[Arrays]:
        """A spike in the first or the last element, which a maximum or a long sum would otherwise hardly notice."""
        floats = {name: array for name, array in self._free.items() if is_float(array.dtype)}
        for place, height in itertools.product((-1, 0), (_SPIKE, -_SPIKE)) if floats else ():
            spiked = {name: array.copy() for name, array in floats.items()}
            for array in spiked.values():
                array.flat[place] = height
            yield self._with(spiked)

    def landmarks(self) -> Iterator[Arrays]:
        """Numbers at, beside and beyond the step's constants, mixed so that inputs also tie with each other."""
        pools = {name: self._pool(array.dtype) for name, array in self._free.items()}
        rounds = max((math.ceil(len(pools[name]) / array.size) for name, array in self._free.items()), default=0)
        for turn in range(rounds):
            arrays = {}
            for place, (name, array) in enumerate(self._free.items()):
                picks = np.arange(turn * array.size, (turn + 1) * array.size)
                if place:
                    picks = np.where(self._random.random(array.size) < 0.25, picks, self._random.permutation(picks + 1))
                arrays[name] = pools[name][picks % len(pools[name])].reshape(array.shape)
            yield self._with(arrays)

    def fills(self) -> Iterator[Arrays]:
        """Whole tensors of zeros, of ones, and of each constant, so that every channel meets its own."""
        fills = [np.zeros(()), np.ones(()), -np.ones(())]
        if self._traits.is_arithmetic or self._traits.clamps or self._traits.has_delicate_shift:
            fills += [sign * each.astype(np.float64) for each in self._constants for sign in (1, -1)]
        for fill in {each.tobytes(): each for each in fills}.values():
            arrays = {
                name: np.broadcast_to(fill, array.shape).astype(array.dtype)
                for name, array in self._free.items()
                if _broadcasts(fill, array) and self._holds(array.dtype, fill)
            }
            if arrays:
                yield self._with(arrays)

    def sunk_biases(self) -> Iterator[Arrays]:
        """Biases that take every score of a fused attention below the fill of the hidden ones."""
        biases = {
            name: each for name, each in self._free.items() if is_float(each.dtype) and name not in self._attended
        }
        for fill in filter(None, map(passable_fill, self._ops_before)) if biases and self._attended else ():
            yield self._with({name: np.full_like(array, 1.5 * fill) for name, array in biases.items()})

    def largest_constant(self) -> float:
        sizes = (np.abs(each.astype(np.float64)) for each in self._constants)
        return max((float(each[np.isfinite(each)].max(initial=0)) for each in sizes), default=0.0)

    def _with(self, arrays: Mapping[str, np.ndarray]) -> Arrays:
        limit = _LARGEST_ATTENDED
        scored = {name: each.clip(-limit, limit) for name, each in arrays.items() if name in self._attended}
        return {**self._template, **arrays, **scored}

    def _pointwise_constants(self) -> list[np.ndarray]:
        found: list[np.ndarray] = []
        for node in self._ops:
            if node.kind in families.ELEMENTWISE or node.kind == "Pad":
                operands = node.inputs[2:3] if node.kind == "Pad" else node.inputs
                found += [value.array for value in operands if value.is_constant and _is_numeric(value.tensor)]
                found += [np.array(each) for each in node.attributes.values() if isinstance(each, float)]
        distinct = {(each.shape, each.flat[:_TINY].tobytes()): each for each in found if each.size}
        return list(distinct.values())[:_MOST_CONSTANTS]

    def _pool(self, dtype: np.dtype) -> np.ndarray:
        if dtype.kind == "b":
            return np.array([False, True])
        marks: list[Any] = list(_PLAIN_NUMBERS)
        for each in self._constants:
            marks += [number.item() for number in {each.min(), each.max(), each.flat[each.size // 2]}]
        for cast in (node for node in self._ops if node.kind in ("Cast", "CastLike")):
            marks += [*_FIRST_INEXACT_INTEGERS, *_limits(cast.output)]
        if any(node.kind in SUMS and not is_float(node.output.dtype) for node in self._ops):
            marks = [mark for mark in marks if abs(mark) < _LARGEST_INTEGER_TERM]
        marks = [sign * mark for mark in dict.fromkeys(marks) if math.isfinite(mark) for sign in (1, -1)]
        if dtype.kind in "iu":
            info = np.iinfo(dtype)
            numbers = [int(mark) + step for mark in marks for step in (0, 1, -1)]
            if dtype.itemsize < 4 or self._traits.is_unrounded:
                numbers += [info.min, info.max]
            if any(node.kind in ("Div", "Mod") for node in self._ops):  # These would stop the process, or the run.
                numbers = [number for number in numbers if number not in (0, info.min)]
            return np.array([number for number in dict.fromkeys(numbers) if info.min <= number <= info.max], dtype)
        with np.errstate(all="ignore"):
            exact = np.array([mark for mark in marks if self._holds(dtype, np.array(float(mark)))], float).astype(dtype)
            beside = [np.nextafter(exact[exact != 0], dtype.type(toward)) for toward in (np.inf, -np.inf)]
            pool = np.concatenate([exact, *beside, exact + exact])
        pool = np.unique(pool[np.isfinite(pool)])
        return np.append(pool, [np.nan, np.inf, -np.inf] * self._traits.guards).astype(dtype)

    def _holds(self, dtype: np.dtype, numbers: np.ndarray) -> bool:
        """Arithmetic that is regrouped may overflow near the end of a type, and be none the worse for it."""
        if dtype.kind in "biu":
            with np.errstate(all="ignore"):
                return bool((numbers.astype(dtype) == numbers).all())
        largest = float(ml_dtypes.finfo(dtype).max)
        return float(np.abs(numbers).max()) <= (largest if self._traits.is_unrounded else math.sqrt(largest))


def table_rows(indices: Value, depth: int = 3) -> int | None:
    """The length of the shortest table that `indices` look things up in, such as a vocabulary."""
    found = []
    for use in indices.uses:
        if use.kind in ("Gather", "GATHER") and use.inputs[1] is indices and use.inputs[0].shape:
            found.append(use.inputs[0].shape[use.attributes.get("axis", 0)])
        elif depth and use.kind in ("Reshape", "Cast", "Squeeze", "Unsqueeze", "Identity") and use.inputs[0] is indices:
            found.append(table_rows(use.output, depth - 1) or 0)
    return min((rows for rows in found if isinstance(rows, int) and rows), default=None)


def every_row(template: Arrays, name: str, rows: int, shape: tuple[int, ...]) -> Iterator[Arrays]:
    """Indices of this shape that take each row of a table in turn, and last of all count from its end."""
    size, dtype = math.prod(shape), template[name].dtype
    for start in range(0, rows, size):
        yield {**template, name: (np.arange(start, start + size) % rows).astype(dtype).reshape(shape)}
    yield {**template, name: (-1 - np.arange(size) % rows).astype(dtype).reshape(shape)}


def _limits(value: Value) -> list[Any]:
    if value.dtype is not None and value.dtype.kind in "iu":
        return [np.iinfo(value.dtype).max + 1]
    return [float(ml_dtypes.finfo(value.dtype).max)] if is_float(value.dtype) else []


def _is_numeric(array: Any) -> bool:
    dtype = getattr(array, "dtype", None)
    return dtype is not None and (dtype.kind in "biu" or is_float(dtype))


def _broadcasts(fill: np.ndarray, array: np.ndarray) -> bool:
    return fill.ndim <= array.ndim and all(
        a in (1, b) for a, b in zip(fill.shape[::-1], array.shape[::-1], strict=False)
    )


def _signed(array: np.ndarray, is_positive: Any) -> np.ndarray:
    if array.dtype.kind == "b":
        return np.broadcast_to(is_positive, array.shape).copy()
    size = np.where(array == 0, 1, np.abs(array))
    signed = np.where(is_positive, size, 0 if array.dtype.kind == "u" else -size)
    return np.where(np.isinf(array), array, signed).astype(array.dtype)  # A real mask's −∞ stays a mask.
