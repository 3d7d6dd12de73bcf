"""Scenes as text: `[Conv]` boxes joined by lines, for terminals and code comments."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product, zip_longest

from explorer.render.diagram.arrangement import Arrangement, Reach
from explorer.render.diagram.geometry import states_in
from explorer.render.diagram.lettering import columns, one_line, shortened
from explorer.render.diagram.ranks import Grid, Item, Lane, Placing
from explorer.render.diagram.scene import Box, Scene
from explorer.render.diagram.theme import STATES

_STEM = 4
"""The column of a box, after its sign and its bracket, that its links follow."""
_LONGEST_NAME = 28

_JOINTS = dict(zip(product((False, True), repeat=4), " ───│╭╮┬│╰╯┴│├┤┼", strict=True))
"""By whether a line leaves up, down, left and right."""

_Line = dict[int, str]
"""Pieces of text by the column at which they start."""


def as_characters(scenes: Sequence[Scene], arrangement: Arrangement) -> list[str]:
    grid = arrangement.grid
    blocks = [{key: _block(box) for key, box in scene.boxes.items()} for scene in scenes]
    reaches = [Reach(1, 1)] * len(grid.rows)
    for placing, own in zip(grid.placings, blocks, strict=True):
        for key, block in own.items():
            slot = placing.slots[key]
            reaches[slot] = Reach(_STEM, max(reaches[slot].right, max(map(columns, block)) - _STEM, _STEM + 1))
    xs = [int(x) for x in arrangement.positions(reaches, 2)]
    texts = []
    for scene, placing, own in zip(scenes, grid.placings, blocks, strict=True):
        legend = "   ".join(f"{STATES[state].sign} {STATES[state].meaning}" for state in states_in(scene))
        footer = [line for line in (legend, *map(one_line, scene.notes)) if line]
        drawing = map(_joined, _lines(grid, placing, dict(own.items()), xs))
        texts.append("\n\n".join(filter(None, ["\n".join(drawing).strip("\n"), "\n".join(footer)])))
    return texts


def in_columns(left: str, right: str) -> str:
    room = max(map(columns, left.splitlines())) + 6
    pairs = zip_longest(left.splitlines(), right.splitlines(), fillvalue="")
    return "\n".join(_joined({0: first, room: second}) for first, second in pairs)


def _short(name: str) -> str:
    return shortened(name, _LONGEST_NAME, columns)


def _caption(box: Box) -> str:
    sign = f"{STATES[box.state].sign} " if box.state in STATES else ""
    if box.kind == "op":
        title = " + ".join(_short(word) for word in (box.title, box.activation) if word)
        return f"{sign}[{title}] {_short(box.name)}"
    if box.summary:
        return f"{sign}[[{_short(box.title)}]] {box.summary.repeats} {_short(box.detail)}".replace("  ", " ").rstrip()
    if box.kind == "port":
        return f"({box.detail} {_short(box.title)})"
    kind = f"{box.kind} " if box.kind in ("input", "output", "tensor") else ""
    return f"{sign}({kind}{f'{_short(box.title)} {_short(box.detail)}'.strip()})"


def _block(box: Box) -> list[str]:
    """Each line after the first starts at the column after the stem."""
    indent = " " * (_STEM + 2)
    lines = [_caption(box) if box.state in STATES else f"  {_caption(box)}"]
    for row in box.rows:
        sign = "~ " if row.is_changed else ""
        lines.append(f"{indent}  {sign}" + f"{_short(row.label)} {_short(row.text)}".strip())
    lines += [f"{indent}  {one_line(line)}" for line in box.lines if box.summary]
    lines += [f"{indent[:-1]}◄─ {_caption(side)}" for side in box.sides]
    return [*lines, indent + shortened(box.result, 40, columns)] if box.result else lines


def _lines(grid: Grid, placing: Placing, blocks: dict[Item, list[str]], xs: list[int]) -> list[_Line]:
    by_row: defaultdict[int, list[Item]] = defaultdict(list)
    for item, slot in placing.slots.items():
        by_row[grid.rows[slot]].append(item)
    below: defaultdict[Item, dict[Item, None]] = defaultdict(dict)
    for upper, lower, _ in placing.hops:
        below[upper][lower] = None
    stems = {item: xs[slot] for item, slot in placing.slots.items()}
    lines: list[_Line] = []
    for _, items in sorted(by_row.items()):
        channel = _channel({item: list(below[item]) for item in items if below[item]}, stems)
        depth = max(len(blocks.get(item, [])) for item in items)
        least = 2 if depth else 0
        for index in range(max(depth, 1 if channel else least)):
            line: _Line = {}
            for item in items:
                block = blocks.get(item, [])
                if index == 0 and block:
                    line[xs[placing.slots[item]] - _STEM] = block[0]
                elif index < len(block):
                    line[xs[placing.slots[item]]] = ("│" if below[item] else " ") + block[index][_STEM + 1 :]
                elif below[item]:
                    line[stems[item]] = "│"
            lines.append(line)
        lines += channel
    return lines


def _channel(below: dict[Item, list[Item]], stems: dict[Item, int]) -> list[_Line]:
    """The lines between two rows: one for each source that has to go sideways.

    A link enters its target in a column that no other link uses, and a lane moves to that column for its row.
    """
    owners = {stems[upper]: upper for upper in below}
    entries: dict[Item, list[int]] = {}
    for upper in sorted(below, key=lambda each: (all(stems[x] != stems[each] for x in below[each]), stems[each])):
        for lower in below[upper]:
            ports = (0, -2, -1, 2, 4, 1, 3) if stems[upper] < stems[lower] else (0, 2, 4, 1, 3, 5, -1)
            shifts = (0, 1, -1) if isinstance(lower, Lane) else ports
            column = next((c for c in (stems[lower] + s for s in shifts) if owners.get(c, upper) == upper), None)
            column = stems[lower] if column is None else column
            owners.setdefault(column, upper)
            entries.setdefault(upper, []).append(column)
            if isinstance(lower, Lane):
                stems[lower] = column
    turning = [upper for upper, ends in entries.items() if ends != [stems[upper]]]
    running = {stems[upper] for upper in entries}
    lines: list[_Line] = []
    for upper in turning:
        start, ends = stems[upper], entries[upper]
        first, last = min(start, *ends), max(start, *ends)
        line = {x: _JOINTS[x == start, x in ends, x > first, x < last] for x in range(first, last + 1)}
        running.discard(start)
        lines.append(line | dict.fromkeys(running - set(ends), "│"))
        running.update(ends)
    return lines


def _joined(line: _Line) -> str:
    parts, column = [], 0
    for start, text in sorted(line.items()):
        parts += [" " * (start - column), text]
        column = max(start, column) + columns(text)
    return "".join(parts).rstrip()
