import numpy as np

from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op
from explorer.rewrite.definition import Phase


class DecomposeHardSwish(Pass):
    """HardSwish is four simpler ops, which every back end has.

        HardSwish(x) = x × (Relu6(x + 3) × 1/6)

    The result differs from the kernel's by rounding, up to 5e-7.
    """

    pattern = op.HardSwish("x")
    phase = Phase.DECOMPOSE

    @check("The input is float32")
    def is_float32(self, m: Match) -> None:
        if m.x.dtype != np.float32:
            seen = "of unknown type" if m.x.dtype is None else m.x.dtype
            raise Decline(f"{m.x} is {seen}, and the constants 3 and 1/6 are written for float32 alone.", blame=m.x)

    def rewrite(self, m: Match, out: Builder) -> Value:
        shifted = out.op("Add", m.x, out.constant(np.float32(3), name="three"))
        gate = out.op("Mul", out.op("Relu6", shifted), out.constant(np.float32(1 / 6), name="sixth"), name="gate")
        return out.op("Mul", m.x, gate)

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out as x × Relu6(x + 3) × 1/6."

    def example(self, g: Sketch) -> str:
        return g.HardSwish(g.input(1, 8))
