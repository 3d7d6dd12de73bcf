"""Gives scenes their geometry: cards in rows, and the links between them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from explorer.render.diagram import ranks
from explorer.render.diagram.arrangement import Arrangement, Reach
from explorer.render.diagram.boxes import Card, badge, card
from explorer.render.diagram.lettering import one_line, shortened, text_width, wrapped
from explorer.render.diagram.module_boxes import open_module, shut_module
from explorer.render.diagram.primitives import Curve, Figure, Group, Lines, Point, Rect, Shape, Text, straight
from explorer.render.diagram.ranks import Item, Lane, Placing
from explorer.render.diagram.scene import Box, Key, Scene
from explorer.render.diagram.theme import STATES

_MOST_ROOMY_ROWS = 4
_MARGIN = 11
_BETWEEN = 14
_SIDE_LINK = 24
_SIDE_STACK = 6
_BADGE = 7
_LABEL = 15
_ARROW = 6
_PORTS = 16
_FOOTER_LINE = 16
_NARROWEST_NOTE = 240


class _Cluster(NamedTuple):
    """A card with the constants on its right, and the label under it."""

    card: Card
    sides: list[Card]
    label: str

    @property
    def stack_height(self) -> float:
        return sum(side.height + _SIDE_STACK for side in self.sides) - _SIDE_STACK

    @property
    def height(self) -> float:
        return max(self.card.height, self.stack_height)

    @property
    def reach(self) -> Reach:
        half = self.card.width / 2
        badge_room = _BADGE if self.card.box.state in STATES else 0
        beside = _SIDE_LINK + self.sides[0].width + _BADGE if self.sides else badge_room
        return Reach(half + self.card.margin, max(half + beside, text_width(self.label) + 6))


def figures(scenes: Sequence[Scene], arrangement: Arrangement, *, has_footer: bool = True) -> list[Figure]:
    """They all have one size, and a slot is in the same place in each. Those that would be tall are drawn tighter."""
    is_tight = len(set(arrangement.grid.rows)) > _MOST_ROOMY_ROWS or not has_footer
    clusters = _clusters(scenes, is_tight=is_tight)
    frame = _Frame(arrangement, clusters)
    width = max([frame.width, *(_footer_width(scene) for scene in scenes if has_footer)])
    footers = [list(_footer(scene, width)) if has_footer else [] for scene in scenes]
    footer_height = _FOOTER_LINE * max(map(len, footers))
    size = ceil(width + 2 * _MARGIN), ceil(frame.height + 2 * _MARGIN + (footer_height + 10 if footer_height else 0))
    twins: dict[str, str] = {}
    result = []
    for scene, placing, own, footer in zip(scenes, arrangement.grid.placings, clusters, footers, strict=True):
        shapes = [*frame.links(placing, own), *frame.boxes(placing, own, twins)]
        body = Group(shapes, x=round(_MARGIN + (width - frame.width) / 2), y=_MARGIN)
        top = _MARGIN + frame.height + 14
        lines = [Group(line, "footer", _MARGIN, top + index * _FOOTER_LINE) for index, line in enumerate(footer)]
        result.append(Figure(one_line(scene.title), *size, [body, *lines]))
    return result


def _clusters(scenes: Sequence[Scene], *, is_tight: bool) -> list[dict[Key, _Cluster]]:
    cards = [{key: _card(box, is_tight=is_tight) for key, box in scene.boxes.items()} for scene in scenes]
    result: list[dict[Key, _Cluster]] = [{} for _ in scenes]
    for scene, own, clusters in zip(scenes, cards, result, strict=True):
        repeated = _with_repeated_labels(scene) if is_tight else ()
        for key, each in own.items():
            box, widest = each.box, max(other[key].width for other in cards if key in other)
            side_width = max((card(side).width for side in box.sides), default=0)
            clusters[key] = _Cluster(
                card(box, widest, is_tight=is_tight) if widest > each.width else each,
                [card(side, side_width) for side in box.sides],
                "" if key in repeated else shortened(box.result, 230),
            )
    return result


def _card(box: Box, *, is_tight: bool) -> Card:
    if box.summary is None:
        return card(box, is_tight=is_tight)
    if box.contents is None:
        return shut_module(box, box.summary)
    (contents,) = figures([box.contents], Arrangement(ranks.grid([box.contents])), has_footer=False)
    return open_module(box, box.summary, contents)


def _with_repeated_labels(scene: Scene) -> set[Key]:
    """The ops whose result has the shape of all that they read."""
    boxes = scene.boxes
    changing = {link.target for link in scene.links if boxes[link.source].result != boxes[link.target].result}
    return {link.target for link in scene.links} - changing


class _Frame:
    """The places of all slots."""

    def __init__(self, arrangement: Arrangement, clusters: list[dict[Key, _Cluster]]) -> None:
        grid = arrangement.grid
        self._rows = grid.rows
        count = max(grid.rows, default=-1) + 1
        reaches = [Reach(1, 1)] * len(grid.rows)
        self._heights, self._label_room = [0.0] * count, [0.0] * count
        for placing, own in zip(grid.placings, clusters, strict=True):
            for key, cluster in own.items():
                slot = placing.slots[key]
                reaches[slot] = Reach(*map(max, reaches[slot], cluster.reach))
                row = grid.rows[slot]
                self._heights[row] = max(self._heights[row], cluster.height)
                self._label_room[row] = max(
                    self._label_room[row], _LABEL if cluster.label else 5 + cluster.card.margin / 2
                )
        self._xs = [round(x) for x in arrangement.positions(reaches, _BETWEEN)]
        self.width = max((x + reach.right for x, reach in zip(self._xs, reaches, strict=True)), default=0)
        sways = [0] * count
        for placing in grid.placings:
            for upper, lower, _ in placing.hops:
                start, end = placing.slots[upper], placing.slots[lower]
                sways[grid.rows[start]] = max(sways[grid.rows[start]], abs(self._xs[start] - self._xs[end]))
        self._tops, y = [], 0.0
        for row in range(count):
            self._tops.append(y)
            self.height = y + self._heights[row]
            y = ceil(self.height + self._label_room[row] + 14 + (min(4 + sways[row] / 12, 50) if sways[row] else 0))
        self.height = self.height if count else 0

    def boxes(self, placing: Placing, clusters: dict[Key, _Cluster], twins: dict[str, str]) -> Iterator[Shape]:
        for key, cluster in clusters.items():
            own, (middle, top) = cluster.card, self._top_of(placing.slots[key], cluster.card)
            right, centre = middle + own.width / 2, top + own.height / 2
            y = centre - cluster.stack_height / 2
            for index, side in enumerate(cluster.sides):
                level = y + side.height / 2
                if cluster.stack_height - side.height > own.height - 12:
                    port = top + own.height * (index + 1) / (len(cluster.sides) + 1)
                else:
                    port = min(max(level, top + 6), top + own.height - 6)
                yield _side_link((right + _SIDE_LINK, level), (right + own.margin, port))
                yield _node(side, right + _SIDE_LINK, y, twins)
                y += side.height + _SIDE_STACK
            if own.behind:
                yield Group(list(own.behind), x=middle - own.width / 2, y=round(top))
            yield _node(own, middle - own.width / 2, top, twins)
            if cluster.label:
                yield Text("soft", middle + 6, self._bottom(placing.slots[key]) + 16, cluster.label)

    def links(self, placing: Placing, clusters: dict[Key, _Cluster]) -> Iterator[Shape]:
        arriving: defaultdict[Item, list[tuple[Item, str]]] = defaultdict(list)
        for upper, lower, value in placing.hops:
            arriving[lower].append((upper, value))
        trails: dict[Item, Curve] = {}
        for lower, uppers in sorted(arriving.items(), key=lambda each: self._rows[placing.slots[each[0]]]):
            slot = placing.slots[lower]
            uppers.sort(key=lambda each: self._xs[placing.slots[each[0]]])
            sources = [self._xs[placing.slots[upper]] for upper, _ in uppers]
            central = sources.index(self._xs[slot]) if self._xs[slot] in sources else (len(uppers) - 1) / 2
            for index, (upper, value) in enumerate(uppers):
                paint = "loose" if placing.hops[upper, lower, value].is_loose else "link"
                if upper in trails and trails[upper].paint == paint:
                    curve = trails.pop(upper)
                else:
                    curve = Curve(paint, self._departure(placing.slots[upper], upper, clusters))
                    yield Group([curve], "edge", tooltip=one_line(value))
                if isinstance(lower, Lane):
                    _sweep(curve.points, (self._xs[slot], self._tops[self._rows[slot]]), self._turn(slot))
                    trails[lower] = curve
                    continue
                target = clusters[lower].card
                x, top = self._top_of(slot, target)
                x += (index - central) * min(
                    _PORTS, (target.width / 2 - 12) / max(central, len(uppers) - 1 - central, 1)
                )
                tip = top - target.margin - 0.5
                _sweep(curve.points, (x, min(self._tops[self._rows[slot]], tip - _ARROW)), tip - _ARROW)
                yield Lines("arrow", [(x - 3.5, tip - _ARROW - 1), (x, tip), (x + 3.5, tip - _ARROW - 1)])

    def _departure(self, slot: int, item: Item, clusters: dict[Key, _Cluster]) -> list[Point]:
        turn = (self._xs[slot], self._turn(slot))
        if isinstance(item, Lane):
            return [turn]
        own = clusters[item].card
        x, top = self._top_of(slot, own)
        start = (x, top + own.height + own.margin)
        return [start, *straight(start, turn)]

    def _top_of(self, slot: int, own: Card) -> Point:
        row = self._rows[slot]
        return self._xs[slot], self._tops[row] + (self._heights[row] - own.height) // 2

    def _bottom(self, slot: int) -> float:
        return self._tops[self._rows[slot]] + self._heights[self._rows[slot]]

    def _turn(self, slot: int) -> float:
        """Links run straight down as far as this, past the labels of their row."""
        return self._bottom(slot) + self._label_room[self._rows[slot]]


def _sweep(points: list[Point], to: Point, down_to: float) -> None:
    """Continue a curve across to a point, and from there straight down."""
    (x, y), end = points[-1], (to[0], down_to)
    if x != to[0]:
        middle = (y + to[1]) / 2
        points += [(x, middle + 4), (to[0], middle - 4), to]
    elif len(points) > 1 and points[-1] == points[-2]:
        del points[-3:]
    points += straight(points[-1], end)


def _side_link(start: Point, tip: Point) -> Group:
    (x, y), base = tip, tip[0] + _ARROW
    middle = (start[0] + base) / 2
    curve = Curve("link", [start, (middle, start[1]), (middle, y), (base, y)])
    return Group([curve, Lines("arrow", [(base + 1, y - 3.5), (x + 0.5, y), (base + 1, y + 3.5)])], "edge")


def _node(own: Card, x: float, y: float, twins: dict[str, str]) -> Group:
    box = own.box
    data = {"name": box.name, "twin": twins.setdefault(box.twin, f"t{len(twins)}")}
    classes = " ".join(filter(None, ["node", box.kind, box.family, box.state, "open" if box.contents else ""]))
    return Group(own.shapes, classes, x, round(y), data, one_line(box.tooltip))


def states_in(scene: Scene) -> list[str]:
    """Those that a legend has to explain."""
    boxes: list[Box] = [each for box in scene.boxes.values() for each in (box, *box.sides)]
    present = {box.state for box in boxes}
    present.update(state for box in boxes if box.summary for state in box.summary.marks)
    present.update(state for box in boxes if box.contents for state in states_in(box.contents))
    return [name for name, state in STATES.items() if name in present and state.meaning]


def _legend_width(scene: Scene) -> float:
    return sum(text_width(STATES[state].meaning) + 30 for state in states_in(scene)) - 12


def _footer_width(scene: Scene) -> float:
    return max(_legend_width(scene), _NARROWEST_NOTE if scene.notes else 0)


def _footer(scene: Scene, width: float) -> Iterator[list[Shape]]:
    x = (width - _legend_width(scene)) / 2
    legend: list[Shape] = []
    for state in states_in(scene):
        legend += [Group([badge(state, 7, 7), Text("soft", 18, 11, STATES[state].meaning)], f"legend {state}", x)]
        x += text_width(STATES[state].meaning) + 30
    if legend:
        yield legend
    for line in (line for note in scene.notes for line in wrapped(one_line(note), width)):
        yield [Text("soft", (width - text_width(line)) / 2, 13, line)]


def beside(left: Figure, right: Figure) -> Figure:
    """Two figures under their titles."""
    width, top = max(left.width, right.width, 120), 30
    shapes: list[Shape] = []
    for index, each in enumerate((left, right)):
        x = index * (width + 24) + 1
        shapes += [
            Rect("divider", x, 1, width + 10, each.height + top, 8),
            Text("heading", x + 12, 21, each.title),
            Group(each.shapes, x=x + 5 + (width - each.width) // 2, y=top),
        ]
    return Figure(f"{left.title} and {right.title}", 2 * width + 36, max(left.height, right.height) + top + 2, shapes)
