"""The few shapes that every picture is made of. Each names its entry in `theme.PAINTS`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Point = tuple[float, float]


class Rect(NamedTuple):
    paint: str
    x: float
    y: float
    width: float
    height: float
    radius: float


class Curve(NamedTuple):
    """Cubic Bézier segments: a start, and then three points for each."""

    paint: str
    points: list[Point]


class Lines(NamedTuple):
    paint: str
    points: list[Point]


class Text(NamedTuple):
    """`x` and `y` are the left end of the baseline."""

    paint: str
    x: float
    y: float
    text: str


@dataclass(slots=True)
class Group:
    """Among `classes`, a family and a state choose the colours of the shapes inside."""

    shapes: list[Shape]
    classes: str = ""
    x: float = 0
    y: float = 0
    data: Mapping[str, str] = field(default_factory=dict)
    tooltip: str = ""


Shape = Rect | Curve | Lines | Text | Group


class Figure(NamedTuple):
    title: str
    width: int
    height: int
    shapes: list[Shape]


def straight(start: Point, end: Point) -> list[Point]:
    """A line, as one more segment of a curve."""
    return [start, end, end]


def rounded_top(width: float, height: float, radius: float) -> list[Point]:
    """The outline of a rectangle at the origin whose two top corners are round."""
    handle = radius * 0.448  # Which makes a quarter of a circle.
    points: list[Point] = [(radius, 0), *straight((radius, 0), (width - radius, 0))]
    points += [(width - handle, 0), (width, handle), (width, radius)]
    for corner in ((width, height), (0, height), (0, radius)):
        points += straight(points[-1], corner)
    return [*points, (0, handle), (handle, 0), (radius, 0)]
