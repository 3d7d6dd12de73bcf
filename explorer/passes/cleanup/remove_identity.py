from explorer.rewrite import Builder, Match, Pass, Sketch, Value, op


class RemoveIdentity(Pass):
    """Identity passes its input on, so its readers can read that instead.

        Identity(x) = x

    Where it names a graph output, the op before it takes over the name.
    """

    pattern = op.Identity("x")
    accepts_quantized = True

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.x

    def describe(self, m: Match) -> str:
        return f"{m.root} only passes {m.x} on."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Sigmoid(g.Identity(g.Relu(g.input(2, 3))))
