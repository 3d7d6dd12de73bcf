"""The steps of one model, and the one graph that moves along them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from explorer.ir import Graph
from explorer.ops import dialect_of
from explorer.ops.onnx.opset import unconvertible_call
from explorer.ops.propagation import infer_all, settle
from explorer.process import collector_paused, uninterrupted
from explorer.rewrite.change import Change
from explorer.rewrite.counterpart import Counterpart
from explorer.rewrite.definition import Pass, Phase
from explorer.rewrite.driver import rewrites
from explorer.rewrite.history import History
from explorer.rewrite.inlining import inlinings
from explorer.rewrite.judge import Judge
from explorer.rewrite.legality import Legality
from explorer.rewrite.options import Conversions, Options
from explorer.rewrite.phases import UpTo
from explorer.rewrite.step import Rules, Step
from explorer.rewrite.verdict import Moment

Source = Callable[["Timeline"], Iterator[Iterable[Change]]]
"""Gives the changes of each further step. Every change is applied before the next is asked for.

After a veto or an error it is called afresh, and carries on from the steps that the timeline has by then.
"""


class Timeline:
    """`steps` are those worked out so far, and `state` is the one after which the graph now stands.

    Each step knows the one before it, so the graph can also visit steps that a veto has since cut off.
    """

    def __init__(self, graph: Graph, passes: Sequence[Pass], options: Options, first: Source | None = None) -> None:
        """The steps come from `first`, or else from the conversions in `options`, and then from the passes."""
        self.graph = graph
        self._adopt(options)
        infer_all(self.dialect)
        self.original_op_counts = Counter(node.op_type for node in graph.ops.values())
        self.steps: list[Step] = []
        self.state: Step | None = None
        self.skipped: set[tuple[str, str]] = set()
        """Vetoed matches, each as the names of a pass and of the node where its pattern ends."""
        self.kept: set[str] = set()
        """The names of the ops that no pass may take. The judges share this very set."""
        self.is_complete = False
        self.analyses: dict[Hashable, Any] = {}
        """What higher layers have worked out about the steps. It lives as long as they do."""
        self.counterpart: Counterpart | None = None
        self._judges: dict[Pass, Judge] = {}
        self.judges = [self.judge(each) for each in self.with_target_passes(passes)]
        self._sources = self._sources_from(first or Conversions(graph, options))
        self._upcoming: Iterator[tuple[Source, Iterable[Change]]] | None = None
        self._history = History()
        if unconvertible_call(graph, options.opset):
            self._try_conversion()

    def _adopt(self, options: Options) -> None:
        target = options.target
        self.graph.destination = target.destination(self.graph) if target else ""
        self.options = options
        self.dialect = dialect_of(self.graph)
        self.legality = Legality(target, self) if target else None

    def _sources_from(self, first: Source) -> list[Source]:
        if not (target := self.options.target):
            return [inlinings, first, rewrites]
        simplify, decompose, convert, finish = map(UpTo, Phase)
        return [inlinings, first, simplify, decompose, target.before_conversion, convert, finish]

    def _try_conversion(self) -> None:
        """One that has to wait for functions to be inlined should still fail now, and not at some later step."""
        while self.graph.opsets[""] != self.options.opset and self.extend():
            pass
        self.cut(0)

    @property
    def position(self) -> int:
        return self.state.number if self.state else 0

    @property
    def now(self) -> Moment:
        return Moment(self, self.state)

    @property
    def rules(self) -> Rules:
        return Rules(tuple(judge.definition for judge in self.judges), frozenset(self.skipped), frozenset(self.kept))

    @property
    def advisers(self) -> list[Judge]:
        """Those that say what could be done at the cursor. A comparison has them before it has a pipeline."""
        return self.judges or [self.judge(each) for each in (self.counterpart.advisers if self.counterpart else ())]

    @property
    def will_restart(self) -> bool:
        """Whether the next step comes from a new search, which may find the matches in another order."""
        return self._upcoming is None and not self.is_complete

    @property
    def history(self) -> History:
        self._history.extend(self.steps[self._history.length :])
        return self._history

    def with_target_passes(self, passes: Sequence[Pass]) -> list[Pass]:
        """Followed by those that the target brings along, unless one of that name is among them."""
        names, target = {each.name for each in passes}, self.options.target
        return [*passes, *(each for each in (target.passes(self.graph) if target else ()) if each.name not in names)]

    def judge(self, definition: Pass) -> Judge:
        if definition not in self._judges:
            self._judges[definition] = Judge(definition, self.dialect, self.options, self.kept, self.legality)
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
                for change in reversed(step.changes):
                    self.graph.revert(change.patch)
            for step in forward:
                for change in step.changes:
                    self.graph.apply(change.patch)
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

    @contextmanager
    def applying(self, changes: Sequence[Change]) -> Iterator[Graph]:
        """The graph with some of the next step's changes made, for the length of the block."""
        with uninterrupted():
            for change in changes:
                self.graph.apply(change.patch)
            try:
                yield self.graph
            finally:
                for change in reversed(changes):
                    self.graph.revert(change.patch)

    def extend(self) -> Step | None:
        """Work out one more step, and leave the graph after the last. None when nothing is left to do."""
        self.move_to(self.step_at(len(self.steps)))
        if self.is_complete:
            return None
        step = Step(self, self.state)
        step.new_rules = self.rules if self.will_restart else None
        upcoming = self._upcoming or ((source, changes) for source in self._sources for changes in source(self))
        self._upcoming = None  # An error ends a generator for good.
        source, changes = next(upcoming, (None, ()))
        if source is None:
            self.is_complete = True
            return None
        step.is_by_pass = source in (inlinings, rewrites) or isinstance(source, UpTo)
        self._record(step, changes)
        self._upcoming = upcoming
        return step

    def take(self, change: Change) -> Step:
        """Apply a match out of turn, in place of all later steps."""
        self.cut(self.position)
        step = Step(self, self.state)
        step.is_out_of_turn, step.new_rules = True, self.rules
        self.skipped.discard(change.key)
        self._record(step, [change])
        return step

    def cut(self, length: int) -> None:
        """Forget the steps after the first `length`, so that they are worked out again."""
        with uninterrupted():
            if self.position > length:
                self.move_to(self.step_at(length))
            del self.steps[length:]
            self._upcoming, self._history, self.is_complete = None, History(), False

    def restart(self, passes: Sequence[Pass], options: Options) -> None:
        """As if loaded afresh, with no step and no decision. Options that cannot be met change nothing."""
        with self.visiting(None):
            conversions = Conversions(self.graph, options)
        if options.target:
            options.target.destination(self.graph)
        self.cut(0)
        self._adopt(options)
        self._sources, self.skipped = self._sources_from(conversions), set()
        self.kept.clear()
        known, self._judges = self._judges, {}
        for definition in known:  # A decision may name a user's pass that is not in the pipeline.
            self.judge(definition)
        self.judges = [self.judge(each) for each in self.with_target_passes(passes)]

    def lead_to(self, counterpart: Counterpart, source: Source) -> None:
        """Go back to the start, and take the steps that lead to a second model."""
        self._sources, self.counterpart = [source, rewrites], counterpart
        self.cut(0)

    def _record(self, step: Step, changes: Iterable[Change]) -> None:
        for change in changes:
            with uninterrupted():
                self.graph.apply(change.patch)
                settled = settle(self.dialect, change.patch)
                step.changes.append(change if settled is change.patch else change._replace(patch=settled))
                if self.state is not step:
                    self.steps.append(step)
                    self.state = step


def route(start: Step | None, target: Step | None) -> tuple[list[Step], list[Step]]:
    """The steps to undo, and then those to apply, to get from one state to another."""
    back, forward = [], []
    while start is not target:
        if start and (target is None or start.number >= target.number):
            back.append(start)
            start = start.previous
        elif target:
            forward.append(target)
            target = target.previous
    return back, forward[::-1]
