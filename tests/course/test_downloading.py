"""pip is pointed at a folder of wheels, or at a port of the test's own that takes no connection."""

import os
import socket
import zipfile

import pytest

from explorer import ExplorerError, course


@pytest.fixture(autouse=True)
def target(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "models-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("models/small.onnx", "weights")
        wheel.writestr("models-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        wheel.writestr(
            "models-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: models\nVersion: 1.0\nRequires-Python: <3.5\n",
        )
    for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return tmp_path / "small.onnx"


def test_a_package_for_an_older_python_gives_its_file_once(target):
    assert course.download("models==1.0", "models/small.onnx", target).read_text() == "weights"
    target.write_text("edited")
    assert course.download("models==1.0", "models/small.onnx", target).read_text() == "edited"


@pytest.mark.parametrize(
    ("requirement", "cause"), [("models==2.0", "No matching distribution"), ("models==1.0", "has no file large.onnx")]
)
def test_a_failure_names_its_cause(target, requirement, cause):
    with pytest.raises(ExplorerError, match=cause) as caught:
        course.download(requirement, "large.onnx", target)
    assert "offline" not in str(caught.value) and not target.exists()


def test_only_a_broken_connection_is_called_offline(target, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        with pytest.raises(ExplorerError, match=r"cannot reach its package index .* offline"):
            course.download("models==2.0", "large.onnx", target)


def test_a_python_without_pip_is_told_so(target, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ExplorerError, match="has no pip"):
        course.download("models==1.0", "models/small.onnx", target)
