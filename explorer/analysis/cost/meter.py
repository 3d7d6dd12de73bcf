"""Follows a timeline, and looks at each of its steps once."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

import numpy as np

from explorer.analysis.cost.counting import obstacle, op_work, parameters, peak_bytes
from explorer.analysis.cost.results import Cost, CostChange
from explorer.analysis.cost.sizes import Findings, Sizes
from explorer.analysis.verification.feeds import guessed_feeds, is_required
from explorer.ir import CONSTANT, INPUT, Node, Patch, in_order
from explorer.ops.runtime import Arrays
from explorer.process import collector_paused, uninterrupted
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline, route

Shapes = Mapping[str, tuple[int, ...]]


def meter_of(timeline: Timeline, feeds: Arrays | None = None) -> CostMeter:
    """For the shapes of these inputs, or else for guessed ones. The timeline holds on to it for the next question."""
    given = None if feeds is None else {name: each.shape for name, each in feeds.items() if hasattr(each, "shape")}
    key = (CostMeter, repr(given), repr(timeline.options.input_shapes))
    if key not in timeline.analyses:
        timeline.analyses[key] = CostMeter(timeline, given)
    return timeline.analyses[key]


class CostMeter:
    def __init__(self, timeline: Timeline, shapes: Shapes | None) -> None:
        self._timeline = timeline
        self._state: Step | None = None
        self._findings: dict[Step, Findings] = {}
        self._changes: dict[Step, CostChange] = {}
        self._obstacles: dict[Node, str] = {}
        with collector_paused(), timeline.visiting(None) as graph:
            shapes = _guessed_shapes(timeline) if shapes is None else shapes
            is_open = {value.name for value in graph.main.inputs if value.type.static_shape is None}
            self._assumed = {name: shape for name, shape in shapes.items() if name in is_open}
            self._sizes = Sizes(timeline.dialect, self._assumed)
            self.original = self._count()

    def cost(self, state: Step | None) -> Cost:
        if state is None:
            return self.original
        with collector_paused(), self._timeline.visiting(state):
            self._move_to(state)
            return self._count()

    def change(self, step: Step) -> CostChange:
        if step not in self._changes:
            self._move_to(step)
        return self._changes[step]

    def changes_up_to(self, state: Step | None) -> list[CostChange]:
        if state:
            self.change(state)
        return [self._changes[step] for step in route(None, state)[1]]

    def catch_up(self, seconds: float) -> bool:
        """Look at more of the timeline's steps for about that long, and say whether all have been seen."""
        timeline, deadline = self._timeline, time.monotonic() + seconds
        with timeline.visiting(timeline.state):
            for step in timeline.steps:
                if step not in self._changes:
                    timeline.move_to(step)
                    self._move_to(step)
                    if time.monotonic() > deadline:
                        return False
        return True

    def _move_to(self, target: Step | None) -> None:
        """A step may reveal sizes. They count from that step on, so a cost never depends on what was looked at."""
        back, forward = route(self._state, target)
        with collector_paused(), self._timeline.visiting(self._timeline.state):
            with uninterrupted():
                for step in back:
                    self._sizes.undo(self._findings[step])
                    self._state = step.previous
            for step in forward:
                with uninterrupted():
                    if step in self._findings:
                        self._sizes.redo(self._findings[step])
                    else:
                        self._look_at(step)
                    self._state = step

    def _look_at(self, step: Step) -> None:
        timeline, patches = self._timeline, step.patches
        if any(patch.opsets for patch in patches):  # Whether an op is known depends on the opset around it.
            timeline.move_to(step.previous)
            self._work(node for patch in patches for node in patch.removed)
        timeline.move_to(step)
        self._findings[step] = self._sizes.learn(node for patch in patches for node in _newcomers(patch))
        macs = stored = moved = 0
        is_complete = True
        for patch in patches:
            stored += sum(map(parameters, patch.added)) - sum(map(parameters, patch.removed))
            before, after = self._work(patch.removed), self._work(patch.added)
            if before is None or after is None:
                is_complete = False
            else:
                macs, moved = macs + after[0] - before[0], moved + after[1] - before[1]
        self._changes[step] = CostChange(step, macs, stored, moved, is_complete)

    def _work(self, nodes: Iterable[Node]) -> tuple[int, int] | None:
        """None unless every op among them can be counted."""
        ops = [node for node in nodes if node.is_op]
        counted = [self._op_work(op) for op in ops if op.scope is self._timeline.graph.main]
        known = [each for each in counted if not isinstance(each, str)]
        return (sum(each[0] for each in known), sum(each[1] for each in known)) if len(known) == len(ops) else None

    def _op_work(self, op: Node) -> tuple[int, int] | str:
        if op not in self._obstacles:
            self._obstacles[op] = obstacle(self._timeline.dialect, op)
        return self._obstacles[op] or op_work(op, self._sizes)

    def _count(self) -> Cost:
        graph = self._timeline.graph
        ops = in_order(node for node in graph.main.nodes if node.is_op)
        macs, moved, uncounted = 0, 0, {}
        for op in ops:
            found = self._op_work(op)
            if isinstance(found, str):
                uncounted[op.name] = found
            else:
                macs, moved = macs + found[0], moved + found[1]
        stored = sum(parameters(node) for kind in (CONSTANT, INPUT) for node in graph.by_kind[kind])
        peak = peak_bytes(graph.main, ops, self._sizes)
        return Cost(macs, stored, moved, peak, uncounted, dict(self._assumed), self, self._timeline.state)


def _newcomers(patch: Patch) -> list[Node]:
    """A rewired op may give a result that no op gave before."""
    renamed = (after for before, after in patch.rewired if after.outputs != before.outputs)
    return in_order([*patch.added, *renamed])


def _guessed_shapes(timeline: Timeline) -> Shapes:
    """Verification's first guess that has a batch of one."""
    inputs = [value for value in timeline.graph.main.inputs if is_required(value) and not value.type.opaque]
    if all(value.type.static_shape is not None for value in inputs):
        return {}
    batched = [value.name for value in inputs if value.shape and isinstance(value.shape[0], str)]
    first: Shapes = {}
    for feeds in guessed_feeds(timeline.graph, timeline.options.input_shapes, ()):
        shapes = {value.name: np.shape(feeds[value.name]) for value in inputs}
        if all(shapes[name][0] == 1 for name in batched):
            return shapes
        first = first or shapes
    return first
