"""Runs the lessons, and stores their outputs: `python -m tests.course.lessons [NUMBER ...]`."""

import os
import re
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
NUMBERS = range(1, len(LESSONS) + 1)
WIDGET = "application/vnd.jupyter.widget-view+json"
_HIDDEN = '<div class="rx-stand-in" style="display:none">'
_STILL = "<p>A still picture. Run the cells from the top to get the explorer.</p>"


def read(path):
    return nbformat.read(path, as_version=4)


def code_of(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def execute(notebook, folder):
    """With this interpreter, whatever kernel the user has installed under the name python3."""
    client = NotebookClient(notebook, timeout=300, record_timing=False)
    client.km = client.create_kernel_manager()
    client.km.kernel_spec.argv[0] = sys.executable
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "IPYTHONDIR": str(Path(folder, ".ipython"))}
    return client.execute(cwd=str(folder), env=environment, cleanup_kc=True)


def stills(outputs):
    """A stored widget has no kernel to answer it, so only its picture is kept. Progress bars go."""
    kept = []
    for output, following in zip(outputs, [*outputs[1:], {}], strict=False):
        data = output.get("data", {})
        if WIDGET in data:
            del data[WIDGET]
            stand_in = following.get("data", {}).get("text/html", "")
            if "image/png" in data:
                del data["image/svg+xml"]  # The stand-in has it, in a form that an untrusted notebook shows too.
            if stand_in.startswith(_HIDDEN):
                data["text/html"] = "<div>" + re.sub(
                    "<p>This becomes.*?</p>", _STILL, stand_in.partition("</style>")[2]
                )
                kept.append(output)
        elif not data.get("text/html", "").startswith(_HIDDEN) and "></pre>" not in data.get("text/html", ""):
            kept.append(output)
    return kept


def store_outputs(path):
    with tempfile.TemporaryDirectory() as folder:
        notebook = execute(read(path), folder)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = stills(cell.outputs)
            for numbered in (cell, *(each for each in cell.outputs if "execution_count" in each)):
                numbered.execution_count = None  # A number would tell the reader that the cell has been run.
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info = {"name": "python"}
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    for lesson in LESSONS:
        if not sys.argv[1:] or int(lesson.name[:2]) in map(int, sys.argv[1:]):
            store_outputs(lesson)
