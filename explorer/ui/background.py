"""Work that does not touch the graph, done in another thread so that stepping never waits for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from explorer.render.view import Data

_MOST_KEPT = 8
_PATIENCE_SECONDS = 0.02

Plan = Callable[[], Callable[[], Data]]
"""Runs in the graph's own thread, and gives the job that may run in any."""


class Background:
    """It keeps the latest results. A job that has not started gives way to a newer one."""

    def __init__(self, again_ms: int) -> None:
        self._again_ms = again_ms
        self._worker = ThreadPoolExecutor(1, "rewrite-explorer")
        self._jobs: dict[Hashable, Future[Data]] = {}

    def start(self, key: Hashable, plan: Plan) -> Future[Data]:
        if key not in self._jobs:
            kept = [(other, job) for other, job in self._jobs.items() if not job.cancel()]
            self._jobs = dict(kept[1 - _MOST_KEPT :]) | {key: self._worker.submit(plan())}
        return self._jobs[key]

    def answer(self, key: Hashable, plan: Plan) -> Data:
        """The job's result if it is quick or done, and otherwise when to ask again."""
        done, _ = wait([self.start(key, plan)], _PATIENCE_SECONDS)
        return done.pop().result() if done else {"again": self._again_ms}
