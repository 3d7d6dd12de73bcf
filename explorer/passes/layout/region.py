"""The connected ops around a node that could all work on their data in another order of axes."""

from collections.abc import Iterator

from explorer.ir import ABSENT, Node, Value
from explorer.ops import Dialect, families
from explorer.ops.axes import Permuted, data_slots
from explorer.ops.permutations import Permutation
from explorer.rewrite import Decline

_MOST_OPS = 32
MOVABLE = families.POINTWISE | families.ALONG_AXES


def data_of(node: Node) -> list[Value]:
    return [value for slot in data_slots(node) if (value := node.input(slot))]


def results_of(node: Node) -> list[Value]:
    return [value for value in node.outputs if value is not ABSENT]


def transposes_near(start: Node, root: Node) -> Iterator[Node]:
    """The Transposes that movable ops join to `start`, nearest first, whatever the axes of those ops."""
    found, seen = [start], {start, root}
    for node in found:
        for other in _neighbours(node):
            if other.kind == "Transpose" and other not in seen:
                yield other
            elif other not in seen and _may_join(other, root) and len(found) < _MOST_OPS:
                found.append(other)
            seen.add(other)


class Region:
    """Grows from one op. Those that feed nothing else come first, since they cost no Transpose at their result."""

    def __init__(self, start: Node, root: Node, order: Permutation, dialect: Dialect) -> None:
        self.ops: dict[Node, Permuted] = {}
        """In the order in which they joined, each with what would change in it."""
        self.refusals: list[Decline] = []
        """Why ops at the edge could not join."""
        self._root, self._order, self._dialect = root, order, dialect
        waiting, seen = [start], {start}
        while waiting and len(self.ops) < _MOST_OPS:
            node = next(filter(self._feeds_nothing_else, waiting), waiting[0])
            waiting.remove(node)
            try:
                self.ops[node] = self._permuted(node)
            except Decline as refusal:
                self.refusals.append(refusal)
                continue
            keeps_rank = len(self.ops[node].result_order) == len(order)
            for other in _neighbours(node) if keeps_rank else (value.producer for value in data_of(node)):
                if other not in seen and _may_join(other, root):
                    seen.add(other)
                    waiting.append(other)

    def _feeds_nothing_else(self, node: Node) -> bool:
        return all(use in self.ops or use is self._root for value in results_of(node) for use in value.uses)

    def _permuted(self, node: Node) -> Permuted:
        self._dialect.require_known(node)
        rank, is_pointwise = len(self._order), node.kind in families.POINTWISE
        for value in [node.output] if is_pointwise else data_of(node):
            if value.rank != rank and not (value.rank is None and is_pointwise and self._feeds_nothing_else(node)):
                raise Decline(
                    f"{value} is not known to have {rank} axes, so no Transpose brings it along.", blame=value
                )
        return Permuted(self._order) if is_pointwise else self._dialect.permuted(node, self._order)


def _neighbours(node: Node) -> Iterator[Node]:
    yield from (value.producer for value in data_of(node))
    yield from (use for value in results_of(node) if len(value.uses) <= _MOST_OPS for use in value.readers)


def _may_join(node: Node, root: Node) -> bool:
    """A rewrite reads nothing that is computed after its root. The last Transpose of a region sees all of it."""
    is_in_reach = node.scope is root.scope and node.order <= root.order
    return node.kind in MOVABLE and is_in_reach and not node.output.is_constant
