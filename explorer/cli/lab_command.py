"""`rewrite-explorer lab`."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

import typer

from explorer.cli import loading, terminal
from explorer.cli.notebooks import TOUR, copy_lessons, enclosing_lessons, trust_lessons, write_comparison, write_starter
from explorer.errors import ExplorerError
from explorer.wording import printable


def lab(
    context: typer.Context,
    model: loading.OptionalModel = None,
    by: loading.By = None,
    passes: loading.Passes = None,
    opset: loading.Opset = None,
    freeze_inputs: loading.FreezeInputs = False,
    input_shapes: loading.InputShapes = None,
    fold_limit: loading.FoldLimit = None,
    target_name: loading.TargetName = None,
    without: loading.Without = None,
    channels_last: loading.ChannelsLast = False,
    recipe: loading.RecipeFile = None,
) -> None:
    """Open the lessons, or a notebook for MODEL, in JupyterLab. With a second model, it compares the two.

    Notebooks are put in the working directory, and none is ever overwritten. Any other flags, such as --no-browser
    and --port, go to JupyterLab; they come after MODEL.
    """
    extras = list(context.args)
    if model and model.startswith("-"):  # The parser takes the first flag that it does not know for the model.
        extras.insert(0, model)
        model = None
    after = extras.pop(0) if extras and not extras[0].startswith("-") else None
    if extras and not extras[0].startswith("-"):
        raise ExplorerError(f"lab opens one model or compares two, so {extras[0]} is one too many.")
    back_end = loading.chosen_target(target_name, without, channels_last)
    options = loading.load_options(passes, opset, freeze_inputs, input_shapes, fold_limit, recipe, back_end)
    if after or by:
        format = loading.compared(model, after, by, options)().timeline.graph.format
    else:
        format = "" if model is None else loading.opened(model, options).timeline.graph.saved_format
    if options and model is None:
        raise ExplorerError("These flags say how to load a model, so name one first: rewrite-explorer lab MODEL ...")
    try:
        if model is None and (lessons := enclosing_lessons()):
            os.chdir(lessons)
            notebook = copy_lessons(Path())
        elif model is None:
            notebook = copy_lessons()
        else:
            notebook = (
                write_comparison(model, after, by, format) if after or by else write_starter(model, format, options)
            )
    except OSError as error:
        raise ExplorerError(f"No notebook can be written in {Path.cwd()}: {error.strerror}.") from None
    terminal.show(printable(f"Opening {notebook} in JupyterLab. Ctrl-C twice stops it."))
    if not shutil.which("rewrite-explorer") and (activation := _activation()):
        terminal.show(printable(f"To use rewrite-explorer in a terminal outside JupyterLab, first run: {activation}"))
    _launch(notebook, extras)


def _activation() -> str:
    """The command that puts this virtual environment on the PATH, which `make lab` cannot do for its caller."""
    script = Path(sys.executable).with_name("activate")
    if not script.exists():
        return ""
    return str(script) if os.name == "nt" else f"source {shlex.quote(str(script))}"


def _launch(notebook: Path, extras: list[str]) -> None:
    """A kernel named python3 that the user has installed elsewhere would lack the explorer, so ours goes first."""
    from ipykernel.kernelspec import write_kernel_spec
    from jupyterlab.labapp import LabApp

    if notebook.name == TOUR:
        trust_lessons()
    settings = [f"--LabApp.default_url=/lab/tree/{quote(notebook.as_posix())}", f"--ServerApp.root_dir={Path.cwd()}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        settings.append("--allow-root")
    given = {extra.partition("=")[0] for extra in extras}
    with tempfile.TemporaryDirectory() as folder:
        write_kernel_spec(Path(folder, "kernels", "python3"), overrides={"display_name": "Python 3"})
        _put_first("JUPYTER_PATH", folder)
        _put_first("PATH", str(Path(sys.executable).parent))
        LabApp.launch_instance([*(each for each in settings if each.partition("=")[0] not in given), *extras])


def _put_first(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))
