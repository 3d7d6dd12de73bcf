"""Ops whose results cannot be compared: random ones, and custom ones that nobody here knows."""

from collections.abc import Iterable, Iterator

from explorer.errors import Decline
from explorer.ir import Node
from explorer.ops import Dialect, families


def first_random(dialect: Dialect, nodes: Iterable[Node]) -> Node | None:
    """A call of one of the model's own functions counts, if that draws random numbers."""
    for node in _with_bodies(nodes):
        if not node.bodies and (dialect.is_random(node) or (node.domain and _calls_random(dialect, node))):
            return node
    return None


def first_custom(dialect: Dialect, nodes: Iterable[Node]) -> Node | None:
    for node in _with_bodies(nodes):
        if node.domain and node.domain != "com.microsoft" and dialect.function_calls(node) is None:
            try:
                dialect.require_known(node)
            except Decline:
                return node
    return None


def custom_cause(node: Node) -> str:
    return f"{node} is a custom op that the runtime does not know"


def _with_bodies(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from body.walk()


def _calls_random(dialect: Dialect, call: Node) -> bool:
    return not families.RANDOM.isdisjoint(dialect.function_calls(call) or ())
