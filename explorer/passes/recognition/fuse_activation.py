import numpy as np

from explorer.formats.dispatch import flatbuffer_module, has_flatbuffer_extra
from explorer.ops import Dialect
from explorer.ops.tflite.fused_activations import ACTIVATION, APPLIES_ACTIVATION, CLAMPS, FUSABLE_ACTIVATIONS
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Value, check, op


def _has_option(node: Node, dialect: Dialect) -> bool:
    return dialect.fuses_activations and not node.domain and node.op_type in APPLIES_ACTIVATION


def fused(m: Match) -> str:
    """The one option that clamps as the op's present one and the activation after it do together."""
    ranges = [CLAMPS[name] for name in (m.dialect.activation(m.before), m.root.op_type) if name]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    for name in FUSABLE_ACTIVATIONS:
        if CLAMPS[name] == (low, high):
            return name
    reason = f"{m.before} would have to keep [{low:g}, {high:g}], and can fuse only RELU, RELU6 and RELU_N1_TO_1."
    raise Decline(reason, blame=m.root)


class FuseActivation(Pass):
    """A TFLite op can clamp its own result, so the activation after it needs no op of its own.

        RELU6(CONV_2D(x)) = CONV_2D(x, fused_activation_function=RELU6)

    Convolutions, fully connected layers, pools and the four arithmetic ops have that option. ONNX has none.
    """

    pattern = op(["Relu", "Relu6", "Clip"], op(None, name="before", where=_has_option))
    accepts_quantized = True

    @check("One fused activation keeps the same range")
    def has_fusable_range(self, m: Match) -> str:
        return f"It is {m.once(fused)}."

    @check("The activation only clamps")
    def only_clamps(self, m: Match) -> None:
        inner, result = m.before.output, m.root.output
        if inner.type.quantization != result.type.quantization:
            reason = f"{inner} and {result} are quantised differently, so {m.root} also rounds to another scale."
            raise Decline(reason, blame=m.root)
        if inner.dtype not in ((np.int8, np.uint8) if inner.type.quantization else (np.float32,)):
            reason = f"{inner} is {inner.dtype}, and kernels agree on fused activations for float32 and 8 bits alone."
            raise Decline(reason, blame=inner)

    def includes_activation_of(self, m: Match, node: Node) -> bool:
        return True

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.update(m.before, **{ACTIVATION: m.once(fused)})

    def describe(self, m: Match) -> str:
        return f"{m.before} can apply {m.once(fused)} itself, so {m.root} is not needed."

    def example_model(self) -> bytes | None:
        if not has_flatbuffer_extra():
            return None
        g = flatbuffer_module("sketch").LiteSketch(self.name)
        operands = g.input(1, 4, 4, 2), g.weight(3, 1, 1, 2, name="W"), g.weight(3, name="b")
        y = g.op("CONV_2D", *operands, name="conv", shape=(1, 4, 4, 3), stride_h=1, stride_w=1)
        return g.model(g.op("RELU6", y, name="y"))
