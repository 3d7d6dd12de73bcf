"""One factor for a whole tensor passes unchanged through any op that only moves or averages numbers."""

from collections.abc import Iterable

from explorer.ops import families
from explorer.ops.affine import Affine, constant_operand, elementwise_affine
from explorer.ops.shapes import require_no_widening
from explorer.rewrite import Builder, Node, Value, op
from explorer.rewrite.pattern import Pattern

_MOVING_OPS = families.RESHAPES | {"Transpose"}
_LINEAR_OPS = _MOVING_OPS | {"GlobalAveragePool", "AveragePool", "AVERAGE_POOL_2D", "MEAN"}


def only_move(nodes: Iterable[Node]) -> bool:
    """Whether the ops compute no number of their own, whose range a moved factor would change."""
    return all(node.kind in _MOVING_OPS for node in nodes)


def moved_or_averaged(data: Pattern) -> Pattern:
    return op(_LINEAR_OPS, data)


def has_scalar(node: Node, _: object) -> bool:
    return any(value.is_constant and value.tensor.size == 1 for value in node.inputs)


def factor(node: Node, data: Value) -> Affine:
    require_no_widening(constant_operand(node, data), data)
    affine = elementwise_affine(node, data)
    assert affine.scale is not None
    return affine._replace(scale=affine.scale.reshape(()))


def reattached(nodes: list[Node], old: Value, new: Value, out: Builder) -> Value:
    """Copies of a run of ops, of which the first reads `new` in place of `old`."""
    for node in nodes:
        old, new = node.output, out.update(node, *(new if value is old else value for value in node.inputs))
    return new
