"""What a comparison comes to, for the banner above the diagrams."""

import time
from collections.abc import Callable

from explorer.analysis.losses import ranked_losses
from explorer.analysis.verification import Comparison, StepChecker
from explorer.api import Explorer
from explorer.render.cards.losses import loss_chart
from explorer.render.messages import Again, Findings
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.ui.background import Background
from explorer.ui.place import keeping_place
from explorer.ui.replies import answers
from explorer.wording import counted, listed

_SLICE_SECONDS = 0.025
_MOST_BARS = 5
_MOST_MARKS = 100


class FindingsPanel:
    def __init__(self, explorer: Explorer, checker: Callable[[], StepChecker]) -> None:
        self._explorer = explorer
        self._checker = checker
        self._checks = Background[Comparison]()
        self._deadline = 0.0

    @answers
    def findings(self) -> Findings | Again:
        self._deadline = time.monotonic() + _SLICE_SECONDS
        return findings(self._explorer.timeline, self._check) or {"again": 0}

    @answers
    def restore(self) -> None:
        """Take all skipped steps after all."""
        with self._explorer.cursor.changing(), keeping_place(self._explorer):
            self._explorer.timeline.skipped.clear()
            self._explorer.cursor.cut(0)

    def _check(self, step: Step) -> Comparison | None:
        """A check that is not done at once goes on in the background, and the view asks again."""
        checker = self._checker()
        is_late = time.monotonic() > self._deadline
        return checker.known(step) or (None if is_late else self._checks.answer(step, lambda: checker.plan(step)))


def findings(timeline: Timeline, check: Callable[[Step], Comparison | None]) -> Findings | None:
    """Every step must have been worked out. None as soon as `check` has no result yet for one that counts."""
    counterpart = timeline.counterpart
    assert counterpart
    skipped = len(timeline.skipped)
    found = Findings(tone="good", text="", steps=[], chart=None, skipped=skipped, notes=list(counterpart.notes))
    if counterpart.is_equal:
        return found | {"text": counterpart.equality(timeline.graph.name)}
    if counterpart.is_lossy and (losses := ranked_losses(timeline.steps)):
        text = f"{counterpart.name} keeps fewer bits. Skip the steps that lose most for a model of mixed precision."
        return found | {"tone": "unsure", "text": text, "chart": loss_chart(losses, _MOST_BARS)}
    results: dict[Step, Comparison] = {}
    suspects = [step for step in timeline.steps if (foreign := step.changes[0].foreign) and foreign.is_suspect]
    for steps in (suspects, timeline.steps):  # A fault that pairing has met is shown before the rest is checked.
        for step in steps:
            if (result := results.get(step) or check(step)) is None:
                return None
            results[step] = result
        if wrong := [step for step in steps if results[step].status == "differs"]:
            return found | _of_wrong(wrong, results[wrong[0]])
    if gaps := [step for step in timeline.steps if results[step].status != "same"]:
        text = f"No step differs, but {counted(len(gaps), 'step')} could not be checked: {results[gaps[0]].summary}."
        return found | {"tone": "unsure", "text": text, "steps": [step.number for step in gaps[:_MOST_MARKS]]}
    count = len(timeline.steps)
    subject = f"Each of the {count:,} steps" if count > 1 else "The one step"
    return found | {"text": f"{subject} gives the same result." if count else "No step is left."}


def _of_wrong(wrong: list[Step], result: Comparison) -> Findings:
    first, foreign = wrong[0], wrong[0].changes[0].foreign
    cause = foreign.doubt if foreign and foreign.doubt else first.summary
    others = f" So do steps {listed(step.number for step in wrong[1:])}." if wrong[2:] else ""
    others = others or (f" So does step {wrong[1].number}." if wrong[1:] else "")
    text = f"Step {first.number} changes the result: {result.summary.partition(': ')[2].rstrip('.')}.{others} {cause}"
    return {"tone": "bad", "text": text, "steps": [step.number for step in wrong[:_MOST_MARKS]]}
