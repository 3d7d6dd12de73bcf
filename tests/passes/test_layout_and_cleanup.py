import numpy as np
import pytest

import explorer
from tests.support import op_counts, reason_declined, rewritten, saved, sketched

TO_NCHW, TO_NHWC = {"perm": [0, 3, 1, 2]}, {"perm": [0, 2, 3, 1]}


def on_input(build, **options):
    return sketched(lambda g: build(g, g.input("n", 3, 3, 3)), **options)


def residual(g, x):
    y = g.Transpose(x, **TO_NCHW)
    return g.Transpose(g.Add(g.Mul(g.Sigmoid(y), y), g.Transpose(g.Exp(x), **TO_NCHW)), **TO_NHWC)


def recurrent(g, x, fill):
    state = g.Expand(fill, [1, 3, 2])
    return g.LSTM(
        g.ReduceSum(x, [3], keepdims=0),
        g.weight(1, 8, 3),
        g.weight(1, 8, 2),
        None,
        None,
        state,
        state,
        hidden_size=2,
        outputs=3,
    )


@pytest.mark.parametrize(("fill", "inputs"), [(0.0, 3), (0.5, 7)])
def test_only_a_state_of_zeros_is_left_out(fill, inputs):
    assert len(rewritten(on_input(lambda g, x: recurrent(g, x, fill))).nodes[-1].inputs) == inputs


LEFT = [
    ({"Tanh": 1, "Reshape": 1}, lambda g, x: g.Reshape(g.Tanh(g.Flatten(x)), [-1, 3])),
    ({"Relu": 1}, lambda g, x: g.Transpose(g.Transpose(g.Transpose(g.Relu(x), **TO_NHWC), **TO_NHWC), **TO_NHWC)),
    ({"Transpose": 1}, lambda g, x: g.Transpose(g.Transpose(x, **TO_NHWC), **TO_NHWC)),
    ({"Sigmoid": 1, "Mul": 1, "Add": 1, "Exp": 1}, residual),
    ({"Relu": 1}, lambda g, x: g.Squeeze(g.Unsqueeze(g.Relu(x), [1]), [1])),
    ({"Reshape": 1}, lambda g, x: g.Reshape(g.Flatten(x), [0, 9, 3])),
    ({"Unsqueeze": 1}, lambda g, x: g.Unsqueeze(g.Unsqueeze(x, [0]), [2])),
    ({"Unsqueeze": 1}, lambda g, x: g.ReduceMean(g.Unsqueeze(x, [0, 1]), [0], keepdims=0)),
    ({"Relu": 1}, lambda g, x: g.Slice(g.Pad(g.Tile(g.Relu(x), [1] * 4), [0] * 8), [0], [2**62], [0])),
    ({"Relu": 1}, lambda g, x: g.Cast(g.Cast(g.Sub(g.Pow(g.Relu(x), 1.0), 0.0), to=11), to=1)),
    ({"Slice": 1}, lambda g, x: g.Slice(x, [-1], [-9], [1], [-1])),
    ({"Slice": 1}, lambda g, x: g.Slice(g.Slice(x, [-1], [-9], [1], [-2]), [1], [3], [-1])),
    ({"Pad": 1}, lambda g, x: g.Pad(x, [0, 1, 0, 0, 0, -1, 0, 0])),
    ({"Sub": 1}, lambda g, x: g.Sub(0.0, x)),
    ({"Identity": 1}, lambda g, x: g.Dropout(x)),
    ({"Relu": 1, "Concat": 1}, lambda g, x: g.Concat(x, g.Concat(g.Relu(x), x, axis=-1), axis=3)),
    ({"Concat": 2}, lambda g, x: g.Concat(*[g.Concat(x, x, axis=1)] * 2, axis=2)),
    ({"Add": 1, "Mul": 1}, lambda g, x: g.Mul(g.Add(x, 2.0), g.Add(2.0, x))),
    ({"Sub": 2, "Mul": 1}, lambda g, x: g.Mul(g.Sub(x, 2.0), g.Sub(2.0, x))),
    ({"Softmax": 2, "Mul": 1}, lambda g, x: g.Mul(g.Softmax(x, axis=1), g.Softmax(x, axis=2))),
    ({"Clip": 1}, lambda g, x: g.Relu(g.Clip(x, 0.0, 6.0))),
]


@pytest.mark.parametrize(("left", "build"), LEFT)
def test_what_is_left(left, build):
    assert op_counts(rewritten(on_input(build))) == left


def test_a_transpose_enters_matmul_as_a_flag():
    model = sketched(lambda g: g.MatMul(g.input(2, 3), g.Transpose(g.input(4, 3))))
    assert op_counts(rewritten(model)) == {"Gemm": 1}


def test_only_constants_with_equal_bits_are_merged():
    ends = np.zeros(5000, np.float32)
    middle = np.where(np.arange(5000) == 2500, 1, ends).astype(np.float32)
    model = sketched(lambda g: g.Concat(g.input(1), ends, middle, ends.copy(), [0.0], [-0.0], axis=0))
    assert len(saved(rewritten(model)).graph.initializer) == 4


def test_a_dead_reader_does_not_block_a_fusion():
    def build(g):
        y = g.MatMul(g.input(2, 3), g.weight(3, 3))
        g.Relu(y)
        return g.Mul(y, 2.0)

    assert op_counts(rewritten(sketched(build))) == {"MatMul": 1}


def shared_flatten(g, x):
    flat = g.Flatten(x)
    return g.Unsqueeze(flat, [0]), g.Relu(flat, name="other")


def shared_transpose(g, x):
    y = g.Transpose(x, **TO_NCHW)
    return g.Transpose(g.Add(y, g.input("n", 3, 3, 3)), **TO_NHWC), y


def dead_custom_op(g, x):
    g.op("Log", x, domain="acme")
    return g.Relu(x)


def unknown_rank(g, x):
    return g.Squeeze(x)


DECLINES = [
    (
        "cancel_transposes",
        "rank of its input is unknown",
        lambda g, x: g.declare(g.Transpose(g.Transpose(unknown_rank(g, x))), 3),
    ),
    ("move_transposes", "remove 1 Transpose and add 1", shared_transpose),
    (
        "move_transposes",
        "no Transpose brings",
        lambda g, x: g.Transpose(g.Add(g.Transpose(x, **TO_NCHW), g.input(3)), **TO_NHWC),
    ),
    ("fuse_transpose_gemm", "only matrices", lambda g, x: g.MatMul(x, g.Transpose(g.input(2, 3)))),
    ("merge_reshapes", "also read by Relu other", shared_flatten),
    ("merge_reshapes", "is unknown", lambda g, x: g.declare(g.Neg(g.Squeeze(g.Flatten(x))), 27)),
    ("move_reshapes", "is unknown", lambda g, x: g.declare(g.Neg(g.Squeeze(g.Relu(g.Flatten(x)))), 27)),
    ("merge_slices", "both cut axis 3", lambda g, x: g.Slice(g.Slice(x, [1], [3], [3]), [1], [2], [-1])),
    (
        "merge_slices",
        "at run time",
        lambda g, x: g.Slice(g.Slice(x, [1], [3], [3]), g.input(1, dtype="int64"), [2], [1]),
    ),
    ("remove_identity", "both names must stay", lambda g, x: g.Identity(x)),
    ("remove_dropout", "is in training mode", lambda g, x: g.Dropout(x, 0.5, True)),
    ("remove_dropout", "may be in training mode", lambda g, x: g.Dropout(x, 0.5, g.input(dtype=bool))),
    ("remove_dropout", "mask", lambda g, x: g.Dropout(x, outputs=2)),
    ("remove_neutral", "may widen", lambda g, x: g.Mul(x, np.ones((2, 1, 1, 1), np.float32))),
    ("merge_casts", "may round", lambda g, x: g.Cast(g.Cast(x, to=10), to=1)),
    ("merge_casts", "no longer wrap", lambda g, x: g.Cast(g.Cast(g.Cast(x, to=12), to=7), to=4)),
    ("merge_casts", "no longer wrap", lambda g, x: g.Cast(g.Cast(g.Cast(g.Cast(x, to=12), to=7), to=12), to=4)),
    ("merge_casts", "plain numbers", lambda g, x: g.Cast(g.Cast(x, to=8), to=1)),
    ("merge_duplicate_ops", "own random numbers", lambda g, x: g.Sub(g.RandomNormalLike(x), g.RandomNormalLike(x))),
    (
        "merge_duplicate_ops",
        "its own QuantizeLinear",
        lambda g, x: g.Sub(g.QuantizeLinear(x, 0.1), g.QuantizeLinear(x, 0.1)),
    ),
    ("merge_duplicate_ops", "both graph outputs", lambda g, x: (g.Relu(x), g.Relu(x))),
    ("remove_dead_nodes", "custom op", dead_custom_op),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), DECLINES)
def test_declines(pass_name, words, build):
    assert words in reason_declined(on_input(build), pass_name)


@pytest.mark.parametrize("types", [(12, 7, 4), (12, 13, 5), (7, 7, 6), (12, 7, 1), (12, 7, 6)], ids=str)
def test_merged_casts_wrap_large_numbers_as_before(types):
    model = sketched(lambda g: g.Cast(g.Cast(g.Cast(g.input(3, name="x"), to=types[0]), to=types[1]), to=types[2]))
    rewritten(model, "merge_casts", inputs={"x": np.float32([1.5, 70_000, 3e9])})


def test_gemm_without_a_bias_needs_opset_11():
    model = sketched(lambda g: g.MatMul(g.input(2, 3), g.Transpose(g.input(4, 3))), opset=9)
    assert "opset=11" in reason_declined(model, "fuse_transpose_gemm")


def test_moved_ops_keep_their_names_and_origins():
    ex = explorer.load(on_input(residual), "move_transposes").run()
    assert ex.steps
    assert all(node.name in node.origins for node in ex.nodes)
