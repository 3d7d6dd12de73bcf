"""What a comparison comes to, for the banner above the diagrams."""

from collections.abc import Callable

from explorer.analysis.losses import ranked_losses
from explorer.analysis.verification import Comparison
from explorer.render.cards.losses import loss_chart
from explorer.render.messages import Findings
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted, listed

_MOST_BARS = 5
_MOST_MARKS = 100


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
