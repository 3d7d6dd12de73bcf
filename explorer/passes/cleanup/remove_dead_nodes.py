from explorer.ir import ABSENT
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op


def _is_unread(node: Node, _: object) -> bool:
    for value in node.outputs:
        if value.uses:
            return False
    return node.outputs != (ABSENT,)  # An op without results is there for its effect.


class RemoveDeadNodes(Pass):
    """An op whose results nobody reads need not run, and neither need those that only feed it."""

    pattern = op(None, where=_is_unread)
    accepts_quantized = True
    keeps_activation = True

    @check("The op does nothing but give its results")
    def is_pure(self, m: Match) -> None:
        if not m.dialect.is_pure(m.root):
            raise Decline(f"{m.root} may do more than give its results, such as keep a state.", blame=m.root)

    def rewrite(self, m: Match, out: Builder) -> list[Value]:
        return []

    def describe(self, m: Match) -> str:
        return f"Nothing reads the result of {m.root}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        y = g.Relu(g.input(2, 3))
        g.Exp(g.Neg(y))
        return g.Sigmoid(y)
