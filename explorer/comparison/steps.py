"""The edits of a comparison as a source of steps."""

from collections import Counter
from collections.abc import Iterator, Sequence

from explorer.comparison.edits import Edit
from explorer.comparison.explaining import Explainer
from explorer.comparison.grafting import DoesNotFit, Grafts
from explorer.comparison.retyping import retyped
from explorer.errors import Decline
from explorer.rewrite.change import Change, foreign_key
from explorer.rewrite.cursor import tell
from explorer.rewrite.driver import MOST_MATCHES_IN_A_STEP, ROUTINE_STEPS_SHOWN
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted


class ForeignSteps:
    def __init__(self, timeline: Timeline, grafts: Grafts, edits: Sequence[Edit]) -> None:
        """The steps that the timeline has by now convert the first model, and every edit rests on them."""
        self._conversions = [list(step.changes) for step in timeline.steps]
        self._grafts = grafts
        self._edits = edits
        self._explainer = Explainer(timeline, grafts)

    def __call__(self, timeline: Timeline) -> Iterator[Iterator[Change]]:
        taken = {change.key for step in timeline.steps for change in step.changes}
        for number, changes in enumerate(self._conversions):
            if changes[0].key in taken:
                continue
            if changes[0].key in timeline.skipped or len(timeline.steps) != number:
                tell(f"The steps to the second model rest on {changes[0].origin}, so none follow.")
                return
            yield iter(changes)
        yield from _in_steps(self._changes(timeline, taken | timeline.skipped), timeline)

    def _changes(self, timeline: Timeline, settled: set[tuple[str, str]]) -> Iterator[Change]:
        misfits = 0
        for number, edit in enumerate(self._edits):
            if foreign_key(number) in settled:
                continue
            try:
                patch = self._grafts.patch(edit)
            except (DoesNotFit, Decline):
                misfits += 1
                continue
            if edit.is_suspect:
                patch = retyped(timeline.dialect, patch, [old for old, _ in edit.exits])
            if (patch.removed or patch.added) and timeline.kept.isdisjoint(node.name for node in patch.removed):
                yield self._explainer.change(number, edit, patch)
        if misfits:
            left_out = counted(misfits, "change of the second model does", "changes of the second model do")
            tell(f"{left_out} not fit the graph as it is now, and the steps end without.")


def _in_steps(changes: Iterator[Change], timeline: Timeline) -> Iterator[Iterator[Change]]:
    """As with our own passes, routine changes of one kind in a row make one step after the first few."""
    routine_steps = Counter(step.pass_name for step in timeline.steps if step.changes[0].is_routine)
    waiting: list[Change] = []

    def step_from(first: Change) -> Iterator[Change]:
        yield first
        routine_steps[first.origin] += first.is_routine
        is_run = first.is_routine and routine_steps[first.origin] > ROUTINE_STEPS_SHOWN
        for _ in range(MOST_MATCHES_IN_A_STEP - 1 if is_run else 0):
            change = next(changes, None)
            if change is None or not change.is_routine or change.origin != first.origin:
                waiting.extend([change] if change else [])
                return
            yield change

    while change := waiting.pop() if waiting else next(changes, None):
        yield step_from(change)
