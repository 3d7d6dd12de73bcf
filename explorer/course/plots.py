"""Curves and bars."""

import itertools
from collections.abc import Mapping

import numpy as np
import numpy.typing as npt

from explorer.course.drawing import CHARACTER_WIDTH, Picture, box, drawn, short, text
from explorer.errors import ExplorerError
from explorer.render.markup import tag

_COLOURS = ("#e8680c", "#3b82e8", "#1a9c84", "#b455c8", "#8892a2")
_LEFT, _TOP, _WIDTH, _HEIGHT = 48, 10, 440, 200
_LONGEST_BAR = 340


def curves(x: npt.ArrayLike, lines: Mapping[str, npt.ArrayLike]) -> Picture:
    """A line for each array over `x`. The first is broad, so that it still shows under one that equals it."""
    across = np.ravel(x).astype(np.float64)
    series = {label: np.ravel(each).astype(np.float64) for label, each in lines.items()}
    arrays = [across, *series.values()]
    if not series or not across.size or any(len(each) != len(across) or not np.isfinite(each).all() for each in arrays):
        raise ExplorerError("Curves need at least one line, with a finite number for each number of x.")
    x_ticks, y_ticks = _ticks(across), _ticks(np.concatenate(arrays[1:]))

    def right(values: np.ndarray) -> np.ndarray:
        return np.interp(values, x_ticks[[0, -1]], (_LEFT, _LEFT + _WIDTH)).round(1)

    def down(values: np.ndarray) -> np.ndarray:
        return np.interp(values, y_ticks[[0, -1]], (_TOP + _HEIGHT, _TOP)).round(1)

    shapes = []
    for tick, at in zip(x_ticks, right(x_ticks), strict=True):
        shapes.append(tag("line.dashed" if tick else "line", x1=at, x2=at, y1=_TOP, y2=_TOP + _HEIGHT))
        shapes.append(text(at, _TOP + _HEIGHT + 14, short(tick), "soft"))
    for tick, at in zip(y_ticks, down(y_ticks), strict=True):
        shapes.append(tag("line.dashed" if tick else "line", x1=_LEFT, x2=_LEFT + _WIDTH, y1=at, y2=at))
        shapes.append(text(_LEFT - 8, at, short(tick), "soft.end"))
    legend = _LEFT + _WIDTH + 22
    for place, ((label, values), colour) in enumerate(zip(series.items(), itertools.cycle(_COLOURS))):
        pen = {"fill": "none", "stroke": colour, "stroke_width": 2 if place else 6, "opacity": 1 if place else 0.55}
        points = " ".join(f"{a:g},{b:g}" for a, b in zip(right(across), down(values), strict=True))
        y = _TOP + 10 + 24 * place
        shapes += [tag("polyline", points=points, **pen), tag("path", d=f"M{legend} {y}h22", **pen)]
        shapes.append(text(legend + 30, y, label, "start"))
    width = legend + 34 + CHARACTER_WIDTH * max(map(len, series))
    return drawn(shapes, width, _TOP + _HEIGHT + 26, f"Curves of {', '.join(series)}")


def _ticks(values: np.ndarray) -> np.ndarray:
    """A few round numbers that span the values."""
    low, high = values.min(), values.max()
    if low == high:
        low, high = low - 1, high + 1
    rough = (high - low) / 8
    decade = 10 ** np.floor(np.log10(rough))
    gap = next(each * decade for each in (1, 2, 5, 10) if each * decade >= rough)
    return np.arange(np.floor(low / gap), np.ceil(high / gap) + 1) * gap


def bars(values: Mapping[str, float], unit: str = "", full: float = 0) -> Picture:
    """A bar for each number, from zero. With `full`, the scale reaches at least that far."""
    if not values or not all(0 <= each < np.inf for each in values.values()):
        raise ExplorerError("Bars need at least one number, and none that is negative or not finite.")
    left, longest = CHARACTER_WIDTH * max(map(len, values)) + 10, max(full, *values.values()) or 1
    labels = {
        name: f"{value:,.0f} {unit}".strip() if value >= 100 else f"{value:.3g} {unit}".strip()
        for name, value in values.items()
    }
    shapes = []
    for place, (name, value) in enumerate(values.items()):
        y, length = 26 * place + 12, max(_LONGEST_BAR * value / longest, 1)
        shapes += [text(left - 10, y, name, "end"), box(left, y - 9, length, 18, "#3b82e8b0", "")]
        shapes.append(text(left + length + 8, y, labels[name], "start"))
    width = left + _LONGEST_BAR + 12 + CHARACTER_WIDTH * max(map(len, labels.values()))
    return drawn(shapes, width, 26 * len(values), ", ".join(f"{name}: {label}" for name, label in labels.items()))
