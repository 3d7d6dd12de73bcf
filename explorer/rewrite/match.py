"""One place where a pattern fits, as checks and rewrites see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from explorer.errors import Decline
from explorer.ir import Node, Value
from explorer.ops import Dialect
from explorer.rewrite.options import Options

T = TypeVar("T")


class Miss(NamedTuple):
    """The one way in which a pattern fails to fit. A smaller `distance` is a nearer miss.

    `needed` is the line for the checklist, where that says more than the cause has room for.
    """

    distance: int
    cause: Decline
    needed: str = ""


class Match:
    """Each name in the pattern is an attribute; one that belongs to an alternative not taken is None.

    `root` is the last op of the pattern, whose result the rewrite replaces, and `nodes` are all its ops, root first.
    `dialect` answers questions about ops whatever the model's format, and `options` are those given to `load`.
    """

    def __init__(self, bound: Mapping[str, Any], nodes: tuple[Node, ...], dialect: Dialect, options: Options) -> None:
        self.__dict__.update(bound)
        self.root = nodes[0]
        self.nodes = nodes
        self.dialect = dialect
        self.options = options
        self._remembered: dict[Callable[[Match], Any], Any] = {}

    def once(self, work_out: Callable[[Match], T]) -> T:
        """`work_out(self)`, computed only the first time, so that checks and the rewrite can share a result."""
        if work_out not in self._remembered:
            self._remembered[work_out] = work_out(self)
        return self._remembered[work_out]

    def __getattr__(self, name: str) -> Any:
        known = ", ".join(key for key in self.__dict__ if key[0] != "_")
        raise AttributeError(f"The pattern names nothing {name!r}. This match has: {known}")


@dataclass(slots=True)
class Fit:
    """A match, with what only the engine's own checks need. The results of `private` ops may have no other reader."""

    match: Match
    private: tuple[Node, ...]
    constants: tuple[Value, ...]
    miss: Miss | None
    needs_reasons: bool
    roots: tuple[Node, ...]
    slot: int
    """Which of the root's results the pattern stands for."""


RESERVED_NAMES = frozenset({"root", "nodes", "dialect", "options", "once"})
