import numpy as np

from explorer.ir import shape_text
from explorer.passes.recognition.norms import (
    ends_before,
    gamma,
    is_learned,
    normalised_shape,
    over_root_mean_square,
    sole_reader,
)
from explorer.passes.recognition.spelled_out import SpelledOut, number, require_numbers
from explorer.rewrite import Builder, Const, Match, Node, Sketch, Value, check, op


def _widens(cast: Node, _: object = None) -> bool:
    return cast.kind == "Cast" and (cast.inputs[0].dtype, cast.output.dtype) == (np.float16, np.float32)


def _narrows_back(cast: Node, _: object = None) -> bool:
    """Whether a Cast after the division gives float16, which the dividend came from."""
    return cast.output.dtype == np.float16 and any(_widens(value.producer) for value in cast.inputs[0].producer.inputs)


def _is_no_layer_norm(division: Node, _: object = None) -> bool:
    sources = (value.producer for value in division.inputs)
    return not any(each.kind == "Sub" and each.inputs[-1].producer.kind == "ReduceMean" for each in sources)


def _is_last(division: Node, _: object) -> bool:
    cast = sole_reader(division, "Cast")
    return _is_no_layer_norm(division) and ends_before("Mul", division) and not (cast and _narrows_back(cast))


_NORMALISED = over_root_mean_square("x", where=_is_no_layer_norm)
_IN_FLOAT32 = over_root_mean_square(op.Cast("x", name="widen", where=_widens, shared=True))


class FuseRmsNorm(SpelledOut):
    """Dividing a value by its root mean square, over the last axes, is one RMSNormalization.

        x / √(mean(x²) + ε) × γ = RMSNormalization(x, γ)

    The op computes in float32 whatever it reads, so Casts from float16 and back go too.
    """

    pattern = (
        op.Mul(_NORMALISED | op.Cast(_IN_FLOAT32, where=_narrows_back), Const("gamma"), where=is_learned)
        | op.Cast(_IN_FLOAT32, where=lambda node, _: _narrows_back(node) and ends_before("Mul", node))
        | over_root_mean_square("x", where=_is_last)
    )
    op_type = "RMSNormalization"
    example_opset = 23

    @check("The mean runs over the last axes")
    def has_last_axes(self, m: Match) -> str:
        return f"They cover {shape_text(m.once(normalised_shape))}."

    @check("The mean is of squares, with one ε")
    def has_right_constants(self, m: Match) -> str:
        require_numbers(m, self.op_type, two=2)
        return f"ε is {number(m, m.epsilon):.3g}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        axis = -len(m.once(normalised_shape))
        return out.op(self.op_type, m.x, gamma(m, out), axis=axis, epsilon=number(m, m.epsilon), name="norm")

    def example(self, g: Sketch) -> str:
        x = g.input(2, 4)
        root = g.Sqrt(g.Add(g.ReduceMean(g.Pow(x, 2.0), [-1], name="mean"), 1e-5))
        return g.Mul(g.Mul(x, g.Reciprocal(root)), g.weight(4, name="gamma"))
