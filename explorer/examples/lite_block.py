"""An inverted residual block as it is before the TFLite converter has tidied it up, with a bilinear head."""

from typing import Any

import numpy as np

from explorer.formats.dispatch import flatbuffer_module


def build() -> bytes:
    g = flatbuffer_module("sketch").LiteSketch("lite_block")

    def conv(x: int, name: str, kernel: tuple[int, ...], side: int, stride: int = 1, **options: Any) -> int:
        op_type, channels = (
            ("DEPTHWISE_CONV_2D", kernel[3]) if "depth_multiplier" in options else ("CONV_2D", kernel[0])
        )
        dtype = options.pop("dtype", np.float32)
        weight = g.weight(*kernel, name=f"{name}/kernel", dtype=dtype)
        bias = g.weight(channels, name=f"{name}/bias", dtype=dtype)
        shape = (1, side, side, channels)
        return g.op(op_type, x, weight, bias, name=name, shape=shape, stride_h=stride, stride_w=stride, **options)

    def scaled(x: int, name: str, channels: int, **options: Any) -> int:
        return g.op(
            "MUL", x, g.weight(channels, name=f"{name}/gamma", between=(0.4, 2.2)), name=f"{name}/scaled", **options
        )

    image = g.input(1, 32, 32, 3, name="image")
    x = g.op("MUL", image, g.constant([4.367, 4.464, 4.444], "inverse_std"), name="normalised")
    x = scaled(conv(x, "stem", (8, 3, 3, 3), 16, stride=2), "stem", 8)
    stem = g.op("HARD_SWISH", x, name="stem/activated")

    # The gain is kept as an offset from one, so it has to be folded before it can be fused. The kernel stays float16.
    gain = g.op("ADD", g.weight(16, name="expand/offset"), g.constant(1, "one"), name="expand/gain")
    x = g.op("MUL", conv(stem, "expand", (16, 1, 1, 8), 16, dtype=np.float16), gain, name="expand/scaled")
    x = g.op("RELU6", x, name="expand/activated")

    # The padding amounts to SAME, and the Mul's own activation moves onto the layer with it.
    x = g.op(
        "PAD", x, g.constant([[0, 0], [1, 1], [1, 1], [0, 0]], "pads", np.int32), name="padded", shape=(1, 18, 18, 16)
    )
    x = conv(x, "depthwise", (1, 3, 3, 16), 16, depth_multiplier=1, padding="VALID")
    x = scaled(x, "depthwise", 16, fused_activation_function="RELU")

    # Declined: the activation fused into the projection stands between it and the scale.
    x = scaled(conv(x, "project", (8, 1, 1, 16), 16, fused_activation_function="RELU6"), "project", 8)
    x = g.op("ADD", stem, x, name="residual")

    # A round trip through NCHW, as conversion from ONNX leaves them.
    x = g.op("TRANSPOSE", x, g.constant([0, 3, 1, 2], "to_nchw", np.int32), name="nchw", shape=(1, 8, 16, 16))
    x = g.op("TRANSPOSE", x, g.constant([0, 2, 3, 1], "to_nhwc", np.int32), name="nhwc", shape=(1, 16, 16, 8))
    window = {"filter_height": 2, "filter_width": 2, "stride_h": 2, "stride_w": 2}
    x = g.op("AVERAGE_POOL_2D", x, name="pooled", shape=(1, 8, 8, 8), **window)

    rows = g.op("RESHAPE", x, g.constant([1, 64, 8], "rows/shape", np.int32), name="rows", shape=(1, 64, 8))
    gram = g.op("BatchMatMulV2", rows, rows, name="bilinear", shape=(1, 8, 8), adj_x=True, adj_y=False)
    weight = g.weight(10, 64, name="classifier/kernel", between=(-0.0004, 0.0004))
    logits = g.op("FULLY_CONNECTED", gram, weight, name="classifier", shape=(1, 10))
    logits = g.op("ADD", logits, g.weight(10, name="classifier/bias"), name="logits")
    return g.model(g.op("SOFTMAX", logits, name="scores", beta=1.0))
