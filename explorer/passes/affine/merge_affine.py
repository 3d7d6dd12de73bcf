from explorer.passes.affine.chain import Chain, formulas, merged
from explorer.passes.arithmetic import scaled, shifted
from explorer.rewrite import Builder, Match, Sketch, Value
from explorer.wording import listed


class MergeAffine(Chain):
    """Three scales and shifts that alternate are one scale and one shift.

    (x × a + b) × c = x × (a × c) + b × c
    (x + a) × b + c = x × b + (a × b + c)
    """

    pattern = scaled(shifted(scaled("x"))) | shifted(scaled(shifted("x")))

    def rewrite(self, m: Match, out: Builder) -> Value:
        scale, shift, _ = m.once(merged)
        scale_formula, shift_formula = formulas(m)
        product = out.op("Mul", m.x, self.constant(m, out, scale, scale_formula, "Mul Div"))
        return out.op("Add", product, self.constant(m, out, shift, shift_formula, "Add Sub"))

    def describe(self, m: Match) -> str:
        return f"{listed(reversed(m.nodes))} come to one Mul and one Add."

    def example(self, g: Sketch) -> str:
        y = g.Add(g.Mul(g.input(2, 3), g.constant(2.0, name="a")), g.constant([1.0, 2.0, 3.0], name="b"))
        return g.Mul(y, g.constant(5.0, name="c"))
