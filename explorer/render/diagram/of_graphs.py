"""A whole scope, or as much of it as lays out quickly."""

import heapq
from collections.abc import Mapping

from explorer.ir import Node, Scope
from explorer.render.diagram.diagram import Diagram, overlaid
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.ranks import effort
from explorer.render.diagram.scene import Key
from explorer.render.diagram.scene_builder import Mark, SceneBuilder
from explorer.rewrite.timeline import Timeline

_MOST_FOR_THE_WHOLE = 400
_MOST_BOXES = 800
_MOST_FOR_A_PART = 160
_MOST_NEIGHBOURS = 8
_MOST_EFFORT = 990
"""Graphviz prints a warning from 1,000 nodes on."""


def graph_diagram(
    timeline: Timeline,
    scope: Scope | None = None,
    around: Node | str | None = None,
    marks: Mapping[str, str] | None = None,
) -> Diagram:
    """The graph at the cursor, with `marks` giving a state to nodes by name.

    A part is centred on `around`, a node or the name of a node or value, and ends in stubs that name a node to
    continue at. The scope is by default that of `around`, or the main one.
    """
    graph = timeline.graph
    if isinstance(around, str):
        around = graph.find(around)
    scope = scope or (around.scope if around else graph.main)
    near = Neighbours(graph, scope)
    ops = [node for node in scope.nodes if node.is_op]
    keys = _everything(near, ops) if len(ops) <= _MOST_FOR_THE_WHOLE else []
    if not keys or len(keys) > _MOST_BOXES:
        keys = _nearest(near, ops, around, _MOST_FOR_A_PART)
    while True:
        states = {key: (marks or {}).get(key.name, "plain") if key.space == "op" else "plain" for key in keys}
        own = {key: Mark(state) for key, state in states.items() if key.space == "output" or _is_own(near, key)}
        scene = SceneBuilder(timeline.dialect, scope, own, is_brief=True).scene(graph.name, keys, own)
        if len(keys) <= 1 or effort(scene) <= _MOST_EFFORT:
            break
        keys = _nearest(near, ops, around, min(len(keys) // 2, _MOST_FOR_A_PART))
    diagram = overlaid(scene)[0]
    diagram.total = len(ops)
    diagram.shown = sum(key.space == "op" for key in own)
    return diagram


def _is_own(near: Neighbours, key: Key) -> bool:
    node = near.node(key)
    return node is not None and node.scope is near.scope


def _everything(near: Neighbours, ops: list[Node]) -> list[Key]:
    inputs = [key_of(value.producer) for value in near.scope.inputs if not is_stored(value.producer)]
    keys = [*map(key_of, sorted(ops, key=Node.position)), *(Key("output", each.name) for each in near.scope.outputs)]
    return list(dict.fromkeys([*inputs, *keys, *(above for key in keys for above in near.above(key))]))


def _nearest(near: Neighbours, ops: list[Node], around: Node | None, count: int) -> list[Key]:
    """Near in the order that ops run, so that a mask which every layer reads does not bring in a bit of each."""
    centre = around and near.lifted(around)
    if centre and not centre.is_op:
        centre = min((near.lifted(each) for each in centre.output.readers), key=Node.position, default=None)
    here = centre.order if centre and centre.scope is near.scope else min((op.order for op in ops), default=0)
    # A component that no link leads to cannot have a stub, so those fill the room that is left.
    seeds = heapq.nsmallest(count, ops, key=lambda op: (op is not centre, abs(op.order - here), op.serial))
    found: dict[Key, None] = {}
    reached: set[Key] = set()
    for seed in map(key_of, seeds):
        queue = [] if seed in reached else [(0, 0, seed)]
        while queue and len(found) < count:
            _, hops, key = heapq.heappop(queue)
            if key not in found and _is_own(near, key):
                reached.update(above := near.above(key), below := near.below(key, most=count, around=here))
                for each in (*_closest(near, above, here), *below[:_MOST_NEIGHBOURS]):
                    heapq.heappush(queue, (_distance(near, each, here), hops + 1, each))
            found[key] = None
    return list(found)


def _closest(near: Neighbours, keys: list[Key], order: int) -> list[Key]:
    return heapq.nsmallest(_MOST_NEIGHBOURS, keys, key=lambda key: _distance(near, key, order))


def _distance(near: Neighbours, key: Key, order: int) -> int:
    node = near.graph.ops.get(key.name) if key.space == "op" else None
    return abs(node.order - order) if node and node.scope is near.scope else 0
