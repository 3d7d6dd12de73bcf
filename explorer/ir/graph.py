"""A whole model at one moment: its nodes, indexed, and changed only by patches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from explorer.ir.node import ABSENT, CONSTANT, NOT_OPS, OUTPUT, Node, Scope, Value
from explorer.ir.patch import Patch

NodeKey = Callable[[Node], Hashable]
T = TypeVar("T")
_BYTES_FOR_A_VALUE = 3000


class Graph:
    """Names of values are unique across all scopes, and so are names of ops.

    `scopes` are those that no node owns, the main one first. `source` is whatever the format needs to write
    back the parts of the file that are not modelled here.
    """

    def __init__(
        self,
        name: str,
        format: str,
        scopes: list[Scope],
        nodes: Iterable[Node],
        opsets: Mapping[str, int],
        source: Any,
        destination: str = "",
    ) -> None:
        self.name = name
        self.format = format
        self.destination = destination
        """The other format that the graph is being converted to, if any. It then holds ops of both."""
        self.scopes = scopes
        self.opsets = opsets
        self.source = source
        self.by_kind: defaultdict[str, dict[Node, None]] = defaultdict(dict)
        self.ops: dict[str, Node] = {}
        self.values: dict[str, Value] = {}
        self.patches_applied = 0
        self._indexes: dict[NodeKey, _Index] = {}
        self._remembered: dict[Hashable, Any] = {}
        for node in nodes:
            self._link(node)
        self.original_names = (self.values | self.ops).keys()

    @property
    def main(self) -> Scope:
        return self.scopes[0]

    @property
    def saved_format(self) -> str:
        return self.destination or self.format

    @property
    def weight_bytes(self) -> int:
        return sum([node.tensor.nbytes for node in self.by_kind[CONSTANT] if node.tensor])

    @property
    def rough_bytes(self) -> int:
        """The memory that it takes with its weights read and its steps worked out."""
        return self.weight_bytes + _BYTES_FOR_A_VALUE * len(self.values)

    def __contains__(self, node: Node) -> bool:
        return node in node.scope.nodes

    def walk(self) -> Iterator[Node]:
        for scope in self.scopes:
            yield from scope.walk()

    def find(self, name: str) -> Node | None:
        """The op of this name, or else whatever gives the value of this name."""
        return self.ops.get(name) or (self.values[name].producer if name in self.values else None)

    def is_name_taken(self, name: str) -> bool:
        return name in self.values or name in self.ops or name in self.original_names

    def apply(self, patch: Patch) -> None:
        self._swap(patch, patch.removed, patch.added)
        self.patches_applied += 1

    def revert(self, patch: Patch) -> None:
        is_plain = not (patch.rewired or patch.retyped or patch.opsets)
        self._swap(patch if is_plain else patch.inverse(), patch.added, patch.removed)
        self.patches_applied -= 1

    def once(self, work_out: Callable[[Node], T], node: Node) -> T:
        """`work_out(node)`, computed only the first time since the graph last changed."""
        if (work_out, node) not in self._remembered:
            self._remembered[work_out, node] = work_out(node)
        return self._remembered[work_out, node]

    def first_alike(self, node: Node, key: NodeKey) -> Node:
        """The earliest node that shares `node`'s key: itself if there is no other, or if its key is None."""
        group = self._group(node, key)
        if group is None or len(group.members) == 1:
            return node
        group.first = group.first or min(group.members, key=Node.position)
        return group.first

    def all_alike(self, node: Node, key: NodeKey) -> Collection[Node]:
        group = self._group(node, key)
        return group.members if group else [node]

    def _group(self, node: Node, key: NodeKey) -> _Group | None:
        if key not in self._indexes:
            self._indexes[key] = _Index(self, key)
        return self._indexes[key].group_of(node)

    def _swap(self, patch: Patch, leaving: tuple[Node, ...], coming: tuple[Node, ...]) -> None:
        self._remembered.clear()
        if patch.rewired:
            leaving += tuple(before for before, _ in patch.rewired)
            coming += tuple(after for _, after in patch.rewired)
        for node in leaving:
            self._unlink(node)
        for node in coming:
            self._link(node)
        for value, _, after in patch.retyped:
            value.type = after
        if patch.opsets:
            self.opsets = patch.opsets[1]
        for index in self._indexes.values():
            index.news.append(patch)

    def _link(self, node: Node) -> None:
        kind = node.kind
        node.scope.nodes[node] = self.by_kind[kind][node] = None
        for value in node.inputs:
            if value is not ABSENT:
                value.uses[node] = None
        for value in node.outputs:
            if value is not ABSENT:
                value.producer = node
                self.values[value.name] = value
        if kind not in NOT_OPS:
            self.ops[node.name] = node
            for body in node.bodies:
                body.owner = node
        elif kind == OUTPUT:
            node.scope.sinks[node] = None

    def _unlink(self, node: Node) -> None:
        """Values keep their last producer, so that a past step can still be described."""
        del node.scope.nodes[node]
        del self.by_kind[node.kind][node]
        for value in node.inputs:
            value.uses.pop(node, None)
            if not value.uses:
                value.uses.clear()  # This frees its table. The timeline keeps every value that there ever was.
        for value in node.outputs:
            self.values.pop(value.name, None)
        if node.kind not in NOT_OPS:
            del self.ops[node.name]
        elif node.kind == OUTPUT:
            del node.scope.sinks[node]


class _Group:
    __slots__ = ("first", "key", "members")

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.members: tuple[Node, ...] | set[Node] = ()
        """Nearly every node is alone in its group, and a set takes four times the memory."""
        self.first: Node | None = None

    def add(self, node: Node) -> None:
        if isinstance(self.members, set):
            self.members.add(node)
        else:
            self.members = {*self.members, node} if self.members not in ((), (node,)) else (node,)
        self.first = self.first and min(self.first, node, key=Node.position)

    def remove(self, node: Node) -> None:
        if isinstance(self.members, set):
            self.members.remove(node)
        else:
            self.members = ()
        self.first = None if self.first is node else self.first


class _Index:
    """Nodes grouped by a key, brought up to date only when asked."""

    def __init__(self, graph: Graph, key: NodeKey) -> None:
        self.news: list[Patch] = []
        """Patches applied or reverted since the last question."""
        self._key = key
        self._groups: dict[Hashable, _Group] = {}
        self._group_of: dict[Node, _Group] = {}
        self._regroup(graph.walk())

    def group_of(self, node: Node) -> _Group | None:
        if self.news:
            self._regroup({node for patch in self.news for node in _affected(patch)})
            self.news.clear()
        return self._group_of.get(node)

    def _regroup(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            before = self._group_of.pop(node, None)
            key = self._key(node) if node in node.scope.nodes else None
            after = None if key is None else self._groups.get(key) or self._groups.setdefault(key, _Group(key))
            if before and before is not after:
                before.remove(node)
                if not before.members:
                    del self._groups[before.key]
            if after:
                self._group_of[node] = after
                after.add(node)


def _affected(patch: Patch) -> Iterator[Node]:
    for node in patch.removed + patch.added:
        yield node
        if node.tensor is not None:  # A key may count a constant by its numbers.
            yield from node.output.uses
    for pair in patch.rewired:
        yield from pair
    for value, _, _ in patch.retyped:
        yield value.producer
