import numpy as np
import pytest

import explorer
from explorer import ExplorerError, Sketch


def embedding():
    g = Sketch()
    rows = g.Gather(g.weight(7, 4), g.input("batch", "tokens", name="ids", dtype="int64"))
    return explorer.load(g.model(g.Add(rows, g.input("batch", "tokens", 4)))).run()


GOOD = {"ids": np.array([[1, 2]]), "x": np.ones((1, 2, 4), np.float32)}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([GOOD["ids"]], "a dict of arrays by name, or paths, not list"),
        ({**GOOD, "id": 1}, "no input named 'id'. Did you mean 'ids'"),
        ({"ids": GOOD["ids"]}, r"also needs x: float32\[batch, tokens, 4\]"),
        ({**GOOD, "x": np.ones((1, 2, 4))}, "the array given is float64"),
        ({**GOOD, "ids": [[1.5, 2]]}, "the array given is float64"),
        ({**GOOD, "ids": ["hello"]}, "The input ids is int64"),
        ({**GOOD, "ids": "hello"}, "hello cannot be read"),
        ({**GOOD, "ids": [[1], [2, 3]]}, "is no array"),
        ({**GOOD, "x": np.ones((2, 4), np.float32)}, r"has shape \[2, 4\]"),
        ({**GOOD, "ids": [[1, 700]]}, "does not run on these inputs. Gather gather"),
    ],
)
def test_bad_inputs_get_one_clear_error(inputs, message):
    with pytest.raises(ExplorerError, match=message):
        embedding().verify(inputs)


def test_lists_and_npz_files_are_taken(tmp_path):
    np.savez(tmp_path / "x.npz", **GOOD)
    assert embedding().verify(np.load(tmp_path / "x.npz")).ok
    assert embedding().verify({name: array.tolist() for name, array in GOOD.items()}).ok


def test_generated_indices_are_in_range_and_labels_get_one_length():
    result = embedding().verify()
    assert result.ok and result.notes == ("The inputs were generated: ids [2, 12] and x [2, 12, 4].",)


def test_a_length_is_taken_from_the_runtimes_complaint():
    g = Sketch()
    result = explorer.load(g.model(g.Gemm(g.input("n", "features"), g.weight(37, 2)))).verify()
    assert result.ok and "37]" in result.notes[0]


def test_a_model_that_takes_no_guess_asks_for_inputs():
    g = Sketch()
    ex = explorer.load(g.model(g.Gather(g.weight(5), g.Sub(g.input(1, dtype="int64"), 1000))))
    result = ex.verify()
    assert result.status == "not checked" and "Give it your own" in result.notes[0]
    assert ex.verify({"x": [1002]}).ok
    assert ex.verify({"x": [0]}).status == "not checked"


def test_many_open_axes_get_short_lengths():
    g = Sketch()
    result = explorer.load(g.model(g.Identity(g.Relu(g.input("a", "b", "c", "d", "e"))))).run().verify()
    assert result.ok
    assert "x [2, 8, 8, 8, 8]" in result.notes[0]


def test_a_guess_that_leaves_memory_uninitialised_is_passed_over():
    """The slice is empty unless the batch is 1, and beside an empty operand onnxruntime checks no shape."""
    g = Sketch()
    data = g.input("n", 4)
    first_row = g.Slice(data, g.Sub(g.Mul(g.Shape(data, end=1), [2]), [2]), [2**40])
    result = explorer.load(g.model(g.Identity(g.Concat(data, first_row, axis=1)))).run().verify()
    assert result.ok
    assert "x [1, 4]" in result.notes[0]


def test_short_lengths_whose_product_is_squared_are_passed_over():
    g = Sketch()
    column = g.Reshape(g.input("n", 3, "h", "w"), [-1, 1])
    result = explorer.load(g.model(g.Identity(g.ReduceMax(g.Mul(column, g.Transpose(column)))))).run().verify()
    assert result.ok
    assert "x [2, 3, 3, 64]" in result.notes[0]


def test_a_length_that_is_unknown_and_squared_stays_short():
    g = Sketch()
    column = g.Transpose(g.NonZero(g.Reshape(g.input("n", "h", "w"), [-1])))
    result = explorer.load(g.model(g.Identity(g.ReduceMax(g.Mul(column, g.Transpose(column)))))).run().verify()
    assert "x [2, 8, 8]" in result.notes[0]
