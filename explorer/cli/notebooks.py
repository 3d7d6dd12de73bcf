"""The notebooks that `lab` puts in the working directory. A file that is there already is left as it is."""

import itertools
import json
import re
import shutil
from pathlib import Path
from typing import Any

from explorer.cli.loading import is_example
from explorer.cli.pass_files import file_of
from explorer.errors import ExplorerError

LESSONS_FOLDER = Path("rewrite-explorer-lessons")
TOUR = "01_tour.ipynb"
_PACKAGE = Path(__file__).parents[1]
_MARK = "rewrite_explorer"


def _shipped_lessons() -> list[Path]:
    """A wheel has the lessons inside the package, and a checkout beside it."""
    folders = (_PACKAGE / "lessons", _PACKAGE.parent / "notebooks")
    source = next((each for each in folders if (each / TOUR).exists()), None)
    if source is None:
        raise ExplorerError("This installation has no lessons. Name a model instead: rewrite-explorer lab MODEL")
    return sorted(source.glob("*.ipynb"))


def enclosing_lessons() -> Path | None:
    """The copy of the lessons that the working directory is, or is inside. It may have been renamed."""
    here = Path.cwd()
    if (here / TOUR).exists():
        return here
    return next((each for each in (here, *here.parents) if each.name == LESSONS_FOLDER.name), None)


def copy_lessons(folder: Path = LESSONS_FOLDER) -> Path:
    """Gives the tour."""
    lessons = _shipped_lessons()
    folder.mkdir(exist_ok=True)
    for lesson in lessons:
        if not (copy := folder / lesson.name).exists():
            shutil.copyfile(lesson, copy)
    return folder / TOUR


def trust_lessons() -> None:
    """Jupyter strips the styles from stored outputs that nobody has signed. A signature fits only an unedited copy."""
    import nbformat
    from nbformat.sign import NotebookNotary

    notary = NotebookNotary()
    for lesson in _shipped_lessons():
        notary.sign(nbformat.read(lesson, as_version=4))
    notary.store.close()


def write_starter(model: str, format: str, options: dict[str, Any]) -> Path:
    stem = _stem(model)
    cells = {
        "# Your model, a rewrite at a time\n\nRun each cell with Shift+Enter.": _opening(model, options),
        "Go to the end, and list what was declined. `ex.why(name)` explains any one node.": "ex.run()\nex.declined()",
        "Check every step, and the whole model, against the original.": "ex.verify()",
        "Save the model at the cursor, and a page that steps through the run without Python.": (
            f'ex.save("{stem}_rewritten.{format}"), ex.report("{stem}_report.html")'
        ),
    }
    return _write(f"explore_{stem}", cells)


def write_comparison(before: str, after: str | None, by: str | None, format: str) -> Path:
    stem, second = _stem(before), _source(after) if after else f"by={by!r}"
    cells = {
        "# What changed, and is it right?\n\nRun each cell with Shift+Enter.": (
            f"import explorer\n\nex = explorer.compare({_source(before)}, {second})\nex"
        ),
        "Go to the second model, and check every step on the way. `ex.losses()` ranks those of a lossy copy.": (
            "result = ex.run().verify()\nresult"
        ),
        "If a step is wrong, write it up for the tool's maintainers, and save the model without it.": (
            f'if result.step:\n    result.step.save_repro("{stem}_repro")\n'
            f'    ex.skip(result.step).run().save("{stem}_repaired.{format}")'
        ),
        "What the tool left that our passes would take. `ex.declined()` has the rest.": "ex.matches()",
    }
    return _write(f"compare_{stem}", cells)


def _stem(model: str) -> str:
    return re.sub(r"[^\w-]+", "_", Path(model).stem)[:60]


def _write(name: str, code_by_text: dict[str, str]) -> Path:
    """Gives the notebook that was written earlier with the same first cell, or else a new one."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    opening = next(iter(code_by_text.values()))
    names = (Path(f"{name}_{n}.ipynb" if n > 1 else f"{name}.ipynb") for n in itertools.count(1))
    path = next(each for each in names if not each.exists() or _opening_of(each) == opening)
    if path.exists():
        return path
    cells = [cell for text, code in code_by_text.items() for cell in (new_markdown_cell(text), new_code_cell(code))]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    with path.open("x", encoding="utf-8") as file:
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel, _MARK: {"opening": opening}}), file)
    return path


def _source(model: str) -> str:
    return f"explorer.example({model!r})" if is_example(model) else repr(str(Path(model).expanduser()))


def _opening_of(notebook: Path) -> str | None:
    try:
        return json.loads(notebook.read_bytes())["metadata"][_MARK]["opening"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _opening(model: str, options: dict[str, Any]) -> str:
    """The first cell. Whatever the user typed goes in as a Python literal."""
    choices = options.get("passes", [])
    files = dict.fromkeys(filter(None, map(file_of, choices)))
    if choices:
        options = {**options, "passes": [each if isinstance(each, str) else each.name for each in choices]}
    keywords = (f"{name}={'explorer.' if name == 'target' else ''}{value!r}" for name, value in options.items())
    call = ", ".join([_source(model), *keywords])
    running = [f"runpy.run_path({str(file)!r})" for file in files]
    imports = ["import runpy", "import explorer"] if files else ["import explorer"]
    return "\n".join([*imports, "", *running, f"ex = explorer.load({call})", "ex"])
