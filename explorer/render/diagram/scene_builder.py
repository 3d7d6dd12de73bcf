"""From some nodes of the graph as it stands to a scene."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.ir import ABSENT, Node, Scope, Value
from explorer.ops import Dialect
from explorer.render.diagram import captions
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.scene import Box, Key, Link, Row, Scene
from explorer.wording import counted

_MOST_CONSTANTS = 6
_MOST_PARALLEL = 3
_SHORT_NAME = 10


class Mark(NamedTuple):
    state: str = "plain"
    twin: str = ""
    suffix: str = ""
    """A prime, for the new form of a weight."""


@dataclass
class SceneBuilder:
    """Nodes with a mark are drawn in full, and the others are muted context."""

    dialect: Dialect
    scope: Scope
    marks: Mapping[Key, Mark]
    featured: Mapping[tuple[str, int], Mark] = field(default_factory=dict)
    """The constants that get a box of their own, by their reader's name and input."""
    counterparts: Mapping[str, Node] = field(default_factory=dict)
    """The changed ops as they are on the other side of a step."""
    is_brief: bool = False
    """Whether to leave attributes out."""

    @property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.dialect.graph, self.scope)

    def scene(self, title: str, keys: Iterable[Key], continued: Collection[Key]) -> Scene:
        """Those of `continued` that have neighbours outside the scene get a stub for them."""
        near = self.neighbours
        nodes = {key: node for key in keys if (node := near.node(key))}
        scene = Scene(title, notes=[f"Inside {self._place()}."] if self.scope.owner else [])
        leaving: dict[Key, set[str]] = {key: set() for key in nodes}
        for key, node in nodes.items():
            scene.boxes[key] = self._box(key, node, nodes)
            direct = set(node.inputs)
            by_source: defaultdict[Key, list[Value]] = defaultdict(list)
            for value in near.inputs(key):
                if (source := key_of(value.producer)) in nodes:
                    by_source[source].append(value)
            for source, values in by_source.items():
                if len(values) > _MOST_PARALLEL:
                    leaving[source].add(bundle := counted(len(values), "value"))
                    scene.links.append(Link(source, key, bundle))
                    continue
                leaving[source].update(map(captions.link_caption, values))
                scene.links += [Link(source, key, v.name, key.space != "output" and v not in direct) for v in values]
        for key, labels in leaving.items():
            if len(labels) == 1 and not is_stored(nodes[key]):
                scene.boxes[key].result = labels.pop()
        for key in nodes:
            if key in continued:
                self._add_stubs(scene, key)
        return scene

    def _place(self) -> str:
        owner = self.scope.owner
        assert owner is not None
        return f"{next((name for name, each in owner.attributes.items() if each is self.scope), 'a body')} of {owner}"

    def _add_stubs(self, scene: Scene, key: Key) -> None:
        near, twin = self.neighbours, scene.boxes[key].twin
        identity = f"{key.space} {key.name}"
        for stub, side in ((Key("above", identity), near.above(key)), (Key("below", identity), near.below(key))):
            if hidden := [each for each in side if each not in scene.boxes]:
                # Going on after the last that is drawn lets a user page through any number of readers.
                last = max((index for index, each in enumerate(side) if each in scene.boxes), default=-1)
                name = (side[last + 1] if last + 1 < len(side) else hidden[0]).name
                tooltip = f"Not drawn: {name} and {len(hidden) - 1:,} more" if hidden[1:] else f"Not drawn: {name}"
                title = f"{len(hidden):,} more"
                scene.boxes[stub] = Box("stub", name, title, twin=f"{stub.space} {twin}", tooltip=tooltip)
                ends = (stub, key) if stub.space == "above" else (key, stub)
                scene.links.append(Link(*ends, "", is_loose=True))

    def _box(self, key: Key, node: Node, drawn: Collection[Key]) -> Box:
        mark = self.marks.get(key, Mark("context"))
        mark = mark._replace(twin=mark.twin or f"{key.space} {key.name}")
        if key.space == "output" or not (node.is_op or is_stored(node)):
            value = self.dialect.graph.values[key.name]
            box = Box("output" if key.space == "output" else "input", key.name, key.name, state=mark.state)
            box.twin, box.tooltip = mark.twin, f"{box.kind.title()} {key.name}: {value.type}"
            return box
        if not node.is_op:
            return _constant(node.output, node.name, mark)
        box = Box("op", node.name, node.op_type, node.name, mark.state, captions.family(node), mark.twin, str(node))
        box.activation = self.dialect.activation(node) or ""
        if mark.state != "context":
            self._add_constants(box, node, drawn)
            box.rows += captions.body_rows(node)
            if not self.is_brief:
                box.rows += captions.attribute_rows(node, self.counterparts.get(node.name))
        return box

    def _add_constants(self, box: Box, node: Node, drawn: Collection[Key]) -> None:
        stored = [
            (slot, value)
            for slot, value in enumerate(node.inputs)
            if value is not ABSENT and is_stored(value.producer) and key_of(value.producer) not in drawn
        ]
        stored.sort(key=lambda each: self.featured.get((node.name, each[0]), Mark()).state != "blocker")
        for slot, value in sorted(stored[:_MOST_CONSTANTS], key=lambda each: each[0]):
            role = captions.role(node, slot)
            if mark := self.featured.get((node.name, slot)):
                # A number that is written out says more than the long name that an exporter made up for it.
                is_nameless = captions.is_scalar(value) and len(value.name) > _SHORT_NAME and mark.state != "blocker"
                name = "" if is_nameless else value.name
                title = role + mark.suffix if role else name
                box.sides.append(_constant(value, title, mark._replace(twin=mark.twin or f"value {value.name}")))
            else:
                box.rows.append(Row(role, captions.constant_caption(value)))
        if len(stored) > _MOST_CONSTANTS:
            box.rows.append(Row("", f"and {len(stored) - _MOST_CONSTANTS:,} more constants"))


def _constant(value: Value, title: str, mark: Mark) -> Box:
    is_default = value.producer.tensor is None and "default" in value.producer.attributes
    tooltip = f"{'Input with a default' if is_default else 'Constant'} {value.name}: {value.type}"
    detail = ("input " if is_default else "") + captions.constant_caption(value)
    if title == value.name and captions.is_scalar(value):
        detail = f"= {detail}"
    return Box("constant", value.name, title, detail, mark.state, twin=mark.twin, tooltip=tooltip)
