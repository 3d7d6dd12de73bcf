"""TFLite's arithmetic and shape ops in numpy. `NotImplemented` leaves a case to LiteRT."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.ir import Node
from explorer.ops import kernels
from explorer.ops.kernels import Attributes, Kernel
from explorer.ops.tflite.fused_activations import CLAMPS
from explorer.ops.tflite.operands import fused_activation, reshape_option


def _reshape(attributes: Attributes, x: np.ndarray, target: np.ndarray | None = None) -> np.ndarray:
    is_given = target is not None and target.ndim == 1
    return x.reshape(target.tolist() if target is not None and is_given else reshape_option(attributes))


def strided_index(attributes: Attributes, *bounds: Sequence[int]) -> Any:
    """What STRIDED_SLICE takes, as a numpy index."""
    if attributes["ellipsis_mask"] or attributes["new_axis_mask"] or attributes.get("offset"):
        return NotImplemented
    index: list[int | slice] = []
    for axis, (begin, end, stride) in enumerate(zip(*bounds, strict=True)):
        is_open, is_endless, is_dropped = (attributes[f"{m}_mask"] >> axis & 1 for m in ("begin", "end", "shrink_axis"))
        if is_dropped and stride <= 0:
            return NotImplemented
        first = None if is_open else begin
        index.append(first or 0 if is_dropped else slice(first, None if is_endless else end, stride))
    return tuple(index)


def _strided_slice(attributes: Attributes, x: np.ndarray, *bounds: np.ndarray) -> Any:
    index = strided_index(attributes, *(each.tolist() for each in bounds))
    return index if index is NotImplemented else np.array(x[index], x.dtype)


def _slice(_: Attributes, x: np.ndarray, begins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    for axis, (begin, size) in enumerate(zip(begins.tolist(), sizes.tolist(), strict=True)):
        end = x.shape[axis] if size == -1 else begin + size
        if not 0 <= begin <= end <= x.shape[axis]:
            raise ValueError(f"the slice from {begin} to {end} lies outside axis {axis}")
        x = x.take(np.arange(begin, end), axis)
    return x


def _gather(attributes: Attributes, x: np.ndarray, indices: np.ndarray) -> Any:
    if attributes["batch_dims"] or indices.min(initial=0) < 0:
        return NotImplemented
    return kernels.KERNELS["Gather"](attributes, x, indices)


MOVING_KERNELS: dict[str, Kernel] = {
    "CONCATENATION": kernels.KERNELS["Concat"],
    "EXPAND_DIMS": kernels.KERNELS["Unsqueeze"],
    "GATHER": _gather,
    "PACK": lambda attributes, *parts: np.stack(parts, attributes["axis"]),
    "RESHAPE": _reshape,
    "SLICE": _slice,
    "SQUEEZE": lambda attributes, x: x.squeeze(attributes.get("squeeze_dims") or None),
    "STRIDED_SLICE": _strided_slice,
    "TRANSPOSE": lambda _, x, order: x.transpose(order.tolist()),
}
"""These also work on arrays of symbols, which is how shapes are followed."""

_ARITHMETIC = frozenset({"ADD", "SUB", "MUL", "DIV", "NEG"})


def own_result(node: Node, inputs: Sequence[np.ndarray | None]) -> Any:
    first, dtype = inputs[0] if inputs else None, node.output.dtype
    if first is None or dtype is None:
        return NotImplemented
    if node.op_type in MOVING_KERNELS:
        return MOVING_KERNELS[node.op_type](node.attributes, *inputs)
    if node.op_type == "CAST":
        return kernels.cast(first, dtype)
    if node.op_type not in _ARITHMETIC or first.dtype.kind not in "fiu":
        return NotImplemented
    result = np.asarray(kernels.KERNELS[node.kind](node.attributes, *inputs))
    if not np.isfinite(result).all():  # Kernels clamp even without an activation, each in its own way.
        return NotImplemented
    if activation := fused_activation(node):
        low, high = CLAMPS[activation]
        result = np.where(result < low, np.array(low).astype(dtype), result)
        result = np.where(result > high, np.array(high).astype(dtype), result)
    return result
