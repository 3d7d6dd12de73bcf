"""Where a change can open or close a match."""

from collections.abc import Iterable

from explorer.ir import Graph, Node, Value


def roots_near(graph: Graph, values: Iterable[Value], depth: int) -> set[Node]:
    """The producers of `values`, and the nodes up to `depth` ops downstream of them."""
    frontier = set(values)
    found = {value.producer for value in frontier if value.producer in graph}
    expanded = set(frontier)
    for _ in range(depth):
        readers = {use for value in frontier for use in value.uses}
        found |= readers
        frontier = {value for node in readers for value in node.outputs} - expanded
        expanded |= frontier
    return found
