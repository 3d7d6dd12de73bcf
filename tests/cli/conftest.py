import sys
from typing import NamedTuple

import onnx
import pytest

import explorer
from explorer.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def words(self):
        return " ".join(self.out.split())

    def assert_refused(self, cause):
        assert (self.status, self.out) == (2, "")
        assert sum(line.startswith("Error: ") for line in self.err.splitlines()) == 1
        assert cause in self.err
        assert "Traceback" not in self.err
        assert "fault in Rewrite Explorer" not in self.err


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command in a folder that holds model.onnx."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    onnx.save(explorer.example("mobile_block"), "model.onnx")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["rewrite-explorer", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return Result(ending.value.code or 0, *capfd.readouterr())

    return call


@pytest.fixture
def pass_file(tmp_path):
    """Writes mine.py, with a pass that rewrites Relu. The rewrite's own line is line 9."""

    def write(rewrite='return out.op("Max", m.x, out.constant(0.0, like=m.x))'):
        lines = ["from explorer import Pass, op", 'print("loading")', "", "class SpellRelu(Pass):"]
        lines += ['    """Relu is a maximum."""', '    pattern = op.Relu("x")', "", "    def rewrite(self, m, out):"]
        (tmp_path / "mine.py").write_text("\n".join([*lines, f"        {rewrite}", ""]))
        return "mine.py"

    return write
