from explorer.ir import shape_text
from explorer.passes.recognition.norms import (
    covering,
    ends_before,
    gamma,
    is_learned,
    normalised_shape,
    over_root_mean_square,
)
from explorer.passes.recognition.spelled_out import SpelledOut, number, require_numbers
from explorer.rewrite import Builder, Const, Match, Sketch, Value, check, op

_CENTRED = op.Sub("x", op.ReduceMean("x", name="mean"), name="centred")
_NORMALISED = over_root_mean_square(_CENTRED)


class FuseLayerNorm(SpelledOut):
    """Centring a value and dividing it by its deviation, over the last axes, is one LayerNormalization.

    (x − mean(x)) / √(mean((x − mean(x))²) + ε) × γ + β = LayerNormalization(x, γ, β)

    The division may be a product with the Reciprocal of the root.
    """

    pattern = (
        op.Add(op.Mul(_NORMALISED, Const("gamma"), where=is_learned), Const("beta"), where=is_learned)
        | op.Mul(_NORMALISED, Const("gamma"), where=lambda node, _: is_learned(node) and ends_before("Add", node))
        | over_root_mean_square(_CENTRED, where=lambda node, _: ends_before("Mul", node))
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
        axis, beta = -len(m.once(normalised_shape)), m.beta and covering(m, out, m.beta)
        return out.op(self.op_type, m.x, gamma(m, out), beta, axis=axis, epsilon=number(m, m.epsilon), name="norm")

    def example(self, g: Sketch) -> str:
        x = g.input(2, 4)
        centred = g.Sub(x, g.ReduceMean(x, [-1], name="mean"))
        deviation = g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, 2.0), [-1], name="variance"), 1e-5))
        return g.Add(g.Mul(g.Div(centred, deviation), g.weight(4, name="gamma")), g.weight(4, name="beta"))
