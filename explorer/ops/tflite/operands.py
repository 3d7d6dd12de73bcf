"""The operands and options of TFLite ops, in the terms that passes use."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.formats.tflite.operators import custom_options
from explorer.ir import Node, Value
from explorer.ops.operands import integers, number
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.tflite.fused_activations import ACTIVATION
from explorer.ops.windows import Padding, Slide


def fused_activation(node: Node) -> str | None:
    activation = None if node.domain else node.attributes.get(ACTIVATION)
    return None if activation in (None, "NONE") else str(activation)


def adjoint_flags(node: Node) -> tuple[bool, bool]:
    options = custom_options(node.source)
    if options is None:
        raise Decline(f"The options of {node} are unreadable: they are no flexbuffer map.", blame=node)
    flags = [options.get(name, False) for name in ("adj_x", "adj_y")]
    if any(not isinstance(flag, int) or flag not in (0, 1) for flag in flags):
        reason = f"The options of {node} are unreadable: adj_x and adj_y must be true or false, not {flags}."
        raise Decline(reason, blame=node)
    return bool(flags[0]), bool(flags[1])


def permutation(transpose: Node) -> tuple[int, ...]:
    given, rank = integers(transpose, 1, "permutation"), transpose.inputs[0].rank
    order = tuple(axis + len(given) if axis < 0 else axis for axis in given)
    if sorted(order) != list(range(len(order) if rank is None else rank)):
        raise Decline(f"{transpose} has perm {list(given)}, which is no permutation of its axes.", blame=transpose)
    return order


def padding(pad: Node) -> Padding:
    amounts, rank = integers(pad, 1, "amounts"), pad.inputs[0].rank
    if len(amounts) % 2 or rank not in (None, len(amounts) // 2) or min(amounts, default=0) < 0:
        raise Decline(f"{pad} pads by {list(amounts)}, and each axis needs two amounts of 0 or more.", blame=pad)
    fill, filler = number(pad, 2, "fill", 0.0), pad.input(2)
    if filler and (quantization := filler.type.quantization) and quantization.scale:
        fill = (fill - quantization.zero_point[0]) * quantization.scale[0]
    return Padding(amounts[::2], amounts[1::2], "constant", fill)


def window(node: Node) -> list[tuple[int, int]]:
    """The extent and the stride of a convolution's or a pool's window, down and across."""
    options = node.attributes
    if "filter_height" in options:
        extents = [options["filter_height"], options["filter_width"]]
    else:
        kernel = node.inputs[1].type.static_shape or ()
        dilations = options["dilation_h_factor"], options["dilation_w_factor"]
        extents = [(length - 1) * dilation + 1 for length, dilation in zip(kernel[1:3], dilations, strict=False)]
    strides = [options["stride_h"], options["stride_w"]]
    if len(extents) != 2 or min(extents + strides) < 1 or options["padding"] not in ("SAME", "VALID"):
        raise Decline(f"The window of {node} is unknown, or its size, stride or padding is impossible.", blame=node)
    return list(zip(extents, strides, strict=True))


def slide(node: Node, size: int, extent: int, stride: int) -> Slide:
    unpadded = Slide(size, extent, stride)
    return unpadded.same() if node.attributes["padding"] == "SAME" else unpadded


def padded_attributes(node: Node, data: Value, amounts: Padding) -> Mapping[str, Any]:
    """An op pads as SAME or not at all, so it can take over a PAD only if the two together are SAME."""
    if node.op_type == "AVERAGE_POOL_2D":
        raise Decline(f"{node} counts the zeros from PAD in its average, and would leave its own out.", blame=node)
    if data.shape is None or len(data.shape) != 4 or len(amounts.before) != 4:
        raise Decline(f"{data} is not known to have the four axes that {node} needs.", blame=data)
    for axis, name, (extent, stride) in zip((1, 2), ("height", "width"), window(node), strict=True):
        size, before, after = data.shape[axis], amounts.before[axis], amounts.after[axis]
        if not isinstance(size, int):
            if stride > 1:
                raise Decline(
                    f"With stride {stride}, what SAME adds depends on the {name} of {data}, which is known only at "
                    "run time.",
                    blame=data,
                    remedy=FIX_INPUT_SHAPES,
                )
            size = extent  # With stride 1, SAME adds as much to any size.
        own, same = slide(node, size + before + after, extent, stride), Slide(size, extent, stride).same()
        both = Slide(size, extent, stride, before + own.before, after + own.after)
        if not both.has_windows_of(same):
            raise Decline(
                f"{node} can pad only as SAME, which along the {name} adds {same.before} in front and {same.after} "
                f"behind. Here it would have to add {both.before} and {both.after}.",
                blame=node,
            )
    return {"padding": "SAME"}


def reshape_operand(node: Node) -> Value | None:
    """The input that holds a RESHAPE's target. Without an int32 vector there, its options do."""
    target = node.input(1)
    return target if target and target.dtype == np.int32 and target.rank in (1, None) else None


def reshape_option(attributes: Mapping[str, Any]) -> tuple[int, ...]:
    """Old converters wrote [0] for a scalar."""
    target = attributes.get("new_shape", ())
    return () if target == (0,) else target
