"""The surroundings of a match or of one node."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.ir import ABSENT, Node, Value
from explorer.ops import families
from explorer.render.diagram.diagram import Diagram, overlaid
from explorer.render.diagram.excerpt import Excerpt, Mark
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.scene import Key
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict

_MOST_MATCHED = 24


def verdict_diagram(verdict: Verdict, rings: int = 1) -> Diagram:
    """The match as it stood when it was judged, with whatever is in its way marked."""
    timeline = verdict._moment.timeline
    blockers = [check.blocker for check in verdict.failed if check.blocker]
    with timeline.visiting(verdict._moment.step):
        return _marked(timeline, f"A match of {verdict.pass_name}", verdict.nodes, "match", blockers, rings)


def node_diagram(timeline: Timeline, node: Node, rings: int = 1) -> Diagram:
    """A node of the graph at the cursor, among its neighbours."""
    return _marked(timeline, str(node), [node], "focus", [], rings)


def _marked(
    timeline: Timeline, title: str, nodes: Sequence[Node], state: str, blockers: list[Node | Value], rings: int
) -> Diagram:
    near = Neighbours(timeline.graph, nodes[0].scope)
    nodes = nodes[:_MOST_MATCHED]
    marks = {key_of(node): Mark(state) for node in nodes}
    keys = near.around(marks, rings)
    continued = set(marks)
    blamed = {each if isinstance(each, Value) else each.output for each in blockers if _is_constant(each)}
    featured = {
        (node.name, slot): Mark("blocker" if value in blamed else "plain")
        for node in nodes
        for slot, value in enumerate(node.inputs)
        if value is not ABSENT and (value in blamed or node.kind not in families.LINEAR | families.NORMS)
    }
    beside = {value for node in nodes for value in node.inputs} & blamed
    for blocker in blockers:
        if not _is_constant(blocker) or beside.isdisjoint([blocker] if isinstance(blocker, Value) else blocker.outputs):
            key = _key_of_blocker(near, blocker, nodes)
            marks[key] = Mark("blocker")
            keys.append(key)
    return overlaid(Excerpt(timeline.dialect, near.scope, marks, featured).scene(title, keys, continued))[0]


def _is_constant(blocker: Node | Value) -> bool:
    return is_stored(blocker.producer if isinstance(blocker, Value) else blocker)


def _key_of_blocker(near: Neighbours, blocker: Node | Value, matched: Sequence[Node]) -> Key:
    """A value is shown by what makes it, unless the trouble is that it leaves the match as an output."""
    if isinstance(blocker, Node):
        return key_of(near.lifted(blocker))
    output = Key("output", blocker.name)
    return output if blocker.producer in matched and near.node(output) else key_of(near.lifted(blocker.producer))
