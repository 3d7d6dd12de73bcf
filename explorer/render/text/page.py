"""Paragraphs and tables. Names are never broken across lines, so they can be copied."""

import textwrap
from collections.abc import Collection, Sequence

from explorer.render.diagram.lettering import columns, one_line

WIDTH = 100
_NARROWEST = 30


def paragraph(text: str, width: int, first: str = "") -> str:
    """`first` starts the first line, and the others are indented as far."""
    room = max(width - columns(first), _NARROWEST)
    lines = textwrap.wrap(one_line(text), room, break_long_words=False, break_on_hyphens=False)
    return (first + f"\n{' ' * columns(first)}".join(lines)).rstrip()


def table(rows: Sequence[Sequence[object]], width: int, numeric: Collection[int] = ()) -> str:
    """The last column wraps, and `numeric` columns are aligned to the right."""
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(columns, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (room - columns(cell)) for cell, room in zip(row, widths, strict=True)]
        padded = [gaps[i] + cell if i in numeric else cell + gaps[i] for i, cell in enumerate(row)]
        start = "".join(f"{cell}  " for cell in padded[:-1])
        lines.append(start + padded[-1] if len(row) - 1 in numeric else paragraph(row[-1], width, start))
    return "\n".join(line.rstrip() for line in lines)


def indented(text: str, by: int = 2) -> str:
    return textwrap.indent(text, " " * by)


def sections(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
