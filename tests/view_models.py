"""Models and passes that try the view: awkward names, awkward tensors, and passes that misbehave."""

import numpy as np
import onnx

import explorer
from explorer import Const, Pass, Sketch, op
from explorer.ir import Derivation, Tensor, Value, ValueType
from explorer.rewrite.change import TensorDiff

ATTACK = "\"'::&amp; </script></style><img src=x onerror=alert(1)> 层é {0} $&"


def hostile():
    """mobile_block with every name made of quotes, markup and non-Latin text."""
    model = explorer.example("mobile_block")
    graph = model.graph
    for each in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info):
        each.name += ATTACK
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [name and name + ATTACK for name in names]
    return model


def scaled_layers(count, outputs=8, inputs=8):
    """`count` pairs of a Conv and a Mul, side by side."""
    g = Sketch("layers")
    x = g.input(1, inputs, 2, 2)
    convs = [g.Conv(x, g.weight(outputs, inputs, 1, 1)) for _ in range(count)]
    return g.model(*(g.Mul(conv, g.weight(outputs, 1, 1)) for conv in convs))


def diff_of(after, derivation=None, quantization=None):
    after = np.asarray(after)
    value = Value("tensor", ValueType(after.dtype, after.shape, quantization=quantization))
    return TensorDiff(value, Tensor.of(after), derivation or Derivation(""))


def scaled(before, scale, axes="oihw"):
    with np.errstate(all="ignore"):
        after = (before * scale).astype(before.dtype)
    return diff_of(after, Derivation("W′ = W × s", Tensor.of(before), {}, scale, None, axes, 0))


class Crashes(Pass):
    """It divides by zero."""

    pattern = op.Mul("x", Const("c"))

    def rewrite(self, m, out):
        return 1 / 0


class SwapsOperands(Pass):
    """It matches its own result for ever."""

    pattern = op.Mul("a", "b")

    def rewrite(self, m, out):
        return out.op("Mul", m.b, m.a)


def needs_settings():
    """Opset 12 and an open length. `first` and `second` can fuse as it is, and the hard swish needs opset 14."""
    return onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 12]>
    old (float[batch, 2, 4, 4] x) => (float[batch, 2, 4, 4] y)
    <float[2, 2, 1, 1] w = {1, 2, 3, 4}, float[2, 1, 1] s = {2, 3},
     float three = {3}, float zero = {0}, float six = {6}>
    {
        [first_conv] a = Conv(x, w)
        [first] b = Mul(a, s)
        r = Tanh(b)
        [second_conv] c = Conv(r, w)
        [second] d = Mul(c, s)
        t = Tanh(d)
        e = Add(t, three)
        f = Clip(e, zero, six)
        g = Mul(t, f)
        y = Div(g, six)
    }""")
