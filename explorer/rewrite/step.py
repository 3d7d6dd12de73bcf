"""One entry of the timeline."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from explorer.display import Displayable, Listing
from explorer.ir import Node, Patch
from explorer.ir.patch import net_change
from explorer.rewrite.change import Change, TensorDiff, tensors_made
from explorer.rewrite.verdict import Check
from explorer.wording import counted

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline


class Step(Displayable):
    """One change, or a run of routine ones. `ex.goto(step.number)` shows the graph just after it."""

    __slots__ = ("changes", "number", "previous", "timeline")

    def __init__(self, timeline: Timeline, previous: Step | None) -> None:
        self.number: int = previous.number + 1 if previous else 1
        self.timeline = timeline
        self.previous = previous
        self.changes: list[Change] = []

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
