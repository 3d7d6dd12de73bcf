"""The few sentences that say what a verification proved, and what it did not."""

from collections.abc import Iterator, Sequence

from explorer.analysis.losses import Loss
from explorer.analysis.verification.results import Comparison
from explorer.analysis.verification.tolerance import figure
from explorer.rewrite.step import Step
from explorer.wording import counted, listed, share


def of_mismatch(
    step: Step | None, tensor: str | None, steps: Sequence[Comparison], outputs: Sequence[Comparison]
) -> str:
    shown = next((each for each in outputs if each.status == "differs"), None)
    effect = f"{shown.subject} {shown.summary.rstrip('.')}." if shown else ""
    if step is None:
        return f"No step differs on its own, but in the whole model {effect}"
    own, title = steps[step.number - 1], f"Step {step.number}, {step.pass_name},"
    if own.status != "differs":
        return f"{title} is the first after which {tensor} diverges. In the whole model {effect}"
    more = sum(each.status == "differs" for each in steps) - 1
    later = f" {counted(more, 'later step differs', 'later steps differ')} too." if more else ""
    if shown:
        reach = f"It reaches the output {shown.subject}."
    elif all(each.status == "same" for each in outputs):
        reach = "On these inputs the outputs do not show it."
    else:
        reach = "Not every output could be checked."
    foreign = step.changes[0].foreign
    cause = f" {step.summary}" if foreign else ""
    if foreign and foreign.doubt:
        cause = f" The likely cause: {foreign.doubt}"
    return f"{title} {own.summary.rstrip('.')}.{later} {reach}{cause}"


def of_losses(name: str, losses: Sequence[Loss], outputs: Sequence[Comparison]) -> str:
    worst, shown = losses[0], next((each for each in outputs if each.status == "differs"), None)
    effect = f"The output {shown.subject} {shown.summary.rstrip('.')}." if shown else of_outputs(outputs)
    return (
        f"{name} keeps fewer bits, and {counted(len(losses), 'step adds', 'steps add')} an error. "
        f"Step {worst.step.number} adds most: {share(worst.error)}, at {worst.subject}. {effect}"
    )


def of_outputs(outputs: Sequence[Comparison]) -> str:
    return " ".join(_about_outputs(outputs))


def of_agreement(steps: Sequence[Comparison], outputs: Sequence[Comparison]) -> str:
    """For when nothing differs, although some of it may not have been checked."""
    return " ".join([*_about_steps(steps), *_about_outputs(outputs)])


def _about_steps(steps: Sequence[Comparison]) -> Iterator[str]:
    gaps = [each for each in steps if each.status != "same"]
    proven = len(steps) - len(gaps)
    if not steps:
        yield "No step has been taken."
    elif not gaps:
        yield f"{f'Each of the {proven:,} steps' if proven > 1 else 'The one step'} gives the same result on its own."
    else:
        if proven:
            yield f"Of the {len(steps):,} steps, {counted(proven, 'gives', 'give')} the same result."
        yield f"S{gaps[0].subject[1:]}, was {gaps[0].summary}."
        if gaps[1:]:
            yield f"Nor {'were' if gaps[2:] else 'was'} {len(gaps) - 1:,} more."


def _about_outputs(outputs: Sequence[Comparison]) -> Iterator[str]:
    if proven := [each for each in outputs if each.status == "same"]:
        error, names = max(each.error or 0 for each in proven), listed(each.subject for each in proven)
        subject = f"The outputs {names} are" if proven[1:] else f"The output {names} is"
        yield f"{subject} {f'the same within {figure(error)}' if error else 'exactly the same'}."
    if gaps := [each for each in outputs if each.status != "same"]:
        yield f"The output {gaps[0].subject} was {gaps[0].summary}."
        if gaps[1:]:
            yield f"Nor {'were' if gaps[2:] else 'was'} {listed(each.subject for each in gaps[1:])}."
    if not outputs:
        yield "The model has no outputs."
