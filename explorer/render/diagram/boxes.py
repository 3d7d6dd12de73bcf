"""How each kind of box looks. A card has its top left corner at the origin."""

from functools import partial
from math import ceil
from typing import NamedTuple

from explorer.render.diagram.lettering import shortened, text_width
from explorer.render.diagram.primitives import Curve, Group, Lines, Point, Rect, Shape, Text, rounded_top
from explorer.render.diagram.scene import Box
from explorer.render.diagram.theme import STATES

_RING = 3
_PAD = 8
_RADIUS = 5
_HEAD = 22
_LINE = 14
_NARROWEST_OP = 84
_NAME_ROOM = 120
_TIGHT_ROOM = 132
_LEAST_NAME_ROOM = 84
_ROW_ROOM = 150
_CONSTANT_ROOM = 100

_bold = partial(text_width, bold=True)
_title = partial(text_width, size=12, bold=True)

_SIGNS: dict[str, list[list[Point]]] = {
    "-": [[(-3, 0), (3, 0)]],
    "+": [[(-3, 0), (3, 0)], [(0, -3), (0, 3)]],
    "=": [[(-2.8, -1.6), (2.8, -1.6)], [(-2.8, 1.6), (2.8, 1.6)]],
    "~": [[(-3.4, 1.2), (-1.3, -1.5), (1.3, 1.5), (3.4, -1.2)]],
    "!": [[(0, -3.4), (0, 0.5)], [(0, 3.2), (0, 3.4)]],
    "?": [[(-2, -2), (-1, -3.4), (1, -3.4), (2, -2), (0, -0.2), (0, 0.8)], [(0, 3.2), (0, 3.4)]],
    "*": [[(-0.6, -0.6), (0.6, -0.6), (0.6, 0.6), (-0.6, 0.6), (-0.6, -0.6)]],
    ">": [[(-1.2, -3), (2, 0), (-1.2, 3)]],
    "x": [[(-2.3, -2.3), (2.3, 2.3)], [(-2.3, 2.3), (2.3, -2.3)]],
}


class Card(NamedTuple):
    box: Box
    width: float
    height: float
    shapes: list[Shape]
    margin: float = 0
    """How far an outline stands off."""
    behind: tuple[Shape, ...] = ()
    """What is drawn with it and is no part of its box."""


def card(box: Box, at_least: float = 0, *, is_tight: bool = False) -> Card:
    """`at_least` is a width, which lets counterparts and a stack of constants line up.

    A tight op has its name beside its type, and not under it.
    """
    if box.kind == "constant":
        return _constant(box, at_least)
    is_tight = (is_tight or not box.detail) and box.state != "blocker"
    draw_op = _muted_op if box.state == "context" else _op
    plain = draw_op(box, at_least, is_tight) if box.kind == "op" else _pill(box)
    return outlined(plain, _RADIUS if box.kind == "op" else plain.height / 2)


def outlined(plain: Card, radius: float) -> Card:
    """With the ring and the sign of its state."""
    box = plain.box
    if box.state not in STATES:
        return plain
    outline = STATES[box.state].outline
    ring = Rect(outline, -_RING, -_RING, plain.width + 2 * _RING, plain.height + 2 * _RING, radius + _RING)
    return plain._replace(shapes=[ring, *plain.shapes, badge(box.state, -2, -2)], margin=_RING + 1)


def badge(state: str, x: float, y: float) -> Group:
    strokes = (Lines("sign", points) for points in _SIGNS[STATES[state].sign])
    return Group([Rect("badge", -7, -7, 14, 14, 7), *strokes], x=x, y=y)


def even(width: float) -> int:
    return 2 * ceil(width / 2)


def _op(box: Box, at_least: float, is_tight: bool) -> Card:
    title, activation = shortened(box.title, 190, _title), shortened(box.activation, 80, _bold)
    chip = _bold(activation) + 10 if activation else 0
    heading = _title(title) + (chip + 4 if chip else 0)
    name = _beside(box.detail, _TIGHT_ROOM - heading) if is_tight else shortened(box.detail, max(_NAME_ROOM, heading))
    if is_tight:
        widths, y = [heading + (text_width(name) + 7 if name else 0)], _HEAD - 1
        lines: list[Shape] = [Text("on-head", _PAD + _title(title) + 7, 15, name)]
    else:
        widths, y = [heading, text_width(name)], _HEAD + 13
        lines = [Text("soft", _PAD, y, name)]
    highlights = []
    for row in box.rows:
        label, y = shortened(row.label, _ROW_ROOM * 0.75, _bold), y + _LINE
        indent = _bold(label) + 5 if label else 0
        text = shortened(row.text, max(_ROW_ROOM - indent, 120))
        lines += [Text("strong", _PAD, y, label), Text("body", _PAD + indent, y, text)]
        widths.append(indent + text_width(text))
        if row.is_changed:
            highlights.append(y - 11)
    width = even(max(max(widths) + 2 * _PAD, _NARROWEST_OP, at_least))
    has_body = y > _HEAD
    height = y + 6 if has_body else _HEAD
    shapes: list[Shape] = [Rect("card" if has_body else "head", 0, 0, width, height, _RADIUS)]
    if has_body:
        shapes.append(Curve("head", rounded_top(width, _HEAD, _RADIUS)))
    shapes += [Text("op", _PAD, 15, title), *(Rect("highlight", 4, top, width - 8, _LINE, 3) for top in highlights)]
    if activation:
        shapes += [Rect("chip", width - chip - 4, 4, chip, 14, 7), Text("strong", width - chip + 1, 15, activation)]
    return Card(box, width, height, shapes + lines)


def _beside(name: str, room: float) -> str:
    """A name is left to the tooltip where too little of it would fit."""
    short = shortened(name, room)
    return short if short == name or room >= _LEAST_NAME_ROOM or short.startswith("…/") else ""


def _muted_op(box: Box, at_least: float, is_tight: bool) -> Card:
    title = shortened(f"{box.title} + {box.activation}" if box.activation else box.title, 190, _bold)
    if is_tight:
        name = _beside(box.detail, _TIGHT_ROOM - 26 - _bold(title))
        indent = _bold(title) + (6 if name else 0)
    else:
        name, indent = shortened(box.detail, max(_bold(title), 88)), 0
    width = even(max(max(_bold(title), indent + text_width(name)) + 2 * _PAD + 5, at_least))
    height = 20 if is_tight else 33
    shapes: list[Shape] = [
        Rect("muted", 0, 0, width, height, _RADIUS),
        Rect("tint", 4, 4, 3, height - 8, 1.5),
        Text("quiet", _PAD + 5, 14, title),
        Text("soft", _PAD + 5 + indent, height - 6, name),
    ]
    return Card(box, width, height, shapes)


def _constant(box: Box, at_least: float) -> Card:
    """The sign of its state sits on its right edge."""
    detail = shortened(box.detail, _ROW_ROOM)
    title = shortened(box.title, max(_CONSTANT_ROOM, text_width(detail)), _bold)
    indent = _bold(title) + 5 if title else 0
    is_one_line = not title or indent + text_width(detail) <= _CONSTANT_ROOM + 12
    inner = indent + text_width(detail) if is_one_line else max(_bold(title), text_width(detail))
    is_marked, is_muted = box.state in STATES, box.state == "context"
    width, height = even(max(inner + (18 if is_marked else 14), at_least)), 20 if is_one_line else 33
    plate = Rect("muted" if is_muted else "slip", 0, 0, width, height, 3)
    shapes: list[Shape] = [plate]
    if is_marked:
        plates = (plate._replace(paint=paint) for paint in ("chip", STATES[box.state].outline))
        shapes = [*plates, badge(box.state, width, height / 2)]
    shapes += [
        Text("quiet" if is_muted else "strong", 7, 14, title),
        Text("soft" if is_muted else "body", 7 + indent if is_one_line else 7, height - 6, detail),
    ]
    return Card(box, width, height, shapes)


def _pill(box: Box) -> Card:
    label = box.detail if box.kind in ("stub", "port") else box.kind
    title = shortened(box.title, 150 if "*" in box.title else 100, _bold)
    indent = text_width(label) + 4 if label else 0
    inner = indent + _bold(title)
    width = even(inner + 22)
    x = (width - inner) / 2
    shapes: list[Shape] = [
        Rect("gap" if box.kind in ("stub", "port") else "muted", 0, 0, width, 22, 11),
        Text("soft", x, 15, label),
        Text("quiet" if box.state == "context" or box.kind == "stub" else "strong", x + indent, 15, title),
    ]
    return Card(box, width, 22, shapes)
