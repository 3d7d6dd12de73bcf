"""Convolutions."""

from typing import Any

import numpy as np

from explorer.ir import Node
from explorer.rewrite import Match, Sketch, Value, check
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
from explorer.targets.decompositions.base import lengths_of


def planar_layer(m: Match) -> Node:
    return planar(m.root, lengths_of(m.weight)[2:])


def _plan(m: Match) -> WindowPlan:
    return plan_windows(m.once(planar_layer))


def kernel_of(m: Match, lite: LiteBuilder, order: tuple[int, ...], axes: str) -> Value:
    shape = (*lengths_of(m.weight)[:2], *m.once(planar_layer).attributes["kernel_shape"])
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
        node, plan, outputs = m.once(planar_layer), m.once(_plan), lengths_of(m.weight)[0]
        groups, (down, across) = node.attributes.get("group", 1), node.attributes["dilations"]
        options: dict[str, Any] = {"dilation_h_factor": down, "dilation_w_factor": across, **stride_options(node)}
        if _is_depthwise(m):
            op_type, kernel = "DEPTHWISE_CONV_2D", kernel_of(m, lite, (1, 2, 3, 0), "ihwo")
            options["depth_multiplier"] = outputs // groups
        else:
            op_type, kernel = "CONV_2D", kernel_of(m, lite, (0, 2, 3, 1), "ohwi")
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
