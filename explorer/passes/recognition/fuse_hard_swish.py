from explorer.ops.rounding import is_close
from explorer.passes.recognition.ramp import RAMP, alpha_and_beta, gated
from explorer.passes.recognition.spelled_out import SpelledOut
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op


class FuseHardSwish(SpelledOut):
    """A value gated by its own hard sigmoid is one HardSwish.

    x × clip(x + 3, 0, 6) / 6 = x × HardSigmoid(x, α=1/6, β=0.5) = HardSwish(x)
    """

    pattern = op.Mul("x", op.HardSigmoid("x", name="gate") | RAMP) | gated("x")
    op_type = "HardSwish"

    @check("The gate has α = 1/6 and β = 0.5")
    def has_right_gate(self, m: Match) -> None:
        if m.gate:
            alpha, beta = m.gate.attributes.get("alpha", 0.2), m.gate.attributes.get("beta", 0.5)
        else:
            alpha, beta = alpha_and_beta(m)
        if not (is_close(alpha, 1 / 6, m.x.dtype) and is_close(beta, 0.5, m.x.dtype)):
            gate = m.gate or m.clip
            reason = f"The gate {gate} has alpha {alpha:.6g} and beta {beta:.6g}, where HardSwish has 1/6 and 0.5."
            raise Decline(reason, blame=gate)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.op("HardSwish", m.x)

    def example(self, g: Sketch) -> str:
        x = g.input(1, 8)
        return g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0)), 6.0)
