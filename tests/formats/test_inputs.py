"""Inputs from files reach the input that they are meant for, or are refused."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import explorer
from explorer import formats
from explorer.formats.input_files import read_inputs

A, B, N = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8]]), np.int64([3])


def model(inputs="float[2,2] a, float[2,2] b, int64[1] n", defaults=""):
    header = '<ir_version: 9, opset_import: ["" : 17]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (float[2,2] y) {defaults} {{ y = Identity(a) }}")


def pb(path, array, name=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(array, name), path)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arrays").mkdir()
    Path("empty").mkdir()
    for index, (name, array) in enumerate({"a": A, "b": B, "n": N}.items()):
        np.save(f"arrays/{name}.npy", array)
        np.save(f"x{index}.npy", array)
        pb(f"zoo/test_data_set_0/input_{index}.pb", array)
        pb(f"stale/input_{index}.pb", array, f"old_{index}")
        pb(f"reversed/input_{2 - index}.pb", array, name)
    pb("zoo/test_data_set_0/output_0.pb", A, "y")
    np.savez("all.npz", a=A, b=B, n=N)
    np.savez("lr=1.npz", a=np.asfortranarray(A), b=B.astype(">f4"), n=N)
    np.savez("unnamed.npz", N, B)


@pytest.mark.parametrize(
    "given",
    [
        "all.npz",
        "lr=1.npz",
        Path("arrays"),
        "zoo/test_data_set_0/",
        "zoo",
        "stale",
        "reversed",
        ["x2.npy", "b=x1.npy", "x0.npy"],
        ["unnamed.npz", "arrays/a.npy"],
        ["a=all.npz", "reversed/input_1.pb", "n=stale/input_2.pb"],
        {"a": A, "b": "x1.npy", "n": Path("stale/input_2.pb")},
    ],
)
def test_each_array_finds_its_input(given):
    read = read_inputs(given, formats.read(model()))
    assert {name: (each.dtype, each.tobytes("A")) for name, each in read.items()} == {
        name: (each.dtype, each.tobytes()) for name, each in {"a": A, "b": B, "n": N}.items()
    }


def test_positions_pass_over_defaults_and_outrank_the_names_that_keras_gives():
    graph = formats.read(model("float w, float[2,2] input_1, float[2,2] a, int64[1] n", "<float w = {1}>"))
    np.testing.assert_equal(read_inputs("zoo", graph), {"input_1": A, "a": B, "n": N})


def test_text_sequences_optionals_and_maps():
    inputs = "float[2,2] a, seq(float[2,2]) s, optional(int64[1]) o, map(int64, float) m, string[1] t"
    graph = formats.read(model(inputs))
    pb("set/input_0.pb", A)
    scores = numpy_helper.from_dict({np.int64(4): np.float32(0.5)})
    for index, message in enumerate([numpy_helper.from_list([A, B]), numpy_helper.from_optional(N), scores], 1):
        Path(f"set/input_{index}.pb").write_bytes(message.SerializeToString())
    np.save("words.npy", np.array(["é".encode()]))
    expected = {"a": A, "s": [A, B], "o": N, "m": {4: 0.5}, "t": np.array(["é"], object)}
    np.testing.assert_equal(read_inputs(["set", "words.npy"], graph), expected)
    assert read_inputs({"t": "words.npy"}, graph) == {"t": "words.npy"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["x0.npy", "x1.npy", "x2.npy"], "could be a or b"),
        (["all.npz", "x0.npy"], "has its data already"),
        (["all.npz", "a=x0.npy"], "Both a in all.npz and x0.npy"),
        ("doubles.npy", "fits none"),
        ("arrays/a.npy", "also needs"),
        ("aa=x0.npy", "no input named 'aa'"),
        ("a=unnamed.npz", "holds 2 arrays"),
        ("a=arrays", "it is a folder"),
        ("a=missing.npy", "missing.npy cannot be read"),
        ("zoo/test_data_set_0/output_0.pb", "an output of the model"),
        ("empty", "holds no inputs"),
        ("two", "2 sets of inputs"),
        ("objects.npy", "pickled"),
        ("inputs.pkl", "pickled"),
        ("tensor.pt", "PyTorch"),
        ("cut.npy", "cut.npy cannot be read"),
        ("cut.pb", "cut short"),
        ("model.pb", "no ONNX tensor"),
        ("outside.pb", "in another file"),
        ("", "empty"),
        ([A], "not list"),
    ],
)
def test_what_is_ambiguous_or_unreadable_is_refused(given, cause):
    np.save("doubles.npy", np.zeros((2, 2)))
    np.save("objects.npy", {"a": A})
    Path("inputs.pkl").write_bytes(pickle.dumps(A))
    with zipfile.ZipFile("tensor.pt", "w") as archive:
        archive.writestr("tensor/data.pkl", pickle.dumps(A))
    Path("cut.npy").write_bytes(Path("x0.npy").read_bytes()[:-4])
    Path("cut.pb").write_bytes(Path("stale/input_0.pb").read_bytes()[:-4])
    onnx.save(model(), "model.pb")
    onnx.save_tensor(onnx.TensorProto(data_type=1, data_location=onnx.TensorProto.EXTERNAL), "outside.pb")
    for index in range(2):
        pb(f"two/test_data_set_{index}/input_0.pb", A)
    with pytest.raises(explorer.ExplorerError, match=cause):
        explorer.load(model()).verify(given)
