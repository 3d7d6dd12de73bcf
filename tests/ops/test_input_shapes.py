"""Named and partly fixed lengths in `input_shapes`."""

import numpy as np
import pytest

import explorer
from tests import lite_support as lite
from tests.support import op_counts, rewritten, saved, sketched

EQUAL = {"a": ["batch", "seq"], "b": ["batch", "seq"]}


def stretched(g):
    a, b = g.input("n", "m", name="a"), g.input(None, "k", name="b")
    return g.Add(a, g.Expand(g.Tanh(b), g.Shape(g.Relu(a))))


def declared(ex):
    return [
        [dim.dim_value or dim.dim_param for dim in each.type.tensor_type.shape.dim] for each in saved(ex).graph.input
    ]


def test_equal_names_are_equal_lengths():
    model = sketched(stretched)
    assert "Expand" in op_counts(rewritten(model))
    assert "Expand" in op_counts(rewritten(model, input_shapes={**EQUAL, "b": ["batch", "other"]}))
    ex = rewritten(model, input_shapes=EQUAL)
    assert op_counts(ex) == {"Tanh": 1, "Add": 1}
    assert declared(ex) == [["batch", "seq"]] * 2
    assert ex.verify().status == "same"
    assert saved(ex.goto(0)) == model


def test_a_name_reaches_sums_of_lengths():
    def build(g):
        a, b = g.input("n", name="a"), g.input("m", name="b")
        return g.Neg(g.Reshape(g.Concat(a, a, axis=0), g.Shape(g.Concat(a, b, axis=0))))

    assert op_counts(rewritten(sketched(build), input_shapes={"a": ["s"], "b": ["s"]})) == {"Concat": 1, "Neg": 1}


def test_a_gap_leaves_a_length_as_it_is():
    ex = rewritten(sketched(stretched), input_shapes={"a": [5, None], "b": [-1, 5]})
    assert declared(ex) == [[5, "m"], ["", 5]]
    assert ex.verify().status == "same"


def test_a_partial_shape_gives_an_unknown_rank():
    model = sketched(lambda g: g.Relu(g.input(2, 3)))
    for info in (*model.graph.input, *model.graph.output):
        info.type.tensor_type.ClearField("shape")
    ex = explorer.load(model, input_shapes={"x": [None, "seq", 3]}).run()
    assert (declared(ex), ex.verify().status) == ([["", "seq", 3]], "same")


def test_verify_refuses_inputs_that_break_a_name():
    ex = explorer.load(sketched(stretched), input_shapes=EQUAL).run()
    with pytest.raises(explorer.ExplorerError, match="seq is 3 in a and 1 in b"):
        ex.verify({"a": np.ones((2, 3), np.float32), "b": np.ones((2, 1), np.float32)})


def test_a_recipe_keeps_names_and_gaps(tmp_path):
    model = sketched(stretched)
    ex = explorer.load(model, input_shapes={"a": [None, "seq"], "b": [1, "seq"]}).run()
    assert saved(explorer.load(model, recipe=ex.save_recipe(tmp_path / "r.json")).run()) == saved(ex)


def test_a_tflite_input_is_partly_fixed():
    n = lite.Net()
    n.op("TANH", n.input(-1, -1, 3), shape=(-1, -1, 3))
    main = lite.parsed(lite.rewritten(n.bytes(), input_shapes={"x0": [5, "seq", None]})).subgraphs[0]
    assert [list(tensor.shapeSignature) for tensor in main.tensors] == [[5, -1, 3]] * 2


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (["n", "seq"], "fixes axis 1 at 3"),
        (["n"], "does not fit"),
        (["4", 3], "has to be a list"),
        (["a?1", 3], "has to be a list"),
        ([0, 3], "has to be a list"),
        ("ab", "has to be a list"),
    ],
)
def test_a_shape_that_cannot_be_met_is_refused(shape, words):
    with pytest.raises(explorer.ExplorerError, match=words):
        explorer.load(sketched(lambda g: g.Relu(g.input("n", 3))), input_shapes={"x": shape})
