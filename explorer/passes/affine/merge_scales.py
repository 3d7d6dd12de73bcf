from explorer.passes.affine.chain import Chain, formulas, merged
from explorer.passes.arithmetic import scaled
from explorer.rewrite import Builder, Match, Sketch, Value


class MergeScales(Chain):
    """Two multiplications or divisions by constants are one multiplication.

    (x × a) × b = x × (a × b)
    """

    pattern = scaled(scaled("x"))

    def rewrite(self, m: Match, out: Builder) -> Value:
        formula, _ = formulas(m)
        return out.op("Mul", m.x, self.constant(m, out, m.once(merged).scale, formula, "Mul Div"))

    def describe(self, m: Match) -> str:
        return f"{m.nodes[1]} and {m.root} both scale by a constant, so one Mul does."

    def example(self, g: Sketch) -> str:
        return g.Div(g.Mul(g.input(2, 3), g.constant([1.0, 2.0, 3.0], name="a")), g.constant(4.0, name="b"))
