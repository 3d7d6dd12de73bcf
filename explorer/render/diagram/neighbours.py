"""Finding the way around one scope of the graph as it stands, by keys that hold at any moment."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from explorer.ir import ABSENT, CONSTANT, OUTPUT, Graph, Node, Scope, Value
from explorer.ir.order import reads
from explorer.render.diagram.scene import Key

MOST_NEIGHBOURS = 3


def key_of(node: Node) -> Key:
    return Key("op" if node.is_op else "value", node.name)


def is_stored(node: Node) -> bool:
    """Whether a node stands for numbers in the file, which are written on or beside the ops that read them."""
    return node.tensor is not None or node.kind == CONSTANT or (not node.is_op and "default" in node.attributes)


class Neighbours(NamedTuple):
    """A scope sees its own nodes and those around it. What a body inside it reads, the body's owner reads."""

    graph: Graph
    scope: Scope

    def node(self, key: Key) -> Node | None:
        """For an output, this is the node that computes it."""
        if key.space == "op":
            node = self.graph.ops.get(key.name)
        elif value := self.graph.values.get(key.name):
            is_there = self._is_output(value) if key.space == "output" else not value.producer.is_op
            node = value.producer if is_there else None
        else:
            return None
        return node if node and node.scope in self.scope.enclosing() else None

    def inputs(self, key: Key) -> list[Value]:
        if key.space == "output":
            return [self.graph.values[key.name]]
        node = self.node(key)
        return list(dict.fromkeys(reads(node))) if node else []

    def above(self, key: Key) -> list[Key]:
        producers = (value.producer for value in self.inputs(key))
        return list(dict.fromkeys(key_of(node) for node in producers if key.space == "output" or not is_stored(node)))

    def below(self, key: Key, most: int | None = None, around: int = 0) -> list[Key]:
        """Outputs, and then readers in the order that they run, or by their distance from the order `around`."""
        node = self.node(key)
        if node is None or key.space == "output":
            return []
        values = [value for value in node.outputs if value is not ABSENT]
        readers = {self.lifted(use) for value in values for use in value.uses}
        ops = [reader for reader in readers if reader.kind != OUTPUT]
        outputs = [Key("output", value.name) for value in values if self._is_output(value)]
        nearest = heapq.nsmallest(most or len(ops), ops, key=lambda op: (abs(op.order - around), op.position()))
        return [*outputs, *map(key_of, nearest)][:most]

    def lifted(self, node: Node) -> Node:
        """The node itself if this scope sees it, or else the owner that stands for it."""
        while node.scope is not self.scope and node.scope.owner and node.scope not in self.scope.enclosing():
            node = node.scope.owner
        return node

    def around(self, keys: Iterable[Key], rings: int) -> list[Key]:
        """`keys` and the nearest of their neighbours: a few for each, and a bounded number for each ring."""
        found = dict.fromkeys(keys)
        frontier = [key for key in found if self.node(key)]
        for _ in range(rings):
            ring: dict[Key, None] = {}
            for key in frontier:
                for side in (self.above(key), self.below(key, most=len(found) + MOST_NEIGHBOURS + 1)):
                    new = [each for each in side if each not in found]
                    # A stub for a single neighbour would take the room that the neighbour itself needs.
                    ring |= dict.fromkeys(new if len(new) == MOST_NEIGHBOURS + 1 else new[:MOST_NEIGHBOURS])
            frontier = list(ring)[: 8 * MOST_NEIGHBOURS]
            found |= dict.fromkeys(frontier)
        return list(found)

    def _is_output(self, value: Value) -> bool:
        return any(sink in value.uses for sink in self.scope.sinks)
