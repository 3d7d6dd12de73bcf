"""Mul, Div, Add, Sub and BatchNorm with constant operands are all one map: `x * scale + shift`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import ABSENT, Node, Tensor, Value, is_float, shape_text
from explorer.ops.shapes import require_no_widening

DEFAULT_EPSILON = float(np.float32(1e-5))
"""Of ONNX's norms. An attribute is float32 in a float64 model too."""
_AXIS_NAMES = {
    "NCHW": ("the batch", "the channels", "the height", "the width"),
    "NHWC": ("the batch", "the height", "the width", "the channels"),
    "NCW": ("the batch", "the channels", "the length"),
    "NCDHW": ("the batch", "the channels", "the depth", "the height", "the width"),
    "RC": ("the rows", "the columns"),
}


@dataclass(slots=True)
class Channels:
    """Where the channels of a layer's input or output are. `axis` counts from the end; `layout` has every axis."""

    axis: int
    count: int
    layout: str = ""
    least_rank: int = 1
    is_result: bool = True
    """Whether the value is sure to have all the channels. What is broadcast to them may have one."""

    def before_broadcasting(self) -> Channels:
        """For what an op reads to make a layer's input: a constant may be what gives it its rank or its channels."""
        return Channels(self.axis, self.count, self.layout, self.least_rank - 1, is_result=False)

    def axis_text(self, axis: int, rank: int | None) -> str:
        names = _AXIS_NAMES.get(self.layout, ())
        number = f"axis {axis if rank is None else rank + axis}"
        if -axis <= len(names):
            return f"{names[axis]} ({number})"
        return f"the channels ({number})" if axis == self.axis else number


class Affine(NamedTuple):
    """A scale and a shift in float64, one number for each channel or one for all. None means no such part."""

    scale: np.ndarray | None
    shift: np.ndarray | None
    legend: str = ""
    """How `s` and `t` follow from the op's own operands, where they are not simply those."""

    @property
    def size(self) -> int:
        return max(0 if self.scale is None else self.scale.size, 0 if self.shift is None else self.shift.size)

    @property
    def extent(self) -> str:
        return "One number for all channels." if self.size == 1 else f"One number for each of {self.size} channels."

    def action(self, subject: str) -> str:
        """What the map does, to start a sentence with."""
        if self.scale is not None and self.shift is not None:
            return f"Scaling and shifting {subject} per channel" if self.size > 1 else f"Scaling and shifting {subject}"
        verb, part = ("Scaling", self.scale) if self.shift is None else ("Shifting", self.shift)
        assert part is not None
        return f"{verb} {subject} {f'by {part.item():.4g}' if part.size == 1 else 'per channel'}"

    def then(self, later: Affine) -> Affine:
        shift = None if self.shift is None else _combined(np.multiply, self.shift, later.scale)
        return Affine(_combined(np.multiply, self.scale, later.scale), _combined(np.add, shift, later.shift))


class Operands(Mapping[str, Tensor]):
    """The `s` and `t` of a formula. Most steps are never looked at, so these become tensors on demand."""

    __slots__ = ("_scale", "_shift")

    def __init__(self, scale: np.ndarray | None, shift: np.ndarray | None) -> None:
        self._scale, self._shift = scale, shift

    def _arrays(self) -> dict[str, np.ndarray]:
        return {label: part for label, part in (("s", self._scale), ("t", self._shift)) if part is not None}

    def __getitem__(self, label: str) -> Tensor:
        return Tensor.of(self._arrays()[label])

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays())

    def __len__(self) -> int:
        return len(self._arrays())


def _combined(combine: np.ufunc, a: np.ndarray | None, b: np.ndarray | None) -> np.ndarray | None:
    if a is None:
        return b
    return a if b is None else combine(a, b)


def constant_operand(node: Node, data: Value) -> Value:
    return node.inputs[1] if node.inputs[0] is data else node.inputs[0]


def elementwise_affine(node: Node, data: Value) -> Affine:
    """The map that a Mul, Div, Add or Sub applies to `data`, in the shape of its constant."""
    operand = constant_operand(node, data)
    if not is_float(operand.tensor.dtype):
        raise Decline(
            f"{operand} is {operand.dtype}, and only floating-point arithmetic can be regrouped.", blame=operand
        )
    constant = operand.array.astype(np.float64)
    if node.kind == "Mul":
        return Affine(constant, None)
    if node.kind == "Add":
        return Affine(None, constant)
    if node.kind == "Div":
        if not constant.all():
            raise Decline(f"{node} divides by {operand}, which holds a zero.", blame=operand)
        return Affine(np.asarray(1 / constant), None, "s = 1 / divisor")
    if node.inputs[0] is data:
        return Affine(None, np.asarray(-constant), "t = −subtrahend")
    return Affine(np.array(-1.0), constant, "s = −1")


def channel_affine(node: Node, data: Value, channels: Channels) -> Affine:
    """The map that `node` applies to `data`, provided that it treats all of a channel alike."""
    if node.kind == "BatchNormalization":
        return _batch_norm_affine(node, data, channels)
    scale, shift, legend = elementwise_affine(node, data)
    operand = constant_operand(node, data)
    shape = operand.tensor.shape
    for axis in range(-len(shape), 0):
        if shape[axis] != 1 and axis != channels.axis:
            rank = None if data.rank is None else max(data.rank, len(shape))
            raise Decline(
                f"The {'scale' if shift is None else 'shift'} {operand} has shape {shape_text(shape)}, so it runs "
                f"along {channels.axis_text(axis, rank)}, not {channels.axis_text(channels.axis, rank)} alone.",
                blame=operand,
            )
    is_covered_by_layer = channels.is_result and data.shape is None and len(shape) <= channels.least_rank
    if not (is_covered_by_layer and operand.tensor.size == channels.count):
        require_no_widening(operand, data, channels.least_rank)
    return Affine(None if scale is None else scale.ravel(), None if shift is None else shift.ravel(), legend)


def require_inference_mode(norm: Node) -> None:
    if norm.attributes.get("training_mode") or any(value is not ABSENT for value in norm.outputs[1:]):
        raise Decline(
            f"{norm} is in training mode, so it uses the statistics of each batch and not the stored ones.",
            blame=norm,
            remedy="Export the model in evaluation mode.",
        )
    if norm.attributes.get("spatial", 1) != 1:
        raise Decline(
            f"{norm} has spatial=0, so it keeps statistics for every position, not every channel.", blame=norm
        )


def _batch_norm_affine(norm: Node, data: Value, channels: Channels) -> Affine:
    require_inference_mode(norm)
    rank = data.rank or len(channels.layout)
    if not rank or 1 - rank != channels.axis:
        where = f"{data} has them on axis {rank + channels.axis}" if rank else f"the rank of {data} is unknown"
        raise Decline(f"{norm} takes axis 1 for the channels, but {where}.", blame=norm)
    gamma, beta, mean, variance = [value.tensor.peek().astype(np.float64) for value in norm.inputs[1:]]
    if not gamma.shape == beta.shape == mean.shape == variance.shape == (channels.count,):
        raise Decline(f"{norm} has {gamma.size} channels, and the layer has {channels.count}.", blame=norm)
    with np.errstate(all="ignore"):
        scale = gamma / np.sqrt(variance + norm.attributes.get("epsilon", DEFAULT_EPSILON))
        return Affine(scale, beta - mean * scale, "s = γ / √(σ² + ε), t = β − μ × s")
