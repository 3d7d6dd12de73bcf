"""`rewrite-explorer why`."""

import shlex
from typing import Annotated

import typer

from explorer.api import Explorer
from explorer.cli import loading, terminal
from explorer.render import records
from explorer.render.text import as_text
from explorer.render.text.page import indented, paragraph, sections
from explorer.rewrite.verdict import Verdicts
from explorer.wording import counted, printable


def why(
    model: loading.Model,
    node: Annotated[
        str | None, typer.Argument(metavar="NODE", help="The name of a node, or of a value that it makes.")
    ] = None,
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
    as_json: loading.Json = False,
) -> None:
    """List the declined matches, or explain one node.

    Both are answered at the end of the run. For a node that is gone by then, the answer is the step that took it.
    """
    with terminal.stdout_reserved(), loading.broken_passes():  # The verdicts tell of those, with more detail.
        back_end = loading.chosen_target(target_name, without, channels_last)
        options = loading.load_options(passes, opset, freeze_inputs, input_shapes, fold_limit, recipe, back_end)
        ex = loading.opened(model, options, keep, disable).run()
        verdicts = ex.declined() if node is None else ex.why(node)
    if as_json:
        found = [records.verdict_record(each) for each in verdicts]
        record = {"model": model, "node": node, "position": ex.position, "verdicts": found}
        terminal.emit(records.as_json(record))
    elif node is None:
        terminal.show(_declined_text(ex, verdicts, terminal.width()))
    else:
        nothing = paragraph(f"No pass has a match, or nearly one, at {node}, and no step changed it.", terminal.width())
        terminal.show(sections(*(as_text(each, terminal.width()) for each in verdicts)) or nothing)


def _declined_text(ex: Explorer, verdicts: Verdicts, width: int) -> str:
    state = f"After {counted(ex.position, 'step')}, {ex.timeline.graph.name} has"
    if not verdicts:
        return paragraph(f"{state} no declined match. Name a node to see what nearly matches there.", width)
    faults = (group.verdicts[0].traceback for group in verdicts.groups)
    return sections(
        paragraph(f"{state} {counted(len(verdicts), 'declined match', 'declined matches')}.", width),
        as_text(verdicts, width),
        *(indented(printable(each).rstrip()) for each in faults),
        printable(f"For the checklist and a diagram, add a node's name, such as {shlex.quote(verdicts[0].node.name)}."),
    )
