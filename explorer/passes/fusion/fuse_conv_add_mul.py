from explorer.ops.affine import Affine, channel_affine
from explorer.ops.cancellation import require_small_shift
from explorer.passes.arithmetic import scaled
from explorer.passes.fusion.into_layer import IntoLayer
from explorer.rewrite import Builder, Const, Linear, Match, Sketch, Value, check, op


def scale(m: Match) -> Affine:
    channel_affine(m.add, m.layer.node.output, m.layer.output_channels)
    return channel_affine(m.root, m.add.output, m.layer.output_channels)


class FuseConvAddMul(IntoLayer):
    """Where the bias has to stay an Add of its own, as after a batched MatMul, a later scale goes into both.

    (x @ W + t) × s = x @ (W × s) + t × s
    """

    pattern = scaled(op.Add(Linear("layer", where=lambda node, _: node.kind == "MatMul"), Const("bias"), name="add"))

    @check("Both ops treat all of an output channel alike")
    def is_per_channel(self, m: Match) -> str:
        return m.once(scale).extent

    @check("The scaled bias stays small")
    def has_small_bias(self, m: Match) -> None:
        require_small_shift(m.once(scale).scale * m.bias.array, f"The bias {m.bias}, scaled,", m.bias)

    def rewrite(self, m: Match, out: Builder) -> Value:
        affine = m.once(scale)
        product = m.layer.followed_by(affine, out)
        shift = out.constant(
            m.bias.array * affine.scale, like=m.bias, formula="t′ = t × s", operands={"s": affine.scale}
        )
        return out.update(m.add, product, shift)

    def describe(self, m: Match) -> str:
        action = m.once(scale).action(f"the result of {m.add}")
        return f"{action} is the same as scaling its constant and the weights of {m.layer}."

    def example(self, g: Sketch) -> str:
        y = g.Add(g.MatMul(g.input(1, 5, 4), g.weight(4, 3, name="W")), g.weight(3, name="t"))
        return g.Mul(y, g.constant(0.125, name="s"))
