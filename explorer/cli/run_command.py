"""`rewrite-explorer run`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from explorer.analysis.timing import Profile
from explorer.analysis.verification import Verification
from explorer.analysis.verification.feeds import checked_feeds
from explorer.api import Explorer
from explorer.cli import loading, terminal
from explorer.cli.overwrites import require_apart, require_harmless, require_unprinted, written_files
from explorer.cli.pass_files import file_of
from explorer.errors import ExplorerError
from explorer.formats.input_files import read_inputs
from explorer.ops.runtime import Arrays
from explorer.render import records
from explorer.render.text import as_text
from explorer.render.text.page import sections
from explorer.render.text.runs import op_counts_text
from explorer.rewrite.verdict import Verdicts
from explorer.wording import counted, listed, printable

_MISMATCH = _UNSUPPORTED = 1


def run(
    model: loading.Model,
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="OUT", help="Save the result here.")] = None,
    passes: loading.Passes = None,
    opset: loading.Opset = None,
    freeze_inputs: loading.FreezeInputs = False,
    input_shapes: loading.InputShapes = None,
    fold_limit: loading.FoldLimit = None,
    target_name: loading.TargetName = None,
    without: loading.Without = None,
    channels_last: loading.ChannelsLast = False,
    recipe: loading.RecipeFile = None,
    keep: loading.Keep = None,
    disable: loading.Disable = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check each step and the whole result. A mismatch saves no model.")
    ] = False,
    inputs: loading.Inputs = None,
    profile: Annotated[
        bool, typer.Option("--profile", help="Count the cost, and time the model before, after and by pass.")
    ] = False,
    report: loading.Report = None,
    as_json: loading.Json = False,
) -> None:
    """Rewrite a model to the end, and save the result."""
    target, page = written_files(output, report, [model])
    for flag, path in (("--output", target), ("--report", page)):
        require_apart(flag, path, "the list of ops", [target_name])
    require_unprinted([model, target, page])
    with terminal.stdout_reserved():
        back_end = loading.chosen_target(target_name, without, channels_last)
        options = loading.load_options(passes, opset, freeze_inputs, input_shapes, fold_limit, recipe, back_end)
        ex = loading.opened(model, options, keep, disable)
        graph = ex.timeline.graph
        require_harmless(graph, target, page, inputs or [], options)
        feeds = read_inputs(inputs, graph) if inputs else None
        if feeds is not None:
            checked_feeds(graph, feeds)
        _run_soundly(ex, options)
        verification = ex.verify(feeds) if verify or inputs else None
        differs = verification is not None and verification.status == "differs"
        if page:
            ex.report(page, feeds)
        left = ex.unsupported()
        is_mixed = bool(left and graph.destination)
        saved = ex.save(target) if target and not differs and not is_mixed else None
        cost, timings = (ex.cost(feeds), _timed(ex, feeds)) if profile and not is_mixed else (None, None)
    if as_json:
        record = {
            "model": model,
            **records.run_record(ex.timeline),
            "verification": None if verification is None else records.verification_record(verification),
            "cost": cost and {"before": records.cost_record(cost.meter.original), "after": records.cost_record(cost)},
            "profile": timings and records.profile_record(timings),
            "unsupported": [records.verdict_record(each) for each in left],
            "output": saved and str(saved),
            "report": page and str(page),
        }
        terminal.emit(records.as_json(record))
    else:
        measured = (as_text(each, terminal.width()) for each in (cost, timings) if each)
        terminal.show(
            sections(
                _summary(ex, verification), _left_text(left), *measured, _outcome(saved, page, is_dry=output is None)
            )
        )
    if differs:
        consequence = ", so no model was written" if output else ""
        terminal.complain("Error", f"Verification failed{consequence}.")
        raise typer.Exit(_MISMATCH)
    if left:
        consequence = ", so no model was written" if output and is_mixed else ""
        counts = Counter(each.node.op_type for each in left)
        ops = listed((f"{count:,} {op_type}" for op_type, count in counts.most_common()), most=len(counts))
        terminal.complain("Error", f"The target lacks ops that are left{consequence}: {ops}.")
        raise typer.Exit(_UNSUPPORTED)
    if verification is not None and not verification.ok:
        terminal.complain("Warning", "No mismatch was found, but not everything could be checked.")


def _run_soundly(ex: Explorer, options: dict[str, Any]) -> None:
    """A mistake in the user's own pass is bad input. A built-in pass that fails has only left a match alone."""
    own_files = {file_of(each) for each in options.get("passes", ())}
    with loading.broken_passes() as broken:
        ex.run()
    for each in broken:
        if Path(each.filename) in own_files:
            raise ExplorerError(f"{os.path.relpath(each.filename)}:{each.lineno}: {each.message}")
        terminal.complain("Warning", str(each.message))


def _timed(ex: Explorer, feeds: Arrays | None) -> Profile | None:
    """A model that the runtime lacks an op for has been rewritten all the same."""
    try:
        return ex.profile(feeds)
    except ExplorerError as error:
        terminal.complain("Warning", f"Nothing was timed. {error}")
        return None


def _summary(ex: Explorer, verification: Verification | None) -> str:
    width = terminal.width()
    checked = "" if verification is None else as_text(verification, width)
    return sections(as_text(ex, width), op_counts_text(ex.timeline, width), checked)


def _left_text(left: Verdicts) -> str:
    heading = f"The target lacks {counted(len(left), 'op')} of the result."
    return sections(heading, as_text(left, terminal.width())) if left else ""


def _outcome(saved: Path | None, report: Path | None, *, is_dry: bool) -> str:
    lines = terminal.wrote(saved, report).splitlines()
    if is_dry:
        lines.append("No model was written. Add -o OUT to save the result.")
    lines.append("`rewrite-explorer why` lists the matches that were declined.")
    return printable("\n".join(lines))
