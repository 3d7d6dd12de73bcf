"""Every match of some passes at the cursor, ready or declined, kept current as the cursor moves."""

import time
from collections.abc import Sequence
from dataclasses import replace

from explorer.ir import Node
from explorer.rewrite.judge import Judge
from explorer.rewrite.neighbourhood import roots_near
from explorer.rewrite.timeline import Timeline, route
from explorer.rewrite.verdict import Verdict, Verdicts


class Survey:
    """After a move only the neighbourhood of what changed is judged again. Make a new one after a veto."""

    def __init__(self, timeline: Timeline, judges: Sequence[Judge]) -> None:
        self._timeline = timeline
        self._state = timeline.state
        self._found: dict[Judge, dict[Node, Verdict]] = {judge: {} for judge in judges}
        self._stale = {judge: set(judge.candidates()) for judge in judges}

    def refresh(self, seconds: float = float("inf")) -> bool:
        """Catch up for at most about `seconds`, and say whether that was enough."""
        deadline = time.monotonic() + seconds
        self._follow_cursor()
        graph, now = self._timeline.graph, self._timeline.now
        for judge, stale in self._stale.items():
            found = self._found[judge]
            while stale:
                node = stale.pop()
                found.pop(node, None)
                if node in graph and (verdict := judge.verdict(node, now)):
                    found[node] = verdict
                if time.monotonic() > deadline:
                    return False
        return True

    def verdicts(self, *statuses: str) -> Verdicts:
        """Those found so far, by pass and then in the order that nodes run."""
        self._follow_cursor()
        now = self._timeline.now
        return Verdicts(
            verdict if verdict.moment == now else replace(verdict, moment=now)
            for found in self._found.values()
            for verdict in sorted((v for v in found.values() if v.status in statuses), key=lambda v: v.node.position())
        )

    def _follow_cursor(self) -> None:
        graph = self._timeline.graph
        back, forward = route(self._state, self._timeline.state)
        self._state = self._timeline.state
        patches = [patch for step in back + forward for patch in step.patches]
        if not patches:
            return
        touched = {value for patch in patches for value in patch.touched()}
        near = {depth: roots_near(graph, touched, depth) for depth in {judge.depth for judge in self._found}}
        is_converted = any(patch.opsets for patch in patches)
        for judge, found in self._found.items():
            looks_anywhere = is_converted or judge.definition.pattern.has_several_roots
            nodes = judge.candidates() if looks_anywhere else near[judge.depth]
            stale = {node for node in nodes if judge.kinds is None or node.kind in judge.kinds}
            self._stale[judge] |= stale
            for node in [node for node in found if node in stale or node not in graph]:
                del found[node]
