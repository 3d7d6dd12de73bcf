"""Pictures of arrays that are small enough to check by hand."""

import numpy as np
import numpy.typing as npt

from explorer.course.drawing import CHARACTER_WIDTH, Picture, box, drawn, short, text
from explorer.errors import ExplorerError
from explorer.render.markup import Html
from explorer.render.numbers import colours

_MOST_CELLS = 400
_ROW = 28
_TITLE = 26
_SIGN = 34
_GAP = 10
_HELD = "#e8680c40"


def grids(*terms: tuple[str, npt.ArrayLike] | str) -> Picture:
    """An equation of small arrays, on one colour scale: `grids(("a", a), "+", ("b", b), "=", ("sum", a + b))`."""
    tables = {place: _table(*term) for place, term in enumerate(terms) if not isinstance(term, str)}
    limit = max((np.abs(each[np.isfinite(each)]).max(initial=0) for each in tables.values()), default=0)
    height = _ROW * max(map(len, tables.values()), default=1)
    shapes: list[Html] = []
    left = 0.0
    for place, term in enumerate(terms):
        if isinstance(term, str):
            width = max(_SIGN, 10 * len(term) + 20)
            shapes.append(text(left + width / 2, _TITLE + height / 2, term, "soft.sign"))
        else:
            table = tables[place]
            left += _GAP if place - 1 in tables else 0
            column = max(34, round(CHARACTER_WIDTH * max(len(short(each)) for each in table.flat)) + 12)
            width = max(column * table.shape[1], round(CHARACTER_WIDTH * len(term[0])))
            x, y = left + (width - column * table.shape[1]) / 2, _TITLE + (height - _ROW * len(table)) / 2
            shapes.append(text(left + width / 2, y - 14, term[0], "bold"))
            for (row, across), shade in np.ndenumerate(colours.shades(table, limit)):
                written = short(table.item(row, across))
                shapes.append(box(x + across * column, y + row * _ROW, column, _ROW, colours.tint(int(shade))))
                shapes.append(text(x + (across + 0.5) * column, y + (row + 0.5) * _ROW, written))
        left += width
    words = (
        term if isinstance(term, str) else f"{term[0]} {tables[at].round(4).tolist()}" for at, term in enumerate(terms)
    )
    return drawn(shapes, left + 2, _TITLE + height + 2, " ".join(words))


def _table(title: str, values: npt.ArrayLike) -> np.ndarray:
    array = np.asarray(values, np.float64)
    table = np.atleast_2d(array.squeeze() if array.ndim > 2 else array)
    if table.ndim > 2 or not 0 < table.size <= _MOST_CELLS:
        raise ExplorerError(
            f"{title} has shape {list(array.shape)}, and a grid holds 1 to {_MOST_CELLS} numbers along two axes."
        )
    return table


def windows(row: npt.ArrayLike, kernel: int, stride: int, pads: tuple[int, int], title: str = "") -> Picture:
    """Each window of an average pool over one row, on a line of its own. Padding does not count in the divisor."""
    values, (before, after) = np.ravel(row), pads
    cells = len(values) + before + after
    if min(kernel, stride) < 1 or min(pads) < 0 or max(pads) >= kernel or not kernel <= cells <= 40:
        raise ExplorerError("The window has to be longer than either pad, and fit a padded row of at most 40 cells.")
    starts = range(-before, len(values) + after - kernel + 1, stride)
    column = max(26, round(CHARACTER_WIDTH * max(len(short(each)) for each in values)) + 10)
    shapes = [text(0, 10, title, "bold.start")]
    sums = []

    def cell(index: int, y: float, fill: str) -> list[Html]:
        x = (index + before) * column
        if not 0 <= index < len(values):
            return [box(x, y, column, 24, "none", "cell.dashed")]
        return [box(x, y, column, 24, fill), text(x + column / 2, y + 12, short(values[index]))]

    for index in range(-before, len(values) + after):
        shapes += cell(index, _TITLE, "#8892a22a")
    for line, start in enumerate(starts):
        y = _TITLE + 34 + line * _ROW
        for index in range(start, start + kernel):
            shapes += cell(index, y, _HELD)
        held = values[max(start, 0) : start + kernel]
        sums.append(f"{short(held.sum())} / {len(held)} = {short(held.mean())}")
        shapes.append(text(cells * column + 12, y + 12, sums[-1], "start"))
    width = max(cells * column + 16 + CHARACTER_WIDTH * max(map(len, sums)), CHARACTER_WIDTH * len(title))
    return drawn(shapes, width, _TITLE + 34 + len(sums) * _ROW, f"{title or 'Windows'}: {', '.join(sums)}")
