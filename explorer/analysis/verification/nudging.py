"""Moving numbers by one unit in the last place (ulp), to see how much of a result is rounding."""

from dataclasses import replace
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from explorer.ir import CONSTANT, Graph, Node, Patch, Tensor, Value, is_float
from explorer.ops.runtime import Arrays

_READS_EXACT_NUMBERS = frozenset({"Resize", "Upsample", "Range", "OneHot", "Pow", "Equal", "Cast"})
_LARGEST_UNSHARED = 4096
_SCRAMBLER = 0x9E3779B97F4A7C15


class Nudge(NamedTuple):
    """One way to move every number up or down. Tensors near each other go opposite ways in one of attempts 0 to 2.

    With `keeps_ties`, equal magnitudes move alike and round numbers such as 1 or 255 stay, so that `1 - mask` is
    still zero and `x >= 6` still a tie.
    """

    attempt: int
    keeps_ties: bool = False
    least_epsilon: float = 0
    """That of a coarser type which stands in for the numbers' own."""

    def arrays(self, arrays: Arrays) -> Arrays:
        turn = -1 if self.attempt // 3 == 1 else 0  # Or an input would always move as the weight in its place does.
        return {name: self._moved(array, place ^ turn) for place, (name, array) in enumerate(arrays.items())}

    def weights(self, part: Graph, *, spare_lengths: bool = False) -> Graph:
        """Alter the constants of a subgraph, but none that must be exact.

        With `spare_lengths`, none that goes into a scalar or a vector either, since those may end up in a shape, and
        no small whole number, since `1 - mask` has to be exactly zero.
        """
        for node in list(part.by_kind[CONSTANT]):
            if node.tensor and node.tensor.size <= _LARGEST_UNSHARED and is_float(node.tensor.dtype):
                _unshare(part, node)
        for place, node in enumerate(list(part.by_kind[CONSTANT])):
            readers = node.output.readers
            if not (node.tensor and is_float(node.tensor.dtype) and readers):
                continue
            may_be_length = any(reader.tensor is None and reader.output.rank in (0, 1) for reader in readers)
            is_spared = spare_lengths and (may_be_length or _is_small_whole_number(node.tensor))
            if not is_spared and not any(reader.kind in _READS_EXACT_NUMBERS for reader in readers):
                moved = replace(node, tensor=Tensor.of(self._moved(node.tensor.array, place)))
                part.apply(Patch((node,), (moved,)))
        return part

    def _moved(self, array: Any, place: int) -> Any:
        """Zero stays zero."""
        if not isinstance(array, np.ndarray) or not is_float(array.dtype):
            return array
        info = ml_dtypes.finfo(array.dtype)
        if self.keeps_ties:
            bits = np.asarray(np.abs(array)).view(f"u{array.dtype.itemsize}").astype(np.uint64)
            scrambled = bits if self.attempt < 2 else np.multiply(bits, np.uint64(_SCRAMBLER)) >> np.uint64(40)
            upward = scrambled >> np.uint64(self.attempt) & np.uint64(1)
            moves = bits % np.uint64(2 ** (info.nmant // 2)) != 0
        else:
            upward = np.random.default_rng(self.attempt).integers(0, 2, array.shape, bool)
            upward, moves = upward ^ bool(place >> self.attempt % 3 & 1), True
        epsilon = array.dtype.type(max(float(info.eps), self.least_epsilon))
        with np.errstate(all="ignore"):
            moved = array + np.where(upward, epsilon, -epsilon) * array
            return np.where(np.isfinite(moved) & moves, moved, array).astype(array.dtype)


NUDGES = tuple(Nudge(attempt) for attempt in range(9))
TIE_KEEPING_NUDGES = tuple(Nudge(attempt, keeps_ties=True) for attempt in range(12))


def _is_small_whole_number(tensor: Tensor) -> bool:
    return tensor.size == 1 and tensor.array.item() in range(-256, 257)


def _unshare(part: Graph, constant: Node) -> None:
    """In `x + c - c`, moving the one `c` would cancel out, and hide the digits that the sum loses."""
    shared = constant.output
    for number, reader in enumerate(shared.readers[1:]):
        own = Value(f"{shared.name} (copy {number})", shared.type)
        inputs = tuple(own if value is shared else value for value in reader.inputs)
        copy = replace(constant, name=own.name, outputs=(own,), source=None)
        part.apply(Patch(added=(copy,), rewired=((reader, reader.rewired(inputs, reader.outputs)),)))
