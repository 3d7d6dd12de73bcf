"""What a heatmap hides: each channel's range, the distribution, and summary statistics."""

from collections.abc import Mapping

import numpy as np

from explorer.render.markup import Html, table, tag
from explorer.render.numbers.values import finite_part, finite_range, spell

_MOST_BARS = 48
_BINS = 48
_HEIGHT = 100

Series = Mapping[str, np.ndarray]
"""Floats by the name of their side: "after", and "before" if there is one."""


def channel_ranges(series: Series, axis: int, title: str) -> Html:
    """A bar from each channel's least element to its greatest. Where there are many, neighbours share a bar."""
    count = series["after"].shape[axis]
    bars = min(count, _MOST_BARS)
    starts = np.arange(bars) * count // bars
    spans = {}
    for side, numbers in series.items():
        others = tuple(each for each in range(numbers.ndim) if each != axis)
        ends = np.fmin.reduceat(np.fmin.reduce(numbers, others), starts)
        spans[side] = np.stack([ends, np.fmax.reduceat(np.fmax.reduce(numbers, others), starts)]).astype(np.float64)
    low, high = finite_range(np.concatenate([*spans.values(), np.zeros((2, 1))], 1))

    def y(numbers: np.ndarray) -> np.ndarray:
        share = (high / 2 - np.clip(np.nan_to_num(numbers), low, high) / 2) / ((high / 2 - low / 2) or 1)
        return np.rint(share * _HEIGHT).astype(int)

    marks = [tag("path.zero", d=f"M0 {y(np.zeros(1))[0]}H{bars * 10}")]
    for place, (side, span) in enumerate(spans.items()):
        width = 8 // len(spans)
        boxes = (
            f"M{bar * 10 + 1 + place * width} {top}h{width}v{max(bottom - top, 1)}h-{width}z"
            for bar, (bottom, top) in enumerate(y(span).T.tolist())
        )
        marks.append(tag(f"path.{side}", d="".join(boxes)))
    plot = _plot(marks, bars * 10, title)
    return _chart(title, series, plot, (spell(high, 3), spell(low, 3)), ("0", str(count - 1)))


def histogram(series: Series) -> Html:
    """Heights follow the logarithm of the count, so that a lone outlier shows."""
    ranges = [finite_range(numbers) for numbers in series.values()]
    low, high = min(each[0] for each in ranges), max(each[1] for each in ranges)
    counts = {side: _counts(numbers, low, high) for side, numbers in series.items()}
    most = max(1, *(int(each.max()) for each in counts.values()))
    marks = []
    for side, each in counts.items():
        tops = np.rint(_HEIGHT * (1 - np.log1p(each) / np.log1p(most))).astype(int)
        marks.append(tag(f"path.area.{side}", d=f"M0 {_HEIGHT}{''.join(f'V{top}h1' for top in tops)}V{_HEIGHT}"))
    plot = _plot(marks, _BINS, "A histogram of the elements")
    return _chart("Histogram, log scale", {}, plot, (f"{most:,}", "0"), (spell(low, 3), spell(high, 3)))


def _counts(numbers: np.ndarray, low: float, high: float) -> np.ndarray:
    with np.errstate(all="ignore"):
        places = (finite_part(numbers).ravel() / 2 - low / 2) * (_BINS / ((high / 2 - low / 2) or 1))
        return np.bincount(places.astype(np.uint8).clip(max=_BINS - 1), minlength=_BINS)


def statistics(series: Series, more: Mapping[str, tuple[str, str]]) -> Html:
    """`more` has further rows, each with a text for before and one for after."""
    columns = [_statistics(numbers) for numbers in series.values()]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = [(label, *(column.get(label, "0") for column in columns)) for label in labels]
    rows += [(label, *texts[-len(series) :]) for label, texts in more.items()]
    return table("table.statistics", ["", *series] if len(series) > 1 else [], rows)


def _statistics(numbers: np.ndarray) -> dict[str, str]:
    finite = finite_part(numbers)
    found = {}
    if finite.size:
        with np.errstate(all="ignore"):
            figures = {"least": finite.min(), "greatest": finite.max(), "mean": finite.mean(), "std": finite.std()}
        found = {label: spell(float(figure), 3) for label, figure in figures.items()}
    if finite.size < numbers.size:
        found["NaN or ∞"] = f"{numbers.size - finite.size:,}"
    return found


def _plot(marks: list[Html], width: int, label: str) -> Html:
    box = f"0 0 {width} {_HEIGHT}"
    return tag("svg.plot", marks, viewBox=box, preserveAspectRatio="none", role="img", aria_label=label)


def _chart(title: str, keyed: Series, plot: Html, up: tuple[str, str], along: tuple[str, str]) -> Html:
    key = [tag("span.key", tag(f"span.swatch.{side}"), side) for side in keyed if len(keyed) > 1]
    return tag(
        "div.chart",
        tag("div.chart-title", tag("b", title), " ", key),
        tag("div.up", (tag("span", each, " ") for each in up)),
        plot,
        tag("div.along", (tag("span", each, " ") for each in along)),
    )
