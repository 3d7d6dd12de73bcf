"""The surroundings of a match."""

from collections.abc import Sequence

from explorer.ir import ABSENT, Node, Value
from explorer.ops import families
from explorer.render.diagram.captions import link_caption
from explorer.render.diagram.diagram import Diagram, overlaid
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.scene import Box, Key, Link, Scene
from explorer.render.diagram.scene_builder import Mark, SceneBuilder
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict

_MOST_MATCHED = 24


def verdict_diagram(verdict: Verdict, rings: int = 1) -> Diagram:
    """The match as it stood when it was judged, with whatever is in its way marked."""
    timeline = verdict.moment.timeline
    blockers = [check.blocker for check in verdict.failed if check.blocker]
    with timeline.visiting(verdict.moment.step):
        return _marked(timeline, f"A match of {verdict.pass_name}", verdict.nodes, blockers, rings)


def _marked(timeline: Timeline, title: str, nodes: Sequence[Node], blockers: list[Node | Value], rings: int) -> Diagram:
    near = Neighbours(timeline.graph, nodes[0].scope)
    nodes = nodes[:_MOST_MATCHED]
    marks = {key_of(node): Mark("match") for node in nodes}
    keys = near.around(marks, rings)
    continued = set(marks)
    blamed = {value for each in blockers for value in ([each] if isinstance(each, Value) else each.outputs)}
    featured = {
        (node.name, slot): Mark("blocker" if value in blamed else "plain")
        for node in nodes
        for slot, value in enumerate(node.inputs)
        if value is not ABSENT and (value in blamed or node.kind not in families.LINEAR | families.NORMS)
    }
    read = {value for node in nodes for value in node.inputs}
    in_flight = []
    for blocker in blockers:
        node = blocker.producer if isinstance(blocker, Value) else blocker
        if is_stored(node) and node.output in read:
            continue
        key = key_of(near.lifted(node))
        if isinstance(blocker, Value) and node in nodes and near.node(Key("output", blocker.name)):
            key = Key("output", blocker.name)
        elif isinstance(blocker, Value) and node.is_op:
            in_flight.append(blocker)
            keys.append(key)
            continue
        marks[key] = Mark("blocker")
        keys.append(key)
    scene = SceneBuilder(timeline.dialect, near.scope, marks, featured).scene(title, keys, continued)
    for value in dict.fromkeys(in_flight):
        _mark_value(scene, value)
    return overlaid(scene)[0]


def _mark_value(scene: Scene, value: Value) -> None:
    """A value is only a link, so to be marked it gets a box on that link."""
    source, key = key_of(value.producer), Key("tensor", value.name)
    if source in scene.boxes:
        tooltip = f"{value.name}: {value.type}"
        scene.boxes[key] = Box("tensor", value.name, value.name, state="blocker", twin=tooltip, tooltip=tooltip)
        scene.boxes[key].result, scene.boxes[source].result = link_caption(value), ""
        scene.links = [link._replace(source=key) if link.value == value.name else link for link in scene.links]
        scene.links.append(Link(source, key, value.name))
