"""A stem, an inverted residual block with squeeze-and-excite, pooling, and a bilinear head."""

import onnx

from explorer.rewrite import Sketch


def build() -> onnx.ModelProto:
    g = Sketch("mobile_block", opset=17)

    def conv(x: str, name: str, *shape: int, **attributes: object) -> str:
        weight, bias = g.weight(*shape, name=f"{name}.weight"), g.weight(shape[0], name=f"{name}.bias")
        return g.Conv(x, weight, bias, name=name, **attributes)

    def scale(name: str, channels: int) -> str:
        return g.weight(1, channels, 1, 1, name=name, between=(0.4, 2.2))

    image = g.input(1, 3, 32, 32, name="image")
    inverse_std = g.constant([[[[4.367]], [[4.464]], [[4.444]]]], name="inverse_std")
    x = conv(g.Mul(image, inverse_std, name="normalise"), "stem", 8, 3, 3, 3, strides=[2, 2], pads=[1, 1, 1, 1])
    stem = g.HardSwish(g.Mul(x, scale("stem.gamma", 8), name="stem_scale"), name="stem_act")

    # The gain is kept as an offset from one, so it has to be folded before it can be fused.
    gain = g.Add(g.weight(1, 16, 1, 1, name="expand.offset"), g.constant(1.0, name="one"), name="expand_gain")
    x = g.Relu(g.Mul(conv(stem, "expand", 16, 8, 1, 1), gain, name="expand_scale"), name="expand_act")
    x = conv(x, "depthwise", 16, 1, 3, 3, group=16, pads=[1, 1, 1, 1])
    x = g.HardSwish(g.Mul(x, scale("depthwise.gamma", 16), name="depthwise_scale"), name="depthwise_act")

    squeezed = conv(g.GlobalAveragePool(x, name="squeeze"), "excite", 16, 16, 1, 1)
    x = g.Mul(x, g.HardSigmoid(squeezed, name="gate"), name="reweight")

    # Declined: the auxiliary head reads the projection too.
    projected = conv(x, "project", 8, 16, 1, 1)
    x = g.Add(stem, g.Mul(projected, scale("layer_scale.gamma", 8), name="layer_scale"), name="residual")
    auxiliary = g.GlobalAveragePool(projected, name="auxiliary")

    x = g.AveragePool(x, kernel_shape=[3, 3], pads=[1, 1, 1, 1], name="smooth")
    x = g.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], name="downsample")

    # Declined: eight numbers for eight channels, but they run along the width.
    x = conv(x, "mix", 8, 8, 1, 1)
    x = g.Mul(x, g.weight(8, name="column_window", between=(0.5, 1.0)), name="taper")

    rows = g.Reshape(x, g.constant([1, 8, 64], name="rows_shape"), name="rows")
    gram = g.op("BatchMatMulV2", rows, rows, domain="ai.onnx.converters.tensorflow", adj_x=0, adj_y=1, name="bilinear")
    features = g.Flatten(g.declare(gram, 1, 8, 8), name="features")

    # Declined: the logits are an output of the model.
    weight = g.weight(10, 64, name="classifier.weight", between=(-0.004, 0.004))
    logits = g.Gemm(features, weight, g.weight(10, name="classifier.bias"), transB=1, name="classifier")
    scores = g.Softmax(g.Mul(logits, g.constant(0.5, name="inverse_temperature"), name="soften"), name="scores")
    return g.model(scores, logits, auxiliary)
