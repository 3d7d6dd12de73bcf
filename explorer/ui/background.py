"""Work that does not touch the graph, done in another thread so that stepping never waits for it."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

_MOST_KEPT = 8
_PATIENCE_SECONDS = 0.02

T = TypeVar("T")


class Background(Generic[T]):
    """It keeps the latest results. A job that has not started gives way to a newer one."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "rewrite-explorer")
        self._jobs: dict[Hashable, Future[T]] = {}

    def answer(self, key: Hashable, plan: Callable[[], Callable[[], T]]) -> T | None:
        """The result, if it is quick or done. `plan` runs in the graph's thread and gives a job that may run in any."""
        if key not in self._jobs:
            kept = [(other, job) for other, job in self._jobs.items() if not job.cancel()]
            self._jobs = dict(kept[1 - _MOST_KEPT :]) | {key: self._worker.submit(plan())}
        done, _ = wait([self._jobs[key]], _PATIENCE_SECONDS)
        return done.pop().result() if done else None
