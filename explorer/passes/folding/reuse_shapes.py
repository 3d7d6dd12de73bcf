from collections.abc import Hashable

from explorer.ir import shape_text
from explorer.ops import Dialect
from explorer.ops.contents import FOLLOWED
from explorer.rewrite import Builder, Match, Node, Pass, Sketch, Value, op


def _lengths_held(node: Node) -> Hashable:
    known = node.outputs[0].type if node.kind in FOLLOWED else None
    return (node.scope, known) if known and known.contents and None not in known.contents else None


def _earliest(node: Node, dialect: Dialect) -> Node:
    return dialect.graph.first_alike(node, _lengths_held) if _lengths_held(node) else node


class ReuseShapes(Pass):
    """Lengths that are sure to be equal need to be looked up only once, even where they are read off different values.

    Shape(Relu(x)) = Shape(x)
    """

    pattern = op(FOLLOWED - {"Identity"}, where=lambda node, dialect: _earliest(node, dialect) is not node)
    accepts_quantized = True

    def rewrite(self, m: Match, out: Builder) -> Value:
        return _earliest(m.root, m.dialect).output

    def describe(self, m: Match) -> str:
        lengths = shape_text(m.root.output.type.contents)
        return f"{m.root} gives the same lengths, {lengths}, as {_earliest(m.root, m.dialect)}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        x = g.input("batch", 3)
        return g.Concat(g.Shape(x), g.Shape(g.Relu(x)), axis=0)
