"""Diagrams as images, which survive where a notebook's viewer strips SVG and styles from HTML."""

from __future__ import annotations

from explorer.render.diagram import Diagram
from explorer.render.markup import Html, data_url, tag


def picture(diagram: Diagram, title: str = "") -> Html:
    address = data_url("image/svg+xml", diagram.svg().encode())
    image = tag("img", src=address, width=diagram.width, height=diagram.height, alt=diagram.scene.title)
    return tag("div.picture", tag("h3", title) if title else None, image)


def before_and_after(pair: tuple[Diagram, Diagram]) -> Html:
    return tag("div.pictures", picture(pair[0], "Before"), picture(pair[1], "After"))
