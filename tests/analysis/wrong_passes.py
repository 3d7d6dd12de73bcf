"""Passes with one mistake each. Every one matches only the node named `planted` in its own small graph."""

import numpy as np

from explorer import Const, Pass, op


def planted(node, _):
    return node.name == "planted"


def conv(g, x, bias=(-0.5, 0.5), **options):
    return g.Conv(x, g.weight(4, 4, 3, 3), g.weight(4, between=bias), pads=[1] * 4, **options)


class ConvMulMistake(Pass):
    def graph(self, g, x):
        return g.Mul(conv(g, x), g.weight(4, 1, 1, between=(0.5, 2)), name="planted")

    def rewrite(self, m, out):
        x, weight, bias = m.conv.inputs
        new_weight, new_bias = self.fused(weight.array, bias.array, m.scale.array.ravel())
        return out.update(m.conv, x, out.constant(new_weight, like=weight), out.constant(new_bias, like=bias))


CONV_MUL = op.Mul(op.Conv(name="conv"), Const("scale"), where=planted)


class ScalesWrongAxis(ConvMulMistake):
    pattern = CONV_MUL

    def fused(self, w, b, s):
        return w * s[None, :, None, None], b * s


class ForgetsBias(ConvMulMistake):
    pattern = CONV_MUL

    def fused(self, w, b, s):
        return w * s[:, None, None, None], b


class IsOffByOnePercent(ConvMulMistake):
    pattern = CONV_MUL

    def fused(self, w, b, s):
        return w * s[:, None, None, None] * 1.01, b * s


class IsOffInAQuietChannel(ConvMulMistake):
    """By 1%, in a channel that is five thousand times smaller than the others."""

    pattern = CONV_MUL

    def graph(self, g, x):
        return g.Mul(conv(g, x), np.float32([2e-4, 1, 1, 1]).reshape(4, 1, 1), name="planted")

    def fused(self, w, b, s):
        return w * (s * [1.01, 1, 1, 1])[:, None, None, None], b * s


class IsOffInATinyBias(ConvMulMistake):
    """Beside real activations, 1% of this bias is less than rounding."""

    pattern = CONV_MUL

    def graph(self, g, x):
        loud = g.Add(g.Mul(x, x), g.Mul(g.Abs(x), 100.0))
        return g.Mul(conv(g, loud, bias=(1e-3, 2e-3)), g.weight(4, 1, 1, between=(0.5, 2)), name="planted")

    def fused(self, w, b, s):
        return w * s[:, None, None, None], b * s * 1.01


class RoundsThroughFloat16(ConvMulMistake):
    pattern = CONV_MUL

    def fused(self, w, b, s):
        return (w * s[:, None, None, None]).astype(np.float16), b * s


class ChangesSharedWeight(Pass):
    pattern = CONV_MUL

    def graph(self, g, x):
        weight = g.weight(4, 4, 1, 1)
        return g.Add(g.Mul(g.Conv(x, weight), 1.5, name="planted"), g.Conv(g.Sin(x), weight))

    def rewrite(self, m, out):
        x, weight = m.conv.inputs
        scaled = out.constant(weight.array * m.scale.array, like=weight)
        out.replace(weight.producer, scaled)
        return out.update(m.conv, x, scaled)


class UsesSameForAnyPadding(Pass):
    pattern = op.AveragePool("x", where=planted)

    def graph(self, g, x):
        return g.AveragePool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, name="planted")

    def rewrite(self, m, out):
        nhwc = out.op("Transpose", m.x, perm=(0, 2, 3, 1))
        pooled = out.op("AVERAGE_POOL_2D", nhwc, filter=(3, 3), stride=(2, 2), padding="SAME")
        return out.op("Transpose", pooled, perm=(0, 3, 1, 2))


class ShiftsIntoPadding(Pass):
    pattern = op.Conv(op.Add("x", Const("shift")), Const("w"), Const("b"), where=planted)

    def graph(self, g, x):
        return conv(g, g.Add(x, 0.5), name="planted")

    def rewrite(self, m, out):
        bias = m.b.array + m.w.array.sum((1, 2, 3)) * m.shift.array
        return out.update(m.root, m.x, m.w, out.constant(bias, like=m.b))


class ForgetsEpsilon(Pass):
    pattern = op.BatchNormalization("x", Const("gain"), Const("b"), Const("mean"), Const("var"), where=planted)

    def graph(self, g, x):
        return g.BatchNormalization(x, *(g.weight(4, between=(0.5, 1)) for _ in range(4)), epsilon=1e-3, name="planted")

    def rewrite(self, m, out):
        scale = m.gain.array / np.sqrt(m.var.array)
        shift = m.b.array - m.mean.array * scale
        return out.op("Add", out.op("Mul", m.x, scale.reshape(4, 1, 1)), shift.reshape(4, 1, 1))


class TakesRelu6ForRelu(Pass):
    """Real activations never reach 6 here."""

    pattern = op.Clip("x", where=planted)

    def graph(self, g, x):
        return g.Clip(g.Mul(x, g.Mul(g.Sin(x), 0.1)), 0.0, 6.0, name="planted")

    def rewrite(self, m, out):
        return out.op("Relu", m.x)


class CancelsAnyTransposes(Pass):
    pattern = op.Transpose(op.Transpose("x"), where=planted)

    def graph(self, g, x):
        return g.Transpose(g.Transpose(x, perm=[0, 2, 3, 1]), perm=[0, 3, 2, 1], name="planted")

    def rewrite(self, m, out):
        return m.x


class SwapsOperands(Pass):
    pattern = op.Sub("a", "b", where=planted)

    def graph(self, g, x):
        return g.Sub(x, g.Cos(x), name="planted")

    def rewrite(self, m, out):
        return out.op("Add", out.op("Neg", m.a), m.b)


class FoldsFirstElementOnly(Pass):
    pattern = op.Add(Const("a"), Const("b"), where=planted)

    def graph(self, g, x):
        return g.Add(x, g.Add(g.weight(4, 1, 1), g.weight(4, 1, 1), name="planted"))

    def rewrite(self, m, out):
        return out.constant(m.a.array + m.b.array.flat[0])


class FixesTheBatch(Pass):
    pattern = op.Shape("x", where=planted)

    def graph(self, g, x):
        return g.Mul(x, g.Cast(g.Gather(g.Shape(x, name="planted"), 0), to=1))

    def rewrite(self, m, out):
        return out.constant([1, *m.x.shape[1:]])


class ForgetsAdjoint(Pass):
    pattern = op("ai.onnx.converters.tensorflow.BatchMatMulV2", "a", "b", where=planted)

    def graph(self, g, x):
        product = g.op("BatchMatMulV2", x, g.Cos(x), domain="ai.onnx.converters.tensorflow", adj_y=1, name="planted")
        return g.declare(product, "batch", 4, 8, 8)

    def rewrite(self, m, out):
        return out.op("MatMul", m.a, m.b)


class MergesUnlikeOps(Pass):
    pattern = op.LeakyRelu("x", where=planted)

    def graph(self, g, x):
        return g.Add(g.LeakyRelu(x, alpha=0.1, name="first"), g.LeakyRelu(x, alpha=0.11, name="planted"))

    def rewrite(self, m, out):
        return next(reader.output for reader in m.x.readers if reader.name == "first")


WRONG_PASSES = [each for each in list(globals().values()) if isinstance(each, type) and hasattr(each, "pattern")]
