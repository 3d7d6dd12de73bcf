"""How a module looks: shut, as a card that sums it up, and open, as a frame around its contents."""

from collections.abc import Iterator
from functools import partial

from explorer.render.diagram.boxes import Card, badge, even, outlined
from explorer.render.diagram.lettering import shortened, text_width
from explorer.render.diagram.primitives import Curve, Figure, Group, Lines, Rect, Shape, Text, rounded_top
from explorer.render.diagram.scene import Box, Summary, Tally
from explorer.render.diagram.theme import FAMILIES

_PAD = 11
_RADIUS = 8
_HEAD = 30
_LINE = 16
_TITLE_AT = _PAD + 14
_NARROWEST = 228
_TITLE_ROOM = 200
_DETAIL_ROOM = 170
_BAR = 6
_LAYER_BAR = 110
_MODULES = ("module", "stack")
_SHEETS = (2, 1)
_SHEET_STEP = 4

_bold = partial(text_width, bold=True)
_title = partial(text_width, size=13, bold=True)


def shut_module(box: Box, summary: Summary) -> Card:
    tallies, marks = summary.tallies, _marks(summary)
    if summary.role == "shapes":
        return _slip(box, summary)
    label_room = max(_bold(shortened(each.label, 120, _bold)) for each in tallies)
    count_room = max(text_width(each.text) for each in tallies)
    body = label_room + _LAYER_BAR + count_room + 18 if label_room else count_room
    width = even(max(_NARROWEST, _heading_width(box, summary), body + 2 * _PAD))
    shapes, y = list(_heading(box, summary, width, is_open=False)), _HEAD
    if label_room:
        for each in tallies:
            shapes += [
                Text("quiet", _PAD, y + 9, shortened(each.label, 120, _bold)),
                *_bar(each, _PAD + label_room + 8, y + 2, width - 2 * _PAD - label_room - count_room - 16),
                Text("body", width - _PAD - count_room, y + 9, each.text),
            ]
            y += _LINE
    else:
        shapes += [*_bar(tallies[0], _PAD, y, width - 2 * _PAD), Text("body", _PAD, y + 21, tallies[0].text)]
        y += _LINE + 12
    marks.x, marks.y = width - _PAD, y + (5 if label_room else -11)
    if summary.changes or (label_room and summary.marks):
        shapes += _changes(summary, y + 9, width - _PAD - (_marks_width(summary) if label_room else 0))
        y += _LINE
    height = y + 4
    plate = Rect("module" if summary.role in _MODULES else "gap", 0, 0, width, height, _RADIUS)
    sheets = _SHEETS if summary.role == "stack" else ()
    behind = [
        plate._replace(x=2 * _SHEET_STEP * depth, width=width - 4 * _SHEET_STEP * depth, y=_SHEET_STEP * depth)
        for depth in sheets
    ]
    return outlined(Card(box, width, height + _SHEET_STEP * len(sheets), [*behind, plate, *shapes, marks]), _RADIUS)


def _slip(box: Box, summary: Summary) -> Card:
    """One line, for what is out of the flow."""
    heading, marks = _heading_width(box, summary), _marks(summary)
    width = even(heading + _marks_width(summary))
    marks.x, marks.y = width - _PAD, _HEAD / 2 + 1
    shapes = [Rect("gap", 0, 0, width, _HEAD, _RADIUS), *_heading(box, summary, heading, is_open=False), marks]
    return outlined(Card(box, width, _HEAD, shapes), _RADIUS)


def open_module(box: Box, summary: Summary, contents: Figure) -> Card:
    """Only the head stands for the module, so that a click or a drag inside does not shut it."""
    heading = _heading_width(box, summary)
    width, height = even(max(contents.width + 8, heading)), contents.height + _HEAD + 8
    words = Group(list(_heading(box, summary, heading, is_open=True)), x=(width - heading) // 2)
    head: list[Shape] = [Curve("frame-head", rounded_top(width, _HEAD, _RADIUS)), words]
    inside = Group(contents.shapes, x=(width - contents.width) // 2, y=_HEAD + 4)
    return Card(box, width, height, head, behind=(Rect("frame", 0, 0, width, height, _RADIUS), inside))


def _words(box: Box) -> tuple[str, str]:
    return shortened(box.title, _TITLE_ROOM, _title), shortened(box.detail, _DETAIL_ROOM)


def _chip_width(summary: Summary) -> float:
    return _bold(summary.repeats) + 12 if summary.repeats else 0


def _heading_width(box: Box, summary: Summary) -> float:
    title, detail = _words(box)
    return _TITLE_AT + _title(title) + _chip_width(summary) + text_width(detail) + 18 + _PAD


def _heading(box: Box, summary: Summary, width: float, *, is_open: bool) -> Iterator[Shape]:
    title, detail = _words(box)
    chevron = [(-3.5, -2), (0, 2), (3.5, -2)] if is_open else [(-2, -3.5), (2, 0), (-2, 3.5)]
    yield Lines("link", [(_PAD + 4 + x, 15.5 + y) for x, y in chevron])
    yield Text("heading" if summary.role in _MODULES else "quiet-heading", _TITLE_AT, 20, title)
    if summary.repeats:
        x = _TITLE_AT + _title(title) + 6
        yield Group(
            [Rect("head", x, 8, _chip_width(summary), 16, 8), Text("count", x + 6, 20, summary.repeats)], "layer"
        )
    yield Text("soft", width - _PAD - text_width(detail), 20, detail)


def _bar(tally: Tally, x: float, y: float, length: float) -> Iterator[Shape]:
    """The ops by family. What the passes have removed is left empty."""
    yield Rect("track", x, y, length, _BAR, 2)
    unit = length / max(tally.before, tally.families.total())
    for family in FAMILIES:
        if share := tally.families[family] * unit:
            yield Group([Rect("head", x, y, max(share - 1, 1), _BAR, 1.5)], family)
            x += share


def _marks_width(summary: Summary) -> float:
    return sum(text_width(f"{count:,}") + 23 for count in summary.marks.values())


def _marks(summary: Summary) -> Group:
    """They end at the origin."""
    shapes: list[Shape] = []
    x = 0.0
    for state, count in reversed(summary.marks.items()):
        x -= text_width(f"{count:,}")
        shapes.append(Group([badge(state, x - 9, 0), Text("soft", x, 4, f"{count:,}")], f"tally {state}"))
        x -= 23
    return Group(shapes)


def _changes(summary: Summary, y: float, right: float) -> Iterator[Shape]:
    x = float(_PAD)
    for index, (op, change) in enumerate(summary.changes):
        text = shortened(f"{change:+,} {op}".replace("-", "−", 1 if change < 0 else 0), right - _PAD - 14)
        if index and x + text_width(text) > right - 12:
            yield Text("soft", x - 2, y, "…")
            return
        yield Text("gain" if change > 0 else "loss", x, y, text)
        x += text_width(text) + 8
