"""The padding and the windows of ONNX's ops, read the same way at every opset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.ir import Dim, Node
from explorer.ops.operands import integers, number
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.windows import Padding, Slide

_NEUTRAL = {"strides": 1, "dilations": 1, "pads": 0, "output_padding": 0}


def padding(pad: Node) -> Padding:
    amounts, axes = integers(pad, 1, "pads"), integers(pad, 3, "axes")
    rank = pad.inputs[0].rank if axes else len(amounts) // 2
    has_stray_axis = rank and any(abs(axis) > rank for axis in axes)
    if has_stray_axis or len(amounts) != 2 * (len(axes) or pad.inputs[0].rank or rank or 0):
        raise Decline(f"{pad} has {len(amounts)} amounts, which do not fit its axes.", blame=pad)
    if rank is None:
        raise Decline(f"{pad} names its axes, and the rank of {pad.inputs[0]} is unknown.", blame=pad)
    spread = np.zeros((2, rank), int)
    spread[:, list(axes or range(rank))] = np.reshape(amounts, (2, -1))
    before, after = spread.tolist()
    return Padding(tuple(before), tuple(after), pad.attributes.get("mode", "constant"), number(pad, 2, "value", 0.0))


def slides(node: Node, sizes: Sequence[int]) -> list[Slide]:
    """How the window of a pool moves along each spatial axis of an input of these sizes."""
    return _slides(node.attributes, sizes)


def _slides(attributes: Mapping[str, Any], sizes: Sequence[int]) -> list[Slide]:
    count = len(sizes)
    strides, dilations = (attributes.get(name, (1,) * count) for name in ("strides", "dilations"))
    auto_pad = attributes.get("auto_pad", "NOTSET")
    pads = attributes.get("pads", (0,) * 2 * count) if auto_pad in ("NOTSET", "") else (0,) * 2 * count
    result = []
    for axis, size in enumerate(sizes):
        kernel = (attributes["kernel_shape"][axis] - 1) * dilations[axis] + 1
        slide = Slide(size, kernel, strides[axis], pads[axis], pads[axis + count], bool(attributes.get("ceil_mode")))
        if auto_pad.startswith("SAME"):
            slide = slide.same()
        result.append(slide._replace(before=slide.after, after=slide.before) if auto_pad == "SAME_LOWER" else slide)
    return result


def lacks_a_window(attributes: Mapping[str, Any], sizes: Sequence[Dim]) -> bool:
    """Whether a known size is too short for one window. onnxruntime may give one even so, averaged as it pleases."""
    axes = _slides(attributes, [size if isinstance(size, int) else 0 for size in sizes])
    return any(isinstance(size, int) and axis.length < 1 for size, axis in zip(sizes, axes, strict=True))


def same_amounts(node: Node) -> tuple[int, ...]:
    """What a convolution or a pool with a SAME `auto_pad` adds to its input, in the form of `pads`."""
    data, attributes = node.inputs[0], node.attributes
    weight = node.input(1)
    window = attributes.get("kernel_shape") or ((weight and weight.type.static_shape) or ())[2:]
    if not window:
        raise Decline(f"{node} has auto_pad={attributes['auto_pad']}, and its window is unknown.", blame=node)
    sizes = []
    for axis, stride in enumerate(attributes.get("strides", (1,) * len(window)), 2):
        size = data.shape[axis] if data.shape else None
        if not isinstance(size, int) and stride > 1:
            reason = f"With auto_pad and a stride of {stride}, what {node} pads depends on a length of {data}."
            raise Decline(reason, blame=node, remedy=FIX_INPUT_SHAPES)
        sizes.append(size if isinstance(size, int) else 1)  # With a stride of 1, any length gives the same.
    found = _slides({**attributes, "kernel_shape": window}, sizes)
    if any(slide.overhang < -1 for slide in found):
        raise Decline(f"{node} has auto_pad and a stride longer than its window, where runtimes differ.", blame=node)
    return (*(slide.before for slide in found), *(slide.after for slide in found))


def adjoint_flags(node: Node) -> tuple[bool, bool]:
    flags = [node.attributes.get(name, 0) for name in ("adj_x", "adj_y")]
    if any(not isinstance(flag, int) or flag not in (0, 1) for flag in flags):
        reason = f"The options of {node} are unreadable: adj_x and adj_y must be 0 or 1, not {flags}."
        raise Decline(reason, blame=node)
    return bool(flags[0]), bool(flags[1])


def settings(node: Node, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Tools differ in whether they write out what is implied anyway."""
    is_convolution = node.kind in ("Conv", "ConvTranspose")

    def is_implied(name: str, held: Any) -> bool:
        if name in _NEUTRAL and (is_convolution or "Pool" in node.kind):
            return set(held) <= {_NEUTRAL[name]}
        return (is_convolution and name == "kernel_shape") or (name in defaults and held == defaults[name])

    return {name: held for name, held in node.attributes.items() if not is_implied(name, held)}
