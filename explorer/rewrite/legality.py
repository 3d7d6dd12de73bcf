"""Holds passes to a target: they lower only what it lacks, and add only what it has or can be given."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from explorer.errors import Decline
from explorer.ir import Graph, Node, Patch
from explorer.rewrite.definition import Pass, Phase
from explorer.wording import listed

if TYPE_CHECKING:
    from explorer.rewrite.change import Change
    from explorer.rewrite.judge import Judge
    from explorer.rewrite.timeline import Timeline


TARGET = "target"
"""Stands for a pass in a verdict that is about the target itself."""


class Goal(Protocol):
    """What the engine needs of a target."""

    def has(self, node: Node, graph: Graph) -> bool: ...

    def destination(self, graph: Graph) -> str:
        """The format that the graph is converted to, if any."""

    def passes(self, graph: Graph) -> Sequence[Pass]:
        """Those that join the pipeline."""

    def before_conversion(self, timeline: Timeline) -> Iterator[Iterable[Change]]:
        """A source of steps for when the graph is simplified, and no op is converted yet."""


class Illegal(Decline):
    """A rewrite is right, and its result is not for this target."""


class Legality:
    """Only a decomposition adds an op that has to be decomposed, and those form no cycle. So a run ends."""

    def __init__(self, target: Goal, timeline: Timeline) -> None:
        self._target = target
        self._timeline = timeline

    def lacks(self, node: Node) -> bool:
        return node.is_op and not self._target.has(node, self._timeline.graph)

    def lacking(self) -> list[Node]:
        return sorted(filter(self.lacks, self._timeline.graph.ops.values()), key=Node.position)

    def concerns(self, definition: Pass, root: Node) -> bool:
        """Whether a pass has any business at this op."""
        return definition.phase is not Phase.DECOMPOSE or self._must_go(root)

    def require_legal(self, definition: Pass, patch: Patch) -> None:
        lacking = [node for node in patch.added if self.lacks(node)]
        if not lacking or definition.accepts_calls:  # The ops of an inlined function were there all along.
            return
        if definition.phase is Phase.DECOMPOSE:
            under_way = frozenset(node.kind for node in patch.removed)
            stuck = [node for node in lacking if not self._can_become_legal(node, under_way)]
        else:
            stuck = self._gained(list(filter(self._must_go, lacking)), patch.removed)
        if stuck:
            raise self._refusal(stuck)

    def _refusal(self, stuck: list[Node]) -> Illegal:
        types = listed(dict.fromkeys(node.op_type for node in stuck))
        objections = (judge.objection(stuck[0]) for judge in self._judges(stuck[0], Phase.CONVERT))
        if objection := next(filter(None, objections), None):
            reason = f"The replacement needs {types}, which cannot be converted here. {objection.reason}"
            return Illegal(reason, remedy=objection.remedy)
        remedy = "" if self._timeline.graph.destination else f"If the back end has {types}, add that to the target."
        return Illegal(f"The replacement needs {types}, which the target lacks.", remedy=remedy)

    def _gained(self, coming: list[Node], removed: Sequence[Node]) -> list[Node]:
        """Those of which there are now more that must go. One Gemm can be converted where another cannot."""
        counts = Counter(node.op_type for node in coming)
        counts -= Counter(node.op_type for node in removed if node.op_type in counts and self._must_go(node))
        return [node for node in coming if node.op_type in counts]

    def _must_go(self, node: Node) -> bool:
        """Whether the target lacks an op, and no converter turns it into ones that it has."""
        converted = (not any(map(self.lacks, built)) for built in self._trials(node, Phase.CONVERT))
        return self.lacks(node) and not any(converted)

    def _can_become_legal(self, node: Node, under_way: frozenset[str]) -> bool:
        return not self._must_go(node) or (
            node.kind not in under_way
            and any(
                all(self._can_become_legal(each, under_way | {node.kind}) for each in built)
                for built in self._trials(node, Phase.DECOMPOSE)
            )
        )

    def _trials(self, node: Node, phase: Phase) -> Iterator[list[Node]]:
        trials = (judge.trial(node) for judge in self._judges(node, phase))
        return (built for built in trials if built is not None)

    def _judges(self, node: Node, phase: Phase) -> Iterator[Judge]:
        return (each for each in self._timeline.judges if each.definition.phase is phase and each.prefiltered([node]))
