"""Where the slots of each row go, from left to right.

Graphviz finds an order in which few links cross. It sees numbered points and no text, so no name can confuse it and
no font is loaded. The spacing is done here: Graphviz takes every box to be symmetric, and needs ten times as long.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from math import inf
from statistics import fmean
from typing import NamedTuple

from explorer.render.diagram.ranks import Grid, Lane

_LARGE = 120
_SWEEPS = 4
_WEIGHT_BY_LANES = (3, 1, 7)
"""How much a hop wants to be vertical, by how many of its ends are lanes."""

Hop = tuple[int, int]


class Reach(NamedTuple):
    """How far a slot's contents extend to each side of the line that its links follow."""

    left: float
    right: float


class Arrangement:
    """The order of each row, and the columns: runs of slots that stand exactly under one another."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._weights: Counter[Hop] = Counter()
        lanes = set(range(len(grid.rows)))
        for placing in grid.placings:
            lanes -= {slot for item, slot in placing.slots.items() if not isinstance(item, Lane)}
        for placing in grid.placings:
            for upper, lower, _ in placing.hops:
                hop = placing.slots[upper], placing.slots[lower]
                self._weights[hop] += _WEIGHT_BY_LANES[sum(slot in lanes for slot in hop)]
        self._rows = _ordered(grid.rows, list(self._weights), lanes)
        self._column = self._columns(grid.rows)

    def positions(self, reaches: Sequence[Reach], gap: float) -> list[float]:
        """The x of each slot's line, with the leftmost contents at 0."""
        column = self._column
        left_of: dict[int, dict[int, float]] = {each: {} for each in column}
        right_of: dict[int, dict[int, float]] = {each: {} for each in column}
        for first, second in (pair for row in self._rows for pair in pairwise(row)):
            a, b = column[first], column[second]
            distance = max(reaches[first].right + gap + reaches[second].left, left_of[b].get(a, 0))
            left_of[b][a] = right_of[a][b] = distance
        pulls: defaultdict[int, list[int]] = defaultdict(list)
        for upper, lower in self._weights:
            if column[upper] != column[lower]:
                pulls[column[upper]].append(column[lower])
                pulls[column[lower]].append(column[upper])
        order = list(TopologicalSorter(left_of).static_order())
        x: dict[int, float] = {}
        for each in order:
            x[each] = max((x[other] + distance for other, distance in left_of[each].items()), default=0)
        centre = max(x.values(), default=0) / 2
        for _ in range(_SWEEPS):  # From packed to the left, each column moves towards those that it is linked to.
            order.reverse()
            for each in order:
                leftmost = max((x[other] + distance for other, distance in left_of[each].items()), default=-inf)
                rightmost = min((x[other] - distance for other, distance in right_of[each].items()), default=inf)
                wanted = fmean(x[other] for other in pulls[each]) if pulls[each] else centre
                x[each] = max(min(wanted, rightmost), leftmost)
        start = min((x[each] - reach.left for each, reach in zip(column, reaches, strict=True)), default=0)
        return [x[each] - start for each in column]

    def _columns(self, row_of: list[int]) -> list[int]:
        """Hops become vertical in the order of their claim to it, unless that would cross one that already is."""
        place = {slot: index for row in self._rows for index, slot in enumerate(row)}
        below: defaultdict[int, list[int]] = defaultdict(list)
        above: defaultdict[int, list[int]] = defaultdict(list)
        for upper, lower in self._weights:
            below[upper].append(place[lower])
            above[lower].append(place[upper])
        middles = [{slot: sum(places) / len(places) for slot, places in side.items()} for side in (below, above)]

        def claim(hop: Hop) -> tuple[float, ...]:
            upper, lower = hop
            off_centre = abs(place[lower] - middles[0][upper]) + abs(place[upper] - middles[1][lower])
            return -self._weights[hop], -sum([lower in below, upper in above]), off_centre

        vertical: defaultdict[int, list[Hop]] = defaultdict(list)
        hangs_from: dict[int, int] = {}
        for upper, lower in sorted(self._weights, key=claim):
            taken, new = vertical[row_of[upper]], (place[upper], place[lower])
            index = bisect(taken, new)
            run = [*taken[max(index - 1, 0) : index], new, *taken[index : index + 1]]
            if all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(run)):
                taken.insert(index, new)
                hangs_from[lower] = upper
        column = list(range(len(row_of)))
        for slot in (slot for row in self._rows for slot in row if slot in hangs_from):
            column[slot] = column[hangs_from[slot]]
        return column


def _ordered(row_of: list[int], hops: list[Hop], lanes: set[int]) -> list[list[int]]:
    import pygraphviz

    # Graphviz keeps the given order where it can. Lanes come first, as constants and labels are on the right.
    slots = sorted(range(len(row_of)), key=lambda slot: slot not in lanes)
    x = dict(zip(slots, map(float, range(len(slots))), strict=True))
    if len(set(row_of)) < len(row_of):
        # Each connected component would start at the top, so one of its slots is tied to its row.
        ties = [f"top -> {slot} [minlen={row_of[slot] + 1}]" for slot in _tops_of_components(row_of, hops)]
        effort = "mclimit=0.25" if len(slots) > _LARGE else ""
        lines = [
            f'digraph {{ splines=none nslimit=0 {effort} node [shape=point label=""]',
            *map(str, slots),
            *(f"{upper} -> {lower}" for upper, lower in hops),
            *ties,
        ]
        plain = pygraphviz.AGraph(string="\n".join([*lines, "}"])).draw(format="plain", prog="dot").decode()
        nodes = (line.split() for line in plain.splitlines() if line.startswith("node "))
        x = {int(name): float(at) for _, name, at, *_ in nodes if name != "top"}
    rows: list[list[int]] = [[] for _ in range(max(row_of, default=-1) + 1)]
    for slot in sorted(slots, key=x.__getitem__):
        rows[row_of[slot]].append(slot)
    return rows


def _tops_of_components(row_of: list[int], hops: list[Hop]) -> list[int]:
    joined: list[list[int]] = [[] for _ in row_of]
    for upper, lower in hops:
        joined[upper].append(lower)
        joined[lower].append(upper)
    tops, seen = [], set()
    for top in sorted(range(len(row_of)), key=row_of.__getitem__):
        stack = [] if top in seen else [top]
        tops += stack
        while stack:
            if (slot := stack.pop()) not in seen:
                seen.add(slot)
                stack += joined[slot]
    return tops
