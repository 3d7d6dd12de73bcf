"""The nodes of one rewrite, exactly as they will stand in the graph. Passes reach it through the Builder."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from explorer.ir import ABSENT, CONSTANT, Node, Scope, Tensor, Value, ValueType

if TYPE_CHECKING:
    from explorer.ops.dialect import Dialect


class Draft:
    def __init__(self, dialect: Dialect, root: Node, names: set[str] | None = None) -> None:
        """Drafts that go into one patch share the set of `names` that they have given out."""
        self.dialect = dialect
        self.root = root
        self._names = set() if names is None else names
        self.nodes: list[Node] = []
        self.replacements: dict[Node, Sequence[Value | None]] = {}
        self.updated: dict[Node, Node] = {}
        """Each copy of a node, with that node."""
        self.inlined: dict[Node, None] = {}
        self.new_bodies: set[Scope] = set()
        self.expands_call = False
        self.stacks: dict[Node, traceback.StackSummary] | None = None
        """Where each node was built. Set it to a dict to have that recorded, which is slow."""

    def literal(self, tensor: Tensor, name: str) -> Value:
        """Add exactly this tensor, under a name that is already free."""
        value = Value(name, tensor.type)
        value.producer = Node("Constant", CONSTANT, name, (), (value,), self.root.scope, self.root.order, tensor=tensor)
        self._append(value.producer)
        return value

    def node(
        self,
        op_type: str,
        kind: str,
        inputs: Sequence[Value],
        attributes: Mapping[str, Any],
        suffix: str,
        domain: str = "",
        outputs: int = 1,
    ) -> Node:
        """Add exactly this op. Dialects emit through it."""
        root = self.root
        name = self.name(f"{root.name}_{suffix}")
        stem = f"{root.output.name}_{suffix}"
        result = Value(name if root.name == root.output.name else self.name(stem))
        results = (result, *(Value(self.name(f"{result.name}_{slot}")) for slot in range(1, outputs)))
        values = without_trailing_gaps(inputs)
        return self.add(Node(op_type, kind, name, values, results, root.scope, root.order, attributes, domain))

    def add(self, node: Node, types: Sequence[ValueType] = ()) -> Node:
        for value, inferred in zip(node.outputs, types or self.dialect.infer(node), strict=True):
            if value is not ABSENT:
                value.producer, value.type = node, inferred.with_symbols(value.serial)
        self._append(node)
        return node

    def _append(self, node: Node) -> None:
        self.nodes.append(node)
        if self.stacks is not None:
            self.stacks[node] = traceback.extract_stack()

    def expand(self, nodes: Sequence[Node]) -> None:
        """Add the typed nodes that the root, a call, stands for. Those of a body come before its owner."""
        self.nodes += nodes
        for node in nodes:
            for body in node.bodies:
                body.owner = node
                self.new_bodies.add(body)
        self.expands_call = True

    def needed_for(self, results: Iterable[Value]) -> list[Node]:
        """The nodes built here that these values come from, in the order that they run."""
        wanted, needed = set(results) - {ABSENT}, []
        bodies: set[Scope] = set()
        for node in reversed(self.nodes):
            if not wanted.isdisjoint(node.outputs) or node.scope in bodies:
                needed.append(node)
                bodies.update(node.bodies)
                wanted.update(node.inputs)
                wanted.discard(ABSENT)
        return needed[::-1]

    def name(self, stem: str) -> str:
        """Numbering starts from the node's own place, so that the sharers of one weight never queue for a name."""
        taken = self.dialect.graph.is_name_taken
        name, attempt = stem, 0
        while name in self._names or taken(name):
            attempt += 1
            name = f"{stem}_{attempt + 1}" if attempt < 3 else f"{stem}_{self.root.order}_{attempt}"
        self._names.add(name)
        return name


def without_trailing_gaps(values: Sequence[Value]) -> tuple[Value, ...]:
    while values and values[-1] is ABSENT:
        values = values[:-1]
    return tuple(values)
