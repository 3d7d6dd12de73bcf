"""A figure as PNG, painted by the Cairo that comes with Graphviz, from drawing operations in its xdot language."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from explorer.render.diagram.primitives import Figure, Group, Lines, Rect, Shape, Text, rounded
from explorer.render.diagram.theme import FAMILIES, FONT, PAINTS, STATES, light

_MOST_PIXELS = 24_000_000
_LONGEST_SIDE = 30_000
_COLOURS_KEPT = 96


def as_png(figure: Figure, scale: float) -> bytes:
    """A picture that would be too large for Cairo or for memory comes at a smaller scale."""
    import pygraphviz

    _, width, height, shapes = figure
    scale = min(scale, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5)
    canvas = pygraphviz.AGraph(
        string=f"graph {{ pad=0 dpi={72 * scale:.3f} node [style=invis shape=point width=0] "
        f'a [pos="0,0"] b [pos="{width},{height}"] }}'
    )
    canvas.graph_attr["_background"] = " ".join(_operations(shapes, 0, height, {})) + " "
    with _stderr_closed():
        painted = canvas.draw(format="png", prog="nop2")
    return _with_few_colours(painted)


def _with_few_colours(png: bytes) -> bytes:
    """The most frequent colours stay exact. Pillow's own quantising turns white into a pale grey."""
    from PIL import Image

    picture = Image.open(io.BytesIO(png)).convert("RGB")
    counts: Any = picture.getcolors(picture.width * picture.height)
    colours = np.array([colour for _, colour in sorted(counts, reverse=True)])
    _, first_of_its_shade = np.unique(colours // 10, axis=0, return_index=True)
    palette = colours[np.sort(first_of_its_shade)[:_COLOURS_KEPT]]
    nearest = np.zeros((256, 256, 256), np.uint8)
    nearest[*colours.T] = np.abs(colours[:, None] - palette).sum(axis=2).argmin(axis=1)
    indexed = Image.fromarray(nearest[*np.moveaxis(np.asarray(picture), 2, 0)])
    indexed.putpalette(palette.astype(np.uint8).tobytes())
    small = io.BytesIO()
    indexed.save(small, "png")
    return small.getvalue()


@contextmanager
def _stderr_closed() -> Iterator[None]:
    """The bundled Fontconfig complains about the settings of a newer one, straight into a notebook."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _word(text: str) -> str:
    return f"{len(text.encode())} -{text}"


def _operations(shapes: Iterable[Shape], x: float, y: float, inherited: dict[str, str]) -> Iterator[str]:
    """Graphviz has y going up, so `y` is the height of the origin and shapes hang below it."""
    for shape in shapes:
        if isinstance(shape, Group):
            classes = shape.classes.split()
            own = {"family" if name in FAMILIES else "state": name for name in classes if name in FAMILIES | STATES}
            yield from _operations(shape.shapes, x + shape.x, y - shape.y, inherited | own)
            continue
        paint = PAINTS[shape.paint]
        fill, stroke = (light(inherited.get(name, name)) if name else "" for name in (paint.fill, paint.stroke))
        if isinstance(shape, Text):
            if shape.text:
                yield f"c {_word(fill)} F {paint.size} {_word(FONT)} t {int(paint.is_bold)}"
                yield f"T {x + shape.x:.1f} {y - shape.y:.1f} -1 0 {_word(shape.text)}"
            continue
        if isinstance(shape, Rect):
            outline = rounded(shape.width, shape.height, shape.radius, shape.radius)
            points = [(shape.x + across, shape.y + down) for across, down in outline]
        else:
            points = shape.points
        yield f"S {_word('dashed' if paint.is_dashed else 'solid')} S {_word(f'setlinewidth({paint.width})')}"
        yield f"c {_word(stroke or '#ffffff00')}" + f" C {_word(f'{fill}{round(paint.opacity * 255):02x}')}" * bool(
            fill
        )
        operation = ("P" if fill else "L") if isinstance(shape, Lines) else "b" if fill else "B"
        yield f"{operation} {len(points)} " + " ".join(f"{x + across:.1f} {y - down:.1f}" for across, down in points)
