"""A figure as SVG. It has no ids, so any number of them can share a page."""

import re
from html import escape

from explorer.render.diagram.primitives import Curve, Figure, Group, Lines, Point, Rect, Shape
from explorer.render.diagram.theme import ROOT_CLASS, STYLESHEET

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WHITESPACE = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})


def as_svg(figure: Figure, *, embed_style: bool) -> str:
    title, width, height, shapes = figure
    classes, style = (f"{ROOT_CLASS} alone", f"<style>{STYLESHEET}</style>") if embed_style else (ROOT_CLASS, "")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="{classes}" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{_attribute(title)}">'
        f"{style}{''.join(map(_element, shapes))}</svg>"
    )


def _attribute(text: str) -> str:
    """It reads back unchanged, but for the characters that XML cannot hold, which are spelled out."""
    return escape(_NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)).translate(_WHITESPACE)


def _number(number: float) -> str:
    return f"{number:.1f}".removesuffix(".0")


def _points(points: list[Point]) -> str:
    return " ".join([f"{_number(x)} {_number(y)}" for x, y in points])


def _element(shape: Shape) -> str:
    if isinstance(shape, Group):
        attributes = f' class="{shape.classes}"' if shape.classes else ""
        attributes += "".join(f' data-{name}="{_attribute(text)}"' for name, text in shape.data.items())
        attributes += f' transform="translate({_points([(shape.x, shape.y)])})"' if shape.x or shape.y else ""
        tooltip = f"<title>{escape(shape.tooltip, quote=False)}</title>" if shape.tooltip else ""
        return f"<g{attributes}>{tooltip}{''.join(map(_element, shape.shapes))}</g>"
    paint = f'class="d-{shape.paint}"'
    if isinstance(shape, Curve):
        return f'<path {paint} d="{_path(shape.points)}"/>'
    if isinstance(shape, Lines):
        return f'<path {paint} d="M{_points(shape.points)}"/>'
    place = "".join(f' {axis}="{_number(at)}"' for axis, at in (("x", shape.x), ("y", shape.y)) if at)
    if isinstance(shape, Rect):
        size = f'width="{_number(shape.width)}" height="{_number(shape.height)}" rx="{_number(shape.radius)}"'
        return f"<rect {paint}{place} {size}/>"
    return f"<text {paint}{place}>{escape(shape.text, quote=False)}</text>" if shape.text else ""


def _path(points: list[Point]) -> str:
    parts = [f"M{_points(points[:1])}"]
    for index in range(1, len(points), 3):
        segment = points[index : index + 3]
        if segment[1] != segment[2]:
            parts.append(f"C{_points(segment)}")
        elif segment[2] != points[index - 1]:
            parts.append(f"L{_points(segment[2:])}")
    return "".join(parts)
