"""A finished diagram, in each of its forms."""

from functools import cached_property

from explorer.render.diagram.arrangement import Arrangement
from explorer.render.diagram.characters import as_characters, in_columns
from explorer.render.diagram.dot import as_dot
from explorer.render.diagram.geometry import beside, figures
from explorer.render.diagram.lettering import columns, one_line
from explorer.render.diagram.png import as_png
from explorer.render.diagram.primitives import Figure
from explorer.render.diagram.ranks import grid
from explorer.render.diagram.scene import Scene
from explorer.render.diagram.svg import as_svg


class _Overlay:
    """Scenes that are laid out together, when the first of them is asked for."""

    def __init__(self, scenes: tuple[Scene, ...]) -> None:
        self.scenes = scenes

    @cached_property
    def _arrangement(self) -> Arrangement:
        return Arrangement(grid(self.scenes))

    @cached_property
    def figures(self) -> list[Figure]:
        return figures(self.scenes, self._arrangement)

    @cached_property
    def texts(self) -> list[str]:
        return as_characters(self.scenes, self._arrangement)


class _Picture:
    @property
    def figure(self) -> Figure:
        raise NotImplementedError

    @property
    def width(self) -> int:
        return self.figure.width

    @property
    def height(self) -> int:
        return self.figure.height

    def svg(self, *, embed_style: bool = True) -> str:
        """Without its style it has no background, and needs `STYLESHEET` in the page."""
        return as_svg(self.figure, embed_style=embed_style)

    def png(self, scale: float = 2) -> bytes:
        return as_png(self.figure, scale)


class Diagram(_Picture):
    """`shown` is the number of ops that are drawn, of a `total` in the scope for a diagram of the graph."""

    def __init__(self, overlay: _Overlay, index: int) -> None:
        self._overlay = overlay
        self._index = index
        self.scene = overlay.scenes[index]
        self.shown = self.total = sum(box.kind == "op" for box in self.scene.boxes.values())

    @property
    def figure(self) -> Figure:
        return self._overlay.figures[self._index]

    def dot(self) -> str:
        return as_dot(self.scene)

    def text(self) -> str:
        """The contents of each open module follow, under its name."""
        inner = (box.contents for box in self.scene.boxes.values() if box.contents)
        sections = (f"Inside {one_line(scene.title)}:\n{overlaid(scene)[0].text()}" for scene in inner)
        return "\n\n".join([self._overlay.texts[self._index], *sections])


class SideBySide(_Picture):
    def __init__(self, left: Diagram, right: Diagram) -> None:
        self._pair = left, right

    @cached_property
    def figure(self) -> Figure:
        return beside(*(each.figure for each in self._pair))

    def dot(self) -> str:
        return as_dot(*(each.scene for each in self._pair))

    def text(self, width: int = 100) -> str:
        """One under the other where they do not fit beside each other."""
        left, right = (f"{each.scene.title.upper()}\n{each.text()}" for each in self._pair)
        joined = in_columns(left, right)
        return joined if max(map(columns, joined.splitlines())) <= width else f"{left}\n\n{right}"


def side_by_side(before: Diagram, after: Diagram) -> SideBySide:
    """One picture of both, each under its title."""
    return SideBySide(before, after)


def overlaid(*scenes: Scene) -> list[Diagram]:
    overlay = _Overlay(scenes)
    return [Diagram(overlay, index) for index in range(len(scenes))]
