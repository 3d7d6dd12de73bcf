"""A change to a graph, which can be turned round."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from explorer.ir.node import ABSENT, OUTPUT, Node, Value
from explorer.ir.types import ValueType


class Patch(NamedTuple):
    """Each pair is (before, after). `rewired` nodes do what they did, between other values."""

    removed: tuple[Node, ...] = ()
    added: tuple[Node, ...] = ()
    rewired: tuple[tuple[Node, Node], ...] = ()
    merged: tuple[tuple[Value, Value], ...] = ()
    """Values that went, each with the equal one that its readers read instead."""
    retyped: tuple[tuple[Value, ValueType, ValueType], ...] = ()
    opsets: tuple[Mapping[str, int], Mapping[str, int]] | None = None

    def inverse(self) -> Patch:
        return Patch(
            self.added,
            self.removed,
            tuple((after, before) for before, after in self.rewired),
            tuple((after, before) for before, after in self.merged),
            tuple((value, after, before) for value, before, after in reversed(self.retyped)),
            self.opsets and (self.opsets[1], self.opsets[0]),
        )

    def touched(self) -> list[Value]:
        """Every value whose producer, readers or type this patch changes."""
        nodes = [*self.removed, *self.added, *[after for _, after in self.rewired]]
        values = [value for node in nodes for value in node.inputs + node.outputs if value is not ABSENT]
        return values + [value for value, _, _ in self.retyped]


@contextmanager
def filling_bodies(added: Sequence[Node]) -> Iterator[None]:
    """A new body is empty until its patch is applied. For the length of the block it holds its nodes already."""
    empty = {body for node in added for body in node.bodies if not body.nodes}
    for node in added:
        if node.scope in empty:
            node.scope.nodes[node] = None
            if node.kind == OUTPUT:
                node.scope.sinks[node] = None
    try:
        yield
    finally:
        for body in empty:
            body.nodes.clear()
            body.sinks.clear()


def net_change(patches: Iterable[Patch]) -> tuple[list[Node], list[Node]]:
    """The nodes that a run of patches removes and adds overall, leaving out those that were only rewired."""
    removed: dict[Node, None] = {}
    added: dict[Node, None] = {}
    first_form: dict[Node, Node] = {}
    for patch in patches:
        for node in patch.removed:
            if node in added:
                del added[node]
            else:
                removed[first_form.get(node, node)] = None
        for before, after in patch.rewired:
            if before in added:
                del added[before]
                added[after] = None
            else:
                first_form[after] = first_form.get(before, before)
        added.update(dict.fromkeys(patch.added))
    return list(removed), list(added)
