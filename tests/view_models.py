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


def layered(count=3, suffix="", has_metadata=False):
    """A stem, `count` like blocks and a head, named as PyTorch's older exporter does or described as its newer does.

    Each block has a Conv and a Mul that fuse, and a Reshape to a computed shape. The second has an Identity as well.
    """
    nodes, weights = [], []

    def add(modules, op_type, *inputs, **attributes):
        name = f"n{len(nodes)}" if has_metadata else f"/{'/'.join(modules)}/{op_type}_{len(nodes)}"
        nodes.append(onnx.helper.make_node(op_type, inputs, [f"v{len(nodes)}"], name, **attributes))
        if has_metadata:
            scopes = [f"{'.'.join(modules[: depth + 1])}: nets.Class{depth}" for depth in range(len(modules))]
            nodes[-1].metadata_props.add(
                key="namespace", value="/".join([": Net", *scopes, f"{name}: aten.op.default"])
            )
        return nodes[-1].output[0]

    def weight(name, *shape):
        numbers = np.random.default_rng(len(weights)).uniform(0.5, 1, shape).astype("f")
        weights.append(onnx.numpy_helper.from_array(numbers, name))
        return name

    x = add(["stem"], "Tanh", "image")
    for index in range(count):
        block = [f"block{suffix}.{index}"]
        conv = add([*block, "conv"], "Conv", x, weight(f"block.{index}.conv.weight", 4, 4, 1, 1))
        y = add([*block, "norm"], "Mul", conv, weight(f"block.{index}.norm.weight", 4, 1, 1))
        y = add(block, "Softmax", add(block, "Identity", y) if index == 1 else y, axis=1)
        y = add(block, "Reshape", add(block, "Transpose", y, perm=[0, 1, 3, 2]), add(block, "Shape", x))
        x = add(block, "Add", x, y)
    output = onnx.helper.make_tensor_value_info(add(["head"], "Sigmoid", x), 1, ["batch_size", 4, 6, 8])
    image = onnx.helper.make_tensor_value_info("image", 1, ["batch_size", 4, 6, 8])
    graph = onnx.helper.make_graph(nodes, "layered", [image], [output], weights)
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=10)


def crowded(count=60):
    """One value with `count` readers: as many routine matches in one step, and as many declined ones."""
    g = Sketch("crowded")
    conv = g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1))
    return g.model(g.Sum(*(g.Identity(g.Mul(conv, g.weight(2, 1, 1))) for _ in range(count))))
