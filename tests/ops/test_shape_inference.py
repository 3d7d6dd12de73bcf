"""What is believed about shapes comes true in onnxruntime."""

import numpy as np
import onnx
import pytest

from explorer.ops.onnx.agreement import AGREED, DISPUTED
from explorer.ops.onnx.shape_rules import RULES
from tests.shape_sweep.draw import MAKERS
from tests.shape_sweep.sweep import Trial, false_beliefs, inferred
from tests.support import reason_declined, rewritten

SEQUENCE_READERS = {"SequenceAt", "SequenceLength", "ConcatFromSequence"}
INTRICATE = {"Reshape", "Resize", "Einsum", "Slice", "Squeeze", "ConvTranspose", "MaxPool", "SplitToSequence", "Pad"}
SAFE_WHEN_EMPTY = {"Reshape", "Slice", "Squeeze", "Unsqueeze", "Expand", "Concat", "Flatten", "Range", "Add", "Mul"}
"""Some other kernels kill the process on an empty tensor. The benchmark tries those, in processes of their own."""


def parsed(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "custom": 1]> g {graph}')


def ones(*shape):
    return np.ones(shape, np.float32)


def shape_of_result(model):
    return inferred(model).outputs[0].shape


def test_every_op_with_a_shape_is_in_the_sweep():
    believed = {kind for kind in (*AGREED, *DISPUTED, *RULES) if onnx.defs.has(kind)}
    assert believed <= MAKERS.keys() | SEQUENCE_READERS


@pytest.mark.parametrize("op_type", sorted(MAKERS))
def test_inferred_shapes_come_true(op_type):
    for seed in range(40 if op_type in INTRICATE else 4):
        trial = Trial(op_type, seed)
        if op_type in SAFE_WHEN_EMPTY or not trial.r.may_be_empty:
            assert not false_beliefs(trial.model, trial.feeds), str(trial)


def test_the_sweep_notices_a_wrong_rule(monkeypatch):
    monkeypatch.setitem(RULES, "Transpose", RULES["Relu"])
    trials = (Trial("Transpose", seed) for seed in range(20))
    assert any(false_beliefs(trial.model, trial.feeds) for trial in trials)


def test_an_op_that_was_never_compared_has_no_shape():
    model = parsed("(float[2,3] x) => (float[2,3] y) { o = Optional(x) y = OptionalGetElement(o) }")
    assert shape_of_result(model) is None


@pytest.mark.parametrize(
    ("inputs", "nodes", "feed"),
    [
        ("float[1,1,90,4]", "s = Constant<value_floats = [1.,1.,0.7,1.]>() y = Resize(x, , s)", (1, 1, 90, 4)),
        ("float[1,3]", 't = Transpose(x) y = Einsum<equation = "ij,ij->ij">(x, t)', (1, 3)),
        ("float[1,3]", "t = Transpose(x) y = PRelu(x, t)", (1, 3)),
        ("float[1,3]", "a = Constant<value = int64[0] {}>() y = Squeeze(x, a)", (1, 3)),
        ("float", "y = NonZero(x)", ()),
        ("float[1,1,2,2]", 'y = ConvTranspose<strides = [4,4], auto_pad = "SAME_UPPER">(x, x)', (1, 1, 2, 2)),
        ("float[0,1,0]", 'y = AveragePool<kernel_shape = [2], strides = [3], auto_pad = "SAME_LOWER">(x)', (0, 1, 0)),
        ("float[N,0]", "c = Constant<value = float[2,1] {1,2}>() y = Concat<axis = 1>(x, c)", (1, 0)),
        (
            "float[2,3]",
            "one = Constant<value_int = 1>() s = SplitToSequence<keepdims = 0>(x, one) y = SequenceAt(s, one)",
            (2, 3),
        ),
    ],
)
def test_where_onnx_infers_another_shape_than_the_runtime_computes(inputs, nodes, feed):
    model = parsed(f"({inputs} x) => (float[] y) {{ {nodes} }}")
    model.graph.output[0].ClearField("type")
    assert false_beliefs(model, {"x": ones(*feed)}) == []


def test_attention_scores_of_operands_without_a_rank():
    model = parsed("(float[] x, float[4,1,4] k) => (float[] y) { o, a, b, y = Attention(x, k, x) }", opset=23)
    model.graph.node[0].attribute.extend(onnx.helper.make_attribute(f"{of}_num_heads", 1) for of in ("q", "kv"))
    assert false_beliefs(model, {"x": ones(4, 1, 4), "k": ones(4, 1, 4)}) == []


def test_a_declared_rank_is_no_fact():
    model = parsed("""(float[B,S,2] x) => (float[S,2] y) <float[2,2] w = {1,2,3,4}, float[2] b = {1,2}, float[S,2] q>
        { q = Squeeze(x) p = MatMul(q, w) y = Add(p, b) }""")
    assert "has shape unknown" in reason_declined(model, "fuse_matmul_add")


@pytest.mark.parametrize(("length", "shape"), [("2", (2, 3)), ("N", None)])
def test_a_custom_op_is_taken_at_its_word_only_for_fixed_inputs(length, shape):
    assert shape_of_result(parsed(f"(float[{length},3] x) => (float[2,3] y) {{ y = custom.Op(x) }}")) == shape


def test_a_convolution_gives_a_rank_to_what_had_none():
    model = parsed("(float[] x, float[4,3,1,1] w) => (float[] y) { y = Conv(x, w) }")
    assert shape_of_result(model)[1:-2] == (4,)


def test_a_scale_that_may_give_a_layer_its_channels_stays():
    model = parsed("""(float[] x) => (float[B,1,4,4] y) <float[3,1,1] s = {1,2,3}, float[1,3,1,1] w = {1,1,1}>
        { p = Mul(x, s) y = Conv(p, w) }""")
    assert "may widen" in reason_declined(model, "fuse_mul_conv")


def loop(turn, start="2,2"):
    return parsed(f"""(float[{start}] x, int64 n) => (float[] y) <int64[1] zero = {{0}}> {{ y = Loop(n, , x)
        <body = b(int64 i, bool go, float[2,2] c) => (bool on, float[2,2] next) {{ on = Identity(go) {turn} }}> }}""")


@pytest.mark.parametrize(
    ("turn", "start", "lengths"),
    [
        ("next = Relu(c)", "2,2", [2, 2]),
        ("next = Relu(c)", "N,2", [None, 2]),
        ("next = Concat<axis = 0>(c, c)", "2,2", [None, 2]),
        ("wide = Concat<axis = 0>(c, c) next = Transpose(wide)", "2,2", [None, None]),
        ("next = Unsqueeze(c, zero)", "2,2", None),
        ("next = Relu(c)", "1,2,2", None),
    ],
)
def test_a_carried_value_keeps_what_every_turn_keeps(turn, start, lengths):
    scope = inferred(loop(turn, start))
    result = scope.outputs[0]
    for shape in (result.shape, result.producer.bodies[0].inputs[2].shape):
        assert (shape and [dim if isinstance(dim, int) else None for dim in shape]) == lengths


def test_a_scan_body_is_not_held_to_the_lengths_that_it_declares():
    model = parsed("""(float[T,N] x) => (int64[T,1] y) { y = Scan<num_scan_inputs = 1,
        body = b(float[3] row) => (int64[1] length) { length = Shape(row) }>(x) }""")
    assert not rewritten(model, inputs={"x": ones(2, 3)}).steps
