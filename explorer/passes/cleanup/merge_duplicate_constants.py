from explorer.ir import CONSTANT
from explorer.ops import Dialect
from explorer.passes.cleanup.duplicates import earliest_equal
from explorer.rewrite import Builder, Match, Node, Pass, Sketch, Value, op
from explorer.wording import byte_size


def _is_copy(node: Node, dialect: Dialect) -> bool:
    first = earliest_equal(node, dialect.graph)
    return first is not node and not node.output.is_output


class MergeDuplicateConstants(Pass):
    """Constants of one type and shape that are equal bit for bit are stored once."""

    pattern = op(CONSTANT, where=_is_copy)
    accepts_quantized = True

    def rewrite(self, m: Match, out: Builder) -> Value:
        return earliest_equal(m.root, m.dialect.graph).output

    def describe(self, m: Match) -> str:
        size = byte_size(m.root.output.tensor.nbytes)
        return f"{m.root.name} ({size}) holds the same numbers as {earliest_equal(m.root, m.dialect.graph).name}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        y = g.Relu(g.Add(g.input(2, 3), g.constant([1.0, 2.0, 3.0], name="a")))
        return g.Mul(y, g.constant([1.0, 2.0, 3.0], name="b"))
