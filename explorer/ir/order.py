"""Putting nodes in an order in which they can run."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from explorer.errors import ModelError
from explorer.ir.node import ABSENT, Node, Value
from explorer.wording import listed

_producer = attrgetter("producer")


def in_order(nodes: Iterable[Node]) -> list[Node]:
    """Each node after those that it reads, and otherwise where the file had it."""
    return topological(sorted(nodes, key=Node.position))


def topological(nodes: list[Node]) -> list[Node]:
    """Move a node forward only where another needs it. Producers that are not in `nodes` are ignored."""
    waiting = set(nodes)
    result: list[Node] = []
    for start in nodes:
        if start not in waiting:
            continue
        if not start.bodies and waiting.isdisjoint(map(_producer, start.inputs)):
            waiting.remove(start)
            result.append(start)
            continue
        path = {start: reads(start)}
        while path:
            node = next(reversed(path))
            needed = next((value.producer for value in path[node] if value.producer in waiting), None)
            if needed is None:
                del path[node]
                waiting.remove(node)
                result.append(node)
            elif needed in path:
                cycle = list(path)[list(path).index(needed) :]
                raise ModelError(f"The graph has a cycle through {listed(cycle)}, so it cannot run.")
            else:
                path[needed] = reads(needed)
    return result


def reads(node: Node) -> Iterator[Value]:
    """A node's inputs, and the outer values that its bodies capture."""
    yield from (value for value in node.inputs if value is not ABSENT)
    for body in node.bodies:
        for inner in body.nodes:
            yield from (value for value in reads(inner) if value.producer.scope is not body)
