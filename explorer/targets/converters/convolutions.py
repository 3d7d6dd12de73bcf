"""Convolutions."""

from typing import Any

import numpy as np

from explorer.ir import Node
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.converters.images import (
    OnImages,
    WindowPlan,
    in_nhwc,
    padded_image,
    plan_windows,
    planar,
    stride_options,
)
from explorer.targets.decompositions.base import lengths_of, shape_of


def _planar(m: Match) -> Node:
    return planar(m.root, lengths_of(m.weight)[2:])


def _plan(m: Match) -> WindowPlan:
    return plan_windows(m.once(_planar))


def _kernel(m: Match, lite: LiteBuilder, order: tuple[int, ...], axes: str) -> Value:
    shape = (*lengths_of(m.weight)[:2], *m.once(_planar).attributes["kernel_shape"])
    return lite.transposed(lite.reshaped(m.weight, shape), order, "kernel", axes)


def _is_depthwise(m: Match) -> bool:
    return m.root.attributes.get("group", 1) > 1 and lengths_of(m.weight)[1] == 1


class ConvertConv(OnImages):
    """TFLite convolves with channels last, so Conv is CONV_2D between two transposes, with its weight reordered.

        Conv(x, W) = toNCHW(CONV_2D(toNHWC(x), W as OHWI))

    With a group for each channel it is DEPTHWISE_CONV_2D. Padding that is neither SAME nor VALID becomes a PAD.
    """

    pattern = onnx_op("Conv", "x", "weight")

    @check("The padding can be chosen")
    def has_padding(self, m: Match) -> str:
        return m.once(_plan).reason

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        node, plan, outputs = m.once(_planar), m.once(_plan), lengths_of(m.weight)[0]
        groups, (down, across) = node.attributes.get("group", 1), node.attributes["dilations"]
        options: dict[str, Any] = {"dilation_h_factor": down, "dilation_w_factor": across, **stride_options(node)}
        if _is_depthwise(m):
            op_type, kernel = "DEPTHWISE_CONV_2D", _kernel(m, lite, (1, 2, 3, 0), "ihwo")
            options["depth_multiplier"] = outputs // groups
        else:
            op_type, kernel = "CONV_2D", _kernel(m, lite, (0, 2, 3, 1), "ohwi")
        if groups > 1:
            lengths_of(m.x, [1])  # Only the channels of its data tell TFLite how many groups there are.
        bias = m.root.input(2) or lite.constant(np.zeros(outputs), m.x.dtype, "bias", "b = 0, since the op needs one")

        def convolved(image: Value) -> Value:
            image = padded_image(lite, image, plan.before, plan.after)
            return lite.op(op_type, image, kernel, bias, name="nhwc", padding=plan.padding, **options)

        return in_nhwc(lite, m.x, convolved)

    def describe(self, m: Match) -> str:
        op_type = "DEPTHWISE_CONV_2D" if _is_depthwise(m) else "CONV_2D"
        return f"{m.root} becomes {op_type}, between transposes to NHWC and back. {m.once(_plan).reason}"

    def example(self, g: Sketch) -> str:
        return g.Conv(g.input(1, 2, 5, 5), g.weight(4, 2, 3, 3), g.weight(4, name="b"), pads=[1, 1, 1, 1])


def _crops(m: Match) -> list[tuple[int, int, int]]:
    """For the height and the width: the length that all windows cover, and where the result starts and ends in that."""
    node = m.once(_planar)
    lengths_of(m.x, range(2, m.x.rank))
    given, crops = node.attributes, []
    for axis, size in enumerate(lengths_of(node.inputs[0], [2, 3])):
        kernel, stride, extra = (given[name][axis] for name in ("kernel_shape", "strides", "output_padding"))
        auto_pad, before, after = given.get("auto_pad", "NOTSET"), given["pads"][axis], given["pads"][axis + 2]
        is_same = auto_pad.startswith("SAME")
        if "output_shape" in given or extra >= stride or (is_same and (extra or kernel < stride)):
            reason = f"{m.root} leaves its padding to be worked out, in a case where runtimes do that differently."
            raise Decline(reason, blame=m.root, remedy="Export it with explicit pads.")
        if is_same:
            before = (kernel - stride + (auto_pad == "SAME_LOWER")) // 2
            after = kernel - stride - before
        whole = (size - 1) * stride + kernel + extra
        crops.append((whole, before, whole - after))
    return crops


def _is_same(m: Match) -> bool:
    node = m.once(_planar)
    axes = zip(
        lengths_of(node.inputs[0], [2, 3]), node.attributes["kernel_shape"], node.attributes["strides"], strict=True
    )
    wanted = [(max(kernel - stride, 0) // 2, size * stride) for size, kernel, stride in axes]
    return wanted == [(start, end - start) for _, start, end in m.once(_crops)]


def _result_shape(lite: LiteBuilder, image: Value, rest: list[int]) -> Value:
    batch = shape_of(image)[0]
    if isinstance(batch, int):
        return lite.indices([batch, *rest], "shape")
    open_batch = lite.sliced(lite.op("SHAPE", image, out_type="INT32"), [slice(0, 1)])
    return lite.op("CONCATENATION", open_batch, lite.indices(rest, "shape"), axis=0)


class ConvertConvTranspose(OnImages):
    """ConvTranspose is TRANSPOSE_CONV between two transposes. That is told the shape of its result.

        ConvTranspose(x, W) = toNCHW(TRANSPOSE_CONV(shape, W as OHWI, toNHWC(x)))

    ONNX's pads crop the result. Where SAME would crop it differently, a STRIDED_SLICE does.
    """

    pattern = onnx_op("ConvTranspose", "x", "weight")

    @check("It has no groups and no dilation")
    def is_plain(self, m: Match) -> None:
        if m.root.attributes.get("group", 1) > 1 or max(m.root.attributes.get("dilations", (1,))) > 1:
            raise Decline(f"{m.root} has groups or dilations, and TRANSPOSE_CONV has neither.", blame=m.root)

    @check("The size of its result is known")
    def has_known_size(self, m: Match) -> None:
        m.once(_crops)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        crops, is_same = m.once(_crops), _is_same(m)
        sizes = [end - start if is_same else whole for whole, start, end in crops]
        kernel, options = _kernel(m, lite, (1, 2, 3, 0), "ohwi"), stride_options(m.once(_planar))

        def convolved(image: Value) -> Value:
            operands = _result_shape(lite, image, [*sizes, lengths_of(m.weight)[1]]), kernel, image, m.root.input(2)
            y = lite.op("TRANSPOSE_CONV", *operands, name="nhwc", padding="SAME" if is_same else "VALID", **options)
            if sizes == [end - start for _, start, end in crops]:
                return y
            return lite.sliced(y, [slice(None), *(slice(start, end) for _, start, end in crops), slice(None)])

        return in_nhwc(lite, m.x, convolved)

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes TRANSPOSE_CONV, between transposes to NHWC and back."

    def example(self, g: Sketch) -> str:
        return g.ConvTranspose(g.input(1, 2, 4, 4), g.weight(2, 3, 2, 2), strides=[2, 2])
