"""Where a change can open or close a match."""

from collections.abc import Collection, Iterable

from explorer.ir import Graph, Node, Value

_MOST_ROOTS = 24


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


def roots_around(graph: Graph, node: Node, depth: int, kinds: Collection[str] | None) -> list[Node]:
    """The first few ops of these kinds at which a pattern that includes `node` could end."""
    near = roots_near(graph, node.outputs, depth) | {node}
    roots = (each for each in near if each.is_op and (kinds is None or each.kind in kinds))
    return sorted(roots, key=Node.position)[:_MOST_ROOTS]
