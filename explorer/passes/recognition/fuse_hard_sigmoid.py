from explorer.passes.recognition.ramp import RAMP, alpha_and_beta, gated
from explorer.passes.recognition.spelled_out import SpelledOut
from explorer.rewrite import Builder, Match, Sketch, Value, check


class FuseHardSigmoid(SpelledOut):
    """A shift, a clip and a scale that make a ramp from 0 to 1 are one HardSigmoid.

        clip(x + 3, 0, 6) / 6 = HardSigmoid(x, α=1/6, β=0.5)

    The ramp may gate a value, as in `y × clip(x + 3, 0, 6) / 6`. That shortens hard-swish where the opset lacks it.
    """

    pattern = RAMP | gated("gated")
    op_type = "HardSigmoid"

    @check("The ramp runs from 0 to 1")
    def is_ramp(self, m: Match) -> str:
        return "α is {:.6g} and β is {:.6g}.".format(*m.once(alpha_and_beta))

    def rewrite(self, m: Match, out: Builder) -> Value:
        alpha, beta = m.once(alpha_and_beta)
        gate = out.op("HardSigmoid", m.x, alpha=alpha, beta=beta)
        return out.op("Mul", m.gated, gate) if m.gated else gate

    def describe(self, m: Match) -> str:
        return super().describe(m).removesuffix(".") + (f" as a gate on {m.gated}." if m.gated else ".")

    def example(self, g: Sketch) -> str:
        return g.Div(g.Clip(g.Add(g.input(1, 8), 3.0), 0.0, 6.0), 6.0)
