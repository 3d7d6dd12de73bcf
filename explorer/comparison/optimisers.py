"""Has another tool make the second model."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx

from explorer import formats
from explorer.errors import ExplorerError, ModelError, unknown_name
from explorer.ir import Graph
from explorer.progress import progress
from explorer.wording import listed, printable

Optimiser = str | Callable[[Any], Any]
TOOLS = ("onnxsim", "onnxslim", "onnxscript", "onnxruntime")
_TICK_SECONDS = 1


def optimised(model: Graph, by: Optimiser) -> Graph:
    """The model must be as it was read. The tool gets a copy, so it cannot harm the user's file."""
    if not callable(by):
        _require_installed(by, model)
    with TemporaryDirectory() as folder:
        source = formats.write(model, Path(folder, f"before.{model.format}"))
        result = _by_function(by, source) if callable(by) else _by_tool(by, source)
        name = getattr(by, "__name__", "the function") if callable(by) else by
        try:
            # Weights in a file of their own would go with the folder.
            is_onnx_file = isinstance(result, str | os.PathLike) and Path(result).suffix == ".onnx"
            second = formats.read(onnx.load(result) if is_onnx_file and Path(result).is_file() else result)
        except ModelError as error:
            raise ModelError(f"What {name} gave is no model. {error}") from None
    second.name = f"{'the function' if name == '<lambda>' else name}'s result"
    return second


def _require_installed(tool: str, model: Graph) -> None:
    if tool not in TOOLS:
        raise unknown_name("optimiser", str(tool), TOOLS, f"`by` takes {listed(TOOLS, 'or')}, or a function.")
    if model.format != "onnx":
        raise ExplorerError(f"{tool} takes only ONNX models, and {model.name} is not one.")
    if not find_spec(tool):
        raise ExplorerError(f"{tool} is not installed. Install it with: pip install {tool}")


def _by_function(optimise: Callable[[Any], Any], source: Path) -> Any:
    """It may change its argument in place, and may give more beside the model, as `onnxsim.simplify` does."""
    model = onnx.load(source) if source.suffix == ".onnx" else source.read_bytes()
    result = optimise(model)
    return model if result is None else result[0] if isinstance(result, tuple) else result


def _by_tool(tool: str, source: Path) -> Path:
    target, log = source.with_name("after.onnx"), source.with_name("log.txt")
    command: list[str | Path] = [
        sys.executable,
        "-P",
        Path(__file__).with_name("optimiser_process.py"),
        tool,
        source,
        target,
    ]
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with log.open("wb") as output, progress(f"Running {tool}", "second") as advance:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | paths)
        try:
            while not _has_ended(process):
                advance()
        finally:
            process.kill()
            process.wait()
    if process.returncode < 0:
        raise ExplorerError(f"{tool} crashed on this model: {signal.strsignal(-process.returncode)}.")
    if process.returncode:
        last_line = ["", *log.read_text(errors="replace").strip().splitlines()][-1]
        raise ExplorerError(printable(f"{tool} failed on this model. It says: {last_line[:300]}"))
    return target


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(_TICK_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True
