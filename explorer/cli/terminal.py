"""Writing to the terminal: results on stdout, and everything else on stderr."""

import io
import os
import re
import shutil
import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path

from rich.console import Console
from rich.text import Text

from explorer.errors import ExplorerError
from explorer.formats.onnx.shared_data import data_files_of
from explorer.wording import byte_size, printable

_WIDEST = 120
_COLOURS = {
    r"✓|\+ [\[(][^\])]*[\])]": "green",
    r"✗.*|[-!] [\[(][^\])]*[\])]": "red",
    r"~ [\[(][^\])]*[\])]|^ *(\? |Warning:)": "yellow",
    r"\* \[[^\]]*\]": "blue",
    r"^ *· .*|^ *(needs|first|at|Note):": "dim",
    r"^\w+ (can take|took|declines|fails on|just misses) .*|^ *BEFORE.*|^ *AFTER$|^ *(Matches|Before|Pass)  .*": "bold",
}
_FLAGS = {
    r"\bopset=(?=\d)": "--opset ",
    r"\bfreeze_inputs=True": "--freeze-inputs",
    r"\bfold_limit=(?=\d)": "--fold-limit ",
    r"\binput_shapes(=\{name: shape\}|(?= applies))": "--input-shape",
    r"\bpasses=(?=\.)": "--passes",
    r"\bdeclined\(\) has": "`rewrite-explorer why` has",
}
_PLAIN = str.maketrans(
    {"✓": "+", "✗": "x", "·": ".", "•": "*", "×": "x", "−": "-", "′": "'", "…": "~", "→": ">", "│": "|", "─": "-"}
    | dict.fromkeys("╭╮╰╯├┤┬┴┼", "+")
    | {"◄": "<", "‹": "<", "›": ">"}
)


def width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, _WIDEST)


def show(text: str) -> None:
    """Text for people, coloured in a terminal. Nothing in it is read as markup."""
    styled = Text(_encodable(_with_flags(text)))
    for pattern, style in _COLOURS.items():
        styled.highlight_regex(f"(?m){pattern}", style)
    coloured = io.StringIO()
    Console(file=coloured, force_terminal=Console().is_terminal, soft_wrap=True).print(styled, end="")
    emit(coloured.getvalue())


def emit(text: str) -> None:
    """A reader that has gone away, as `head` does, changes neither the work nor the exit status."""
    try:
        print(text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains again as it exits.
        if not isinstance(error, BrokenPipeError):
            raise ExplorerError(f"The output cannot be written: {error.strerror}.") from None


def wrote(model: Path | None, report: Path | None) -> str:
    written = [model, *data_files_of(model), report] if model else [report]
    return printable("\n".join(f"Wrote {path} ({byte_size(path.stat().st_size)})." for path in written if path))


def complain(label: str, message: str) -> None:
    print(f"{label}: {printable(_with_flags(message))}", file=sys.stderr)


def stdout_reserved() -> AbstractContextManager[object]:
    """Whatever a user's pass prints goes to stderr, so that it cannot end up in the JSON."""
    return redirect_stdout(sys.stderr)


def _with_flags(text: str) -> str:
    """Remedies name the keywords of `load`, and here the user has flags."""
    for keyword, flag in _FLAGS.items():
        text = re.sub(keyword, flag, text)
    return text


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    if encoding.lower().startswith("utf"):
        return text
    return text.translate(_PLAIN).encode(encoding, "backslashreplace").decode(encoding)
