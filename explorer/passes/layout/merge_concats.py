from explorer.ops import Dialect
from explorer.rewrite import Builder, Match, Node, Pass, Sketch, Value, op
from explorer.wording import listed

_MOST_PARTS = 64
"""A long chain would otherwise be rebuilt once for each link."""


def _axis(concat: Node) -> int | None:
    axis, rank = concat.attributes.get("axis"), concat.output.rank
    return axis % rank if isinstance(axis, int) and rank else axis


def _inner_concats(concat: Node, dialect: Dialect) -> list[Node]:
    """Those along the same axis that nothing else reads."""
    inner = [
        node
        for node in dict.fromkeys(value.producer for value in concat.inputs)
        if node.kind == "Concat" and len(node.output.uses) == 1 and _axis(node) == _axis(concat)
        if node.scope is concat.scope and not dialect.activation(node) and not node.output.type.quantization
    ]
    return inner if sum(len(node.inputs) * concat.inputs.count(node.output) for node in inner) <= _MOST_PARTS else []


class MergeConcats(Pass):
    """A Concat that only feeds another along the same axis can hand over its parts.

    Concat(Concat(a, b), c) = Concat(a, b, c)
    """

    pattern = op.Concat(where=_inner_concats)
    keeps_activation = True

    def rewrite(self, m: Match, out: Builder) -> Value:
        parts = {node.output: node.inputs for node in _inner_concats(m.root, m.dialect)}
        return out.update(m.root, *(part for value in m.root.inputs for part in parts.get(value, [value])))

    def describe(self, m: Match) -> str:
        return f"{m.root} can join the parts of {listed(_inner_concats(m.root, m.dialect))} itself."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        a, b, c = (g.input(2, 3, name=name) for name in "abc")
        return g.Concat(g.Concat(a, b, axis=1), c, axis=1)
