"""One entry of the timeline, and the tensors that it made."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.display import Displayable, Listing, Live
from explorer.ir import Derivation, Node, Patch, Tensor, Value
from explorer.ir.patch import net_change
from explorer.rewrite.verdict import Check
from explorer.wording import counted

if TYPE_CHECKING:
    from explorer.rewrite.judge import Ruling
    from explorer.rewrite.timeline import Timeline


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class TensorDiff(Live):
    """A constant that a step made, beside what it was made from. The arrays are read-only."""

    _value: Value
    _tensor: Tensor
    _derivation: Derivation

    @property
    def name(self) -> str:
        return self._value.name

    @property
    def formula(self) -> str:
        return self._derivation.formula

    @property
    def before(self) -> np.ndarray | None:
        """The tensor that this one replaces: zeros for a bias that was absent, a fold's first operand, or None."""
        before = self._derivation.before or next(iter(self._derivation.operands.values()), None)
        return None if before is None else before.array

    @property
    def after(self) -> np.ndarray:
        return self._tensor.array

    @property
    def operands(self) -> dict[str, np.ndarray]:
        """The other arrays in the formula, by the names that it gives them."""
        return {label: tensor.array for label, tensor in self._derivation.operands.items()}


class Step(Displayable):
    """One applied match, or a run of routine ones. `ex.goto(step.number)` shows the graph just after it."""

    __slots__ = ("_patches", "_previous", "_rulings", "_summary", "_timeline", "number", "pass_name")

    def __init__(self, timeline: Timeline, previous: Step | None, pass_name: str, summary: str) -> None:
        self.number: int = previous.number + 1 if previous else 1
        self.pass_name = pass_name
        self._summary = summary
        self._timeline = timeline
        self._previous = previous
        self._patches: list[Patch] = []
        self._rulings: list[Ruling] = []

    @property
    def match_count(self) -> int:
        return len(self._patches)

    @property
    def _root_names(self) -> list[str]:
        """Where each of its matches ends. A conversion has no such place."""
        return [ruling.nodes[0].name for ruling in self._rulings] or [""]

    @property
    def summary(self) -> str:
        """What the step does, in a sentence."""
        if self.match_count == 1:
            return self._summary
        return (
            f"{counted(self.match_count, 'routine match', 'routine matches')} in one step. The first: {self._summary}"
        )

    @property
    def removed(self) -> Listing[Node]:
        """The ops that go. One that the step changes is listed here as it was, and in `added` as it is now."""
        return _ops(net_change(self._patches)[0])

    @property
    def added(self) -> Listing[Node]:
        return _ops(net_change(self._patches)[1])

    @property
    def checks(self) -> Listing[Check]:
        return self._rulings[0].checks if self._rulings else Listing()

    @property
    def tensors(self) -> Listing[TensorDiff]:
        """The constants that the step made, weights before biases."""
        made = {node.tensor: node for node in net_change(self._patches)[1] if node.tensor and not node.is_op}
        return Listing(TensorDiff(node.output, each, each.derivation or Derivation("")) for each, node in made.items())


def _ops(nodes: Iterable[Node]) -> Listing[Node]:
    return Listing(sorted((node for node in nodes if node.is_op), key=Node.position))
