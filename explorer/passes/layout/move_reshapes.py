from explorer.ops import families
from explorer.passes.layout.reshaping import shortcut
from explorer.rewrite import Builder, Match, Pass, Sketch, Value, check, op


class MoveReshapes(Pass):
    """An op on single numbers does not care about their shape, so the reshapes around it can meet and merge.

    reshape(f(reshape(x, a)), b) = reshape(f(x), b)
    """

    pattern = op(families.RESHAPES, op(families.UNARY, op(families.RESHAPES, "x", name="first"), name="between"))

    @check("One op can give the final shape")
    def has_shortcut(self, m: Match) -> None:
        m.once(shortcut)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.once(shortcut)(out, out.update(m.between, m.x, *m.between.inputs[1:]))

    def describe(self, m: Match) -> str:
        return f"{m.between} can read {m.x} as it is, and then {m.first} and {m.root} merge."

    def example(self, g: Sketch) -> str:
        return g.Squeeze(g.Relu(g.Unsqueeze(g.input(2, 3), [0])), [0])
