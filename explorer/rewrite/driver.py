"""Finds the next match: a pass at a time, in the order that nodes run, until nothing changes."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from explorer.errors import ExplorerError
from explorer.ir import Graph, Node, Patch, Value
from explorer.rewrite.change import Change
from explorer.rewrite.judge import Judge
from explorer.rewrite.neighbourhood import roots_near
from explorer.rewrite.wide_nodes import wide_reader, with_other_inputs
from explorer.wording import listed

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline

ROUTINE_STEPS_SHOWN = 3
MOST_MATCHES_IN_A_STEP = 100
"""More would make stepping onto it lag."""
_MOST_CHURN = 24
_MOST_PATCHES_PER_NODE = 200


def rewrites(timeline: Timeline, only: Sequence[Judge] = (), *, resumes: bool = True) -> Iterator[Iterator[Change]]:
    """The passes as a source of steps. After its first few, a pass's routine matches in a row make one step."""
    graph, steps, judges = timeline.graph, timeline.steps, only or timeline.judges
    routine_steps = Counter(step.pass_name for step in steps if step.changes[0].is_routine)
    names = [judge.name for judge in judges]
    last = steps[-1].pass_name if steps and resumes else None
    driver = Driver(graph, judges, timeline.skipped, names.index(last) if last in names else 0)

    def step_from(change: Change, most: int) -> Iterator[Change]:
        for count in itertools.count(1):
            _require_progress(timeline, change)
            yield change
            driver.applied(steps[-1].changes[-1].patch)
            if count == most or not (following := driver.next_routine()):
                return
            change = following

    while change := driver.next_change():
        routine_steps[change.origin] += change.is_routine
        is_run = change.is_routine and routine_steps[change.origin] > ROUTINE_STEPS_SHOWN
        yield step_from(change, MOST_MATCHES_IN_A_STEP if is_run else 1)


class Driver:
    """It must hear of every patch, and be asked only while the graph is as the last of them left it.

    A sweep looks only near what changed since the pass last ran. Checks may look further than their pattern, so
    when those sweeps find nothing, a full one confirms it.
    """

    def __init__(self, graph: Graph, judges: Sequence[Judge], skipped: Collection[tuple[str, str]], first: int) -> None:
        self._graph = graph
        self._judges = judges
        self._skipped = skipped
        self._turn = first - 1
        self._touched: list[Value] = []
        self._swept_to: list[int | None] = [None] * len(judges)
        self._confirmed_at: list[int | None] = [None] * len(judges)
        self._idle_turns = 0
        self._queue: list[tuple[int, int, int, int, Node]] = []
        self._queued: set[Node] = set()
        self._not_joined: set[tuple[str, str]] = set()

    def next_change(self) -> Change | None:
        while self._judges:
            if change := self._next_in_sweep():
                return change
            if self._idle_turns >= 2 * len(self._judges):
                break
            self._start_sweep(is_full=self._idle_turns >= len(self._judges))
        return None

    def _next_in_sweep(self) -> Change | None:
        queue, judge = self._queue, self._judges[self._turn]
        while queue:
            node = heapq.heappop(queue)[-1]
            self._queued.remove(node)
            is_open = node in node.scope.nodes and (judge.name, node.name) not in self._skipped
            if is_open and (change := judge.change(node)):
                return self._widened(change, judge) if change.patch.rewired else change
        return None

    def _widened(self, change: Change, judge: Judge) -> Change:
        reader = wide_reader(change)
        if reader is None or (judge.name, reader.name) in self._not_joined:
            return change
        if joint := with_other_inputs(change, reader, judge, self._skipped):
            return joint
        self._not_joined.add((judge.name, reader.name))
        return change

    def next_routine(self) -> Change | None:
        """The next match of this sweep if it is routine. Any other waits for a step of its own."""
        change = self._next_in_sweep()
        if change and not change.is_routine:
            self._enqueue(change.nodes[:1])
            return None
        return change

    def applied(self, patch: Patch) -> None:
        self._idle_turns = 0
        self._touched += patch.touched()
        changed = [*patch.added, *(after for _, after in patch.rewired)]
        results = [value for node in patch.added for value in node.outputs]
        self._enqueue(roots_near(self._graph, results, self._judges[self._turn].depth).union(changed))

    def _start_sweep(self, *, is_full: bool) -> None:
        self._turn = turn = (self._turn + 1) % len(self._judges)
        self._idle_turns += 1
        judge, since, now = self._judges[turn], self._swept_to[turn], len(self._touched)
        self._swept_to[turn] = now
        if (self._confirmed_at[turn] if is_full else since) == now:
            return
        by_kind = self._graph.by_kind
        count = len(self._graph.ops) if judge.kinds is None else sum(len(by_kind.get(k, ())) for k in judge.kinds)
        if is_full or since is None or count <= 2 * (now - since):
            self._confirmed_at[turn] = now
            self._enqueue(judge.candidates())
        else:
            self._enqueue(roots_near(self._graph, self._touched[since:], judge.depth))

    def _enqueue(self, nodes: Collection[Node]) -> None:
        """Of nodes in one place the most rewritten comes first, so a runaway pass is caught before it spreads."""
        judge, queued, queue = self._judges[self._turn], self._queued, self._queue
        for node in judge.prefiltered(nodes):
            if node not in queued:
                queued.add(node)
                heapq.heappush(
                    queue, (node.order, -node.lineage.churn if node.lineage else 0, node.serial, id(node), node)
                )


def _require_progress(timeline: Timeline, change: Change) -> None:
    graph, added = timeline.graph, change.patch.added
    lineage = added[0].lineage if added else None
    if not lineage:
        return
    places = max([sink.order for sink in graph.main.sinks])  # These also count the ops that calls stand for.
    most_patches = _MOST_PATCHES_PER_NODE * (max(len(graph.original_names), places) + 10)
    if lineage.churn <= _MOST_CHURN and graph.patches_applied <= most_patches:
        return
    names = sorted(_recent_passes(added[0]))
    if len(names) > 1:
        fault, remedy = f"The passes {listed(names)} keep undoing each other", "Leave one of them out"
    else:
        fault, remedy = (
            f"The pass {names[0]} keeps matching its own result",
            "Add a check that declines what it has made",
        )
    raise ExplorerError(
        f"{fault} near {added[0].origins[0]}, so stepping stopped after step {len(timeline.steps)}. {remedy}."
    )


def _recent_passes(node: Node) -> set[str]:
    names = set()
    for _ in range(_MOST_CHURN // 2):
        if node.lineage is None or not node.lineage.parents:
            break
        names.add(node.lineage.pass_name)
        node = max(node.lineage.parents, key=lambda parent: parent.lineage.churn if parent.lineage else -1)
    return names
