"""`rewrite-explorer diff`."""

from typing import Annotated

import typer

from explorer.analysis.verification import Verification
from explorer.api import Explorer
from explorer.cli import loading, terminal
from explorer.cli.overwrites import require_apart, require_harmless, require_unprinted, written_files
from explorer.render import records
from explorer.render.text import as_text
from explorer.render.text.losses import losses_text
from explorer.render.text.page import indented, paragraph, sections
from explorer.render.text.runs import op_counts_text
from explorer.wording import counted

_DIFFERS = 1
_MOST_LOSSES = 10


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="The model as it was.", show_default=False)],
    after: loading.After = None,
    by: loading.By = None,
    inputs: loading.Inputs = None,
    report: loading.Report = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help="Save the second model without the steps that are wrong."),
    ] = None,
    as_json: loading.Json = False,
) -> None:
    """Show what another tool did to a model, and find the step that is wrong. Exits with 1 if the two differ."""
    target, page = written_files(output, report, [before, after])
    require_apart("--output", target, "a model that is compared", [before, after])
    require_unprinted([before, after, target, page])
    with terminal.stdout_reserved():
        ex = loading.compared(before, after, by, {})(inputs=inputs or None)
        require_harmless(ex.timeline.graph, target, page, inputs or [], {})
        verification = ex.run().verify()
        record = {"before": before, "after": after, "by": by, **records.comparison_record(ex.timeline, verification)}
        summary = _summary(ex, verification)
        if page:
            ex.goto(verification.step.number if verification.step else 0).report(page)
        skipped, remaining = _repair(ex, verification) if target else (0, verification)
        saved = ex.save(target) if target and remaining.status != "differs" else None
    if as_json:
        terminal.emit(records.as_json(record | {"output": saved and str(saved), "report": page and str(page)}))
    else:
        without = f"The saved model leaves out {counted(skipped, 'step')}." if saved and skipped else ""
        terminal.show(sections(summary, terminal.wrote(saved, page), without))
    if target and not saved:
        terminal.complain("Warning", "Skipping steps does not give a right model, so none was written.")
    if verification.status == "differs":
        raise typer.Exit(_DIFFERS)
    if not verification.ok:
        terminal.complain("Warning", "No mismatch was found, but not everything could be checked.")


def _repair(ex: Explorer, verification: Verification) -> tuple[int, Verification]:
    """Skip the wrong steps, the last first so that the others stay where they are. Gives their number."""
    steps = zip(ex.steps, verification.steps, strict=True)
    wrong = [step for step, result in steps if result.status == "differs" or step is verification.step]
    for step in reversed(wrong):
        ex.skip(step)
    ex.run()
    return len(wrong), ex.verify() if wrong else verification


def _summary(ex: Explorer, verification: Verification) -> str:
    width, counterpart = terminal.width(), ex.timeline.counterpart
    assert counterpart
    parts = [as_text(ex, width), op_counts_text(ex.timeline, width), as_text(verification, width)]
    if counterpart.is_lossy and (losses := ex.losses()):
        parts += [
            "The error that each step adds to its own result:",
            indented(losses_text(losses, width - 2, _MOST_LOSSES)),
        ]
    elif verification.step:
        parts.append(as_text(verification.step, width))
    elif left := len(ex.matches()):
        parts.append(paragraph(f"Our passes find {counted(left, 'match', 'matches')} in what is left.", width))
    return sections(*parts)
