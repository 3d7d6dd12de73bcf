"""Finding ops, weights, inputs and modules by name, and ops that a step has removed."""

import heapq
from collections.abc import Iterator

from explorer.ir import INPUT, Node
from explorer.render.messages import Findable, Found, Hit
from explorer.render.modules.parts import Tree
from explorer.render.modules.summaries import detail_of
from explorer.render.view.nodes import node_title
from explorer.rewrite.timeline import Timeline


def search_data(timeline: Timeline, tree: Tree | None, query: str, most: int) -> Found:
    """Exact matches come first, and what is gone last."""
    wanted = query.strip().casefold()
    found = [
        ((wanted not in words, "removedBy" in hit), hit)
        for hit, names in (_candidates(timeline, tree) if wanted else ())
        if wanted in "\n".join(words := [name.casefold() for name in names])
    ]
    return {"count": len(found), "found": [hit for _, hit in heapq.nsmallest(most, found, key=lambda each: each[0])]}


def module_hits(tree: Tree) -> Iterator[Hit]:
    for part in tree.parts.values():
        if part.parent and part.is_module:
            name = "/".join(
                each.name for each in part.path if each not in tree.hierarchy.stacks or each == part.path[-1]
            )
            yield {"name": name, "title": detail_of(part) or "Module", "module": part.id}


def findables(timeline: Timeline) -> list[Findable]:
    """For a report: all that search could find at any step. The graph must be as it was loaded."""
    never = len(timeline.steps) + 1
    found: dict[tuple[bool, str], Findable] = {}

    def enter(node: Node, number: int, reader: Node | None) -> None:
        key = node.is_op, node.name
        since = found[key]["since"] if key in found else number
        at = node if node.is_op else reader
        name, title, near = node.name, node_title(node), at.name if at else ""
        found[key] = {"name": name, "title": title, "isOp": node.is_op, "since": since, "until": never, "at": near}

    for node in _present(timeline):
        enter(node, 0, None if node.is_op else next(iter(node.output.readers), None))
    for step in timeline.steps:
        for patch in step.patches:
            for key in found.keys() & [(node.is_op, node.name) for node in patch.removed]:
                found[key]["until"] = step.number
            readers = {value.producer: node for node in patch.added for value in node.inputs}
            for node in (node for node in patch.added if node.outputs):
                enter(node, step.number, readers.get(node))
    return list(found.values())


def _present(timeline: Timeline) -> list[Node]:
    graph = timeline.graph
    others = [value.producer for value in graph.values.values() if not value.producer.is_op]
    return [*sorted(graph.ops.values(), key=Node.position), *sorted(others, key=lambda node: node.kind != INPUT)]


def _hit(node: Node) -> Hit:
    return {"name": node.name, "title": node_title(node)}


def _candidates(timeline: Timeline, tree: Tree | None) -> Iterator[tuple[Hit, list[str]]]:
    for hit in module_hits(tree) if tree else ():
        yield hit, [hit["name"], hit["title"]]
    removals = (timeline.history.last_removal(name, timeline.position) for name in timeline.history.removals)
    gone = {each.node.name: each for each in removals if each and each.node.is_op}
    for node in _present(timeline):
        hit = _hit(node)
        yield hit, [node.name, hit["title"], *(each.name for each in node.outputs)]
    for name, (step, _, node) in gone.items():
        if name not in timeline.graph.ops:
            hit = _hit(node) | {"removedBy": step.number}
            yield hit, [name, node.op_type, *(each.name for each in node.outputs)]
