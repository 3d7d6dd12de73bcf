import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import nbformat
import pytest

import explorer
from explorer.cli import notebooks


@pytest.fixture
def launched(monkeypatch):
    calls = []
    monkeypatch.setattr("explorer.cli.lab_command._launch", lambda *arguments: calls.append(arguments))
    return calls


def test_lessons_are_copied_and_edits_survive(cli, launched, tmp_path, monkeypatch):
    lessons = tmp_path / "package" / "lessons"
    lessons.mkdir(parents=True)
    for name in ("01_tour.ipynb", "02_more.ipynb"):
        (lessons / name).write_text("as shipped")
    monkeypatch.setattr(notebooks, "_PACKAGE", lessons.parent)
    cli("lab")
    tour, more = sorted(notebooks.LESSONS_FOLDER.iterdir())
    tour.write_text("edited")
    more.unlink()
    cli("lab", "--no-browser", "--port", "9999")
    assert (tour.read_text(), more.read_text()) == ("edited", "as shipped")
    assert launched == [(tour, []), (tour, ["--no-browser", "--port", "9999"])]


@pytest.mark.parametrize("inside", ["rewrite-explorer-lessons", "rewrite-explorer-lessons/notes", "renamed"])
def test_lab_inside_the_lessons_opens_them_and_nests_no_copy(cli, launched, tmp_path, monkeypatch, inside):
    cli("lab")
    folder = notebooks.LESSONS_FOLDER.rename(Path(inside).parts[0]).resolve()
    (folder / "02_constant_folding.ipynb").unlink()
    Path(inside).mkdir(exist_ok=True)
    monkeypatch.chdir(inside)
    cli("lab")
    assert launched[1][0].resolve() == folder / "01_tour.ipynb" and Path.cwd() == folder
    assert list(tmp_path.rglob("02_*.ipynb")) == [folder / "02_constant_folding.ipynb"]


@pytest.mark.skipif(os.name == "nt", reason="The command is a POSIX shell's.")
def test_lab_says_how_to_get_its_command_on_the_path(cli, launched, tmp_path, monkeypatch):
    scripts = tmp_path / "my venv"
    scripts.mkdir()
    for name in ("activate", "rewrite-explorer"):
        (scripts / name).touch(0o755)
    monkeypatch.setattr(sys, "executable", str(scripts / "python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert f"source '{scripts}/activate'" in " ".join(cli("lab").out.split())
    monkeypatch.setenv("PATH", str(scripts))
    assert "activate" not in cli("lab").out


def test_the_starter_runs_whatever_the_model_is_called(cli, launched, pass_file):
    name = "it's \"); raise SystemExit #\\ 卷.onnx"
    os.rename("model.onnx", name)
    cli("lab", name, "--passes", f"{pass_file()},fuse_conv_mul", "--port=1", "--fold-limit", "2KiB")
    ((path, extras),) = launched
    names = {}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    assert extras == ["--port=1"]
    assert {step.pass_name for step in names["ex"].steps} == {"spell_relu", "fuse_conv_mul"}
    assert len([*Path().glob("*_rewritten.onnx"), *Path().glob("*_report.html")]) == 2


def test_the_notebook_for_two_models_runs_and_repairs_the_second(cli, launched):
    cli("lab", "model.onnx", "miscompiled_block", "--port=1")
    ((path, extras),) = launched
    names = {}
    for cell in nbformat.read(path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    assert (path.name, extras, names["result"].status) == ("compare_model.ipynb", ["--port=1"], "differs")
    assert explorer.compare("model.onnx", "model_repaired.onnx").run().verify().ok
    assert Path("model_repro/repro.py").is_file()


def test_a_starter_is_reused_only_for_the_same_model_and_never_overwritten(cli, launched):
    Path("explore_model.ipynb").write_text("someone else's")
    cli("lab", "model.onnx")
    own = launched[0][0]
    own.write_text(edited := own.read_text().replace("Run each cell", "My notes"))
    cli("lab", "model.onnx")
    cli("lab", "model.onnx", "--opset", "18")
    assert [path.name for path, _ in launched] == [f"explore_model_{n}.ipynb" for n in (2, 2, 3)]
    assert (Path("explore_model.ipynb").read_text(), own.read_text()) == ("someone else's", edited)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.onnx", "no file"),
        ("--opset 14", "name one first"),
        ("model.onnx other.onnx", "no file at other"),
        ("model.onnx model.onnx third.onnx", "one too many"),
        ("--by onnxsim", "name one first"),
        ("model.onnx model.onnx --opset 14", "opset cannot be set"),
    ],
)
def test_lab_starts_nothing_on_bad_input(cli, launched, arguments, cause):
    cli("lab", *arguments.split()).assert_refused(cause)
    assert (launched, os.listdir()) == ([], ["model.onnx"])


def test_jupyterlab_starts_on_the_notebook_with_this_python(cli, tmp_path):
    foreign = tmp_path / "data" / "kernels" / "python3"
    foreign.mkdir(parents=True)
    (foreign / "kernel.json").write_text('{"argv": ["another-python"], "display_name": "Other", "language": "python"}')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind.lower()) for kind in ("DATA", "CONFIG", "RUNTIME")}
    environment = {**os.environ, **homes, "JUPYTER_TOKEN": "test", "JUPYTER_PREFER_ENV_PATH": "0"}
    flags = ["--no-browser", "--ip", "127.0.0.1", "--port", str(port), "--ServerApp.port_retries=0", "-y"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", "token test")]
    with subprocess.Popen([sys.executable, "-m", "explorer", "lab", "model.onnx", *flags], env=environment) as server:
        try:
            while server.poll() is None:
                try:
                    landing = opener.open(f"http://127.0.0.1:{port}/", timeout=60).url
                    break
                except urllib.error.HTTPError:
                    raise
                except OSError:
                    time.sleep(0.1)
            kernels = json.load(opener.open(f"http://127.0.0.1:{port}/api/kernelspecs", timeout=60))
        finally:
            server.send_signal(signal.SIGTERM)
    assert landing.partition("?")[0].endswith("/lab/tree/explore_model.ipynb")
    assert kernels["kernelspecs"]["python3"]["spec"]["argv"][0] == sys.executable


def test_serve_hands_its_flags_to_the_app(cli, monkeypatch):
    calls = []
    monkeypatch.setattr("explorer.ui.app.serve", lambda *arguments, **options: calls.append((arguments, options)))
    cli("serve")
    cli("serve", "model.onnx", "--port", "7", "--no-browser", "--passes", "lower", "--opset", "18")
    assert calls == [((None, 5006, True), {}), (("model.onnx", 7, False), {"passes": ["lower"], "opset": 18})]


def test_serve_refuses_a_bad_model_or_pass(cli):
    cli("serve", "missing.onnx", "--no-browser").assert_refused("no file")
    cli("serve", "--passes", "lover", "--no-browser").assert_refused("'lower'")
