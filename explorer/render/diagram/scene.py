"""What a diagram shows, before anything has a place. A scene no longer depends on the graph."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from explorer.wording import counted

_MOST_CHANGES = 3

Kind = Literal["op", "constant", "input", "output", "tensor", "stub", "module", "port"]


class Key(NamedTuple):
    """Finds a box's subject at any moment. An op and a value may have the same name."""

    space: Literal["op", "value", "output", "tensor", "above", "below", "module"]
    name: str


class Row(NamedTuple):
    """A weight or an attribute, listed on its op."""

    label: str
    text: str
    is_changed: bool = False


class Tally(NamedTuple):
    """The number of ops in a module as loaded, and those of each family now. `copies` modules have fared alike."""

    label: str
    before: int
    families: Counter[str]
    copies: int

    @property
    def text(self) -> str:
        now = self.families.total()
        was = "" if now == self.before else f"{self.before:,} → "
        return f"{was}{counted(now, 'op')}{' each' if self.copies > 1 else ''}"


class Summary(NamedTuple):
    """Of a module: `changes` are in the count of each op, and `marks` count its ready and declined matches."""

    role: str
    tallies: list[Tally]
    changes: list[tuple[str, int]]
    marks: dict[str, int]
    repeats: str


@dataclass(slots=True)
class Box:
    """`state` is one of `theme.STATES`, "context" or "plain". A stub's or a port's `name` is the node to go on at."""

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
    summary: Summary | None = None
    contents: Scene | None = None
    """Of a module that is open."""

    @property
    def lines(self) -> list[str]:
        """Its rows or its summary, as plain text."""
        if self.summary is None:
            return [f"{row.label} {row.text}".strip() for row in self.rows]
        changes = ", ".join(f"{change:+,} {op}" for op, change in self.summary.changes[:_MOST_CHANGES])
        return [f"{each.label} {each.text}".strip() for each in self.summary.tallies] + ([changes] if changes else [])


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
