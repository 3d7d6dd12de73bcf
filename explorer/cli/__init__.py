"""The `rewrite-explorer` command."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Annotated, Any

import typer

from explorer.cli import terminal
from explorer.cli.diff_command import diff
from explorer.cli.lab_command import lab
from explorer.cli.passes_command import passes
from explorer.cli.run_command import run
from explorer.cli.serve_command import serve
from explorer.cli.why_command import why
from explorer.errors import ExplorerError
from explorer.wording import first_line

_NAME = "rewrite-explorer"
_BAD_INPUT = 2
_INTERRUPTED = 130

_app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def main() -> None:
    _app(prog_name=_NAME)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Every failure ends in one message. Status 1 is kept for a failed verification, so a crash must not use it."""

    @wraps(command)
    def guarded(*given: Any, **arguments: Any) -> None:
        status = _BAD_INPUT
        try:
            return command(*given, **arguments)
        except typer.Exit:
            raise
        except ExplorerError as error:
            message = str(error)
        except KeyboardInterrupt:
            message, status = "Interrupted.", _INTERRUPTED
        except MemoryError:
            message = "There is not enough memory for this model."
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = (
                f"This is a fault in Rewrite Explorer: {type(error).__name__} at {frame.filename}:{frame.lineno}: "
                f"{first_line(error)}"
            )
        terminal.complain("Error", message)
        sys.exit(status)

    return guarded


@_guarded
def _print_version(is_asked: bool) -> None:
    if is_asked:
        terminal.emit(f"{_NAME} {version(_NAME)}")
        raise typer.Exit


@_app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def _overview(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Step through the rewrites of an ONNX, TFLite or Circle model, and see why each was or was not made."""


_app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(_guarded(lab))
for _command in (serve, run, diff, why, passes):
    _app.command()(_guarded(_command))
