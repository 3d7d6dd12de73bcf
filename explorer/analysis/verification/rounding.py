"""Tells rounding from error.

A difference is rounding if it is small for its type and the numbers around it, or no larger than what the original
itself does when its inputs and weights move by one unit in the last place (ulp).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from explorer.ir import Value, is_float, shape_text

_FEWEST_IN_A_SLICE = 16
_HOPELESS = 0.25
"""A tolerance above this share of a tensor's largest number would let real errors through."""


class Precision(NamedTuple):
    """`share` is of the numbers around an element, and `margin` multiplies what one ulp does to the original."""

    epsilon: float
    share: float
    margin: float
    smallest: float
    drifts_anywhere: bool = False
    """Whether one element's drift excuses them all, since an unsteady model tips at a new place each time."""

    @classmethod
    def of(cls, values: Iterable[Value]) -> Precision:
        """That of the coarsest float among `values`."""
        dtypes = {value.dtype for value in values if is_float(value.dtype)} or {np.dtype(np.float32)}
        info = max((ml_dtypes.finfo(dtype) for dtype in dtypes), key=lambda info: float(info.eps))
        epsilon, smallest = float(info.eps), 4 * float(info.smallest_subnormal)
        if info.bits == 16:
            return cls(epsilon, 3 * epsilon, 2, smallest)
        return cls(epsilon, max(64 * epsilon, 1e-12), 8, max(smallest, float(info.tiny)))

    def accumulated(self) -> Precision:
        """For the result of many rewritten ops in a row."""
        return self._replace(share=self.share * (4 if self.epsilon > 1e-4 else 16), margin=2 * self.margin)


FLOAT32 = Precision.of(())


class Difference(NamedTuple):
    """`mismatch` is empty if rounding explains it. `drift` is how far one ulp moves the original, where measured."""

    error: float | None
    tolerance: float | None
    mismatch: str = ""
    peak: float = 0.0
    drift: float = 0.0

    @property
    def is_drowned(self) -> bool:
        """Whether the original is so unsteady that agreeing with it says nothing."""
        return not self.mismatch and self.drift > 0 and (self.tolerance or 0) > _HOPELESS * self.peak


def figure(number: float, digits: int = 2) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-").replace("e+0", "e")


def agreement(error: float | None) -> str:
    return f"same result within {figure(error)}" if error else "same result exactly"


def difference(
    expected: Any,
    actual: Any,
    precision: Precision,
    nudged: Callable[[], Sequence[Any]] = tuple,
    *,
    is_quantized: bool = False,
    only_where_finite: bool = False,
) -> Difference:
    """`nudged` gives the original's results after moves of one ulp. It is asked only if the type cannot explain all."""
    if not isinstance(expected, np.ndarray) or not isinstance(actual, np.ndarray):
        return _of_containers(expected, actual, precision)
    if expected.shape != actual.shape:
        return Difference(None, None, f"has shape {shape_text(actual.shape)} in place of {shape_text(expected.shape)}")
    if expected.dtype != actual.dtype and not (is_float(expected.dtype) and is_float(actual.dtype)):
        return Difference(None, None, f"is {actual.dtype} in place of {expected.dtype}")
    if np.array_equal(expected, actual):
        return Difference(0.0, 0.0)
    if expected.dtype.kind in "OU":
        return Difference(None, None, f"has other text in {np.count_nonzero(expected != actual):,} of its elements")
    with np.errstate(all="ignore"):
        want, got = _widened(expected), _widened(actual)
        gap, size = np.abs(want - got), np.abs(want)
        if not np.isfinite(gap).all():
            finite = np.isfinite(want)
            alike = (want == got) | (np.isnan(want) & np.isnan(got)) | (~finite & only_where_finite)
            if wrong := np.count_nonzero(~np.isfinite(gap) & ~alike):
                return Difference(np.inf, None, f"differs by NaN or infinity in {wrong:,} of {want.size:,} elements")
            gap, size = np.where(finite, gap, 0), np.where(finite, size, 0)
        peak = float(size.max())
        if expected.dtype.kind in "biu":
            gap = np.maximum(gap, expected != actual)  # Neighbouring large integers are one float.
            allowed = np.asarray(float(is_quantized))
        else:
            floor = 2 * precision.epsilon * peak + precision.smallest
            if gap.max() <= floor:  # The usual case, which needs the tolerance at one place only.
                place = np.unravel_index(gap.argmax(), gap.shape)
                around = min((float(size.take(place[axis], axis).max()) for axis in _sliced(size)), default=peak)
                return Difference(float(gap[place]), floor + precision.share * around, "", peak)
            allowed = floor + precision.share * _surrounding(size)
        drift = 0.0
        if (gap > allowed).any():
            moves = [np.abs(_widened(each) - want) for each in nudged() if np.shape(each) == want.shape]
            if moves:
                moved = np.nan_to_num(np.max(moves, 0), nan=0, posinf=0)
                drift = float(moved.max())
                allowed = allowed + precision.margin * (drift if precision.drifts_anywhere else _surrounding(moved))
        return _at_worst(gap, np.broadcast_to(allowed, gap.shape), peak, drift)


def _at_worst(gap: np.ndarray, allowed: np.ndarray, peak: float, drift: float) -> Difference:
    beyond = gap > allowed
    place = np.where(beyond, gap, 0).argmax() if beyond.any() else gap.argmax()
    error, tolerance = float(gap.flat[place]), float(allowed.flat[place])
    if not beyond.any():
        return Difference(error, tolerance, "", peak, drift)
    limit = f"rounding explains {figure(tolerance)}" if tolerance else "it must be exact"
    return Difference(error, tolerance, f"is off by {figure(error)}, where {limit}", peak, drift)


def _of_containers(expected: Any, actual: Any, precision: Precision) -> Difference:
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        wanted, got = (np.array([each[key] for key in expected]) for each in (expected, actual))
        return difference(wanted, got, precision)
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return worst([difference(a, b, precision) for a, b in zip(expected, actual, strict=True)])
    if expected is None and actual is None:
        return Difference(0.0, 0.0)
    return Difference(None, None, "holds other elements")


def worst(differences: Iterable[Difference]) -> Difference:
    return max(differences, key=lambda each: (bool(each.mismatch), each.error or 0), default=Difference(0.0, 0.0))


def _widened(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind == "c" or array.dtype in (np.float32, np.float64):
        return array
    return array.astype(np.float64)


def _surrounding(sizes: np.ndarray) -> np.ndarray:
    """For each element the largest in its quietest slice, so that a loud channel hides no error in a quiet one."""
    result = np.asarray(sizes.max())
    for axis in _sliced(sizes):
        others = tuple(each for each in range(sizes.ndim) if each != axis)
        result = np.minimum(result, sizes.max(others, keepdims=True))
    return result


def _sliced(array: np.ndarray) -> list[int]:
    """The axes whose slices are large enough to have a scale of their own."""
    return [axis for axis, length in enumerate(array.shape) if 1 < length <= array.size // _FEWEST_IN_A_SLICE]
