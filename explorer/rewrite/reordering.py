"""Keeps the order of nodes true where a patch joins them in a new way, and finds the cycle if it closes one."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter

from explorer.ir import ABSENT, Node, Patch, Value


def reordered(patch: Patch) -> Patch:
    """The patch, with every op moved behind those that it will read. Raises `graphlib.CycleError` if none can be."""
    outcome = _Outcome(patch)
    orders = {node: outcome.earliest(node) for node in outcome.new_ops}
    orders |= {node: node.order for node in outcome.handed_out if node not in orders}
    waiting = list(orders)
    needs: defaultdict[Node, set[Node]] = defaultdict(set)
    while waiting:
        node = waiting.pop()
        for follower in outcome.followers(node):
            order = orders.get(follower, follower.order)
            if order <= orders[node]:  # Only these can lead back, as the order never decreases.
                needs[follower].add(node)
                if order < orders[node] or follower not in orders:
                    orders[follower] = orders[node]
                    waiting.append(follower)
    TopologicalSorter(needs).prepare()

    moved = []
    for node, order in orders.items():
        if node in outcome.new_ops:
            node.order = order
        elif order != node.order:
            copy = node.rewired(node.inputs, node.outputs)
            copy.order = order
            moved.append((node, copy))
    return patch._replace(rewired=(*patch.rewired, *moved))


class _Outcome:
    """The edges between ops as they will be once a patch is applied."""

    def __init__(self, patch: Patch) -> None:
        coming = [*patch.added, *(after for _, after in patch.rewired)]
        self.new_ops = {node: None for node in coming if node.is_op}
        self._gone = {*patch.removed, *(before for before, _ in patch.rewired)}
        self._producers = {value: node for node in coming for value in node.outputs if value is not ABSENT}
        results = [value for node in coming if not node.is_op and node.scope.owner for value in node.inputs]
        self.handed_out = [node for v in results if (node := self._producers.get(v, v.producer)).is_op]
        """The ops whose results a body will hand out. They may lie outside it."""
        self._owners = {body: node for node in coming for body in node.bodies}
        self._new_uses: defaultdict[Value, list[Node]] = defaultdict(list)
        for node in coming:
            for value in node.inputs:
                self._new_uses[value].append(node)

    def earliest(self, node: Node) -> int:
        needed = [self._producers.get(value, value.producer) for value in node.inputs]
        needed += [inner for body in node.bodies for inner in body.nodes]
        return max([node.order, *(each.order for each in needed if each.is_op)])

    def followers(self, node: Node) -> Iterator[Node]:
        """The ops that wait for `node`: its readers, and the owner of a body that holds it or hands out its result."""
        uses = [use for v in node.outputs if v is not ABSENT for use in (*v.uses, *self._new_uses.get(v, ()))]
        uses = [use for use in uses if use not in self._gone]
        yield from (use for use in uses if use.is_op)
        for scope in (node.scope, *(use.scope for use in uses if not use.is_op)):
            if owner := self._owners.get(scope, scope.owner):
                yield owner
