"""Finds the next match: a pass at a time, in the order that nodes run, until nothing changes."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Sequence

from explorer.ir import Graph, Node, Patch, Value
from explorer.rewrite.judge import Judge, Ruling
from explorer.rewrite.neighbourhood import roots_near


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

    def next_ruling(self) -> Ruling | None:
        while self._judges:
            if ruling := self.next_in_sweep():
                return ruling
            if self._idle_turns >= 2 * len(self._judges):
                break
            self._start_sweep(is_full=self._idle_turns >= len(self._judges))
        return None

    def next_in_sweep(self) -> Ruling | None:
        queue, judge = self._queue, self._judges[self._turn]
        while queue:
            node = heapq.heappop(queue)[-1]
            self._queued.remove(node)
            is_open = node in node.scope.nodes and (judge.name, node.name) not in self._skipped
            if is_open and (ruling := judge.ruling(node)):
                return ruling
        return None

    def put_back(self, ruling: Ruling) -> None:
        self._enqueue([ruling.nodes[0]])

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
        for node in judge.screened(nodes):
            if node not in queued:
                queued.add(node)
                heapq.heappush(
                    queue, (node.order, -node.lineage.churn if node.lineage else 0, node.serial, id(node), node)
                )
