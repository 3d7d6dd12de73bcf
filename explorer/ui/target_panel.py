"""Answers the questions of the Target tab."""

import time
from collections.abc import Callable, Iterator

from explorer.analysis.unsupported import transpose_verdicts, verdicts_on_lacking
from explorer.analysis.why import with_outlook
from explorer.render.messages import Again, Lacking
from explorer.render.view.matches import Register
from explorer.render.view.target import lacking_data
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict
from explorer.ui.replies import answers

_SLICE_SECONDS = 0.025


class TargetPanel:
    def __init__(self, timeline: Timeline, stamp: Callable[[], int], register: Register) -> None:
        self._timeline, self._stamp, self._register = timeline, stamp, register
        self._judged_at = 0
        self._judged: list[Verdict] = []
        self._waiting: Iterator[Verdict] = iter(())

    @answers
    def lacking(self, most: int = 40) -> Lacking | Again:
        if self._judged_at != self._stamp():
            self._judged_at, self._judged, self._waiting = self._stamp(), [], verdicts_on_lacking(self._timeline)
        deadline = time.monotonic() + _SLICE_SECONDS
        for verdict in self._waiting:
            self._judged.append(verdict)
            if time.monotonic() > deadline:
                return {"again": 0}
        verdicts = with_outlook(self._timeline, self._judged)
        return lacking_data(verdicts, transpose_verdicts(self._timeline), self._register, most)
