"""Saving harms no model: not the source, not a copy of it, and not the old result."""

import errno
import mmap
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pytest

import explorer
from explorer.errors import ModelError
from explorer.formats import paths
from explorer.formats.onnx import files
from tests.support import assert_close, run, seeded_inputs, sketched

MODEL = sketched(lambda g: g.Mul(g.MatMul(g.input(2, 32), g.weight(32, 32)), g.weight(32)))
INPUTS = seeded_inputs(MODEL)


def external(name="m.onnx", location="m.onnx.data"):
    model = onnx.load_from_string(MODEL.SerializeToString())
    onnx.save(model, name, save_as_external_data=True, location=location)
    return Path(name)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path / "models")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_works(path, nodes):
    model = onnx.load(path)
    assert len(model.graph.node) == nodes
    assert_close(run(model, INPUTS), run(MODEL, INPUTS))


@pytest.mark.parametrize("name", ["m.onnx.data", "here/m.onnx.data", "soft.html", "hard.html", "other.bin", "sub/w"])
def test_no_output_takes_the_place_of_weights(name):
    ex = explorer.load(external()).run()
    Path("sub").mkdir()
    Path("here").symlink_to(".")
    Path("soft.html").symlink_to("m.onnx.data")
    Path("hard.html").hardlink_to("m.onnx.data")
    external("other.onnx", "other.bin")
    external("above.onnx", "sub/w")
    before = contents()
    with pytest.raises(ModelError, match="holds the weights of"):
        (ex.report if name.endswith(".html") else ex.save)(name)
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sub/", "names a folder"),
        ("sub/.", "names a folder"),
        ("", "a name"),
        ("a\0b", "null character"),
        ("x.ort", "onnxruntime's own format"),
        ("~no-such-user/x.onnx", "no folder"),
        ("x" * 248 + ".onnx", "too long"),
        ("\udcff.onnx", "not UTF-8"),
        (None, "by its path"),
    ],
)
def test_a_bad_name_is_refused_before_any_weight_is_copied(monkeypatch, name, cause):
    ex, before = explorer.load(external()), contents()
    monkeypatch.setattr(files, "write_external_data", lambda *_: pytest.fail("The copying started"))
    with pytest.raises(ModelError, match=cause):
        ex.save(name)
    assert contents() == before


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("copy", ["backup.onnx", "m.onnx~", "hard.onnx", "m.json", "m.textproto", "m.onnxtxt"])
def test_a_copy_keeps_the_data_that_it_shares(copy):
    source = external()
    if copy == "hard.onnx":
        os.link(source, copy)
    else:
        onnx.save(onnx.load(source, load_external_data=False), copy)
    for _ in range(2):
        explorer.load(source).run().save(source)
    assert_works(source, 1)
    assert_works(copy, 2)
    assert set(os.listdir()) == {"m.onnx", "m.onnx.data", "m.onnx.2.data", copy}


def test_a_copy_of_an_earlier_result_keeps_its_data():
    ex = explorer.load(external())
    shutil.copy(ex.save("out.onnx"), "kept.onnx")
    assert_works(ex.run().save("out.onnx"), 1)
    assert_works("kept.onnx", 2)


def test_a_model_is_never_taken_for_old_data_nor_old_data_for_a_model():
    ex = explorer.load(external()).run()
    onnx.save(MODEL, "a.onnx.data")
    Path("b.onnx.data").write_bytes(MODEL.SerializeToString()[:99])
    assert_works(ex.save("a.onnx"), 1)
    assert_works("a.onnx.data", 2)
    assert_works(ex.save("b.onnx"), 1)
    assert not Path("b.onnx.2.data").exists()


def test_a_link_follows_the_model_and_saving_to_a_link_leaves_the_model():
    Path("latest.onnx").symlink_to(external())
    explorer.load("latest.onnx").run().save("m.onnx")
    assert_works("latest.onnx", 1)
    assert set(os.listdir()) == {"m.onnx", "m.onnx.data", "latest.onnx"}
    external("n.onnx", "link.onnx.data")
    Path("link.onnx").symlink_to("n.onnx")
    assert_works(explorer.load("link.onnx").run().save("link.onnx"), 1)
    assert_works("n.onnx", 2)


def test_another_case_is_the_same_name_only_where_the_folder_lists_one(monkeypatch):
    os.link(external(), "M.ONNX")
    assert not paths.replaces(Path("M.ONNX"), Path("m.onnx"))
    monkeypatch.setattr(os, "listdir", lambda _: ["m.onnx"])
    assert paths.replaces(Path("M.ONNX"), Path("m.onnx"))


def test_every_open_model_outlives_its_overwritten_source():
    one, other = explorer.load(external()), explorer.load("m.onnx")
    one.run().save("m.onnx")
    assert other.run().verify().ok
    assert_works(other.goto(0).save("original.onnx"), 2)
    assert_works(one.goto(0).save("m.onnx"), 2)
    assert_works(one.run().save("m.onnx"), 1)
    assert set(os.listdir()) == {"m.onnx", "m.onnx.data", "original.onnx", "original.onnx.data"}


def on_rename(monkeypatch, action):
    """Calls `action` with both paths before each rename."""
    rename = os.replace

    def watched(origin, destination):
        action(Path(origin), Path(destination))
        rename(origin, destination)

    monkeypatch.setattr(os, "replace", watched)


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_rename_puts_all_back_and_never_mixes_old_and_new(monkeypatch, failing):
    ex, before, count = explorer.load(external()).run(), contents(), iter(range(99))

    def fail(origin, destination):
        if Path("m.onnx").exists():
            assert_works("m.onnx", 2)
        if origin != destination and next(count) == failing:
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    on_rename(monkeypatch, fail)
    with pytest.raises(ModelError, match="Input/output error"):
        ex.save("m.onnx")
    assert contents() == before


def test_ctrl_c_leaves_the_old_files_or_the_new(monkeypatch):
    ex, before = explorer.load(external()).run(), contents()
    with monkeypatch.context() as writing, pytest.raises(KeyboardInterrupt):
        writing.setattr(files.ModelWriter, "encoded", lambda *_: signal.raise_signal(signal.SIGINT))
        ex.save("m.onnx")
    assert contents() == before
    on_rename(monkeypatch, lambda origin, destination: origin != destination and signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        ex.save("m.onnx")
    assert contents().keys() == before.keys()
    assert_works("m.onnx", 1)


@pytest.fixture
def windows(monkeypatch):
    """A file that is open or mapped can be neither renamed nor replaced. Python keeps a mapped file open."""
    if not Path("/proc/self/fd").is_dir():
        pytest.skip("Open files are listed through /proc.")

    def refuse_open_files(*both):
        for descriptor in Path("/proc/self/fd").iterdir():
            for path in both:
                with suppress(FileNotFoundError):
                    if descriptor.samefile(path):
                        raise PermissionError(errno.EACCES, "The file is being used by another process")

    on_rename(monkeypatch, refuse_open_files)


def test_on_windows_the_source_is_saved_over_while_its_weights_are_mapped(windows):
    ex, mapped = explorer.load(external()), np.memmap("m.onnx.data", mode="r")
    assert_works(ex.run().save("m.onnx"), 1)
    del mapped
    assert_works(ex.goto(0).save("m.onnx"), 2)
    assert set(os.listdir()) == {"m.onnx", "m.onnx.data", "m.onnx.2.data"}


def test_on_windows_a_model_that_a_program_has_mapped_is_refused(windows):
    ex, before = explorer.load(external()).run(), contents()
    with open("m.onnx", "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with mapped, pytest.raises(ModelError, match="open in a program"):
        ex.save("m.onnx")
    assert contents() == before


def test_on_windows_a_large_tflite_model_is_saved_over_its_source(windows, monkeypatch):
    source = explorer.load(explorer.example("lite_block")).save("m.tflite")
    monkeypatch.setattr("explorer.formats.tflite.files._MOST_BYTES_IN_MEMORY", 0)
    ex = explorer.load(source)
    before = len(ex.nodes)
    assert len(explorer.load(ex.run().save(source)).nodes) == len(ex.nodes) < before


def test_a_large_tflite_model_does_not_follow_changes_to_its_file(monkeypatch):
    source = explorer.load(explorer.example("lite_block")).save("m.tflite")
    expected = explorer.load(source).run().save("expected.tflite").read_bytes()
    monkeypatch.setattr("explorer.formats.tflite.files._MOST_BYTES_IN_MEMORY", 0)
    ex = explorer.load(source)
    source.write_bytes(bytes(source.stat().st_size))
    assert ex.run().save("result.tflite").read_bytes() == expected


def test_a_large_tflite_model_that_cannot_be_copied_says_where(monkeypatch):
    source = explorer.load(explorer.example("lite_block")).save("m.tflite")
    monkeypatch.setattr("explorer.formats.tflite.files._MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("tempfile.tempdir", "missing")
    with pytest.raises(ModelError, match=r"a copy in missing \(set TMPDIR"):
        explorer.load(source)


def test_new_weights_are_as_private_as_the_model_that_they_replace():
    source = external(location="weights.bin")
    source.chmod(0o600)
    explorer.load(source).run().save(source)
    assert [os.stat(each).st_mode & 0o777 for each in (source, "m.onnx.data")] == [0o600, 0o600]


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
def test_text_that_would_lose_a_tensor_is_refused():
    model = onnx.load_from_string(MODEL.SerializeToString())
    values, indices = onnx.numpy_helper.from_array(np.float32([2]), "s"), onnx.numpy_helper.from_array(np.int64([1]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [3]))
    with pytest.raises(ModelError, match="cannot hold this model"):
        explorer.load(model).save("m.onnxtxt")
    assert not contents()
