"""Lets our own passes try to make what the other tool made of a region."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from explorer.ir import Node, Patch, Value
from explorer.ops.propagation import settle
from explorer.passes import catalogue
from explorer.process import uninterrupted
from explorer.rewrite.change import Change
from explorer.rewrite.judge import Judge
from explorer.rewrite.matcher import WRONG_NEIGHBOUR
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict

_MOST_SIDESTEPS = 4
"""Changes that leave the ops no nearer to theirs, and may open the way for one that does."""
_MOST_ASKED_WHY = 24


class Rehearsals:
    def __init__(self, timeline: Timeline, is_theirs: Callable[[Value], bool]) -> None:
        """`is_theirs` tells the values that the second graph has too, which no rehearsal may do away with."""
        self.timeline = timeline
        self.is_theirs = is_theirs
        self._judges = [timeline.judge(each) for each in catalogue()]
        self.judges_of = cache(self._judges_of)

    def _judges_of(self, kind: str) -> list[Judge]:
        return [judge for judge in self._judges if judge.kinds is None or kind in judge.kinds]

    @contextmanager
    def of(self, patch: Patch) -> Iterator["Rehearsal"]:
        """The graph must be as it is before the patch, and is so again afterwards."""
        rehearsal = Rehearsal(self, patch)
        with uninterrupted():
            try:
                yield rehearsal
            finally:
                for change in reversed(rehearsal.changes):
                    self.timeline.graph.revert(change.patch)


class Rehearsal:
    def __init__(self, rehearsals: Rehearsals, theirs: Patch) -> None:
        self._rehearsals = rehearsals
        self._timeline = rehearsals.timeline
        self._wanted = _op_types(theirs.added)
        self._region = {node for node in theirs.removed if node.is_op} or set(theirs.removed)
        inputs = {value for node in self._region for value in node.inputs if not rehearsals.is_theirs(value)}
        self._feeders = {value.producer for value in inputs if value.producer.is_op} - self._region
        """Ops that stay for other readers, and that may have to be folded first."""
        self._renamed: dict[Value, Value] = {}
        self.changes: list[Change] = []

    @property
    def has_their_ops(self) -> bool:
        return _op_types(self._region) == self._wanted

    def now(self, value: Value) -> Value:
        """What has become of a value."""
        while value in self._renamed:
            value = self._renamed[value]
        return value

    def approach(self) -> Iterator[None]:
        """Apply changes that bring the region's ops nearer to theirs, and pause after each."""
        for _ in range(_MOST_SIDESTEPS + 1):
            count, sidestep = -1, None
            while count < len(self.changes):
                count, sidestep = len(self.changes), None
                for change in self._offers():
                    gain = self._gain(change.patch)
                    if gain > 0:
                        self._apply(change)
                        yield
                    elif gain == 0:
                        sidestep = sidestep or change
            if sidestep is None:
                return
            self._apply(sidestep)
            yield

    def _offers(self) -> Iterator[Change]:
        for node in sorted(self._region | self._feeders, key=Node.position):
            for judge in self._rehearsals.judges_of(node.kind):
                is_open = node in self._region or node in self._feeders
                if is_open and judge.prefiltered([node]) and (change := judge.change(node)):
                    yield change

    def _gain(self, patch: Patch) -> int:
        going = self._region.intersection(patch.removed)
        ours = _op_types(self._region)
        after = ours - _op_types(going) + _op_types(patch.added)
        return _gap(ours, self._wanted) - _gap(after, self._wanted)

    def _apply(self, change: Change) -> None:
        self._timeline.graph.apply(change.patch)
        self.changes.append(change)
        patch = settle(self._timeline.dialect, change.patch)
        self.changes[-1] = change._replace(patch=patch)
        self._renamed.update(patch.merged)
        self._region.update(node for node in patch.added if node.is_op)
        for nodes in (self._region, self._feeders):
            nodes.difference_update(patch.removed)
            for before, after in patch.rewired:
                if before in nodes:
                    nodes.remove(before)
                    nodes.add(after)

    def objection(self) -> Verdict | None:
        """The verdict of the pass that is about the ops which they did away with, and that turns them down."""
        surplus = _op_types(self._region) - self._wanted
        roots = sorted(self._region, key=Node.position)[-_MOST_ASKED_WHY:]
        found = []
        for root in roots:
            for judge in self._rehearsals.judges_of(root.kind):
                verdict = judge.verdict(root, self._timeline.now) or judge.verdict(root, self._timeline.now, near=True)
                if verdict and verdict.status in ("declined", "skipped") and self._is_about(verdict, surplus):
                    found.append(verdict)
        return max(found, key=self._aptness, default=None)

    def _is_about(self, verdict: Verdict, surplus: Counter[str]) -> bool:
        """Nearly any op has some pass that declines it, so the match must cover most of what they did away with."""
        inside = self._region.intersection(verdict.nodes)
        is_close = len(inside) > 2 or (inside == self._region and verdict.distance < WRONG_NEIGHBOUR)
        is_whole = len(inside) == len(verdict.nodes) and (verdict.status == "declined" or is_close)
        return is_whole and 2 * (_op_types(inside) & surplus).total() >= surplus.total() > 0

    def _aptness(self, verdict: Verdict) -> tuple[int, ...]:
        is_specific = self._timeline.judge_named(verdict.pass_name).kinds is not None
        return is_specific, len(verdict.nodes), -verdict.distance, -len(verdict.failed)


def _op_types(nodes: Iterable[Node]) -> Counter[str]:
    return Counter(node.op_type for node in nodes if node.is_op)


def _gap(ours: Counter[str], theirs: Counter[str]) -> int:
    return (ours - theirs).total() + (theirs - ours).total()
