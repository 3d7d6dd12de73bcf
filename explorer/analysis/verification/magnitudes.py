"""How large the numbers around an element are. A loud channel or a mask of −1e9 must not speak for the others."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

_FEWEST_IN_A_SLICE = 16
_SAMPLED = 251
_REACH = 256
"""A number this many times as large as the small ones around it is an outlier."""
_ORDINARY = 8.0
"""Kernels such as Sigmoid and Erf are exact only beside numbers of this size, so those are never outliers."""


def largest_ordinary(sizes: np.ndarray, peak: float) -> float:
    """The tensor's largest magnitude, outliers aside."""
    if peak <= _ORDINARY:
        return peak
    return min(peak, _ceiling(sizes, _ORDINARY))


def around(sizes: np.ndarray, place: tuple[Any, ...]) -> float:
    """The largest magnitude in the quietest slice through one element."""
    slices = [sizes.take(place[axis], axis) for axis in _sliced_axes(sizes)] or [sizes]
    quietest = min(slices, key=np.max)
    return max(largest_ordinary(quietest, float(quietest.max())), float(sizes[place]))


def surrounding(sizes: np.ndarray, least_ceiling: float = _ORDINARY) -> np.ndarray:
    """For each element the largest magnitude in its quietest slice, where outliers count only for themselves."""
    largest, ceiling = np.asarray(sizes.max()), np.asarray(_ceiling(sizes, least_ceiling))
    has_outliers = largest > ceiling
    for axis, peaks in _slice_peaks(sizes):
        largest = np.minimum(largest, peaks)
        if has_outliers:
            rows = np.moveaxis(sizes, axis, 0).reshape(sizes.shape[axis], -1)
            ceiling = np.maximum(ceiling, _REACH * _small_ones(rows).reshape(peaks.shape))
    return np.maximum(np.minimum(largest, ceiling), sizes) if has_outliers else largest


def surrounding_at(sizes: np.ndarray, peak: float, places: np.ndarray) -> np.ndarray:
    """`surrounding` at some flat places. Without outliers, it is worked out for those alone."""
    if peak > _ceiling(sizes, _ORDINARY) or not sizes.ndim:
        return np.broadcast_to(surrounding(sizes), sizes.shape).flat[places]
    largest, indices = np.full(len(places), peak, sizes.dtype), np.unravel_index(places, sizes.shape)
    for axis, peaks in _slice_peaks(sizes):
        largest = np.minimum(largest, peaks.ravel()[indices[axis]])
    return largest


def _ceiling(sizes: np.ndarray, least: float) -> float:
    """Whatever lies above it is an outlier."""
    return max(least, _REACH * float(_small_ones(sizes.reshape(1, -1))[0]))


def _slice_peaks(sizes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each sliced axis with the largest number of each slice. An axis is reduced away once it has had its turn."""
    rest = sizes
    for axis in _sliced_axes(sizes):
        yield axis, rest.max(tuple(each for each in range(sizes.ndim) if each != axis), keepdims=True)
        rest = rest.max(axis, keepdims=True)


def _small_ones(rows: np.ndarray) -> np.ndarray:
    """For each row, the magnitude that an eighth of its nonzero numbers lie below. Zero for a row of zeros."""
    if rows.shape[1] > _SAMPLED:
        rows = rows.take(_sampled_places(rows.shape[1]), axis=1)
    ordered = np.sort(rows, axis=1)
    zeros = np.count_nonzero(ordered == 0, axis=1)
    place = np.minimum(zeros + (rows.shape[1] - zeros) // 8, rows.shape[1] - 1)
    return ordered[np.arange(len(rows)), place].astype(np.float64)


@lru_cache(maxsize=256)
def _sampled_places(length: int) -> np.ndarray:
    return np.linspace(0, length - 1, _SAMPLED, dtype=np.intp)


def _sliced_axes(array: np.ndarray) -> list[int]:
    """The axes whose slices are large enough to have a scale of their own."""
    return [axis for axis, length in enumerate(array.shape) if 1 < length <= array.size // _FEWEST_IN_A_SLICE]
