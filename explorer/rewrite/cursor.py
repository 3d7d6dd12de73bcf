"""The user's place on a timeline, and who follows it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from explorer.process import collector_paused
from explorer.progress import progress
from explorer.rewrite.step import Step
from explorer.rewrite.survey import Survey
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdicts
from explorer.wording import printable


def tell(news: str) -> None:
    """For what the user should know although nothing failed. Unless logging is set up, it goes to stderr."""
    logging.getLogger("explorer").warning(printable(news))


class Cursor:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.recorded = 0
        """How many of the timeline's steps are listed. `why` may work out more, and looking must change nothing."""
        self.listeners: list[Callable[[], None]] = []
        self._survey: Survey | None = None

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Listeners hear of the change even if it is interrupted."""
        try:
            with collector_paused():
                yield
        finally:
            self.recorded = max(self.recorded, self.timeline.position)
            for listener in list(self.listeners):
                listener()

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """A change that moves forward, after which the notes of the steps taken are told."""
        start = self.timeline.position
        with self.changing():
            yield
        for step in self.timeline.steps[start : self.timeline.position]:
            if note := step.note:
                tell(note)

    def advance(self) -> Step | None:
        timeline = self.timeline
        if timeline.position == len(timeline.steps):
            return timeline.extend()
        timeline.move_to(timeline.steps[timeline.position])
        return timeline.state

    def work_out(self, length: float) -> None:
        with progress("Rewriting", "step") as advance:
            while len(self.timeline.steps) < length and self.timeline.extend():
                advance()

    def work_ahead(self, seconds: float) -> None:
        """Record more steps without moving."""
        timeline, deadline = self.timeline, time.monotonic() + seconds
        if not timeline.is_complete:
            with timeline.visiting(timeline.state), collector_paused():
                while timeline.extend() and time.monotonic() < deadline:
                    pass
        self.recorded = len(timeline.steps)

    def cut(self, length: int) -> None:
        self.timeline.cut(length)
        self.recorded, self._survey = min(self.recorded, length), None

    @property
    def survey(self) -> Survey:
        self._survey = self._survey or Survey(self.timeline, self.timeline.advisers)
        return self._survey

    def verdicts(self, *statuses: str) -> Verdicts:
        with collector_paused():
            self.survey.refresh()
        return self.survey.verdicts(*statuses)
