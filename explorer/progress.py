"""A progress bar for work that turns out to be long, in a terminal or a notebook."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PATIENCE_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(title: str, unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each `unit` of work. Quick work shows nothing, and the bar goes at the end."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    due, done = time.monotonic() + (_PATIENCE_SECONDS if is_watched else math.inf), 0
    bar: Any = None

    def advance() -> None:
        nonlocal bar, done, due
        done += 1
        if time.monotonic() >= due:
            bar = bar or shown.enter_context(_bar(title, unit, total))
            bar.update(bar.task_ids[0], completed=done, refresh=True)
            due = time.monotonic() + _REDRAW_SECONDS

    with ExitStack() as shown:
        yield advance


def _bar(title: str, unit: str, total: int | None) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    count = f"{unit} {{task.completed:,}}{f' of {total:,}' if total else ''}"
    bar = Progress(
        *(title, BarColumn(), count, TimeElapsedColumn()),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(title, total=total)
    return bar
