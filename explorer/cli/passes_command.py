"""`rewrite-explorer passes`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from explorer.cli import terminal
from explorer.cli.pass_files import is_file_name, passes_in
from explorer.passes import PassChoice, catalogue, get_pass, pipeline
from explorer.passes.pipelines import PIPELINES
from explorer.render.text import as_text
from explorer.render.text.page import sections, table
from explorer.targets.target import target_passes


def passes(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help='A pass, a pipeline, "target", or a Python file of passes.')
    ] = None,
) -> None:
    """List the passes, or show what one does."""
    width, of_targets = terminal.width(), target_passes()
    if name == "target":
        terminal.show(table([("Pass", "What it does"), *((each.name, each.summary) for each in of_targets)], width))
    elif name is None or name in PIPELINES:
        terminal.show(_overview(name, width))
    else:
        chosen: Sequence[PassChoice] = passes_in(name) if is_file_name(name) else [name]
        terminal.show(sections(*(as_text(get_pass(each), width) for each in chosen)))


def _overview(only: str | None, width: int) -> str:
    members = {name: pipeline(name) for name in PIPELINES}
    rows = [
        (each.name, ", ".join(name for name in members if each in members[name]), each.summary)
        for each in (members[only] if only else catalogue())
    ]
    advice = "For a pass's schematic and conditions: rewrite-explorer passes NAME"
    return sections(table([("Pass", "Pipelines", "What it does"), *rows], width), advice)
