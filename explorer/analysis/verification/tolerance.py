"""Tells rounding from error.

A difference is rounding if it is small for its type and the numbers around it, if the original moves as far when its
inputs and weights move by one unit in the last place (ulp), or if a run in float64 shows the original to be at fault.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import ml_dtypes
import numpy as np

from explorer.analysis.verification.magnitudes import around, largest_ordinary, surrounding, surrounding_at
from explorer.ir import Value, is_float, shape_text

_HOPELESS = 0.25
"""A tolerance above this share of a tensor's largest number would let real errors through."""
_MOST_KERNEL_NOISE = 2**-6
_MOST_SUMMING_NOISE = 2**-10
_MOST_LOST = 0.25
_LAST_PLACES_OF_A_GUARD = 256


class Precision(NamedTuple):
    """`share` is of the numbers around an element, and `margin` multiplies what one ulp does to the original."""

    epsilon: float
    share: float
    margin: float
    smallest: float
    drift_from: Literal["the element", "its slice", "the tensor"] = "its slice"
    """Whose movement under a nudge excuses an element."""

    @classmethod
    def of(cls, values: Iterable[Value]) -> Precision:
        """That of the coarsest float among `values`."""
        dtypes = {value.dtype for value in values if is_float(value.dtype)} or {np.dtype(np.float32)}
        info = max((ml_dtypes.finfo(dtype) for dtype in dtypes), key=lambda info: float(info.eps))
        epsilon, smallest = float(info.eps), 4 * float(info.smallest_subnormal)
        if info.bits == 16:
            return cls(epsilon, 3 * epsilon, 2, smallest)
        return cls(epsilon, max(64 * epsilon, 1e-12), 8, max(smallest, float(info.tiny)))

    @property
    def is_half(self) -> bool:
        return self.epsilon > 1e-4

    def accumulated(self) -> Precision:
        """For the result of many rewritten ops in a row."""
        return self._replace(share=self.share * (4 if self.is_half else 16), margin=2 * self.margin)

    def of_serial_sum(self, terms: float) -> Precision:
        """Each addition rounds by half an ulp of the sum so far. Equal terms, as in a blank image, round alike."""
        return self._replace(share=max(self.share, min(terms * self.epsilon / 2, _MOST_SUMMING_NOISE)))


FLOAT32 = Precision.of(())
EXACT = Precision(0, 0, 0, 0)


class Reruns(NamedTuple):
    """Other runs of the same tensor. Each is asked for only if what came before it leaves a difference unexplained."""

    nudged: Callable[[], Iterable[Any]] = tuple
    """The original's results after moves of one ulp."""
    old_in_float64: Callable[[], Any] = lambda: None
    new_in_float64: Callable[[], Any] = lambda: None


NO_RERUNS = Reruns()


class Difference(NamedTuple):
    """`mismatch` is empty if rounding explains it. `drift` is how far one ulp moves the original, where measured."""

    error: float | None
    tolerance: float | None
    mismatch: str = ""
    peak: float = 0.0
    drift: float = 0.0

    @property
    def is_swamped(self) -> bool:
        """Whether the tolerance is so large beside the tensor that staying within it says nothing."""
        return not self.mismatch and bool(self.error and self.peak) and (self.tolerance or 0) > _HOPELESS * self.peak


def figure(number: float, digits: int = 2) -> str:
    return f"{number:.{digits}g}".replace("e-0", "e-").replace("e+0", "e")


def agreement(error: float | None) -> str:
    return f"same result within {figure(error)}" if error else "same result exactly"


def difference(
    expected: Any,
    actual: Any,
    precision: Precision,
    reruns: Reruns = NO_RERUNS,
    *,
    is_quantized: bool = False,
    only_where_finite: bool = False,
) -> Difference:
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
        gaps = _Gaps(expected, actual, precision, only_where_finite=only_where_finite)
        if expected.dtype.kind in "biu":
            return gaps.of_integers(reruns, is_quantized=is_quantized)
        return gaps.of_floats(reruns)


class _Gaps:
    """How far apart two tensors are at each element, and how much of that has been explained so far."""

    def __init__(
        self, expected: np.ndarray, actual: np.ndarray, precision: Precision, *, only_where_finite: bool
    ) -> None:
        self._precision = precision
        self._only_where_finite = only_where_finite
        self._want, self._got = _widened(expected), _widened(actual)
        self._integers = expected if expected.dtype.kind in "iu" else None
        self._gap = _distance(self._want, self._got) if self._integers is None else _integer_distance(expected, actual)
        self._size = np.abs(self._want)
        self._peak = float(self._size.max())
        if not np.isfinite(self._peak):
            finite = np.isfinite(self._want)
            self._size = np.where(finite, self._size, 0)
            self._gap = np.where(finite, self._gap, 0) if only_where_finite else self._gap
            self._peak = float(self._size.max())
        self._allowed = np.asarray(0.0)
        self._drift = 0.0

    def of_integers(self, reruns: Reruns, *, is_quantized: bool) -> Difference:
        self._allowed = np.asarray(float(is_quantized))
        if not is_quantized and self._precision.drift_from == "its slice":
            self._precision = self._precision._replace(drift_from="the element")
        self._allow_for_drift(reruns.nudged)
        return self._at_worst()._replace(peak=self._peak if self._drift else 0.0)

    def of_floats(self, reruns: Reruns) -> Difference:
        precision = self._precision
        floor = 2 * precision.epsilon * largest_ordinary(self._size, self._peak) + precision.smallest
        place = np.unravel_index(self._gap.argmax(), self._gap.shape)
        if self._gap[place] <= floor:  # The usual case, which needs the tolerance at one place only.
            tolerance = floor + precision.share * around(self._size, place)
            return Difference(float(self._gap[place]), tolerance, "", self._peak)
        doubtful = np.flatnonzero(self._gap > floor)
        gaps = self._gap.flat[doubtful]
        allowed = floor + precision.share * surrounding_at(self._size, self._peak, doubtful)
        if (gaps <= allowed).all():
            return Difference(float(self._gap[place]), float(allowed[gaps.argmax()]), "", self._peak)
        self._allowed = floor + precision.share * surrounding(self._size)
        if np.isfinite(self._gap[place]):
            self._allow_for_drift(reruns.nudged)
            self._ask_float64(reruns)
        else:
            self._ask_float64(reruns)
            self._allow_for_drift(reruns.nudged)
        return self._at_worst()

    def _is_explained(self) -> bool:
        return not (self._gap > self._allowed).any()

    def _allow_for_drift(self, nudged: Callable[[], Iterable[Any]]) -> None:
        if self._is_explained():
            return
        base, moved = self._allowed, np.zeros(self._gap.shape)
        for result in nudged():
            if result is not None and np.shape(result) == self._want.shape:
                if self._only_where_finite and self._precision.is_half:  # The runtime's float32 hid an overflow.
                    self._gap = np.where(np.isinf(self._gap) & ~np.isfinite(result), 0, self._gap)
                moved = np.maximum(moved, self._movement(result))
                self._drift = float(moved.max())
                self._allowed = base + self._precision.margin * _spread(moved, self._precision)
                if self._is_explained():
                    return

    def _movement(self, result: np.ndarray) -> np.ndarray:
        if self._integers is not None:
            return _integer_distance(self._integers, result)
        return np.nan_to_num(np.abs(_widened(result) - self._want), nan=0, posinf=0)

    def _ask_float64(self, reruns: Reruns) -> None:
        """Where the new side is nearer to the original's exact result than the original is, the gap is to that."""
        if self._is_explained() or np.shape(truth := reruns.old_in_float64()) != self._want.shape or truth is None:
            return
        self._gap = np.minimum(self._gap, _distance(truth, self._got))
        if self._only_where_finite:
            self._gap = np.where(np.isfinite(truth), self._gap, 0)
        if self._is_explained() or np.shape(ideal := reruns.new_in_float64()) != self._want.shape or ideal is None:
            return
        # The two are the same in exact arithmetic, and the kernel of the new op rounds more.
        is_same = _distance(truth, ideal) <= self._allowed
        noise = np.minimum(self._gap, _MOST_KERNEL_NOISE * surrounding(self._size))
        self._allowed = np.where(is_same, np.maximum(self._allowed, noise), self._allowed)

    def _at_worst(self) -> Difference:
        gap, allowed = self._gap, np.broadcast_to(self._allowed, self._gap.shape)
        if wrong := np.count_nonzero(np.isinf(gap)):
            return Difference(np.inf, None, f"differs by NaN or infinity in {wrong:,} of {gap.size:,} elements")
        beyond = gap > allowed
        place = np.where(beyond, gap, 0).argmax() if beyond.any() else gap.argmax()
        error, tolerance = float(gap.flat[place]), float(allowed.flat[place])
        limit = f"rounding explains {figure(tolerance)}" if tolerance else "it must be exact"
        mismatch = f"is off by {figure(error)}, where {limit}" if beyond.any() else ""
        return Difference(error, tolerance, mismatch, self._peak, self._drift)


def lost_term(
    expected: Any, actual: Any, precision: Precision, reruns: Reruns, negligible: Any, *, is_guard: bool
) -> Difference | None:
    """An element that is small, steady and gone: a bias or an epsilon that was merged into a far larger number."""
    if not is_float(getattr(expected, "dtype", None)) or np.array_equal(expected, actual):
        return None
    most_lost = min(_MOST_LOST, _LAST_PLACES_OF_A_GUARD * precision.epsilon) if is_guard else _MOST_LOST
    with np.errstate(all="ignore"):
        want = _widened(expected)
        gap = _distance(want, _widened(actual))
        lost = (gap > most_lost * np.abs(want)) & (np.abs(want) > 4 * precision.smallest) & np.isfinite(gap)
        lost &= gap > negligible
        if lost.any() and (truth := reruns.old_in_float64()) is not None:
            lost &= gap > precision.margin * _distance(want, truth)
        for result in reruns.nudged() if lost.any() else ():
            if result is not None:
                lost &= gap > precision.margin * _distance(want, _widened(result))
            if not lost.any():
                break
    if not lost.any():
        return None
    place = lost.argmax()
    wanted, got = float(want.flat[place]), float(actual.flat[place])
    mismatch = f"holds {figure(got, 6)} in place of {figure(wanted, 6)}, so a small term has been lost"
    return Difference(float(gap.flat[place]), most_lost * abs(wanted), mismatch)


def _spread(moved: np.ndarray, precision: Precision) -> np.ndarray:
    if precision.drift_from == "the element":
        return moved
    return surrounding(moved, least_ceiling=0) if precision.drift_from == "its slice" else np.asarray(moved.max())


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Infinite where just one is NaN, and zero where both are, or both are the same infinity."""
    gap = np.asarray(a - b)
    gap = np.abs(gap, out=gap) if gap.dtype.kind == "f" else np.asarray(np.abs(gap))
    if not np.isnan(gap.max(initial=0)):
        return gap
    alike = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(alike, 0, np.where(np.isnan(gap), np.inf, gap))


def _integer_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Exact even for large neighbours, which are one float."""
    return np.asarray(np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64), np.float64)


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
