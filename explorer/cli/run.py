"""`rewrite-explorer run`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from explorer.analysis.verification import Verification
from explorer.analysis.verification.feeds import checked_feeds
from explorer.api import Explorer
from explorer.cli import loading, terminal
from explorer.cli.files import read_inputs, require_apart, require_suffix, require_writable
from explorer.cli.pass_files import file_of
from explorer.errors import ExplorerError
from explorer.render import records
from explorer.render.text import as_text
from explorer.render.text.page import sections
from explorer.render.text.steps import op_counts_text
from explorer.wording import byte_size, printable

_MISMATCH = 1


def run(
    model: loading.Model,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help="Save the result here.")] = None,
    passes: loading.Passes = None,
    opset: loading.Opset = None,
    freeze_inputs: loading.FreezeInputs = False,
    input_shapes: loading.InputShapes = None,
    fold_limit: loading.FoldLimit = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check each step and the whole result. A mismatch saves no model.")
    ] = False,
    inputs: Annotated[
        Path | None, typer.Option(metavar="X.npz", help="Verify on these arrays, not on generated ones.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="X.html", help="Write a page that steps through it all.")
    ] = None,
    as_json: loading.Json = False,
) -> None:
    """Rewrite a model to the end, and save the result."""
    for path in filter(None, (output, report)):
        require_writable(path)
    if output:
        require_apart("--output", output, {"the inputs": inputs})
    if report:
        require_apart("--report", report, {"the model": model, "the result": output, "the inputs": inputs})
    feeds = read_inputs(inputs) if inputs else None
    with terminal.stdout_reserved():
        options = loading.load_options(passes, opset, freeze_inputs, input_shapes, fold_limit)
        ex = loading.opened(model, options)
        if output:
            require_suffix(output, ex._timeline.graph.format)
        if feeds is not None:
            checked_feeds(ex._timeline.graph, feeds)
        _run_soundly(ex, options)
        verification = ex.verify(feeds) if verify or inputs else None
        differs = verification is not None and verification.status == "differs"
        if report:
            ex.report(report)
        saved = ex.save(output) if output and not differs else None
    if as_json:
        record = {
            "model": model,
            **records.run_record(ex._timeline),
            "verification": None if verification is None else records.verification_record(verification),
            "output": saved and str(saved),
            "report": report and str(report.expanduser()),
        }
        terminal.emit(records.as_json(record))
    else:
        terminal.show(sections(_summary(ex, verification), _outcome(saved, report, is_dry=output is None)))
    if differs:
        terminal.complain("Error", f"Verification failed{', so no model was written' * bool(output)}.")
        raise typer.Exit(_MISMATCH)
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


def _summary(ex: Explorer, verification: Verification | None) -> str:
    width = terminal.width()
    checked = "" if verification is None else as_text(verification, width)
    return sections(as_text(ex, width), op_counts_text(ex._timeline, width), checked)


def _outcome(saved: Path | None, report: Path | None, *, is_dry: bool) -> str:
    lines = [f"Wrote {path} ({byte_size(path.expanduser().stat().st_size)})." for path in (saved, report) if path]
    lines += ["No model was written. Add -o OUT to save the result."] * is_dry
    lines.append("`rewrite-explorer why` lists the matches that were declined.")
    return printable("\n".join(lines))
