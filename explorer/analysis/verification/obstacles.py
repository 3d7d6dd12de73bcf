"""Ops whose results cannot be compared: random ones, and custom ones that nobody here knows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import onnx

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
        if node.domain and node.domain != "com.microsoft" and (node.domain, node.op_type) not in _functions(dialect):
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


def _functions(dialect: Dialect) -> dict[tuple[str, str], onnx.FunctionProto]:
    graph = dialect.graph
    return {(each.domain, each.name): each for each in graph.source.model.functions} if graph.format == "onnx" else {}


def _calls_random(dialect: Dialect, call: Node) -> bool:
    functions = _functions(dialect)
    called = [(call.domain, call.op_type)]
    for key in called:
        if key in functions:
            called += {(inner.domain, inner.op_type) for inner in functions.pop(key).node}
    return any(not domain and op_type in families.RANDOM for domain, op_type in called)
