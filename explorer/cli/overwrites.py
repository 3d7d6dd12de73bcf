"""Keeps the files that a command writes apart from those that it reads, and from each other."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from explorer.cli.pass_files import file_of
from explorer.errors import ExplorerError
from explorer.formats.dispatch import planned_files, require_no_weights
from explorer.formats.input_files import input_files
from explorer.formats.paths import is_same_file, output_path
from explorer.ir import Graph


def written_files(
    output: str | None, report: str | None, models: Sequence[str | None]
) -> tuple[Path | None, Path | None]:
    """Those of `--output` and `--report`, as far as they can be checked before a model is read."""
    target = None if output is None else output_path(output)
    page = None if report is None else output_path(report)
    require_apart("--report", page, "the model", models)
    require_apart("--report", page, "the result", [target])
    if page:
        from explorer.ui.report_page import require_html  # The view is slow to import.

        require_html(page)
    return target, page


def require_harmless(
    graph: Graph, target: Path | None, page: Path | None, inputs: list[str], options: dict[str, Any]
) -> None:
    """Refuse now whatever saving would refuse after the run, and what would overwrite a file that the run reads."""
    outputs = [("--output", path) for path in planned_files(graph, target)] if target else []
    if page:
        require_no_weights(graph, page)
        outputs.append(("--report", page))
    for flag, path in outputs:
        require_apart(flag, path, "the inputs", [file for _, file in input_files(inputs, graph)])
        require_apart(flag, path, "the recipe", [options.get("recipe")])
        require_apart(flag, path, "a file of passes", map(file_of, options.get("passes", ())))


def require_apart(flag: str, path: Path | None, role: str, others: Iterable[str | Path | None]) -> None:
    if path is None:
        return
    for other in (os.path.expanduser(each) for each in others if each):
        # Whether the disk tells upper case from lower cannot be seen until the files are there.
        is_namesake = not path.exists() and _folded(path) == _folded(other)
        if is_namesake or is_same_file(path, other):
            raise ExplorerError(f"{flag} {path} would overwrite {role}. Choose another name.")


def require_unprinted(paths: Iterable[str | Path | None]) -> None:
    """What is printed would be lost with a file that is replaced, and would damage one that is read."""
    for path in filter(None, paths):
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and os.path.samestat(os.stat(path), os.fstat(sys.stdout.fileno())):
                raise ExplorerError(f"What is printed is redirected into {path}, which this run needs for itself.")


def _folded(path: str | Path) -> str:
    return os.path.realpath(path).casefold()
