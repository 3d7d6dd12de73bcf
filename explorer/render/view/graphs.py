"""The Graph tab: a scope or part of one, and an overview of all of it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from explorer.ir import Graph, Node, Scope
from explorer.render.diagram import Diagram, graph_diagram
from explorer.render.messages import Bin, GraphData, ScopeData
from explorer.render.view.outline import op_rows
from explorer.render.view.stage import picture_data
from explorer.rewrite.timeline import Timeline

_OVERVIEW_BINS = 90
_LEAST_FOR_AN_OVERVIEW = 12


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
    scope = scope or (around.scope if around else timeline.graph.main)
    diagram = graph_diagram(timeline, scope, around, marks)
    ops = sorted((node for node in scope.nodes if node.is_op), key=Node.position)
    drawn = {box.name for box in diagram.scene.boxes.values() if box.kind == "op" and box.state != "context"}
    return graph_frame(timeline, scope, diagram, [node for node in ops if node.name in drawn]) | {
        "around": around.name if around else None,
        "first": ops[0].name if ops else None,
        "overview": _overview(ops, drawn, marks, around) if len(ops) >= _LEAST_FOR_AN_OVERVIEW else [],
    }


def graph_frame(timeline: Timeline, scope: Scope, diagram: Diagram, drawn: Sequence[Node]) -> GraphData:
    """What goes with any diagram of a scope."""
    graph = timeline.graph
    inner = [body for node in drawn for body in node.bodies]
    if scope is graph.main:
        inner += graph.scopes[1:]
    return {
        "picture": picture_data(diagram),
        "around": None,
        "first": None,
        "shown": diagram.shown,
        "total": diagram.total,
        "path": [scope_data(each) for each in dict.fromkeys([graph.main, *reversed(list(scope.enclosing()))])],
        "bodies": [scope_data(each) for each in inner],
        "overview": [],
        "ops": op_rows(timeline.original_op_counts, Counter(node.op_type for node in graph.ops.values())),
        "drawn": sorted(node.name for node in drawn),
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
