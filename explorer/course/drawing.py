"""A picture as an SVG image, which survives where a notebook's viewer strips styles from HTML."""

from collections.abc import Iterable
from dataclasses import dataclass

from explorer.render.markup import Html, data_url, tag
from explorer.ui.assets import standalone

CHARACTER_WIDTH = 7.3
"""Generous for 13 px Arial."""

_STYLE = Html(
    "svg{font:13px Arial,sans-serif;--ink:#1b2230;--soft:#5a6474;--line:#c9cfd9}"
    "@media(prefers-color-scheme:dark){svg{--ink:#e9edf3;--soft:#a5aebc;--line:#4a5362}}"
    "text{fill:var(--ink);text-anchor:middle}.soft{fill:var(--soft)}.bold{font-weight:600}.sign{font-size:18px}"
    ".start{text-anchor:start}.end{text-anchor:end}.cell,line{stroke:var(--line)}.dashed{stroke-dasharray:3 3}"
)


@dataclass(frozen=True, repr=False)
class Picture:
    html: Html
    description: str

    def __repr__(self) -> str:
        return self.description

    def _repr_html_(self) -> str:
        return str(standalone(self.html))


def drawn(shapes: Iterable[object], width: float, height: float, description: str) -> Picture:
    size = {"width": round(width), "height": round(height)}
    svg = tag("svg", tag("style", _STYLE), shapes, xmlns="http://www.w3.org/2000/svg", **size)
    return Picture(
        tag("div", tag("img", src=data_url("image/svg+xml", svg.encode()), alt=description, **size)), description
    )


def text(x: float, y: float, words: object, style: str = "") -> Html:
    """`y` is the middle of the line."""
    return tag(f"text.{style}", words, x=round(x), y=round(y + 4.5))


def box(x: float, y: float, width: float, height: float, fill: str, style: str = "cell") -> Html:
    return tag(f"rect.{style}", x=round(x) + 0.5, y=round(y) + 0.5, width=round(width), height=round(height), fill=fill)


def short(number: float) -> str:
    """Four digits at most, with a real minus sign."""
    return f"{number + 0:.4g}".replace("-", "−")
