"""Rewrites that are right on paper, and wrong in floating point or at the end of an integer's range."""

import numpy as np
import pytest
from onnx import TensorProto

import explorer
from explorer.ops.onnx import evaluation
from tests.support import op_counts, reason_declined, rewritten, run, saved, sketched

EYE = np.eye(2, dtype=np.float32)


def off(g):
    return g.Sub(1.0, g.input(1, 2))


def normed(g, x, gamma=(1.0, 1.0), beta=(0.0, 0.0), mean=(0.0, 0.0)):
    return g.BatchNormalization(x, gamma, beta, mean, [1.0, 1.0], epsilon=0.0)


def attention(g, factor):
    queries = g.Transpose(g.MatMul(g.input(2, 2), g.weight(2, 2)), perm=[1, 0])
    return g.Mul(g.MatMul(queries, g.input(2, 2, name="keys")), factor)


def averaged(g, x):
    return g.Flatten(g.GlobalAveragePool(x))


CANCELLED = [
    ("merge_affine", "reaches 1e+09", lambda g: g.Add(g.Mul(off(g), -1e9), [-1.5, -1e9])),
    ("merge_affine", "reaches 1e+04", lambda g: g.Add(g.Mul(off(g), -1e4), [-0.054, 1.0])),
    ("merge_shifts", "would be lost", lambda g: g.Log(g.Add(off(g), [1e-9, 1e-2]))),
    ("merge_shifts", "would be lost", lambda g: g.Log(g.Identity(g.Add(off(g), 1e-3)))),
    ("merge_shifts", "rounds x", lambda g: g.Add(g.Add(g.input(1, 2), [1e8, 0.0]), [-1e8, 1e9])),
    ("merge_scales", "underflow float32", lambda g: g.Mul(g.Mul(g.input(1, 2), [1e-30, 1.0]), [1e-30, 1.0])),
    ("merge_affine", "reaches 3e+09", lambda g: g.Mul(g.Add(g.Mul(g.input(1, 2), -3.0), 3.0), 1e9)),
    ("fuse_conv_add", "would be lost", lambda g: g.Log(g.Add(g.Gemm(g.input(1, 2), -EYE, [1.0, 1.0]), [1e-9, 1.0]))),
    ("fuse_conv_add", "would be lost", lambda g: g.Add(g.Gemm(g.input(1, 2), EYE * 1e9, [-1e9, -1e9]), [0.5, 1e9])),
    (
        "fuse_conv_batch_norm",
        "would be lost",
        lambda g: normed(g, g.Gemm(g.input(1, 2), EYE * 1e9, -1e9), beta=(1.0, 0.0)),
    ),
    ("fuse_add_conv", "times its weights", lambda g: g.Gemm(off(g), EYE * -1e9, [0.5, 1.0])),
    ("fuse_add_conv", "would be lost", lambda g: g.Div(1.0, g.Gemm(off(g), EYE, [1e-9, 1.0]))),
    ("fuse_add_conv", "would be lost", lambda g: g.Log(g.Gemm(off(g), EYE, [1e-4, 1.0]))),
    ("fuse_add_conv", "reaches 1e+06", lambda g: g.MatMul(g.Sub(g.input(1, 2), [1e6, 0.0]), EYE * 1e-4)),
    ("fuse_batch_norm_conv", "reaches 1e+06", lambda g: g.MatMul(normed(g, g.input(1, 2), mean=(1e6, 0.0)), EYE / 3)),
    ("fuse_affine_norm", "reaches 1e+09", lambda g: normed(g, off(g), gamma=(1e9, 1.0), beta=(0.5, 0.5))),
    ("fuse_affine_norm", "would be lost", lambda g: g.Log(normed(g, off(g), beta=(1e-9, 1.0)))),
    ("fuse_conv_add_mul", "reaches 1e+09", lambda g: g.Mul(g.Add(g.MatMul(g.input(1, 1, 2), EYE), -1.0), 1e9)),
    ("fuse_scale_upstream", "reaches", lambda g: g.Mul(g.Flatten(g.Add(g.MatMul(g.input(1, 2), EYE), -1.0)), 1e9)),
    ("fuse_mul_add_conv", "reaches", lambda g: g.MatMul(g.Add(g.Mul(g.input(1, 2), 3e3), -3e3), EYE)),
    ("fuse_conv_mul", "underflow float32", lambda g: g.Mul(g.MatMul(g.input(1, 2), EYE * 1e-30), 1e-30)),
    ("fuse_scale_upstream", "overflow float32", lambda g: attention(g, 1e30)),
]
OUT_OF_HALF_RANGE = [
    ("fuse_scale_upstream", "overflow", lambda g: attention(g, 32.0)),
    ("fuse_scale_upstream", "underflow", lambda g: attention(g, 1e-3)),
    ("fuse_scale_upstream", "overflow", lambda g: g.Mul(averaged(g, g.Conv(g.input(1, 2, 3), g.weight(2, 2, 1))), 4.0)),
    (
        "fuse_scale_downstream",
        "underflow",
        lambda g: g.MatMul(averaged(g, g.Mul(g.input(1, 2, 3), 1e3)), g.weight(2, 2)),
    ),
    ("fuse_conv_mul", "underflow", lambda g: g.Mul(g.MatMul(g.input(1, 2), g.weight(2, 2)), [1e-6, 1.0])),
    ("fuse_mul_conv", "underflow", lambda g: g.MatMul(g.Mul(g.input(1, 2), [1e-6, 1.0]), g.weight(2, 2))),
    ("fuse_affine_norm", "underflow", lambda g: normed(g, g.Mul(g.input(1, 2), [1e-4, 1.0]), gamma=(1e-3, 1.0))),
    ("fuse_mul_add_conv", "overflow", lambda g: g.MatMul(g.Add(g.Mul(g.input(1, 2), 1e-3), 50.0), g.weight(2, 2))),
    ("fuse_mul_add_conv", "underflow", lambda g: g.MatMul(g.Add(g.Mul(g.input(1, 2), 1e3), 1e-4), g.weight(2, 2))),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), CANCELLED)
def test_no_element_is_lost_beside_a_larger_one(pass_name, words, build):
    model = sketched(build)
    assert words in reason_declined(model, pass_name)
    feed = {
        each.name: np.ones([dim.dim_value for dim in each.type.tensor_type.shape.dim], "f")
        for each in model.graph.input
    }
    np.testing.assert_allclose(run(saved(explorer.load(model).run()), feed), run(model, feed), rtol=1e-5)


@pytest.mark.parametrize(("pass_name", "fate", "build"), OUT_OF_HALF_RANGE)
def test_float16_stays_in_range(pass_name, fate, build):
    assert f"{fate} float16" in reason_declined(sketched(build, dtype="float16"), pass_name)
    assert rewritten(sketched(build), pass_name).steps


@pytest.mark.parametrize(
    ("dtype", "build"),
    [
        ("float16", lambda g: attention(g, 0.125)),
        ("float16", lambda g: g.Mul(g.Flatten(g.MatMul(g.input(2, 1, 2), g.weight(2, 2))), 32.0)),
        ("float16", lambda g: g.Mul(g.MatMul(g.input(1, 2), [[1e-6, 1.0], [1.0, 1.0]]), 0.3)),
        ("float32", lambda g: g.Mul(g.MatMul(g.input(1, 2), [[1e-25, 1.0], [1e-25, 1.0]]), [1e-25, 0.5])),
        ("float32", lambda g: g.Add(g.Gemm(g.input(1, 2), EYE, [1.0, 1.0]), [1e-9, 1.0])),
        ("float32", lambda g: g.Add(g.Add(g.input(1, 2), [0.3, 0.7]), [-1e9, 0.0])),
    ],
)
def test_what_loses_nothing_that_counts_is_still_fused(dtype, build):
    model = sketched(build, dtype=dtype)
    last = model.graph.node[-1].op_type
    assert op_counts(rewritten(model))[last] == op_counts(explorer.load(model))[last] - 1


@pytest.mark.parametrize(
    ("code", "exact", "inexact"),
    [
        (TensorProto.INT4, [-8.0, 7.0], [2.7, -1.6]),
        (TensorProto.UINT4, [0.0, 15.0], [1.0, 17.0]),
        (TensorProto.FLOAT8E4M3FN, [0.5, -448.0], [1.0, 1e5]),
        (TensorProto.FLOAT8E5M2, [0.5, -3.0], [1.0, np.inf]),
    ],
)
def test_a_cast_to_a_storage_type_folds_only_if_it_is_exact(code, exact, inexact):
    def through(numbers):
        return sketched(lambda g: g.Add(g.input(2), g.Cast(g.Cast(numbers, to=code), to=1)), opset=21)

    assert op_counts(rewritten(through(exact))) == {"Add": 1}
    assert "cannot hold exactly" in reason_declined(through(inexact), "fold_constants")


def test_clip_bounds_above_the_integers_of_float64_are_told_apart():
    big = 2**60
    model = sketched(lambda g: g.Clip(g.Clip(g.input(2, dtype="int64"), 0, big), 0, big + 1))
    assert op_counts(rewritten(model, inputs={"x": np.array([big + 5, 3])})) == {"Clip": 1}


@pytest.mark.parametrize(("dtype", "pads_left"), [("int8", 1), ("uint8", 0), ("float32", 0)])
def test_abs_of_the_smallest_integer_is_negative(dtype, pads_left):
    model = sketched(lambda g: g.MaxPool(g.Pad(g.Abs(g.input(1, 1, 2, dtype=dtype)), [0, 0, 1] * 2), kernel_shape=[2]))
    assert op_counts(rewritten(model, inputs={"x": np.full((1, 1, 2), -128).astype(dtype)}))["Pad"] == pads_left


def test_two_evaluators_must_agree_on_the_small_elements_too(monkeypatch):
    model = sketched(lambda g: g.Add(g.input(2), g.Min([-1e9, 0.5], [1.0, 1.0])))
    assert rewritten(model, "fold_constants").steps
    monkeypatch.setattr(evaluation, "run_model", lambda *_: [np.array([-1e9, 0.75], np.float32)])
    assert "disagree" in reason_declined(model, "fold_constants")


def test_a_bias_before_a_cube_is_no_guard():
    def powered(exponent):
        return sketched(lambda g: g.Pow(g.Add(g.Gemm(g.Abs(g.input(1, 2)), EYE, [1.0, 1.0]), [1e-4, 1.0]), exponent))

    assert rewritten(powered(3.0), "fuse_conv_add").steps
    assert "would be lost" in reason_declined(powered(0.5), "fuse_conv_add")
