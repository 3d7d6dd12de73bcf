"""Moving numbers by one unit in the last place (ulp), to see how much of a result is rounding."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from explorer.analysis.verification.program import Arrays
from explorer.ir import CONSTANT, Graph, Node, Patch, Tensor, Value, is_float

ATTEMPTS = (1, 2, 3)
"""Each moves the elements in other directions. Tensors near each other go opposite ways in at least one."""

_READS_EXACT_NUMBERS = frozenset({"Resize", "Upsample", "Range", "OneHot", "Pow", "Equal", "Cast"})
_LARGEST_UNSHARED = 4096


def nudged_arrays(arrays: Arrays, attempt: int) -> Arrays:
    return {name: _nudged(array, attempt, place) for place, (name, array) in enumerate(arrays.items())}


def nudge_weights(part: Graph, attempt: int, *, spare_lengths: bool = False) -> Graph:
    """Alter the constants of an excerpt, but none that must be exact.

    With `spare_lengths`, none that goes into a scalar or a vector either, since those may end up in a shape, and
    no small whole number, since `1 - mask` has to be exactly zero.
    """
    for node in list(part.by_kind[CONSTANT]):
        if node.tensor and node.tensor.size <= _LARGEST_UNSHARED and is_float(node.tensor.dtype):
            _unshare(part, node)
    for place, node in enumerate(part.by_kind[CONSTANT]):
        readers = node.output.readers
        is_spared = spare_lengths and any(reader.tensor is None and reader.output.rank in (0, 1) for reader in readers)
        is_spared = is_spared or (spare_lengths and _is_small_whole_number(node))
        is_exact = any(reader.kind in _READS_EXACT_NUMBERS for reader in readers)
        if node.tensor and is_float(node.tensor.dtype) and readers and not is_spared and not is_exact:
            node.tensor = Tensor.of(_nudged(node.tensor.array, attempt, place))
    return part


def _is_small_whole_number(constant: Node) -> bool:
    return bool(constant.tensor and constant.tensor.size == 1 and constant.tensor.array.item() in range(-256, 257))


def _unshare(part: Graph, constant: Node) -> None:
    """In `x + c - c`, moving the one `c` would cancel out, and hide the digits that the sum loses."""
    shared = constant.output
    for number, reader in enumerate(shared.readers[1:]):
        own = Value(f"{shared.name} (copy {number})", shared.type)
        inputs = tuple(own if value is shared else value for value in reader.inputs)
        copy = replace(constant, name=own.name, outputs=(own,), source=None)
        part.apply(Patch(added=(copy,), rewired=((reader, reader.rewired(inputs, reader.outputs)),)))


def _nudged(array: Any, attempt: int, place: int) -> Any:
    """Zero stays zero."""
    if not isinstance(array, np.ndarray) or not is_float(array.dtype):
        return array
    epsilon = array.dtype.type(ml_dtypes.finfo(array.dtype).eps)
    upward = np.random.default_rng(attempt).integers(0, 2, array.shape, bool) ^ bool(place >> (attempt - 1) & 1)
    with np.errstate(all="ignore"):
        moved = array + np.where(upward, epsilon, -epsilon) * array
        return np.where(np.isfinite(moved), moved, array).astype(array.dtype)
