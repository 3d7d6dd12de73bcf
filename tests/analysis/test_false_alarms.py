"""Right steps that look wrong on inputs which the model cannot have, or under rounding that hides from a nudge."""

from unittest.mock import patch

import numpy as np
import onnx
import pytest

import explorer
from explorer.analysis.verification.tolerance import FLOAT32, Reruns, difference
from explorer.analysis.verification.trials import Trials
from explorer.passes.attention import masks
from tests.support import rewritten, seeded_inputs


def parsed(text, opset=23):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')


def verification(model, pass_name, inputs=None):
    ex = explorer.load(model, pass_name).run()
    assert ex.steps
    return ex.verify(inputs)


def assert_same(model, pass_name, inputs=None):
    result = verification(model, pass_name, inputs)
    assert result.ok, result.summary


def hidden_by_a_fill(scores):
    return parsed(f"""
        g (float[1,2,3,4] q, float[1,2,4,3] k, float[1,2,3,4] v, bool[1,2,3,3] keep, float[1,2,3,3] bias)
        => (float[1,2,3,4] y) <float fill = {{-1e9}}>
        {{ product = MatMul(q, k) s = {scores} w = Where(keep, s, fill) p = Softmax(w) y = MatMul(p, v) }}""")


def test_queries_and_keys_never_outweigh_the_fill_of_a_mask():
    assert_same(hidden_by_a_fill("Identity(product)"), ["remove_identity", "fuse_attention"])


def test_a_bias_may_outweigh_the_fill_of_a_mask(monkeypatch):
    monkeypatch.setattr(masks, "require_scores_above_fill", lambda m: None)
    assert verification(hidden_by_a_fill("Add(product, bias)"), "fuse_attention").status == "differs"


@pytest.mark.parametrize("bias", ["Gather(table, distance)", "Where(near, zero, penalty)"])
def test_a_bias_that_is_chosen_from_small_constants_stays_small(bias):
    model = parsed(f"""
        g (float[1,2,3,4] q, float[1,2,4,3] k, float[1,2,3,4] v, bool[3,3] keep, bool[3,3] near, int64[3,3] distance)
        => (float[1,2,3,4] y)
        <float fill = {{-1e9}}, float[2] table = {{1, -2}}, float zero = {{0}}, float penalty = {{-3}}>
        {{ bias = {bias} product = MatMul(q, k) s = Add(product, bias) w = Where(keep, s, fill)
           p = Softmax(w) y = MatMul(p, v) }}""")
    assert_same(model, "fuse_attention")


def test_a_made_up_mask_has_no_more_rows_than_later_ops_allow():
    model = parsed("""
        g (float[1,2,n,4] q, float[1,2,4,3] k, float[1,2,3,4] v, float[m,3] mask) => (float[1,4,n,4] y)
        { s = MatMul(q, k) w = Add(s, mask) p = Softmax(w) a = MatMul(p, v) y = Concat<axis = 1>(a, q) }""")
    assert_same(model, "fuse_attention")


def test_a_made_up_table_has_no_more_positions_than_later_ops_allow():
    model = parsed("""
        g (float[1,2,n,2] x, float[1,1,m,1] cos, float[1,1,m,1] sin) => (float[1,4,n,2] y)
        {
            a, b = Split<axis = -1, num_outputs = 2>(x)
            ac = Mul(a, cos) bs = Mul(b, sin) bc = Mul(b, cos) as = Mul(a, sin)
            first = Sub(ac, bs) second = Add(bc, as) turned = Concat<axis = -1>(first, second)
            y = Concat<axis = 1>(turned, x)
        }""")
    assert_same(model, "fuse_rotary_embedding")


def test_generated_inputs_on_which_the_original_fails_blame_no_step():
    model = parsed("""
        g (float[1,2,3,2] x, float[n,1,3,1] cos, float[1,1,3,1] sin, float[m] other) => (float[1,4,3,2] y, float[977] z)
        <int64[1] length = {977}>
        {
            a, b = Split<axis = -1, num_outputs = 2>(x)
            ac = Mul(a, cos) bs = Mul(b, sin) bc = Mul(b, cos) as = Mul(a, sin)
            first = Sub(ac, bs) second = Add(bc, as) turned = Concat<axis = -1>(first, second)
            y = Concat<axis = 1>(turned, x) twice = Concat<axis = 0>(other, other) z = Reshape(twice, length)
        }""")
    assert [step.status for step in verification(model, "fuse_rotary_embedding").steps] == ["same"]


def test_a_guessed_rank_gives_gemm_a_matrix():
    model = parsed("""
        g (float[] x) => (float[n,3] y) <float[1] t = {0.5}, float[1,3] w = {1, 2, 3}>
        { shifted = Add(x, t) y = Gemm(shifted, w) }""")
    assert_same(model, "fuse_add_conv", {"x": np.float32([[1], [2]])})


def test_a_huge_bias_makes_no_guard_of_a_tiny_one_in_another_channel():
    model = parsed("""
        g (float[4,2] x) => (float[4,2] y) <float[2] t = {2.140713, 2.3378956},
        float[2,2] w = {0.3, -0.7091934, 0.9, 0.1174705}, float[2] b = {-2e9, 2e-9}>
        { shifted = Sub(t, x) y = Gemm(shifted, w, b) }""")
    assert_same(model, "fuse_add_conv")


def test_a_step_keeps_float64_where_float32_stood_in_before_it():
    model = parsed("""
        g (bfloat16[3] x, double[3] z) => (double[3] y) <double a = {464.12368366}, double b = {1.37879557}>
        { twice = Add(x, x) wide = Cast<to = 11>(twice) sum = Add(wide, z) u = Add(sum, a) y = Sub(u, b) }""")
    (step,) = verification(model, "merge_shifts").steps
    assert step.status == "same" and step.tolerance < 1e-8


def test_a_nudge_moves_the_float32_that_stands_in_for_float64():
    model = parsed("""
        g (double[1,1,8] x) => (double[1,1,8] y) <double t = {300}, double[1,1,1] w = {0.7091934}>
        { shifted = Add(x, t) y = Conv(shifted, w) }""")
    inputs = {"x": np.arange(8.0).reshape(1, 1, 8) / 8 - 300}
    assert verification(model, "fuse_add_conv", inputs).steps[0].status == "same"


@pytest.mark.parametrize("base", [0, 2**60, -(2**60)])
def test_a_nudge_that_tips_an_integer_is_seen_however_large_that_is(base):
    expected = np.int64([base, base])
    reruns = Reruns(nudged=lambda: [expected + np.int64([-1, 0])])
    assert not difference(expected, expected + np.int64([1, 0]), FLOAT32, reruns).mismatch
    assert difference(expected, expected + np.int64([0, 1]), FLOAT32, reruns).mismatch
    assert difference(expected, expected + np.int64([20, 0]), FLOAT32, reruns).error == 20


def test_an_overflow_that_the_runtime_hides_in_the_original_is_not_checked():
    model = parsed("""
        g (float16[2,1] x) => (float16[1,1] y)
        <float16 up = {20480}, float16 s = {14336}, float16[2,1] w = {12288, 12288}>
        { large = Mul(x, up) size = Abs(large) all = Concat<axis = 0>(size)
          half = Mul(all, s) row = Flatten<axis = 0>(half) y = MatMul(row, w) }""")
    result = verification(model, "fuse_scale_downstream", {"x": np.float16([[3000], [1]])})
    assert result.status == "not checked" and "overflows float16 in the original" in result.summary
    assert_same(model, "fuse_scale_downstream", {"x": np.float16([[3], [1]])})


def test_made_up_numbers_that_overflow_a_cast_to_float16_prove_nothing():
    model = parsed("""
        g (float[3,4] wide) => (float16[3,4] y)
        <int64[1] last = {-1}, float16 two = {16384}, float16 epsilon = {11878},
        float16[4] gain = {15360, 15000, 14000, 16000}>
        {
            x = Cast<to = 10>(wide) mean = ReduceMean(x, last) centred = Sub(x, mean) squares = Pow(centred, two)
            variance = ReduceMean(squares, last) safe = Add(variance, epsilon) deviation = Sqrt(safe)
            normal = Div(centred, deviation) y = Mul(normal, gain)
        }""")
    assert_same(model, "fuse_layer_norm")


def test_the_default_epsilon_is_float32_in_a_float64_model():
    model = parsed("""
        g (double[3,1] x) => (double[3,1] y)
        <double[1] one = {1}, double[1] zero = {0}, double[1] variance = {1e-6}, double[1,1] w = {2}>
        { n = BatchNormalization(x, one, zero, zero, variance) y = Gemm(n, w) }""")
    assert rewritten(model, tolerance=1e-13, floor=0).steps


@pytest.mark.parametrize(
    ("method", "result"),
    [("_first_fit", None), ("_has_tied_inputs", True)],
    ids=["no made-up lengths fit", "only real activations will do"],
)
def test_a_real_mask_of_minus_infinity_keeps_its_sign(method, result):
    model = parsed("""
        g (float[1,2,2,4] q, float[1,2,4,2] k, float[1,2,2,4] v, float[2,2] mask) => (float[1,2,2,4] y)
        <float zero = {0}>
        { s = MatMul(q, k) w = Add(s, mask) p = Softmax(w) nan = IsNaN(p) safe = Where(nan, zero, p)
          y = MatMul(safe, v) }""")
    inputs = seeded_inputs(model) | {"mask": np.float32([[0, -np.inf], [0, 0]])}
    with patch.object(Trials, method, return_value=result):
        assert_same(model, "fuse_attention", inputs)
