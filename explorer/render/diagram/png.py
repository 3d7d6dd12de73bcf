"""A figure as PNG: its SVG, painted by resvg with the system's fonts."""

import io

from explorer.render.diagram.primitives import Figure
from explorer.render.diagram.svg import as_svg
from explorer.render.diagram.theme import plain_stylesheet

_MOST_PIXELS = 24_000_000
_LONGEST_SIDE = 30_000
_COLOURS_KEPT = 128


def as_png(figure: Figure, scale: float) -> bytes:
    """A picture that would be too large for memory comes at a smaller scale. Few colours keep a notebook small."""
    from PIL import Image
    from resvg_py import svg_to_bytes

    _, width, height, _ = figure
    scale = min(scale, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5)
    svg, small = as_svg(figure, embed_style=False), io.BytesIO()
    painted = svg_to_bytes(svg, style_sheet=plain_stylesheet(), zoom=scale, background="white")
    picture = Image.open(io.BytesIO(painted)).convert("RGB")
    picture.quantize(_COLOURS_KEPT).save(small, "png")
    return small.getvalue()
