from explorer.ops import Dialect, families
from explorer.passes.cleanup.duplicates import first_duplicate, many_later_duplicates
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op


def _is_duplicate(node: Node, dialect: Dialect) -> bool:
    return node.kind != "Identity" and first_duplicate(node, dialect.graph) is not node


def original(m: Match) -> Node:
    return first_duplicate(m.root, m.dialect.graph)


class MergeDuplicateOps(Pass):
    """The same op on the same inputs gives the same result, so a common subexpression is computed once.

    g(f(x), f(x)) = g(y, y),  where y = f(x)
    """

    pattern = op(None, where=_is_duplicate)
    accepts_quantized = True
    keeps_activation = True

    @check("The op gives the same result each time")
    def is_deterministic(self, m: Match) -> None:
        if m.dialect.is_random(m.root):
            raise Decline(f"{m.root} and {m.once(original)} each draw their own random numbers.", blame=m.root)
        if not m.dialect.is_pure(m.root):
            raise Decline(f"{m.root} keeps a state, so a second run may differ from the first.", blame=m.root)

    @check("It is no part of the model's quantisation")
    def is_not_quantizer(self, m: Match) -> None:
        if m.root.kind in families.QUANTIZERS and m.root.tensor is None:
            reason = f"Runtimes pair each quantised op with its own {m.root.op_type}, so {m.root} stays."
            raise Decline(reason, blame=m.root)

    @check("The two are not both graph outputs")
    def saves_an_op(self, m: Match) -> None:
        for mine, theirs in zip(m.root.outputs, m.once(original).outputs, strict=True):
            if mine.is_output and theirs.is_output:
                raise Decline(f"{mine} and {theirs} are both graph outputs, and each needs a node.", blame=mine)

    def rewrite(self, m: Match, out: Builder) -> tuple[Value, ...]:
        for other in many_later_duplicates(m.root, m.dialect.graph):
            out.replace(other, *m.once(original).outputs)
        return m.once(original).outputs

    def describe(self, m: Match) -> str:
        return f"{m.root} computes the same as {m.once(original)}."

    def is_routine(self, m: Match) -> bool:
        return m.root.kind not in families.LINEAR

    def example(self, g: Sketch) -> str:
        x = g.input(2, 3)
        return g.Mul(g.Relu(g.Exp(x)), g.Sigmoid(g.Exp(x)))
