"""The elementwise ops that feed a Transpose and nothing else."""

from typing import NamedTuple

from explorer.ir import ABSENT, Node, Value
from explorer.ops import families

_MOST_OPS = 32


class Region(NamedTuple):
    """`nodes` are in the order they run, and `sources` are the values that they read from outside."""

    nodes: list[Node]
    sources: list[Value]


def region_before(transpose: Node, rank: int) -> Region:
    """A node joins once all of its readers have."""
    nodes: list[Node] = []
    inside, waiting = {transpose}, [transpose.inputs[0]]
    while waiting and len(nodes) < _MOST_OPS:
        value = waiting.pop()
        node = value.producer
        is_movable = node.kind in families.ELEMENTWISE and node.scope is transpose.scope and not value.is_constant
        if is_movable and node not in inside and value.rank in (None, rank) and inside.issuperset(value.uses):
            inside.add(node)
            nodes.append(node)
            waiting += node.inputs
    read = dict.fromkeys(value for node in nodes for value in node.inputs)
    return Region(nodes[::-1], [value for value in read if value is not ABSENT and value.producer not in inside])
