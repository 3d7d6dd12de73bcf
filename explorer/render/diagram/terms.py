"""A long match drawn as its formula: a box for each term, which lists the ops that spell it out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from explorer.ir import ABSENT, Node
from explorer.render.diagram import captions
from explorer.render.diagram.lettering import wrapped
from explorer.render.diagram.neighbours import is_stored, key_of
from explorer.render.diagram.scene import Box, Key, Link, Row, Scene
from explorer.wording import listed

_LINE_WIDTH = 150
_MINOR_FAMILIES = ("arithmetic", "movement")


def by_terms(scene: Scene, terms: Mapping[str, Node], ops: Iterable[Node]) -> Scene:
    """`ops` are those of one side of a step. A term outside them is an operand, such as Q.

    The new side has no terms inside, so what prepares an input of its last op is named after that input.
    """
    changing = sorted(ops, key=Node.position, reverse=True)
    names: defaultdict[Key, list[str]] = defaultdict(list)
    for name, node in terms.items():
        names[key_of(node)].append(name)
    is_old = any(op in terms.values() for op in changing)
    if changing and not is_old:
        names.pop(key_of(changing[0]), None)
        for slot, value in enumerate(changing[0].inputs):
            if value is not ABSENT and value.producer in changing and (role := captions.role(changing[0], slot)):
                names[key_of(value.producer)] = [f"input {role}"]
    groups = _groups(changing, names)
    group_of = {key_of(op): key for key, members in groups.items() for op in members}
    data_readers = {key_of(op) for op in changing if op.kind != "Shape"}

    links: dict[Link, None] = {}
    for link in scene.links:
        source, target = (group_of.get(key, key) for key in (link.source, link.target))
        is_input = link.target in group_of and (source in names if is_old else link.target in data_readers)
        if source != target and (link.source in group_of or is_input):
            links[link._replace(source=source, target=target)] = None
    linked = {key for link in links for key in (link.source, link.target)}
    boxes = {key: box for key, box in scene.boxes.items() if key in linked}
    constants = {node.output.name: name for name, node in terms.items() if is_stored(node)}
    for key in boxes.keys() & names.keys():
        box, title = boxes[key], ", ".join(names[key])
        if key not in groups:
            boxes[key] = _operand(box, title)
        elif box.state != "changed":
            sides = (side for op in groups[key] for side in scene.boxes[key_of(op)].sides)
            named = [replace(side, title=constants[side.name]) for side in sides if side.name in constants]
            boxes[key] = _term(replace(box, sides=named), title, groups[key])
    return replace(scene, boxes=boxes, links=list(links))


def _groups(last_first: list[Node], names: Mapping[Key, object]) -> dict[Key, list[Node]]:
    """An op without a name joins the named one that it feeds."""
    groups: dict[Key, list[Node]] = {}
    for node in last_first:
        fed = (key for key, ops in groups.items() if key in names and any(_feeds(node, op) for op in ops))
        own = key_of(node)
        groups.setdefault(own if own in names else next(fed, own), []).insert(0, node)
    return groups


def _feeds(node: Node, reader: Node) -> bool:
    return any(value in reader.inputs for value in node.outputs)


def _operand(box: Box, name: str) -> Box:
    tooltip = f"{box.result} from {box.tooltip}" if box.result else box.tooltip
    return replace(box, kind="tensor", title=name, state="plain", family="", result="", tooltip=tooltip)


def _term(box: Box, formula: str, ops: list[Node]) -> Box:
    counts = Counter(op.op_type for op in ops)
    text = ", ".join(f"{op}×{count}" if count > 1 else op for op, count in counts.items())
    return replace(
        box,
        title=formula,
        detail="",
        family=next((each for each in map(captions.family, ops) if each not in _MINOR_FAMILIES), box.family),
        rows=[Row("", line) for line in wrapped(text, _LINE_WIDTH)],
        tooltip=f"{listed(ops, most=len(ops))}.",
    )
