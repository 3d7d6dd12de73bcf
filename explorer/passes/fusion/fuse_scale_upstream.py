import numpy as np

from explorer.ops.affine import Affine
from explorer.ops.cancellation import require_small_shift
from explorer.ops.rounding import require_range
from explorer.passes.arithmetic import scaled
from explorer.passes.fusion.into_layer import IntoLayer
from explorer.passes.fusion.scalar_factor import factor, has_scalar, moved_or_averaged, only_move, reattached
from explorer.rewrite import Builder, Const, Decline, Linear, Match, Sketch, Value, check, op
from explorer.wording import listed

_SOURCE = Linear("layer") | op.Add(Linear("layer"), Const("bias"), name="add")
_MOVED = moved_or_averaged(_SOURCE | moved_or_averaged(_SOURCE))


def scale(m: Match) -> Affine:
    return factor(m.root, m.nodes[1].output)


class FuseScaleUpstream(IntoLayer):
    """One factor for a whole tensor can travel up through reshapes, transposes and a product, into a layer's weights.

        (heads(x @ W + b) @ k) × s = heads(x @ (W × s) + b × s) @ k

    That is how attention loses its division by √d.
    """

    pattern = scaled(_MOVED | op.MatMul(_MOVED, "") | op.MatMul("", _MOVED), where=has_scalar)

    @check("The factor reaches the layer exactly once")
    def has_one_path(self, m: Match) -> None:
        m.once(scale)
        for node, source in zip(m.nodes[1:], m.nodes[2:], strict=False):
            if len(source.output.uses) > 1 or node.inputs.count(source.output) > 1:
                raise Decline(f"The result of {source} is used twice, and would be scaled both times.", blame=source)

    @check("The values on the way stay in range")
    def stays_in_range(self, m: Match) -> None:
        number, source = np.asarray(m.once(scale).scale), m.add or m.layer.node
        if not only_move(m.nodes[1 : m.nodes.index(source)]):
            require_range(number.item(), m.root.output.dtype, f"The result of {source}", m.root)
        if m.add:
            require_small_shift(m.bias.array * number, f"The bias {m.bias}, scaled,", m.bias)

    def rewrite(self, m: Match, out: Builder) -> Value:
        affine, source = m.once(scale), m.add or m.layer.node
        y = m.layer.followed_by(affine, out)
        if m.add:
            bias = out.constant(
                m.bias.array * affine.scale, like=m.bias, formula="b′ = b × s", operands={"s": affine.scale}
            )
            y = out.update(m.add, y, bias)
        return reattached(list(m.nodes[m.nodes.index(source) - 1 : 0 : -1]), source.output, y, out)

    def describe(self, m: Match) -> str:
        return (
            f"The factor of {m.root} passes up through {listed(m.nodes[1:-1], most=3)} into the weights of {m.layer}."
        )

    def example(self, g: Sketch) -> str:
        return g.Mul(g.Flatten(g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1, name="W"))), g.constant(0.5, name="s"))
