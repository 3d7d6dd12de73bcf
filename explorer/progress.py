"""A progress bar for work that turns out to be long, in a terminal or a notebook."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from html import escape

_PATIENCE_SECONDS = 0.7
_REDRAW_SECONDS = 0.1


@contextmanager
def progress(title: str, unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each `unit` of work. Quick work shows nothing, and the bar goes at the end."""
    is_in_notebook = _is_in_a_kernel()
    is_watched = is_in_notebook or (sys.stderr and sys.stderr.isatty())
    due, done = time.monotonic() + (_PATIENCE_SECONDS if is_watched else math.inf), 0
    draw: Callable[[int, str], None] | None = None

    def advance() -> None:
        nonlocal draw, done, due
        done += 1
        if time.monotonic() >= due:
            draw = draw or shown.enter_context((_notebook_bar if is_in_notebook else _terminal_bar)(title, total))
            draw(done, f"{unit} {done:,}{f' of {total:,}' if total else ''}")
            due = time.monotonic() + _REDRAW_SECONDS

    with ExitStack() as shown:
        yield advance


def _is_in_a_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


@contextmanager
def _terminal_bar(title: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    with Progress(
        *(title, BarColumn(), "{task.description}", TimeElapsedColumn()),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, count: bar.update(task, completed=done, description=count, refresh=True)


@contextmanager
def _notebook_bar(title: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    """Plain HTML, because a widget would leave "model not found" in the saved notebook."""
    from IPython.display import DisplayHandle

    def draw(done: int, count: str) -> None:
        extent = f' value="{done}" max="{total}"' if total else ""
        output.update({"text/html": f"{escape(title)} <progress{extent}></progress> {count}"}, raw=True)

    output, nothing = DisplayHandle(), {"text/plain": ""}
    output.display(nothing, raw=True)
    try:
        yield draw
    finally:
        output.update(nothing, raw=True)
