"""A large file stays on disk. Whatever then happens to it, the result is the right model or a clear error."""

import gc
import os
import time
from pathlib import Path

import onnx
import pytest

import explorer
from explorer.formats.onnx import source_file
from tests.support import assert_close, run, saved, seeded_inputs, sketched

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Elsewhere every file is read whole")

WIDTH = 600
CHANGED = "has changed since the model was opened"


def layers(g):
    fused = g.Mul(g.MatMul(g.input(2, WIDTH), g.weight(WIDTH, WIDTH)), g.weight(WIDTH))
    return g.MatMul(g.Tanh(fused), g.weight(WIDTH, WIDTH, name="untouched"))


MODEL, OTHER = (sketched(layers, seed=seed) for seed in (0, 1))


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(source_file, "LARGE_FILE_BYTES", 2**20)
    monkeypatch.setattr(source_file, "SETTLING_SECONDS", 0.03)
    onnx.save(MODEL, tmp_path / "model.onnx")
    time.sleep(0.05)
    return tmp_path / "model.onnx"


@pytest.fixture
def bytes_read(monkeypatch):
    lengths, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda file, length, at: lengths.append(length) or pread(file, length, at))
    return lengths


def test_only_the_weights_that_a_step_takes_are_read_before_saving(path, bytes_read):
    ex = explorer.load(path)
    assert not bytes_read
    ex.run()
    assert 4 * WIDTH**2 <= sum(bytes_read) < 4 * WIDTH**2 + 4096
    assert saved(ex) == saved(explorer.load(MODEL).run())
    assert saved(ex.goto(0)) == MODEL


def replaced(path):
    onnx.save(OTHER, path.with_name("other.onnx"))
    path.with_name("other.onnx").replace(path)


def moved_aside(path):
    path.rename(path.with_name("old.onnx"))
    onnx.save(OTHER, path)


def linked(path):
    path.with_name("link").hardlink_to(path)


def protected(path):
    path.chmod(0o400)


@pytest.mark.parametrize("mishap", [Path.unlink, replaced, moved_aside, linked, protected])
def test_a_file_that_keeps_its_bytes_is_still_read(path, mishap):
    ex = explorer.load(path)
    mishap(path)
    assert ex.run().verify().ok
    assert_close(run(saved(ex), seeded_inputs(MODEL)), run(MODEL, seeded_inputs(MODEL)))


def test_the_source_can_be_saved_over_and_back(path):
    ex = explorer.load(path).run()
    assert len(onnx.load(ex.save(path)).graph.node) == 3
    assert onnx.load(ex.goto(0).save(path)) == MODEL


def overwritten(path):
    onnx.save(OTHER, path)


def overwritten_and_backdated(path):
    status = path.stat()
    overwritten(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def overwritten_and_removed(path):
    overwritten(path)
    path.unlink()


def emptied(path):
    path.write_bytes(b"")


@pytest.mark.parametrize("mishap", [overwritten, overwritten_and_backdated, overwritten_and_removed, emptied])
def test_a_file_that_is_written_into_gives_an_error_and_no_model(path, tmp_path, mishap):
    fresh, finished = explorer.load(path), explorer.load(path).run()
    mishap(path)
    for action in (fresh.run, finished.verify, lambda: finished.save(tmp_path / "result.onnx")):
        with pytest.raises(explorer.ModelError, match=CHANGED):
            action()
    assert not fresh.steps
    assert {each.name for each in tmp_path.iterdir()} <= {"model.onnx"}


@pytest.mark.parametrize("is_external", [False, True])
def test_a_harmless_change_does_not_hide_a_later_write(path, tmp_path, is_external):
    if is_external:
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    ex, weights = explorer.load(path), tmp_path / "weights" if is_external else path
    time.sleep(0.05)
    linked(weights)
    assert_close(run(ex.save(tmp_path / "first.onnx"), seeded_inputs(MODEL)), run(MODEL, seeded_inputs(MODEL)))
    time.sleep(0.05)
    status = weights.stat()
    weights.write_bytes(bytes(status.st_size))
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(explorer.ModelError, match=CHANGED):
        ex.save(tmp_path / "second.onnx")


def test_a_file_that_was_only_just_written_is_read_whole(path, monkeypatch):
    monkeypatch.setattr(source_file, "SETTLING_SECONDS", 3600)
    ex = explorer.load(path)
    overwritten(path)
    assert saved(ex) == MODEL


def test_a_truncated_file_is_refused(path):
    os.truncate(path, path.stat().st_size - 9000)
    time.sleep(0.05)
    with pytest.raises(explorer.ModelError, match="truncated"):
        explorer.load(path)


def test_the_file_is_closed_with_its_model(path):
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    ex = explorer.load(path).run()
    assert ex.steps[0].tensors[0].after.size
    assert len(os.listdir("/dev/fd")) == before + 1
    del ex
    gc.collect()
    assert len(os.listdir("/dev/fd")) == before


def test_dropped_models_do_not_pile_up_in_a_loop(path, monkeypatch):
    monkeypatch.setattr("explorer.process._BYTES_BETWEEN_COLLECTIONS", 2 * path.stat().st_size)
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    for _ in range(10):
        explorer.load(path).run()
        assert len(os.listdir("/dev/fd")) <= before + 2


def test_a_fold_does_not_follow_changes_to_external_data(tmp_path):
    """A Transpose of mapped numbers is a view of the file."""
    model = sketched(lambda g: g.Add(g.input(WIDTH), g.Transpose(g.weight(WIDTH, WIDTH))))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    ex = explorer.load(tmp_path / "model.onnx").run()
    time.sleep(0.05)
    with (tmp_path / "weights").open("r+b") as file:
        file.write(bytes(4 * WIDTH))
    with pytest.raises(explorer.ModelError, match=CHANGED):
        ex.save(tmp_path / "result.onnx")
