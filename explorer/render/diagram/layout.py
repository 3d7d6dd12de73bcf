"""Asks Graphviz for the order and position of the slots in each row.

It sees numbered boxes of given widths and no text, so no name can confuse it and no font is loaded.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from explorer.render.diagram.ranks import Grid, Lane

_POINTS_PER_INCH = 72
_LOOP_MARGIN = 18
_LARGE = 120


class Reach(NamedTuple):
    """How far a slot's contents extend to each side of the line that its links follow."""

    left: float
    right: float


def positions(grid: Grid, reaches: Sequence[Reach], gap: float) -> list[float]:
    """The x of each slot's line, with the leftmost contents at 0."""
    import pygraphviz

    if not reaches:
        return []
    plain = pygraphviz.AGraph(string=_source(grid, reaches, gap)).draw(format="plain", prog="dot").decode()
    nodes = (line.split() for line in plain.splitlines() if line.startswith("node "))
    found = {name: float(x) * _POINTS_PER_INCH for _, name, x, *_ in nodes}
    xs = [found[str(slot)] for slot in range(len(reaches))]
    start = min(x - reach.left for x, reach in zip(xs, reaches, strict=True))
    return [x - start for x in xs]


def _source(grid: Grid, reaches: Sequence[Reach], gap: float) -> str:
    limits = "nslimit=1 mclimit=0.3" if len(reaches) > _LARGE else ""
    lines = [
        f"digraph {{ splines=none nodesep={gap / _POINTS_PER_INCH:.3f} {limits}",
        'node [shape=box label="" fixedsize=true height=0.1]',
    ]
    for slot, (left, right) in enumerate(reaches):
        lines.append(f"{slot} [width={2 * left / _POINTS_PER_INCH:.3f}]")
        if right > left:
            # Nodes are symmetric, but the label of a loop keeps room free on the right alone.
            size = f'fixedsize="true" width="{max(right - left - _LOOP_MARGIN, 1):.0f}" height="1"'
            table = f'<table border="0" cellpadding="0" cellspacing="0" {size}><tr><td></td></tr></table>'
            lines.append(f"{slot} -> {slot} [label=<{table}>]")
    weights: Counter[tuple[int, int]] = Counter()
    for placing in grid.placings:
        for upper, lower, _ in placing.hops:
            is_straight = isinstance(upper, Lane) and isinstance(lower, Lane)
            weights[placing.slots[upper], placing.slots[lower]] += 6 if is_straight else 2
    lines += [f"{upper} -> {lower} [weight={weight}]" for (upper, lower), weight in weights.items()]
    # Graphviz would start each separate piece at the top, so tie those that start lower to their rows.
    tops = _tops_of_pieces(grid, list(weights))
    if any(grid.rows[slot] for slot in tops):
        lines += ["top [width=0.01]", *(f"top -> {slot} [minlen={grid.rows[slot] + 1} weight=0]" for slot in tops)]
    return "\n".join([*lines, "}"])


def _tops_of_pieces(grid: Grid, edges: list[tuple[int, int]]) -> list[int]:
    joined: list[list[int]] = [[] for _ in grid.rows]
    for upper, lower in edges:
        joined[upper].append(lower)
        joined[lower].append(upper)
    tops, seen = [], set()
    for top in sorted(range(len(grid.rows)), key=grid.rows.__getitem__):
        stack = [] if top in seen else [top]
        tops += stack
        while stack:
            if (slot := stack.pop()) not in seen:
                seen.add(slot)
                stack += joined[slot]
    return tops
