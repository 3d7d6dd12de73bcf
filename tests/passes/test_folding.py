import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import explorer
from explorer import Sketch
from tests.support import op_counts, reason_declined, rewritten, saved, sketched

NUMERIC = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8", "uint32", "uint64"]


@given(st.sampled_from(NUMERIC), arrays.mutually_broadcastable_shapes(num_shapes=2, max_side=3), st.data())
def test_add_broadcasts_and_wraps_as_the_runtime_does(dtype, shapes, data):
    operands = [data.draw(arrays.arrays(dtype, shape)) for shape in shapes.input_shapes]
    assert not rewritten(sketched(lambda g: g.Add(*operands)), "fold_constants", tolerance=1e-30, floor=0).nodes


def test_a_fold_shows_its_operands_and_result():
    (diff,) = explorer.load(explorer.get_pass("fold_constants").example_model()).step().tensors
    assert diff.formula == "y = a + b"
    assert [each.tolist() for each in (*diff.operands.values(), diff.after)] == [[1, 2, 3], [10, 20, 30], [11, 22, 33]]


def overridable():
    g = Sketch()
    model = g.model(g.Mul(g.input(3), g.Sqrt(g.weight(3, name="gain", between=(1, 2)))))
    model.graph.input.append(onnx.helper.make_tensor_value_info("gain", onnx.TensorProto.FLOAT, [3]))
    return model


def test_an_overridable_input_folds_only_once_frozen():
    assert "freeze_inputs=True" in reason_declined(overridable(), "fold_constants")
    ex = rewritten(overridable(), freeze_inputs=True)
    assert op_counts(ex) == {"Mul": 1}
    assert [value.name for value in saved(ex).graph.input] == ["x"]


def test_below_ir_version_4_a_listed_initializer_is_constant():
    model = overridable()
    model.ir_version, model.opset_import[0].version = 3, 8
    assert op_counts(rewritten(model)) == {"Mul": 1}


def test_the_limit_on_growth_can_be_raised():
    model = sketched(lambda g: g.Expand(1.0, [600, 600]))
    assert "1.373 MiB, and the limit is 1 MiB" in reason_declined(model, "fold_constants")
    assert not rewritten(model, fold_limit=2**21).nodes


def computed_target(g, x, *axes):
    return g.Reshape(x, g.Concat(*(g.Gather(g.Shape(x), [a]) if a >= 0 else [a] for a in axes), axis=0))


def endless_loop(g):
    body = g.body(lambda _, going, x: (g.Identity(going), g.Neg(x)), ("int64", ()), ("bool", ()), ("float32", ()))
    return g.declare(g.Loop(2**60, True, 1.0, body=body))


def mismatched_if(g):
    branches = {name: g.body(lambda: g.Neg(1.0)) for name in ("then_branch", "else_branch")}
    return g.If([True, False], **branches)


DECLINES = [
    ("fold_constants", "random", lambda g: g.RandomNormal(shape=[2])),
    ("fold_constants", "random", lambda g: g.Dropout([1.0, 2.0], 0.5, True)),
    ("fold_constants", "quantisation", lambda g: g.DequantizeLinear(np.ones(4, np.int8), 0.1)),
    ("fold_constants", "quantisation", lambda g: g.QuantizeLinear(np.ones(4, np.float32), 0.1)),
    ("fold_constants", "quantised weights", lambda g: g.Cast(np.ones(100, np.int8), to=1)),
    ("fold_constants", "would grow the model by 3725 GiB", lambda g: g.ConstantOfShape([10**6, 10**6])),
    ("fold_constants", "zero", lambda g: g.Div(1, 0)),
    ("fold_constants", "do not fit together", lambda g: g.Gather([1.0, 2.0], 7)),
    ("fold_constants", "custom op", lambda g: g.declare(g.op("Mystery", 1.0, domain="acme"))),
    ("fold_constants", "sequence", lambda g: g.SequenceConstruct([1.0])),
    ("fold_constants", "runs a body", endless_loop),
    ("fold_shapes", "[n, 3]", lambda g: g.Shape(g.input("n", 3))),
    (
        "fold_reshape_target",
        "has 2 lengths",
        lambda g: g.declare(computed_target(g, g.input("a", "b"), 1, 0), "b", "a"),
    ),
    ("fold_reshape_target", "Not even", lambda g: g.declare(g.Reshape(g.input(4), g.input("r", dtype="int64")), 4)),
    ("inline_if", "takes one element", mismatched_if),
    ("resolve_cast_like", "unknown", lambda g: g.declare(g.CastLike(1.0, g.op("Mystery", g.input(), domain="acme")))),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), DECLINES)
def test_declines(pass_name, words, build):
    assert words in reason_declined(sketched(build), pass_name)


def test_dimensions_that_only_share_a_name_are_not_taken_for_equal():
    g = Sketch()
    a, b = g.input("n", 2, name="a"), g.input("n", 2, name="b")
    inputs = {"a": np.ones((3, 2), np.float32), "b": np.ones((5, 2), np.float32)}
    assert op_counts(rewritten(g.model(g.Concat(g.Shape(a), g.Shape(b), axis=0)), inputs=inputs))["Shape"] == 2


def test_a_fixed_input_shape_opens_an_if():
    g = Sketch()
    x = g.input("n", 3)
    branches = {"then_branch": g.body(lambda: g.Relu(x)), "else_branch": g.body(lambda: g.Neg(x))}
    model = g.model(g.If(g.Equal(g.Gather(g.Shape(x), 0), 5), **branches))
    assert "If" in op_counts(rewritten(model))
    assert op_counts(rewritten(model, input_shapes={"x": [5, 3]})) == {"Relu": 1}


def test_a_lone_number_is_stored_quantised():
    def build(g):
        grid = g.constant(0.003), g.constant(np.int8(-128))
        return g.Mul(g.input(2, 3), g.DequantizeLinear(g.QuantizeLinear(g.constant(0.5), *grid), *grid))

    assert op_counts(rewritten(sketched(build))) == {"DequantizeLinear": 1, "Mul": 1}
