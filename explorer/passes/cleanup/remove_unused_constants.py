from explorer.ir import CONSTANT
from explorer.rewrite import Builder, Match, Pass, Sketch, Value, op


class RemoveUnusedConstants(Pass):
    """A constant that nothing reads need not be stored."""

    pattern = op(CONSTANT, where=lambda node, _: not node.output.uses)
    accepts_quantized = True

    def rewrite(self, m: Match, out: Builder) -> list[Value]:
        return []

    def describe(self, m: Match) -> str:
        return f"Nothing reads the constant {m.root.name}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        g.weight(3, name="left_over")
        return g.Relu(g.input(2, 3))
