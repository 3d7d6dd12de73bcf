"""What a diagram shows, before anything has a place. A scene no longer depends on the graph."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["op", "constant", "input", "output", "tensor", "stub"]


class Key(NamedTuple):
    """Finds a box's subject at any moment. An op and a value may have the same name."""

    space: Literal["op", "value", "output", "tensor", "above", "below"]
    name: str


class Row(NamedTuple):
    """A weight or an attribute, listed on its op."""

    label: str
    text: str
    is_changed: bool = False


@dataclass(slots=True)
class Box:
    """`state` is one of `theme.STATES`, "context" or "plain". A stub's `name` is the node to continue at."""

    kind: Kind
    name: str
    title: str
    detail: str = ""
    state: str = "plain"
    family: str = ""
    twin: str = ""
    tooltip: str = ""
    activation: str = ""
    rows: list[Row] = field(default_factory=list)
    sides: list[Box] = field(default_factory=list)
    """The constants that feed in from the side."""
    result: str = ""
    """What is written on the links that leave this box."""


class Link(NamedTuple):
    """A loose link is no input of its target: a body captures the value, or it stands for several."""

    source: Key
    target: Key
    value: str
    is_loose: bool = False


@dataclass(slots=True)
class Scene:
    title: str
    boxes: dict[Key, Box] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Where this is, and what was left out."""
