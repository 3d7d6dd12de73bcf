"""The Graph tab: a scope or part of one, an overview of all of it, and search."""

import heapq
from collections import Counter
from collections.abc import Mapping

from explorer.ir import Graph, Node, Scope
from explorer.render.diagram import graph_diagram
from explorer.render.messages import Bin, Found, GraphData, ScopeData
from explorer.render.view.outline import op_rows
from explorer.render.view.stage import picture_data
from explorer.rewrite.timeline import Timeline

_OVERVIEW_BINS = 90
_LEAST_FOR_AN_OVERVIEW = 12
_MOST_FOUND = 60
_MOST_BODIES = 200


def scope_data(scope: Scope) -> ScopeData:
    """Names of scopes repeat, so the id is that of the object."""
    owner = scope.owner
    if owner is None:
        return {"id": str(id(scope)), "name": scope.name or "main graph", "owner": None}
    role = next((name for name, each in owner.attributes.items() if each is scope), scope.name or "body")
    return {"id": str(id(scope)), "name": f"{role} of {owner.op_type}", "owner": owner.name}


def find_scope(graph: Graph, identity: str | None) -> Scope | None:
    if identity is None:
        return None
    bodies = (body for node in graph.ops.values() for body in node.bodies)
    return next((scope for scope in (*graph.scopes, *bodies) if str(id(scope)) == identity), None)


def graph_data(timeline: Timeline, scope: Scope | None, around: Node | None, marks: Mapping[str, str]) -> GraphData:
    graph = timeline.graph
    scope = scope or (around.scope if around else graph.main)
    diagram = graph_diagram(timeline, scope, around, marks)
    ops = sorted((node for node in scope.nodes if node.is_op), key=Node.position)
    drawn = {box.name for box in diagram.scene.boxes.values() if box.kind == "op" and box.state != "context"}
    inner = [body for node in ops if node.bodies and node.name in drawn for body in node.bodies]
    if scope is graph.main:
        inner += graph.scopes[1:]
    return {
        "picture": picture_data(diagram),
        "around": around.name if around else None,
        "first": ops[0].name if ops else None,
        "shown": diagram.shown,
        "total": diagram.total,
        "path": [scope_data(each) for each in dict.fromkeys([graph.main, *reversed(list(scope.enclosing()))])],
        "bodies": [scope_data(each) for each in inner[:_MOST_BODIES]],
        "overview": _overview(ops, drawn, marks, around) if len(ops) >= _LEAST_FOR_AN_OVERVIEW else [],
        "ops": op_rows(timeline.original_op_counts, Counter(node.op_type for node in graph.ops.values())),
        "drawn": sorted(drawn),
    }


def _overview(ops: list[Node], drawn: set[str], marks: Mapping[str, str], around: Node | None) -> list[Bin]:
    """The ops in running order, in bins. Each names a node to go to, a marked one if it has any."""
    count = min(len(ops), _OVERVIEW_BINS)
    bins: list[Bin] = []
    for index in range(count):
        names = [node.name for node in ops[index * len(ops) // count : (index + 1) * len(ops) // count]]
        chosen = max(names, key=lambda name: marks.get(name, ""))
        is_shown, is_centre = not drawn.isdisjoint(names), around is not None and around.name in names
        bins.append({"node": chosen, "mark": marks.get(chosen, ""), "isShown": is_shown, "isCentre": is_centre})
    return bins


def search_data(graph: Graph, query: str) -> Found:
    """Ops by their name, their op or the name of a result. Exact matches come first."""
    wanted = query.strip().casefold()

    def words(node: Node) -> tuple[str, ...]:
        return node.name.casefold(), node.op_type.casefold(), *(each.name.casefold() for each in node.outputs)

    found = [node for node in graph.ops.values() if wanted and wanted in "\n".join(words(node))]
    best = heapq.nsmallest(_MOST_FOUND, found, key=lambda node: (wanted not in words(node), node.position()))
    return {"count": len(found), "found": [(node.name, node.op_type) for node in best]}
