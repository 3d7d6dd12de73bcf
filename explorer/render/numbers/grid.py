"""Lays a tensor out in rows and columns. Where a cell stands for many elements, it shows the most extreme one."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from explorer.render.numbers.values import drawable, reach

MOST_ROWS, MOST_COLUMNS, MOST_IN_ONE_ROW = 32, 48, 128


class Grid(NamedTuple):
    """`elements` has the flat index of the element that each cell shows. `across` lists the axes of the columns."""

    shape: tuple[int, ...]
    down: int | None
    across: tuple[int, ...]
    elements: np.ndarray

    @property
    def is_reduced(self) -> bool:
        return self.elements.size < math.prod(self.shape)

    def cells(self, array: np.ndarray) -> np.ndarray:
        """What an array that broadcasts against the tensor has in each cell, without repeating a row or a column."""
        if not self.shape:
            return array.reshape(1, 1)
        lengths = (1,) * (len(self.shape) - array.ndim) + array.shape
        varying = {axis for axis, length in enumerate(lengths) if length > 1}
        cells = np.broadcast_to(array, self.shape)[np.unravel_index(self.elements, self.shape)]
        if varying <= {self.down} and (cells == cells[:, :1]).all():
            cells = cells[:, :1]
        if varying <= set(self.across) and (cells == cells[:1]).all():
            cells = cells[:1]
        return cells


def long_axes(shape: Sequence[int]) -> list[int]:
    return [axis for axis, length in enumerate(shape) if length > 1]


def lay_out(arrays: Sequence[np.ndarray], down: int | None = None, across: int | None = None) -> Grid:
    """The grid of the first array, in which the outliers of the others survive too. By default all axes show."""
    shape = arrays[0].shape
    axes = long_axes(shape)
    if len(axes) < 2:
        down = None
    elif down not in axes:
        down = axes[0]
    others = [axis for axis in axes if axis != down]
    columns = (across,) if across in others and across is not None else tuple(others)
    order = [*([] if down is None else [down]), *columns]
    order += [axis for axis in range(len(shape)) if axis not in order]
    height, width = 1 if down is None else shape[down], math.prod(shape[axis] for axis in columns)
    most_columns = MOST_IN_ONE_ROW if down is None else MOST_COLUMNS
    size = math.prod(shape)
    if size == height * width and height <= MOST_ROWS and width <= most_columns:
        return Grid(shape, down, columns, np.arange(size).reshape(shape).transpose(order).reshape(height, width))
    weight = _extremeness(arrays).transpose(order).reshape(height, -1)
    chosen = _block_maxima(weight, _edges(height, MOST_ROWS), _edges(width, most_columns) * (size // height // width))
    place = np.unravel_index(chosen, [shape[axis] for axis in order])
    elements = np.ravel_multi_index([place[order.index(axis)] for axis in range(len(shape))], shape)
    return Grid(shape, down, columns, elements)


def _edges(length: int, most: int) -> np.ndarray:
    count = min(length, most)
    return np.arange(count + 1) * length // count


def _extremeness(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Each array counts against its own range. A NaN stays one, which `argmax` takes for the largest."""
    weight = None
    with np.errstate(all="ignore"):
        for numbers in map(drawable, arrays):
            relative = np.abs(numbers)
            relative /= reach(numbers) or 1
            weight = relative if weight is None else np.maximum(weight, relative, out=weight)
    assert weight is not None
    return weight


def _block_maxima(weight: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The flat index of the largest element in each block."""
    best_column = np.stack([weight[:, start:end].argmax(1) + start for start, end in pairwise(columns)], 1)
    best = np.take_along_axis(weight, best_column, 1)
    best_row = np.stack([best[start:end].argmax(0) + start for start, end in pairwise(rows)])
    return best_row * weight.shape[1] + np.take_along_axis(best_column, best_row, 0)
