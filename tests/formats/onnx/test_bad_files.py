import errno
import os
import pickle
from collections import Counter

import onnx
import pytest

import explorer
from explorer import ModelError
from explorer.formats.onnx import reader
from tests.onnx_mutations import outcome
from tests.support import sketched


def small():
    return sketched(lambda g: g.Relu(g.Mul(g.MatMul(g.input(2, 32), g.weight(32, 32)), 2.0)))


def edited(edit):
    model = small()
    edit(model.graph)
    return model.SerializeToString()


BAD_FILES = {
    "is empty": b"",
    "truncated": small().SerializeToString()[:300],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "PyTorch checkpoint": pickle.dumps({"weight": [1.0]}),
    "safetensors": (2).to_bytes(8, "little") + b'{"w":{}}',
    "HTML page": b"\n<!DOCTYPE html><html>",
    "not an ONNX, TFLite or Circle model": b"just some words\n",
    "cycle": edited(lambda graph: graph.node[0].input.__setitem__(0, "relu_out")),
    "nowhere is undefined": edited(lambda graph: graph.node[0].input.__setitem__(0, "nowhere")),
    "defined twice": edited(lambda graph: graph.node[0].output.__setitem__(0, "x")),
    "but holds 4,096": edited(lambda graph: graph.initializer[0].dims.__setitem__(0, 10**12)),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_its_cause_named(tmp_path, cause):
    (tmp_path / "model.onnx").write_bytes(BAD_FILES[cause])
    with pytest.raises(ModelError, match=cause):
        explorer.load(tmp_path / "model.onnx")


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(ModelError, match="There is no file"):
        explorer.load(tmp_path / "model.onnx")
    with pytest.raises(ModelError, match="a folder"):
        explorer.load(tmp_path)


@pytest.mark.parametrize(
    ("location", "cause"),
    [("gone.bin", "is missing"), ("short.bin", "too short"), ("../data.bin", "outside"), ("link.bin", "outside")],
)
def test_bad_external_data(tmp_path, location, cause):
    folder, model = tmp_path / "model", small()
    folder.mkdir()
    onnx.save(model, tmp_path / "whole.onnx", save_as_external_data=True, location="data.bin")
    (folder / "short.bin").write_bytes(bytes(100))
    (folder / "link.bin").symlink_to(tmp_path / "data.bin")
    model.graph.initializer[0].external_data[0].value = location
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match=cause):
        explorer.load(folder / "model.onnx")
    with pytest.raises(ModelError, match="only for a model opened by its path"):
        explorer.load(model.SerializeToString())


def test_limits_are_stated(monkeypatch):
    def nested(g):
        return g.If(True, then_branch=g.body(lambda: g.Neg(1.0)), else_branch=g.body(lambda: g.Neg(1.0)))

    monkeypatch.setattr(reader, "MAX_NESTING", 0)
    with pytest.raises(ModelError, match="nested more than 0 deep"):
        explorer.load(sketched(nested))
    monkeypatch.setattr(reader, "MAX_NODES", 2)
    with pytest.raises(ModelError, match="more than 2 nodes"):
        explorer.load(small())


@pytest.mark.parametrize("is_external", [False, True])
def test_a_full_disk_leaves_the_old_files_as_they_were(tmp_path, monkeypatch, is_external):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    onnx.save(small(), tmp_path / "m.onnx", save_as_external_data=is_external, location="m.onnx.data")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ModelError, match="No space left"):
        explorer.load(tmp_path / "m.onnx").run().save(tmp_path / "m.onnx")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_file_gives_a_model_or_a_clear_error():
    outcomes = Counter(map(outcome, range(300)))
    assert min(outcomes["opened"], outcomes["refused"]) > 50
