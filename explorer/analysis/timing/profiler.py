"""Times the model after each turn of a pass, always against the model as it was loaded."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from explorer.analysis.cost import meter_of
from explorer.analysis.timing.results import PassTiming, Profile
from explorer.analysis.timing.sampling import Ratio, ratio
from explorer.analysis.verification.feeds import guessed_feeds
from explorer.analysis.verification.original import Original
from explorer.analysis.verification.program import CannotRun, run_as_saved
from explorer.display import Listing
from explorer.errors import ExplorerError
from explorer.ir import shape_text
from explorer.ops.runtime import Arrays, RuntimeRefusal, Stopwatch
from explorer.progress import progress
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import listed, printable

_SECONDS_FOR_THE_ENDS, _SECONDS_FOR_A_TURN = 0.6, 0.2
_LEAST_NOISE = 0.03
"""Two loads of one model lie differently in memory, and differ by about this share however often they run."""


def profile(timeline: Timeline, feeds: Arrays | None) -> Profile:
    """Up to the cursor, which stays where it is."""
    notes = []
    if feeds is None:
        feeds = _generated_feeds(timeline)
        shapes = (f"{name} {shape_text(getattr(each, 'shape', None))}" for name, each in feeds.items())
        notes = [f"The inputs were generated: {listed(shapes)}."] if feeds else []
    turns = [list(steps) for _, steps in groupby(timeline.steps[: timeline.position], lambda step: step.pass_name)]
    with timeline.visiting(None), progress("Timing", "model", 2 * (len(turns) + 1)) as advance:
        on, off = (_Profiler(timeline, feeds, is_optimized=each).profile(turns, advance) for each in (True, False))
    return replace(on, unoptimized=off, notes=tuple(dict.fromkeys([*notes, *on.notes, *off.notes])))


def _generated_feeds(timeline: Timeline) -> Arrays:
    """Of the shapes that `cost` assumes, unless the model does not run on those."""
    shapes = meter_of(timeline).original.assumed_shapes
    with timeline.visiting(None) as graph, suppress(CannotRun, StopIteration):
        feeds = next(guessed_feeds(graph, shapes, ()))
        run_as_saved(graph, feeds)
        return feeds
    activations = Original(timeline, None).activations
    if activations is None:
        raise ExplorerError("The model's inputs are too large to make up. Give it inputs of your own.")
    return activations.feeds


class _Profiler:
    def __init__(self, timeline: Timeline, feeds: Arrays, *, is_optimized: bool) -> None:
        self._timeline = timeline
        self._feeds = feeds
        self._is_optimized = is_optimized
        self._title = timeline.dialect.runtime.title

    def profile(self, turns: Sequence[list[Step]], advance: Callable[[], None]) -> Profile:
        try:
            reference = self._stopwatch(None)
            control = ratio(reference, self._stopwatch(None), _SECONDS_FOR_THE_ENDS)
        except RuntimeRefusal as refusal:
            raise self._failure("the model as it was loaded", refusal) from None
        advance()
        seconds, least_noise = control.reference_seconds, max(_LEAST_NOISE, abs(control.value - 1))
        start = last = Ratio(1, 0, seconds)

        def timing(before: Ratio, after: Ratio) -> tuple[float, float, float]:
            noise = math.hypot(before.noise, after.noise, least_noise * max(before.value, after.value))
            return before.value * seconds, after.value * seconds, noise * seconds

        rows: Listing[PassTiming] = Listing()
        steps: Listing[Step] = Listing()
        notes = []
        for turn in turns:
            steps += turn
            is_last = turn is turns[-1]
            try:
                watch = self._stopwatch(turn[-1])
                now = ratio(reference, watch, _SECONDS_FOR_THE_ENDS if is_last else _SECONDS_FOR_A_TURN)
            except RuntimeRefusal as refusal:
                failure = self._failure(f"the model after step {turn[-1].number}", refusal)
                if is_last:
                    raise failure from None
                notes.append(f"{failure} That pass is timed together with the next.")
            else:
                names = " + ".join(dict.fromkeys(step.pass_name for step in steps))
                rows.append(PassTiming(*timing(last, now), names, steps))
                last, steps = now, Listing()
            advance()
        return Profile(*timing(start, last), rows, self._title, tuple(notes))

    def _stopwatch(self, state: Step | None) -> Stopwatch:
        self._timeline.move_to(state)
        graph = self._timeline.graph
        feeds = {value.name: self._feeds[value.name] for value in graph.main.inputs if value.name in self._feeds}
        return self._timeline.dialect.runtime.stopwatch(graph, feeds, is_optimized=self._is_optimized)

    def _failure(self, subject: str, refusal: RuntimeRefusal) -> ExplorerError:
        cause = str(refusal).rstrip(".")
        return ExplorerError(printable(f"{self._title} does not run {subject} on these inputs: {cause}."))
