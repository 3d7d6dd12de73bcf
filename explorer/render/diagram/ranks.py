"""Puts the boxes of one or two scenes in rows, and decides which of them share a place.

A box that both scenes have gets one slot. The others take turns in the remaining slots of their row, so that After
is drawn over Before and not beside it. A link that passes a row takes a slot there too, as a lane.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from explorer.render.diagram.scene import Key, Link, Scene


class Lane(NamedTuple):
    """Where one value passes a row, on its way to any number of readers."""

    source: Key
    value: str
    row: int


Item = Key | Lane


@dataclass
class Placing:
    """One scene's part of a grid. Each hop goes down one row, and belongs to the link given with it."""

    slots: dict[Item, int] = field(default_factory=dict)
    hops: dict[tuple[Item, Item, str], Link] = field(default_factory=dict)


@dataclass
class Grid:
    rows: list[int]
    """The row of each slot."""
    placings: list[Placing]


def effort(scene: Scene) -> int:
    """How many slots a scene's grid would have, and how many links beyond one a box, without making it."""
    (rows,) = _rows([scene], ())
    reach: dict[tuple[Key, str], int] = {}
    for link in scene.links:
        value = link.source, link.value
        reach[value] = max(reach.get(value, 0), rows[link.target] - rows[link.source] - 1)
    return max(len(scene.boxes), len(scene.links)) + sum(reach.values())


def grid(scenes: Sequence[Scene]) -> Grid:
    common = {key for key in scenes[0].boxes if all(key in scene.boxes for scene in scenes)}
    # An op that a step moves past another cannot stay in its row.
    for shared in (common, {key for key in common if scenes[0].boxes[key].state == "context"}, set()):
        try:
            rows_by_scene = _rows(scenes, shared)
            break
        except CycleError:
            continue
    result = Grid([], [])
    for scene, rows in zip(scenes, rows_by_scene, strict=True):
        _place(result, scene, rows, shared)
    return result


def _rows(scenes: Sequence[Scene], shared: Collection[Key]) -> list[dict[Key, int]]:
    def vertex(index: int, key: Key) -> Hashable:
        return key if key in shared else (index, key)

    above: dict[Hashable, list[Hashable]] = {vertex(i, key): [] for i, each in enumerate(scenes) for key in each.boxes}
    below: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for index, scene in enumerate(scenes):
        for link in scene.links:
            source, target = vertex(index, link.source), vertex(index, link.target)
            above[target].append(source)
            below[source].append(target)
    order = list(TopologicalSorter(above).static_order())
    row: dict[Hashable, int] = {}
    for each in order:
        row[each] = max((row[source] + 1 for source in above[each]), default=0)
    for each in reversed(order):  # Move down whatever that brings nearer to its readers at no cost.
        if below[each] and len(set(above[each])) <= len(set(below[each])) and not _is_in_flow(above[each], below):
            row[each] = min(row[target] for target in below[each]) - 1
    return [{key: row[vertex(index, key)] for key in scene.boxes} for index, scene in enumerate(scenes)]


def _is_in_flow(sources: list[Hashable], below: dict[Hashable, list[Hashable]]) -> bool:
    """Whether a box hangs from one that has other readers, and so is unlikely to follow it down."""
    return any(len(set(below[source])) > 1 for source in sources)


def _place(result: Grid, scene: Scene, rows: dict[Key, int], shared: Collection[Key]) -> None:
    placing = Placing()
    items: dict[Item, int] = dict(rows.items())
    for link in scene.links:
        last: Item = link.source
        for row in range(rows[link.source] + 1, rows[link.target]):
            lane = Lane(link.source, link.value, row)
            items[lane] = row
            if not link.is_loose or (last, lane, link.value) not in placing.hops:
                placing.hops[last, lane, link.value] = link
            last = lane
        placing.hops[last, link.target, link.value] = link
    if result.placings:
        _take_turns(result, placing, items, shared)
    for item, row in items.items():
        if item not in placing.slots:
            placing.slots[item] = len(result.rows)
            result.rows.append(row)
    result.placings.append(placing)


def _take_turns(result: Grid, placing: Placing, items: dict[Item, int], shared: Collection[Key]) -> None:
    """Give each item the free slot of its row whose first occupant had the most neighbours in common with it."""
    first = result.placings[0]
    placing.slots = {item: first.slots[item] for item in items if item in shared}
    free: defaultdict[int, list[Item]] = defaultdict(list)
    for item, slot in first.slots.items():
        if item not in shared:
            free[result.rows[slot]].append(item)
    for row, others in sorted(free.items()):
        waiting = {item: _ties(placing, item) for item in items if items[item] == row and item not in shared}
        ties = {other: _ties(first, other) for other in others}
        pairs = [(item, other) for item in waiting for other in others]
        pairs.sort(key=lambda pair: -len(waiting[pair[0]] & ties[pair[1]]) - (3 if pair[0] == pair[1] else 0))
        for item, other in pairs:
            if item not in placing.slots and other in ties:
                placing.slots[item] = first.slots[other]
                del ties[other]


def _ties(placing: Placing, item: Item) -> set[object]:
    ties: set[object] = set()
    for (upper, lower, value), link in placing.hops.items():
        if lower == item:
            ties.add(placing.slots.get(upper))
        if upper == item:
            ties |= {link.target, value}
    return ties
