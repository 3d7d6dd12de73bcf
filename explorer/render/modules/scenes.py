"""A part of the tree as a scene, with a scene of its own inside each open part."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from explorer.ir import ABSENT, OUTPUT, Node, Value
from explorer.ir.order import reads
from explorer.ops import Dialect
from explorer.render.diagram import captions
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.scene import Box, Key, Link, Row, Scene
from explorer.render.diagram.scene_builder import Mark, SceneBuilder
from explorer.render.modules.hierarchy import Path
from explorer.render.modules.parts import Item, Part, Tree, ops_of
from explorer.render.modules.summaries import part_box, title_of
from explorer.wording import counted, listed

_MOST_PORTS = 10


class _Crossing(NamedTuple):
    """A value that enters or leaves a part at `inner`. `end` is the word for where it comes from or goes to."""

    end: str
    name: str
    title: str
    inner: Key
    value: Value


@dataclass
class ModuleScenes:
    dialect: Dialect
    tree: Tree
    marks: Mapping[str, str]
    """The state of ops, by name."""
    touched: Collection[Path]
    """The modules that the step at the cursor has changed."""
    opened: Collection[str]
    """The ids of the parts that show their contents."""

    def scene(self, part: Part) -> Scene:
        scene = Scene(title_of(part) if part.parent else self.dialect.graph.name, self._boxes(part))
        holders = {node: _key(item) for item in part.items for node in ops_of(item)}
        carried: defaultdict[Key, defaultdict[Key, list[Value]]] = defaultdict(lambda: defaultdict(list))
        for node, value in self._reads(part):
            if value.producer in holders and holders[value.producer] != holders[node]:
                carried[holders[value.producer]][holders[node]].append(value)
        for key, box, crossings in _ports(list(self._entering(part, holders)), "above"):
            scene.boxes = {key: box} | scene.boxes
            for each in crossings:
                carried[key][each.inner].append(each.value)
        for key, box, crossings in _ports(list(self._leaving(part, holders)), "below"):
            scene.boxes[key] = box
            for each in crossings:
                carried[each.inner][key].append(each.value)
        for source, targets in carried.items():
            _link(scene, source, targets)
        return scene

    def _boxes(self, part: Part) -> dict[Key, Box]:
        ops = [each for each in part.items if isinstance(each, Node)]
        marks = {key_of(node): Mark(self.marks.get(node.name, "plain")) for node in ops}
        builder = SceneBuilder(self.dialect, self.dialect.graph.main, marks, is_brief=True)
        boxes = builder.scene("", marks, ()).boxes
        for node in ops:
            box = boxes[key_of(node)]
            box.detail = self.tree.small_module(node) or box.detail
            box.rows += self._shape_rows(node)
        for each in part.parts:
            box = boxes[_key(each)] = part_box(each, self.tree.hierarchy, self.marks, self.touched)
            if each.id in self.opened:
                box.contents, box.state = self.scene(each), "plain"
        return {_key(each): boxes[_key(each)] for each in part.items}

    def _shape_rows(self, node: Node) -> Iterator[Row]:
        """A shape that is worked out is written on its reader, as a stored one is."""
        shapes = self.tree.shape_ops
        for slot, value in enumerate(() if node in shapes else node.inputs):
            if value.producer in shapes and not is_stored(value.producer):
                yield Row(captions.role(node, slot), captions.contents_caption(value, node))

    def _reads(self, part: Part) -> Iterator[tuple[Node, Value]]:
        """Shape arithmetic has links only in its own box."""
        shapes = () if part.role == "shapes" else self.tree.shape_ops
        for node in part.ops:
            if node not in shapes:
                yield from ((node, value) for value in reads(node) if value.producer not in shapes)

    def _entering(self, part: Part, holders: Mapping[Node, Key]) -> Iterator[_Crossing]:
        for node, value in self._reads(part):
            source = value.producer
            if source in self.tree.holders and source not in holders:
                yield _Crossing("from", source.name, self._seen_from(part, source), holders[node], value)
            elif not source.is_op and not is_stored(source):
                yield _Crossing("input", value.name, value.name, holders[node], value)

    def _leaving(self, part: Part, holders: Mapping[Node, Key]) -> Iterator[_Crossing]:
        near = Neighbours(self.dialect.graph, self.dialect.graph.main)
        shapes = () if part.role == "shapes" else self.tree.shape_ops
        made = ((node, value) for node in part.ops if node not in shapes for value in node.outputs)
        for node, value in ((node, value) for node, value in made if value is not ABSENT):
            for reader in sorted({near.lifted(use) for use in value.uses}, key=Node.position):
                if reader.kind == OUTPUT:
                    yield _Crossing("output", value.name, value.name, holders[node], value)
                elif reader not in holders and reader not in shapes:
                    yield _Crossing("to", reader.name, self._seen_from(part, reader), holders[node], value)

    def _seen_from(self, part: Part, node: Node) -> str:
        """The name of the largest box that holds `node` and not `part`."""
        around = part.enclosing()
        outer = next((each for each in self.tree.holders[node].enclosing() if each not in around), None)
        return title_of(outer) if outer else self.tree.small_module(node) or node.op_type


def _key(item: Item) -> Key:
    return Key("module", item.id) if isinstance(item, Part) else key_of(item)


def _ports(crossings: list[_Crossing], side: str) -> Iterator[tuple[Key, Box, list[_Crossing]]]:
    """One for each place outside. Inputs that differ only in a number, as those of a cache do, share one."""
    by_place: defaultdict[tuple[str, str], list[_Crossing]] = defaultdict(list)
    for each in crossings:
        by_place[each.end, re.sub(r"\d+", "*", each.title) if each.end in ("input", "output") else each.title].append(
            each
        )
    bundles = [(title, same) for (_, title), same in by_place.items()]
    if len(bundles) > _MOST_PORTS:
        rest = [each for _, same in bundles[_MOST_PORTS - 1 :] for each in same]
        bundles[_MOST_PORTS - 1 :] = [("others", rest)]
    for index, (title, same) in enumerate(bundles):
        first, titles = same[0], list(dict.fromkeys(each.title for each in same))
        box = Box("port", first.name, f"{title} ×{len(titles)}" if titles[1:] else first.title, first.end, "context")
        if first.end in ("input", "output"):
            box.kind, box.state = "input" if side == "above" else "output", "plain"
        box.twin, box.tooltip = f"{side} {first.name}", f"{first.end.title()} {listed(titles)}"
        yield Key("above" if side == "above" else "below", str(index)), box, same


def _link(scene: Scene, source: Key, targets: Mapping[Key, list[Value]]) -> None:
    """All links from one box share a lane. The label is for what goes on to other ops, where that is one shape."""
    values = list(dict.fromkeys(value for each in targets.values() for value in each))
    onward = [value for key, each in targets.items() if scene.boxes[key].kind != "output" for value in each]
    labels = set(map(captions.link_caption, onward or values))
    scene.boxes[source].result = labels.pop() if len(labels) == 1 else counted(len(set(onward or values)), "value")
    scene.links += [Link(source, target, listed(values)) for target in targets]
