import numpy as np

from explorer.ir import shape_text
from explorer.ops.operands import integers
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.passes.recognition.spelled_out import SpelledOut, number, require_numbers
from explorer.rewrite import Builder, Const, Decline, Match, Node, Sketch, Value, check, op


def _is_learned(node: Node, _: object = None) -> bool:
    """Whether a Mul or Add has one constant number for each position of the last axis."""
    shape = node.output.shape
    return bool(shape) and [value.shape for value in node.inputs if value.is_constant] == [shape and shape[-1:]]


def _ends_before(kind: str, node: Node) -> bool:
    reader = next(iter(node.output.uses), node)
    return len(node.output.uses) > 1 or reader.kind != kind or reader is node or not _is_learned(reader)


_CENTRED = op.Sub("x", op.ReduceMean("x", name="mean"), name="centred")
_VARIANCE = op.ReduceMean(op.Pow(_CENTRED, Const("two")) | op.Mul(_CENTRED, _CENTRED), name="variance")
_DEVIATION = op.Sqrt(op.Add(_VARIANCE, Const("epsilon")))
_NORMALISED = op.Div(_CENTRED, _DEVIATION)


def normalised_shape(m: Match) -> tuple[int, ...]:
    shape = m.x.shape or ()
    counts = set()
    for mean in (m.mean, m.variance):
        axes = sorted(axis - len(shape) if axis >= 0 else axis for axis in integers(mean, 1, "axes"))
        if not axes or axes != list(range(-len(axes), 0)) or not mean.attributes.get("keepdims", 1):
            raise Decline(f"{mean} does not average over the last axes of {m.x} and keep them.", blame=mean)
        counts.add(len(axes))
    if len(counts) > 1:
        raise Decline(f"{m.mean} and {m.variance} average over different axes.", blame=m.variance)
    count = counts.pop()
    lengths = tuple(length for length in shape[-count:] if isinstance(length, int))
    if len(lengths) != count:
        reason = f"LayerNormalization needs a weight for each position, and {m.x} has shape {shape_text(m.x.shape)}."
        raise Decline(reason, blame=m.x, remedy=FIX_INPUT_SHAPES)
    return lengths


class FuseLayerNorm(SpelledOut):
    """Centring a value and dividing it by its deviation, over the last axes, is one LayerNormalization.

    (x − mean(x)) / √(mean((x − mean(x))²) + ε) × γ + β = LayerNormalization(x, γ, β)
    """

    # The shorter forms step aside for the longer, so that one step takes γ and β too.
    pattern = (
        op.Add(op.Mul(_NORMALISED, Const("gamma"), where=_is_learned), Const("beta"), where=_is_learned)
        | op.Mul(_NORMALISED, Const("gamma"), where=lambda node, _: _is_learned(node) and _ends_before("Add", node))
        | op.Div(_CENTRED, _DEVIATION, where=lambda node, _: _ends_before("Mul", node))
    )
    op_type = "LayerNormalization"

    @check("Both means run over the same last axes")
    def has_last_axes(self, m: Match) -> str:
        return f"They cover {shape_text(m.once(normalised_shape))}."

    @check("The variance is of squares, with one ε")
    def has_right_constants(self, m: Match) -> str:
        require_numbers(m, self.op_type, two=2)
        return f"ε is {number(m, m.epsilon):.3g}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        shape = m.once(normalised_shape)

        def covering(learned: Value) -> Value:
            return learned if len(shape) == 1 else out.constant(np.broadcast_to(learned.array, shape), like=learned)

        gamma = covering(m.gamma) if m.gamma else out.constant(np.ones(shape), like=m.x, name="gamma")
        beta = m.beta and covering(m.beta)
        return out.op(self.op_type, m.x, gamma, beta, axis=-len(shape), epsilon=number(m, m.epsilon), name="norm")

    def example(self, g: Sketch) -> str:
        x = g.input(2, 4)
        centred = g.Sub(x, g.ReduceMean(x, [-1], name="mean"))
        deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), [-1], name="variance"), 1e-5))
        return g.Add(g.Mul(g.Div(centred, deviation), g.weight(4, name="gamma")), g.weight(4, name="beta"))
