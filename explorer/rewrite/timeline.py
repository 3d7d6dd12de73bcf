"""The steps of one model, and the one graph that moves along them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from explorer.errors import ExplorerError
from explorer.ir import Graph, Node, Patch
from explorer.ops import dialect_of
from explorer.ops.propagation import infer_all, settle
from explorer.process import collector_paused, uninterrupted
from explorer.rewrite.definition import Pass
from explorer.rewrite.driver import Driver
from explorer.rewrite.history import History
from explorer.rewrite.judge import Judge, Ruling
from explorer.rewrite.options import Options
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Moment
from explorer.wording import listed

_ROUTINE_STEPS_SHOWN = 3
_MOST_MATCHES_IN_A_STEP = 100
"""More would make stepping onto it lag."""
_MOST_CHURN = 24
_MOST_PATCHES_PER_NODE = 200


class Timeline:
    """`steps` are those worked out so far, and `state` is the one after which the graph now stands.

    Each step knows the one before it, so the graph can also visit steps that a veto has since cut off.
    """

    def __init__(self, graph: Graph, passes: Sequence[Pass], options: Options) -> None:
        self.graph = graph
        self.options = options
        self.dialect = dialect_of(graph)
        infer_all(self.dialect)
        self.original_op_counts = Counter(node.op_type for node in graph.ops.values())
        self.steps: list[Step] = []
        self.state: Step | None = None
        self.skipped: set[tuple[str, str]] = set()
        """Vetoed matches, each as the names of a pass and of the node where its pattern ends."""
        self.is_complete = False
        self._most_patches = _MOST_PATCHES_PER_NODE * (len(graph.values) + 10)
        self._judges: dict[Pass, Judge] = {}
        self.judges = [self.judge(each) for each in passes]
        self._driver: Driver | None = None
        self._history = History()
        self._routine_steps: Counter[str] = Counter()
        # Planned at once, so that a request that cannot be met fails now, and not at some later step.
        self._first_plans = {name: plan(graph) for name, plan in options.conversions()}

    @property
    def position(self) -> int:
        return self.state.number if self.state else 0

    @property
    def now(self) -> Moment:
        return Moment(self, self.state)

    @property
    def history(self) -> History:
        self._history.extend(self.steps[self._history.length :])
        return self._history

    def judge(self, definition: Pass) -> Judge:
        if definition not in self._judges:
            self._judges[definition] = Judge(definition, self.dialect, self.options)
        return self._judges[definition]

    def judge_named(self, name: str) -> Judge:
        """The latest of that name that has been asked about this graph."""
        return next(judge for judge in reversed(self._judges.values()) if judge.name == name)

    def step_at(self, position: int) -> Step | None:
        return self.steps[position - 1] if position else None

    def holds(self, step: Step) -> bool:
        return step.number <= len(self.steps) and self.steps[step.number - 1] is step

    def move_to(self, target: Step | None) -> None:
        if target is self.state:
            return
        back, forward = route(self.state, target)
        with uninterrupted(), collector_paused():
            for step in back:
                for patch in reversed(step._patches):
                    self.graph.revert(patch)
            for step in forward:
                for patch in step._patches:
                    self.graph.apply(patch)
            self.state = target

    @contextmanager
    def visiting(self, target: Step | None) -> Iterator[Graph]:
        """The graph as it is after `target`, for the length of the block."""
        home = self.state
        try:
            self.move_to(target)
            yield self.graph
        finally:
            self.move_to(home)

    def extend(self) -> Step | None:
        """Work out one more step, and leave the graph after the last. None when nothing is left to do."""
        self.move_to(self.step_at(len(self.steps)))
        if self.is_complete:
            return None
        try:
            step = (self._driver is None and self._convert()) or self._rewrite()
        except BaseException:
            self._driver = None  # It may have been stopped halfway through a sweep.
            raise
        self.is_complete = step is None
        return step

    def take(self, ruling: Ruling) -> Step:
        """Apply a match out of turn, in place of all later steps."""
        self.cut(self.position)
        self.skipped.discard((ruling.judge.name, ruling.nodes[0].name))
        return self._record(ruling.judge.name, ruling.summary, ruling.patch, ruling)

    def cut(self, length: int) -> None:
        """Forget the steps after the first `length`, so that they are worked out again."""
        with uninterrupted():
            if self.position > length:
                self.move_to(self.step_at(length))
            del self.steps[length:]
            self._driver, self._history, self.is_complete = None, History(), False

    def _convert(self) -> Step | None:
        done = {step.pass_name for step in self.steps if not step._rulings}
        for name, plan in self.options.conversions():
            if name in done or (name, "") in self.skipped:
                continue
            if planned := plan(self.graph) if self.state else self._first_plans[name]:
                return self._record(name, planned[1], planned[0], None)
        return None

    def _rewrite(self) -> Step | None:
        driver = self._driver = self._driver or self._resume()
        ruling = driver.next_ruling()
        if ruling is None:
            return None
        self._require_progress(ruling)
        name = ruling.judge.name
        step = self._record(name, ruling.summary, ruling.patch, ruling)
        driver.applied(step._patches[-1])
        self._routine_steps[name] += ruling.is_routine
        if ruling.is_routine and self._routine_steps[name] > _ROUTINE_STEPS_SHOWN:
            while step.match_count < _MOST_MATCHES_IN_A_STEP and (ruling := driver.next_in_sweep()):
                if not ruling.is_routine:
                    driver.put_back(ruling)
                    break
                self._require_progress(ruling)
                with uninterrupted():
                    self._apply(step, ruling.patch, ruling)
                driver.applied(step._patches[-1])
        return step

    def _resume(self) -> Driver:
        self._routine_steps = Counter(s.pass_name for s in self.steps if s._rulings and s._rulings[0].is_routine)
        names = [judge.name for judge in self.judges]
        last = self.steps[-1].pass_name if self.steps else None
        return Driver(self.graph, self.judges, self.skipped, names.index(last) if last in names else 0)

    def _record(self, pass_name: str, summary: str, patch: Patch, ruling: Ruling | None) -> Step:
        step = Step(self, self.state, pass_name, summary)
        with uninterrupted():
            self._apply(step, patch, ruling)
            self.steps.append(step)
            self.state = step
        return step

    def _apply(self, step: Step, patch: Patch, ruling: Ruling | None) -> None:
        self.graph.apply(patch)
        step._patches.append(settle(self.dialect, patch))
        if ruling:
            step._rulings.append(ruling)

    def _require_progress(self, ruling: Ruling) -> None:
        added = ruling.patch.added
        lineage = added[0].lineage if added else None
        if lineage and (lineage.churn > _MOST_CHURN or self.graph.patches_applied > self._most_patches):
            names = sorted(_recent_passes(added[0]))
            subject = f"The passes {listed(names)} keep undoing each other"
            raise ExplorerError(
                f"{subject if len(names) > 1 else f'The pass {names[0]} keeps matching its own result'} near "
                f"{added[0].origins[0]}, so stepping stopped after step {len(self.steps)}. "
                f"{'Leave one of them out' if len(names) > 1 else 'Add a check that declines what it has made'}."
            )


def route(start: Step | None, target: Step | None) -> tuple[list[Step], list[Step]]:
    """The steps to undo, and then those to apply, to get from one state to another."""
    back, forward = [], []
    while start is not target:
        if start and (target is None or start.number >= target.number):
            back.append(start)
            start = start._previous
        elif target:
            forward.append(target)
            target = target._previous
    return back, forward[::-1]


def _recent_passes(node: Node) -> set[str]:
    names = set()
    for _ in range(_MOST_CHURN // 2):
        if node.lineage is None or not node.lineage.parents:
            break
        names.add(node.lineage.pass_name)
        node = max(node.lineage.parents, key=lambda parent: parent.lineage.churn if parent.lineage else -1)
    return names
