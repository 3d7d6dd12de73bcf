"""What else goes when some nodes do."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

from explorer.comparison.signatures import results
from explorer.ir import ABSENT, INPUT, Node, Scope, Value


def unread(nodes: Iterable[Node], kept_bodies: Collection[Scope], stays: Callable[[Value], bool]) -> dict[Node, None]:
    """`nodes`, their bodies, and every node whose last reader goes with them, unless one of its results `stays`."""
    removed: dict[Node, None] = {}
    lost: Counter[Value] = Counter()
    pending = list(nodes)
    for node in pending:
        if node in removed:
            continue
        removed[node] = None
        pending += (inner for body in node.bodies if body not in kept_bodies for inner in body.nodes)
        for value in dict.fromkeys(node.inputs):
            lost[value] += 1
            if value is not ABSENT and value.producer.kind != INPUT:
                siblings = results(value.producer)
                if all(lost[each] == len(each.uses) and not stays(each) for each in siblings):
                    pending.append(value.producer)
    return removed
