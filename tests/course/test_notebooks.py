"""The notebooks as files, and in a kernel."""

import ast
import os
import re
from importlib import import_module

import nbformat
import pytest

from explorer.cli import notebooks
from tests.course.lessons import LESSONS, WIDGET, code_of, execute, read, stills

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@each_lesson
def test_it_runs_from_top_to_bottom(path, tmp_path):
    outputs = outputs_of(execute(read(path), tmp_path))
    assert [each.text for each in outputs if each.get("name") == "stderr"] == []
    assert outputs[-1].data["text/plain"].startswith("Your turn.")
    assert any(WIDGET in each.get("data", {}) for each in outputs)
    assert not any(WIDGET in each.get("data", {}) for each in stills(outputs))
    if path.stem == "08_real_model":
        check_the_detector(outputs, tmp_path)


def check_the_detector(outputs, folder):
    if not (folder / "ppocr_det.onnx").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The detector could not be downloaded.")
    said = "\n".join(each.get("text") or each.data.get("text/html", "") for each in outputs)
    assert "330 ops become 191" in said and "330 → 167 ops" in said
    assert "Add: 89, Mul: 86, Conv: 62" in said
    assert re.search(r"Each of the \d+ steps gives the same result", said) and "proves little" not in said
    sizes = [(folder / f"ppocr_det{suffix}.onnx").stat().st_size for suffix in ("", "_simplified")]
    assert 0.99 * sizes[0] < sizes[1] < sizes[0]
    assert (folder / "ppocr_det_report.html").exists()


@each_lesson
def test_it_reads_well_without_a_kernel(path):
    notebook, text = read(path), path.read_text(encoding="utf-8")
    nbformat.validate(notebook)
    assert path.stat().st_size < 300_000
    assert WIDGET not in text and "display:none" not in text
    assert not re.search(r"(?<![\w+/=])/(tmp|home|root|work|Users)/|site-packages", text)
    assert text.count("<img") >= 3
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert max(map(len, cell.source.splitlines())) <= 100, "A longer line is cut off in JupyterLab."
            if "@course.play" in cell.source:
                assert "A still picture" in cell.outputs[-1].data["text/html"]


@each_lesson
def test_it_has_every_part_of_a_lesson(path):
    cells = read(path).cells
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert re.match(r"# .*\n\n\*\*[^*]*\?\*\*", prose) and "$$" in prose
    assert "also after you reopen the lesson" in cells[0].source
    predictions = re.findall(r"> \*\*Predict\.\*\*.*(?:\n>.*)*", prose)
    assert predictions and all(each.count("✓") == 1 and "✗" in each for each in predictions)
    assert all(path.with_name(target).exists() for target in re.findall(r"\]\((.*?)\)", prose))


@each_lesson
def test_it_uses_only_public_names(path):
    public = {name: {*import_module(name).__all__} for name in ("explorer", "explorer.course", "explorer.testing")}
    public["explorer"].add("course")
    public["course"] = public["explorer.course"]
    for node in ast.walk(ast.parse("\n".join(code_of(read(path))))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("explorer"):
            assert {each.name for each in node.names} <= public[node.module]
        if isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")
            assert node.attr in public.get(getattr(node.value, "id", ""), [node.attr])


@pytest.mark.parametrize(
    ("word", "meaning"),
    [
        ("ONNX", "**ONNX**, a file format"),
        ("Sketch", "A `Sketch` writes"),
        ("Gemm", "is ONNX's fully connected layer"),
        ("opset", "**opset**: the version"),
        ("shift", "**shift** $t$, a number to add"),
        ("γ|gamma", "(gamma)"),
        ("β|beta", "(beta)"),
        ("ε|epsilon", "(epsilon)"),
        ("ulp", "*unit in the last place*"),
    ],
)
def test_a_word_is_explained_where_it_first_appears(word, meaning):
    cells = (cell for path in LESSONS for cell in read(path).cells if not cell.source.startswith("import"))
    first = next(cell for cell in cells if re.search(rf"\b({word})\b", re.sub(r"base64,[^\"]*", "", str(cell))))
    assert meaning in first.source


def test_only_an_unedited_copy_is_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.chdir(tmp_path)
    tour = read(notebooks.copy_lessons())
    notebooks.trust_lessons()
    notary = import_module("nbformat.sign").NotebookNotary()
    assert notary.check_signature(tour)
    tour.cells[0].source += "An edit."
    assert not notary.check_signature(tour)
    notary.store.close()
