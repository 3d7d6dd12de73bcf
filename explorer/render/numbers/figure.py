"""Puts the formula, the heatmaps or tables, and the charts of one tensor together."""

import numpy as np

from explorer.analysis.quantization import Harm, harm
from explorer.ir import ValueType, shape_text
from explorer.render.markup import Html, joined, tag
from explorer.render.messages import Cells, TensorFigure
from explorer.render.numbers import charts, colours
from explorer.render.numbers.grid import Grid, lay_out, long_axes
from explorer.render.numbers.terms import Equation, Term, equation_of
from explorer.render.numbers.values import drawable, is_text, reach, spell, spell_all
from explorer.rewrite.change import TensorDiff
from explorer.wording import counted

MOST_ELEMENTS = 2**25
"""Drawing takes a few copies of a tensor, so a larger one is only described."""

_TABLE_ROWS, _TABLE_COLUMNS, _TABLE_CELLS, _TABLE_ONE_ROW = 9, 9, 40, 12
_LEAST_FOR_CHARTS = 13
_FAINT = 1 / 8
"""A term that reaches less than this share of the common scale would look blank on it, and gets its own."""


def tensor_figure(diff: TensorDiff, down: int | None = None, across: int | None = None) -> TensorFigure:
    """`down` and `across` are the axes of the rows and of the columns."""
    tensor, derivation = diff.tensor, diff.derivation
    head = tag(
        "div.figure-head",
        tag("span.formula", diff.formula, " ") if diff.formula else None,
        tag("span.subject", tag("span.name", diff.name), " ", str(ValueType(tensor.dtype, tensor.shape))),
    )
    largest = max(each.size for each in (tensor, derivation.before, *derivation.operands.values()) if each)
    if largest > MOST_ELEMENTS or not tensor.size:
        too_many = f"{counted(largest, 'element')} are too many to draw. Read them in Python, from step.tensors."
        note = too_many if largest > MOST_ELEMENTS else "This tensor is empty: it has no elements."
        return {"html": tag("div.figure", head, tag("p.note", note)), "cells": None}
    equation = equation_of(diff)
    compared = [term.array for term in (equation.result, equation.before) if term]
    grid = lay_out(compared, derivation.channel_axis if down is None else down, across)
    letters = list(derivation.axes) if len(derivation.axes) == len(tensor.shape) else []
    sheet = _Sheet(equation, grid, letters or [f"axis {axis}" for axis in range(len(tensor.shape))])
    found = harm(diff)
    warning = tag("p.finding.unsure", found.warning) if found and found.warning else None
    html = tag("div.figure", head, warning, tag("div.figure-body", sheet.html(), _charts(diff, equation, grid, found)))
    return {"html": html, "cells": None if sheet.is_table else sheet.cells()}


class _Sheet:
    """The terms of an equation side by side, or one above the other if they are vectors."""

    def __init__(self, equation: Equation, grid: Grid, axis_names: list[str]) -> None:
        self._equation, self._grid, self._axis_names = equation, grid, axis_names
        self._cells = [self._cells_of(term) for term in equation.terms]
        self._reaches = [reach(drawable(term.array)) for term in equation.terms]
        self._limit = max(own for own, term in zip(self._reaches, equation.terms, strict=True) if term.shares_scale)
        self.is_table = is_text(equation.result.array) or (_fits_table(grid.elements) and not grid.is_reduced)
        self._texts = [
            spell_all(cells) if self._is_read(place) or self._is_written(place) else []
            for place, cells in enumerate(self._cells)
        ]

    def html(self) -> Html:
        is_stacked = all(len(cells) <= 1 for cells in self._cells) and self._grid.elements.size > 3
        terms = [self._term(place, term) for place, term in enumerate(self._equation.terms)]
        longest = max(len(text) for texts in self._texts for text in texts)
        has_non_finite = not all(np.isfinite(drawable(cells)).all() for cells in self._cells)
        legend = None if self.is_table else colours.legend(self._limit, has_non_finite=has_non_finite)
        return tag(
            "div.sheet",
            tag("div.terms.stacked" if is_stacked else "div.terms", terms, style=f"--longest:{longest}ch"),
            tag("div.sheet-foot", tag("span.readout", self._hint()), legend),
        )

    def cells(self) -> Cells:
        grid, equation = self._grid, self._equation
        return {
            "shape": grid.shape,
            "size": grid.elements.shape,
            "elements": grid.elements.ravel().tolist(),
            "symbol": equation.result.symbol,
            "arithmetic": equation.arithmetic,
            "terms": [
                {"size": cells.shape, "texts": " ".join(texts)} if self._is_read(place) else None
                for place, (cells, texts) in enumerate(zip(self._cells, self._texts, strict=True))
            ],
            "axes": [(axis, self._axis_names[axis]) for axis in long_axes(grid.shape)],
            "down": grid.down,
            "across": grid.across,
        }

    def _cells_of(self, term: Term) -> np.ndarray:
        if not term.array.size:
            return term.array.reshape(0, 0)
        return (self._grid if term.is_aligned else lay_out([term.array])).cells(term.array)

    def _is_read(self, place: int) -> bool:
        return f"{{{place}}}" in self._equation.arithmetic

    def _is_written(self, place: int) -> bool:
        term, cells = self._equation.terms[place], self._cells[place]
        is_whole = cells.size == term.array.size and _fits_table(cells)
        return is_text(cells) or term.array.size == 1 or (self.is_table if term.is_aligned else is_whole)

    def _hint(self) -> object:
        grid, names = self._grid, self._axis_names
        if is_text(self._equation.result.array) and (grid.is_reduced or not _fits_table(grid.elements)):
            return f"Some of the {counted(self._equation.result.array.size, 'string')}."
        across = ", ".join(names[axis] for axis in grid.across)
        layout = "" if grid.down is None else f"Down: {names[grid.down]}. Across: {across}. "
        reduction = "A cell shows the most extreme element that it covers." if grid.is_reduced else ""
        return joined([tag("span.layout", layout), reduction])

    def _term(self, place: int, term: Term) -> Html:
        cells = self._cells[place]
        own = self._reaches[place]
        has_own_scale = not term.shares_scale or own < self._limit * _FAINT
        limit = own if has_own_scale else self._limit
        shades = colours.shades(drawable(cells), limit)
        if not cells.size:
            kind, body = "written", tag("span.note", "empty")
        elif self._is_written(place):
            kind, body = "written", self._table(place, shades)
        else:
            kind = "band" if len(cells) == 1 else "drawn"
            if cells.shape[1] == 1:
                kind = "strip"
            body = tag("div.map", tag("img", src=colours.picture(shades), alt=f"{term.title} as a heatmap"))
        remarks = [] if term.is_aligned else [shape_text(term.array.shape)]
        if kind != "written" and not own and not term.array.any():
            remarks.append("all 0")
        elif kind != "written" and has_own_scale:
            remarks.append(f"±{spell(limit, 3)}")
        caption = tag("div.term-title", tag("b", term.title), " ", tag("i", term.symbol), " ", " ".join(remarks))
        return tag(
            f"div.term.{kind}", caption, tag("span.sign", term.sign), body, data_term=place if term.is_aligned else None
        )

    def _table(self, place: int, shades: np.ndarray) -> Html:
        height, width = shades.shape
        is_traced = (
            self.is_table and self._equation.terms[place].is_aligned and shades.shape == self._grid.elements.shape
        )

        def cell(row: int, column: int) -> Html:
            text, tint = self._texts[place][row * width + column], colours.tint(shades[row, column])
            working = self._working(row, column) if is_traced else None
            return tag("td", text, style=f"background:{tint}", data_working=working)

        columns = range(min(width, _TABLE_ONE_ROW))
        rows = (tag("tr", (cell(row, column) for column in columns)) for row in range(min(height, _TABLE_ROWS)))
        return tag("table.elements", tag("tbody", rows))

    def _working(self, row: int, column: int) -> str:
        """One element's arithmetic."""
        grid, equation = self._grid, self._equation
        texts = [
            texts[row % len(cells) * cells.shape[1] + column % cells.shape[1]] if texts else ""
            for cells, texts in zip(self._cells, self._texts, strict=True)
        ]
        index = ",".join(map(str, np.unravel_index(grid.elements[row, column], grid.shape)))
        return f"{equation.result.symbol}[{index}] = {equation.arithmetic.format(*texts)}"


def _fits_table(cells: np.ndarray) -> bool:
    height, width = cells.shape
    if height == 1:
        return width <= _TABLE_ONE_ROW
    return height <= _TABLE_ROWS and width <= _TABLE_COLUMNS and cells.size <= _TABLE_CELLS


def _charts(diff: TensorDiff, equation: Equation, grid: Grid, found: Harm | None) -> Html | None:
    after = equation.result.array
    if is_text(after) or after.dtype.kind == "b" or after.size < _LEAST_FOR_CHARTS:
        return None
    sides = {"before": equation.before, "after": equation.result}
    series = {side: np.broadcast_to(drawable(term.array), after.shape) for side, term in sides.items() if term}
    axis = grid.down if diff.derivation.channel_axis is None else diff.derivation.channel_axis
    title = f"Range along axis {axis}" if diff.derivation.channel_axis is None else "Range of each channel"
    has_channels = axis is not None and 1 < after.shape[axis] < after.size
    return tag(
        "div.charts",
        charts.channel_ranges(series, axis, title) if has_channels and axis is not None else None,
        charts.histogram(series),
        charts.statistics(series, _rounding_errors(found) if found else {}),
    )


def _rounding_errors(found: Harm) -> dict[str, tuple[str, str]]:
    if not np.isfinite([found.before.peak, found.after.peak]).all():
        return {}
    return {
        "int8 error": (f"{found.before.int8_error:.1%}", f"{found.after.int8_error:.1%}"),
        "float16 error": (f"{found.before.float16_error:.2%}", f"{found.after.float16_error:.2%}"),
    }
