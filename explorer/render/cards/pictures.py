"""Diagrams as images, which survive where a notebook's viewer strips SVG and styles from HTML."""

import re

from explorer.render.diagram import STYLESHEET, Diagram, SideBySide
from explorer.render.markup import Html, data_url, tag, used_rules


def lean_svg(diagram: Diagram | SideBySide) -> str:
    """With only the styles that it uses. An image cannot see the page's theme, but it is told the colour scheme."""
    svg = diagram.svg()
    light, _, dark = STYLESHEET.rpartition("[data-theme=dark]")
    light = used_rules(light, svg)
    dark = re.sub(r"(--[\w-]+):[^;]*;", lambda colour: colour[0] if colour[1] in light else "", dark)
    return svg.replace(STYLESHEET, f"{light}@media(prefers-color-scheme:dark){{{dark}}}", 1)


def image(diagram: Diagram | SideBySide, description: str) -> Html:
    address = data_url("image/svg+xml", lean_svg(diagram).encode())
    return tag("img", src=address, width=diagram.width, height=diagram.height, alt=description)


def picture(diagram: Diagram, title: str = "") -> Html:
    return tag("div.picture", tag("h3", title) if title else None, image(diagram, diagram.scene.title))


def before_and_after(pair: tuple[Diagram, Diagram]) -> Html:
    return tag("div.pictures", picture(pair[0], "Before"), picture(pair[1], "After"))
