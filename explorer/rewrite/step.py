"""One entry of the timeline."""

from __future__ import annotations

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from explorer.display import Displayable, Listing
from explorer.ir import Node, Patch
from explorer.ir.patch import net_change
from explorer.rewrite.change import Change, TensorDiff, tensors_made
from explorer.rewrite.verdict import Check
from explorer.wording import counted

if TYPE_CHECKING:
    from explorer.rewrite.definition import Pass
    from explorer.rewrite.timeline import Timeline


class Rules(NamedTuple):
    """What the user has decided, as far as it steers the passes."""

    passes: tuple[Pass, ...]
    skipped: frozenset[tuple[str, str]]
    kept: frozenset[str]


class Step(Displayable):
    """One change, or a run of routine ones. `ex.goto(step.number)` shows the graph just after it."""

    __slots__ = ("changes", "is_by_pass", "is_out_of_turn", "new_rules", "number", "previous", "timeline")

    def __init__(self, timeline: Timeline, previous: Step | None) -> None:
        self.number: int = previous.number + 1 if previous else 1
        self.timeline = timeline
        self.previous = previous
        self.changes: list[Change] = []
        self.is_by_pass = True
        """False for a conversion, or for another tool's work."""
        self.is_out_of_turn = False
        self.new_rules: Rules | None = None
        """Set where the search for matches began afresh. They hold until the next such step."""

    @property
    def pass_name(self) -> str:
        return self.changes[0].origin

    @property
    def patches(self) -> list[Patch]:
        return [change.patch for change in self.changes]

    @property
    def match_count(self) -> int:
        return len(self.changes)

    @property
    def summary(self) -> str:
        """What the step does, in a sentence."""
        first = self.changes[0].summary
        if self.match_count == 1:
            return first
        return f"{counted(self.match_count, 'routine match', 'routine matches')} in one step. The first: {first}"

    def save_repro(self, folder: str | os.PathLike[str]) -> Path:
        """Write the step for a bug report: its two sides as models, their inputs, and a script that compares them."""
        return import_module("explorer.analysis.repro").write_repro(self, folder)

    @property
    def note(self) -> str:
        """What may come as a surprise: the step takes an op at which a match of another pass was skipped."""
        if not (bypassed := self.bypassed_veto):
            return ""
        pass_name, node = bypassed
        return (
            f"You skipped {pass_name} at {node}, but a skip holds back one pass only, and step {self.number} "
            f"({self.pass_name}) takes that op. keep({node.name!r}) protects it from every pass."
        )

    @property
    def bypassed_veto(self) -> tuple[str, Node] | None:
        """A pass, and the op that it was told to leave and that this step takes all the same."""
        if not self.timeline.skipped or not self.is_by_pass or self.is_out_of_turn:
            return None
        gone = {node.name: node for node in self.removed}
        for node in self.added:
            gone.pop(node.name, None)
        vetoes = sorted(key for key in self.timeline.skipped if key[1] in gone and key[0] != self.pass_name)
        return next(((pass_name, gone[root]) for pass_name, root in vetoes), None)

    @property
    def removed(self) -> Listing[Node]:
        """The ops that go. One that the step changes is listed here as it was, and in `added` as it is now."""
        return _ops(net_change(self.patches)[0])

    @property
    def added(self) -> Listing[Node]:
        return _ops(net_change(self.patches)[1])

    @property
    def checks(self) -> Listing[Check]:
        return Listing(self.changes[0].checks)

    @property
    def tensors(self) -> Listing[TensorDiff]:
        """The constants that the step made, weights before biases."""
        return tensors_made(self.patches)


def _ops(nodes: Iterable[Node]) -> Listing[Node]:
    return Listing(sorted((node for node in nodes if node.is_op), key=Node.position))
