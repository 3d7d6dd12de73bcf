import math

from explorer.passes.recognition.spelled_out import SpelledOut, require_numbers
from explorer.rewrite import Builder, Const, Match, Sketch, Value, check, op

_EXACT = op.Erf(op.Div("x", Const("root_two")) | op.Mul("x", Const("root_half")))
_CUBE = op.Pow("x", Const("three")) | op.Mul("x", op.Mul("x", "x"))
_APPROXIMATE = op.Tanh(op.Mul(op.Add("x", op.Mul(_CUBE, Const("cubic"))), Const("gain")), name="tanh")
_GATE = op.Add(_EXACT | _APPROXIMATE, Const("one"))


class FuseGelu(SpelledOut):
    """A value gated by the normal distribution function is one Gelu.

    x × 0.5 × (1 + erf(x / √2)) = Gelu(x)
    x × 0.5 × (1 + tanh(√(2/π) × (x + 0.044715 × x³))) = Gelu(x, approximate="tanh")
    """

    pattern = (
        op.Mul(op.Mul("x", _GATE), Const("half"))
        | op.Mul(op.Mul("x", Const("half")), _GATE)
        | op.Mul("x", op.Mul(_GATE, Const("half")))
    )
    op_type = "Gelu"

    @check("The constants are those of Gelu")
    def has_right_constants(self, m: Match) -> None:
        require_numbers(m, "Gelu", half=0.5, one=1, root_two=2**0.5, root_half=0.5**0.5)
        require_numbers(m, "Gelu", three=3, cubic=0.044715, gain=(2 / math.pi) ** 0.5)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.op("Gelu", m.x, approximate="tanh") if m.tanh else out.op("Gelu", m.x)

    def example(self, g: Sketch) -> str:
        x = g.input(1, 8)
        return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), 0.5)
