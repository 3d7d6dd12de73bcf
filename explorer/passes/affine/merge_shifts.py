from explorer.passes.affine.chain import Chain, formulas, merged
from explorer.passes.arithmetic import shifted
from explorer.rewrite import Builder, Match, Sketch, Value


class MergeShifts(Chain):
    """Two additions or subtractions of constants are one.

    (x + a) + b = x + (a + b)
    """

    pattern = shifted(shifted("x"))

    def rewrite(self, m: Match, out: Builder) -> Value:
        sign, total, _ = m.once(merged)
        _, formula = formulas(m)
        shift = self.constant(m, out, total, formula, "Add Sub")
        return out.op("Sub", shift, m.x) if sign is not None and sign < 0 else out.op("Add", m.x, shift)

    def describe(self, m: Match) -> str:
        return f"{m.nodes[1]} and {m.root} both shift by a constant, so one op does."

    def example(self, g: Sketch) -> str:
        return g.Add(g.Add(g.input(2, 3), g.constant([1.0, 2.0, 3.0], name="a")), g.constant(10.0, name="b"))
