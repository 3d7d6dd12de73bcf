"""Pools."""

from typing import Any

import numpy as np

from explorer.ir import Node
from explorer.ops.onnx.pools import PoolPlan, plan_pool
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


def _planar(m: Match) -> Node:
    return planar(m.root)


def _options(m: Match) -> dict[str, Any]:
    height, width = m.once(_planar).attributes["kernel_shape"]
    return {"filter_height": height, "filter_width": width, **stride_options(m.once(_planar))}


class OfPools(OnImages):
    @check("The window has no dilation")
    def is_dense(self, m: Match) -> None:
        if max(dilations := m.root.attributes.get("dilations", (1,))) > 1:
            raise Decline(f"{m.root} has dilations {list(dilations)}, and TFLite's pools have none.", blame=m.root)


def _max_plan(m: Match) -> WindowPlan:
    return plan_windows(m.once(_planar))


class ConvertMaxPool(OfPools):
    """MaxPool is MAX_POOL_2D between two transposes.

        MaxPool(x) = toNCHW(MAX_POOL_2D(toNHWC(x)))

    Padding that is neither SAME nor VALID becomes a PADV2 with the lowest float, which never wins a maximum.
    """

    pattern = onnx_op("MaxPool", "x")

    @check("Nothing reads its indices")
    def has_one_result(self, m: Match) -> None:
        if read := next((value for value in m.root.outputs[1:] if value.uses), None):
            raise Decline(f"{m.root} also gives the indices {read}, and MAX_POOL_2D has none.", blame=read)

    @check("The padding can be chosen")
    def has_padding(self, m: Match) -> str:
        return m.once(_max_plan).reason

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        plan = m.once(_max_plan)

        def pooled(image: Value) -> Value:
            lowest = lite.constant(np.finfo(np.float32).min, np.float32, "lowest")
            image = padded_image(lite, image, plan.before, plan.after, lowest)
            return lite.op("MAX_POOL_2D", image, name="nhwc", padding=plan.padding, **_options(m))

        return in_nhwc(lite, m.x, pooled)

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes MAX_POOL_2D, between transposes to NHWC and back. {m.once(_max_plan).reason}"

    def example(self, g: Sketch) -> str:
        return g.MaxPool(g.input(1, 2, 6, 6), kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])


def _average_plan(m: Match) -> PoolPlan:
    return plan_pool(m.once(_planar))


class ConvertAveragePool(OfPools):
    """AveragePool is AVERAGE_POOL_2D between two transposes, by the rule of `lower_average_pool`.

        AveragePool(x) = toNCHW(AVERAGE_POOL_2D(toNHWC(x)))

    SAME is right exactly when it gives the same windows and the same divisors. Any other padding becomes a PAD, a
    VALID pool, and a MUL by `window size / cells that count`.
    """

    pattern = onnx_op("AveragePool", "x")

    @check("The padding can be chosen")
    def has_padding(self, m: Match) -> str:
        return m.once(_average_plan).reason

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        padding, before, after, correction, _ = m.once(_average_plan)

        def pooled(image: Value) -> Value:
            image = padded_image(lite, image, before, after)
            y = lite.op("AVERAGE_POOL_2D", image, name="nhwc", padding=padding, **_options(m))
            if correction is None:
                return y
            formula = "m[h,w] = window size / cells that count"
            return lite.op("MUL", y, lite.constant(correction[None, :, :, None], y.dtype, "correction", formula))

        return in_nhwc(lite, m.x, pooled)

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes AVERAGE_POOL_2D, between transposes to NHWC and back. {m.once(_average_plan).reason}"

    def example(self, g: Sketch) -> str:
        return g.AveragePool(g.input(1, 2, 5, 5), kernel_shape=[3, 3], pads=[1, 1, 1, 1])
