"""How each kind of box looks. A card has its top left corner at the origin."""

from __future__ import annotations

from functools import partial
from math import ceil
from typing import NamedTuple

from explorer.render.diagram.lettering import shortened, text_width
from explorer.render.diagram.scene import Box
from explorer.render.diagram.shapes import Curve, Group, Lines, Point, Rect, Shape, Text, rounded
from explorer.render.diagram.theme import STATES

RING = 3
"""How far the outline of a marked box stands off."""

_PAD = 8
_RADIUS = 5
_HEAD = 22
_LINE = 14
_NARROWEST_OP = 84
_NAME_ROOM = 120
_ROW_ROOM = 150
_CONSTANT_ROOM = 100

_bold = partial(text_width, bold=True)
_title = partial(text_width, size=12, bold=True)

_SIGNS: dict[str, list[list[Point]]] = {
    "-": [[(-3, 0), (3, 0)]],
    "+": [[(-3, 0), (3, 0)], [(0, -3), (0, 3)]],
    "~": [[(-3.4, 1.2), (-1.3, -1.5), (1.3, 1.5), (3.4, -1.2)]],
    "!": [[(0, -3.4), (0, 0.5)], [(0, 3.2), (0, 3.4)]],
    "*": [[(-0.6, -0.6), (0.6, -0.6), (0.6, 0.6), (-0.6, 0.6), (-0.6, -0.6)]],
    ">": [[(-1.2, -3), (2, 0), (-1.2, 3)]],
    "x": [[(-2.3, -2.3), (2.3, 2.3)], [(-2.3, 2.3), (2.3, -2.3)]],
}


class Card(NamedTuple):
    box: Box
    width: float
    height: float
    shapes: list[Shape]

    @property
    def margin(self) -> float:
        return RING + 1 if self.box.state in STATES else 0


def card(box: Box, at_least: float = 0) -> Card:
    """`at_least` is a width, which lets counterparts and a stack of constants line up."""
    if box.kind == "op":
        plain = _muted_op(box, at_least) if box.state == "context" else _op(box, at_least)
    else:
        plain = _constant(box, at_least) if box.kind == "constant" else _pill(box)
    if box.state not in STATES:
        return plain
    radius = plain.height / 2 if box.kind in ("input", "output") else _RADIUS
    outline = STATES[box.state].outline
    ring = Rect(outline, -RING, -RING, plain.width + 2 * RING, plain.height + 2 * RING, radius + RING)
    corner = (plain.width + 2, -1) if box.kind == "constant" else (-2, -2)
    return plain._replace(shapes=[ring, *plain.shapes, badge(box.state, *corner)])


def badge(state: str, x: float, y: float) -> Group:
    strokes = (Lines("sign", points) for points in _SIGNS[STATES[state].sign])
    return Group([Rect("badge", -7, -7, 14, 14, 7), *strokes], x=x, y=y)


def _even(width: float) -> int:
    return 2 * ceil(width / 2)


def _op(box: Box, at_least: float) -> Card:
    title, activation = shortened(box.title, 190, _title), shortened(box.activation, 80, _bold)
    name = shortened(box.detail, max(_NAME_ROOM, _title(title)))
    chip = _bold(activation) + 10 if activation else 0
    widths = [_title(title) + (chip and chip + 4), text_width(name)]
    lines: list[Shape] = [Text("soft", _PAD, _HEAD + 13, name)]
    highlighted = []
    for index, row in enumerate(box.rows, 1):
        label, y = shortened(row.label, _ROW_ROOM * 0.7, _bold), _HEAD + 13 + index * _LINE
        indent = _bold(label) + 5 if label else 0
        text = shortened(row.text, max(_ROW_ROOM - indent, 120))
        lines += [Text("strong", _PAD, y, label), Text("body", _PAD + indent, y, text)]
        widths.append(indent + text_width(text))
        highlighted += [y] * row.is_changed
    width = _even(max(max(widths) + 2 * _PAD, _NARROWEST_OP, at_least))
    height = _HEAD + 5 + _LINE * len(widths[1:])
    shapes: list[Shape] = [
        Rect("card", 0, 0, width, height, _RADIUS),
        Curve("head", rounded(width, _HEAD, _RADIUS, 0)),
        Text("op", _PAD, 15, title),
        *(Rect("highlight", 4, y - 11, width - 8, _LINE, 3) for y in highlighted),
    ]
    if activation:
        shapes += [Rect("chip", width - chip - 4, 4, chip, 14, 7), Text("strong", width - chip + 1, 15, activation)]
    return Card(box, width, height, shapes + lines)


def _muted_op(box: Box, at_least: float) -> Card:
    title = shortened(box.title + f" + {box.activation}" * bool(box.activation), 190, _bold)
    name = shortened(box.detail, max(_bold(title), 88))
    width = _even(max(max(_bold(title), text_width(name)) + 2 * _PAD + 5, at_least))
    shapes: list[Shape] = [
        Rect("muted", 0, 0, width, 33, _RADIUS),
        Rect("tint", 4, 5, 3, 23, 1.5),
        Text("quiet", _PAD + 5, 14, title),
        Text("soft", _PAD + 5, 27, name),
    ]
    return Card(box, width, 33, shapes)


def _constant(box: Box, at_least: float) -> Card:
    detail = shortened(box.detail, _ROW_ROOM)
    title = shortened(box.title, max(_CONSTANT_ROOM, text_width(detail)), _bold)
    indent = _bold(title) + 5
    is_one_line = indent + text_width(detail) <= _CONSTANT_ROOM + 6
    inner = indent + text_width(detail) if is_one_line else max(_bold(title), text_width(detail))
    width, height = _even(max(inner + 14, at_least)), 20 if is_one_line else 33
    is_muted = box.state == "context"
    shapes: list[Shape] = [
        Rect("muted" if is_muted else "slip", 0, 0, width, height, 3),
        Text("quiet" if is_muted else "strong", 7, 14, title),
        Text("soft" if is_muted else "body", 7 + indent * is_one_line, height - 6, detail),
    ]
    return Card(box, width, height, shapes)


def _pill(box: Box) -> Card:
    label = "" if box.kind == "stub" else box.kind
    title = shortened(box.title, 100, _bold)
    indent = text_width(label) + 4 if label else 0
    inner = indent + _bold(title)
    width = _even(inner + 22)
    x = (width - inner) / 2
    shapes: list[Shape] = [
        Rect("gap" if box.kind == "stub" else "muted", 0, 0, width, 22, 11),
        Text("soft", x, 15, label),
        Text("quiet" if box.state == "context" or box.kind == "stub" else "strong", x + indent, 15, title),
    ]
    return Card(box, width, 22, shapes)
