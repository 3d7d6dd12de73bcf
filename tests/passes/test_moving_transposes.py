"""Transposes meet across ops that name axes. All lengths are equal where that could hide a wrong axis from shapes."""

import itertools

import numpy as np
import pytest

import explorer
from tests import lite_support
from tests.lite_support import Net, op_types
from tests.support import op_counts, reason_declined, rewritten, sketched

TO_NCHW, TO_NHWC = [0, 3, 1, 2], [0, 2, 3, 1]
PASSES = ["move_transposes", "sink_transposes", "cancel_transposes"]


def between_transposes(build, opset=18, order=TO_NCHW, shape=(4, 4, 4, 4)):
    def wrapped(g):
        results = build(g, g.Transpose(g.Abs(g.input(*shape)), perm=order))
        results = [results] if isinstance(results, str) else results
        return [g.Neg(g.Transpose(each, perm=np.argsort(order).tolist())) for each in results]

    return sketched(wrapped, opset=opset)


def floats(*numbers):
    return np.array(numbers, np.float32)


def split_and_rejoined(g, x):
    first, second = g.Split(x, [1, 3], axis=1, outputs=2)
    return g.Concat(g.Relu(second), first, g.weight(4, 2, 4, 4), axis=-3), second


ALONG_AXES = [
    (18, lambda g, x: g.Softmax(x)),
    (18, lambda g, x: g.Hardmax(g.LogSoftmax(x, axis=1), axis=-2)),
    (18, split_and_rejoined),
    (11, lambda g, x: g.Split(x, outputs=2)),
    (18, lambda g, x: g.Slice(x, [1, 3], [3, 0], [-1, 1], [1, -2])),
    (18, lambda g, x: g.Slice(x, np.int32([0, 1]), np.int32([2, 4]))),
    (9, lambda g, x: g.Slice(x, starts=[0, 1], ends=[2, 4])),
    (9, lambda g, x: g.Slice(x, starts=[1], ends=[4], axes=[2])),
    (18, lambda g, x: g.Pad(x, [0, 1, 2, 3, 1, 0, 0, 2], mode="reflect")),
    (18, lambda g, x: g.Pad(x, [1, 2, 3, 0], 0.5, [1, -1])),
    (10, lambda g, x: g.Pad(x, pads=[0, 1, 2, 3, 1, 0, 0, 2])),
    (18, lambda g, x: g.Tile(x, [1, 2, 3, 1])),
    (18, lambda g, x: g.Sub(x, g.ReduceMean(x, [1, -1]))),
    (11, lambda g, x: g.ReduceL2(x, axes=[1])),
    (18, lambda g, x: g.Mul(x, g.ReduceSum(x, noop_with_empty_axes=1))),
    (18, lambda g, x: g.ArgMax(x, axis=2)),
    (18, lambda g, x: g.Resize(x, None, floats(1, 1, 2, 1.5))),
    (18, lambda g, x: g.Resize(x, None, None, [6, 3], axes=[1, 3])),
    (10, lambda g, x: g.Resize(x, floats(1, 1, 2, 3))),
]


@pytest.mark.parametrize(("opset", "build"), ALONG_AXES)
@pytest.mark.parametrize("order", [TO_NCHW, [2, 0, 3, 1]])
def test_transposes_cancel_across(opset, build, order):
    assert "Transpose" not in op_counts(rewritten(between_transposes(build, opset, order), PASSES))


def test_a_linear_resize_turns_between_the_two_layouts_of_images():
    model = between_transposes(lambda g, x: g.Resize(x, None, None, [4, 4, 7, 9], mode="linear"))
    assert "Transpose" not in op_counts(rewritten(model))


def test_an_old_softmax_turns_while_its_axes_stay_last():
    assert "Transpose" not in op_counts(
        rewritten(between_transposes(lambda g, x: g.Softmax(x, axis=2), 11, [1, 0, 2, 3]))
    )


@pytest.mark.parametrize("axes", [*itertools.combinations(range(4), 1), *itertools.combinations(range(4), 2)])
def test_a_reduction_takes_the_transpose_if_the_axes_that_are_left_keep_their_order(axes):
    model = sketched(lambda g: g.ReduceSum(g.Exp(g.Transpose(g.input(3, 3, 3, 3), perm=TO_NCHW)), axes, keepdims=0))
    left = [axis for place, axis in enumerate(TO_NCHW) if place not in axes]
    assert op_counts(rewritten(model))["Transpose"] == (left != sorted(left))


def test_a_transpose_after_a_reduction_that_drops_an_axis_cancels_too():
    def build(g):
        return g.Transpose(g.ReduceMax(g.Transpose(g.input(3, 3, 3, 3), perm=TO_NCHW), [2], keepdims=0), perm=[0, 2, 1])

    assert op_counts(rewritten(sketched(build))) == {"ReduceMax": 1}


def test_a_transpose_behind_a_global_mean_moves_no_numbers():
    model = sketched(lambda g: g.Flatten(g.ReduceMean(g.Transpose(g.input(2, 3, 3, 3), perm=TO_NCHW), [2, 3])))
    assert rewritten(model).nodes[0].op_type == "ReduceMean"


def test_a_residual_stream_turns_as_a_whole():
    def build(g):
        stream = g.Transpose(g.input(2, 3, 3, 3), perm=TO_NCHW)
        for _ in range(3):
            branch = g.MatMul(g.Transpose(stream, perm=TO_NHWC), g.weight(3, 3))
            stream = g.Relu(g.Add(stream, g.Transpose(branch, perm=TO_NCHW)))
        return stream

    assert op_counts(rewritten(sketched(build)))["Transpose"] == 1


def open_ints(g, *shape):
    return g.input(*shape, dtype="int64")


DECLINES = [
    ("have to stay last", 11, lambda g, x: g.Softmax(x, axis=3)),
    ("no cubic kernel", 18, lambda g, x: g.Resize(x, None, floats(1, 1, 2, 2), mode="cubic")),
    ("no linear kernel", 18, lambda g, x: g.Resize(x, None, floats(1, 1, 2, 2), mode="linear", antialias=1)),
    ("a number for each axis", 18, lambda g, x: g.Pad(x, open_ints(g, 8))),
    ("takes its axes from", 18, lambda g, x: g.ReduceSum(x, open_ints(g, 1))),
    ("names no axes", 18, lambda g, x: g.Slice(x, open_ints(g, "n"), open_ints(g, "n"))),
    ("no Transpose brings", 18, lambda g, x: g.Add(x, g.ReduceSum(x, [0], keepdims=0))),
    ("remove 2 Transposes and add 2", 18, lambda g, x: g.Concat(x, g.input(4, 4, 4, 4), g.input(4, 4, 4, 4), axis=1)),
]


@pytest.mark.parametrize(("words", "opset", "build"), DECLINES)
def test_declines(words, opset, build):
    assert words in reason_declined(between_transposes(build, opset), "move_transposes")


def test_a_reduction_leaves_a_transpose_that_would_only_move_behind_it():
    model = sketched(lambda g: g.ReduceSum(g.Transpose(g.input(2, 3, 4, 5), perm=TO_NCHW), [0]))
    assert "remove 1 Transpose and add 1" in reason_declined(model, "sink_transposes")


def lite_between_transposes(build, order=TO_NCHW, **kind):
    n = Net()
    x = n.op("TRANSPOSE", n.input(4, 4, 4, 4, **kind), n.ints(order), **kind)
    results = np.atleast_1d(build(n, x)).tolist()
    return n.bytes(*(n.op("TRANSPOSE", each, n.ints(np.argsort(order)), **kind) for each in results))


def lite_split(n, op_type, *inputs):
    parts = [n.op(op_type, *inputs, numSplits=2), n.tensor("part")]
    n.graph.operators[-1].outputs = parts
    return parts


def strided(n, x, **masks):
    return n.op("STRIDED_SLICE", x, n.ints([1, 1, 2, 0]), n.ints([2, 3, 4, 3]), n.ints([1, 1, 1, 2]), **masks)


AMOUNTS = [[0, 1], [2, 0], [1, 1], [0, 3]]
LITE_ALONG_AXES = [
    lambda n, x: n.op("CONCATENATION", x, n.op("SQUARE", x), n.weight(4, 1, 4, 4), axis=1),
    lambda n, x: lite_split(n, "SPLIT", n.ints(1), x),
    lambda n, x: lite_split(n, "SPLIT_V", x, n.ints([1, -1]), n.ints(-1)),
    lambda n, x: n.op("PAD", x, n.ints(AMOUNTS)),
    lambda n, x: n.op("MIRROR_PAD", x, n.ints(AMOUNTS), mode=1),
    lambda n, x: n.op("SLICE", x, n.ints([0, 1, 2, 3]), n.ints([-1, 2, 2, 1])),
    lambda n, x: strided(n, x, beginMask=2, endMask=9),
    lambda n, x: n.op("MUL", x, n.op("MEAN", x, n.ints([2, 3]), keepDims=True), act="RELU"),
]


@pytest.mark.parametrize("build", LITE_ALONG_AXES)
def test_tflite_transposes_cancel_across(build):
    assert "TRANSPOSE" not in op_types(lite_support.rewritten(lite_between_transposes(build)))


def softmax(n, x):
    return n.op("SOFTMAX", x, beta=1.0)


def test_a_tflite_softmax_turns_while_its_axis_stays_last():
    assert op_types(lite_support.rewritten(lite_between_transposes(softmax, [0, 2, 1, 3]))) == ["SOFTMAX"]


def test_a_tflite_mean_takes_the_transpose():
    n = Net()
    n.op("MEAN", n.op("TRANSPOSE", n.input(2, 3, 3, 3), n.ints(TO_NCHW)), n.ints([2, 3]), keepDims=False)
    assert op_types(lite_support.rewritten(n.bytes())) == ["MEAN"]


INT8 = {"dtype": np.int8, "scale": 0.1}
LITE_DECLINES = [
    ("last axis only", softmax, {}),
    ("adds, drops or skips", lambda n, x: strided(n, x, ellipsisMask=1), {}),
    ("axes as a constant", lambda n, x: n.op("SUM", x, n.input(1, dtype=np.int32), keepDims=True), {}),
    ("round differently", lambda n, x: n.op("MEAN", x, n.ints([1]), keepDims=True, **INT8), INT8),
]


@pytest.mark.parametrize(("words", "build", "kind"), LITE_DECLINES)
def test_tflite_declines(words, build, kind):
    assert words in reason_declined(lite_between_transposes(build, **kind), "move_transposes")


def test_the_step_is_verified():
    assert explorer.load(between_transposes(split_and_rejoined)).run().verify().status == "same"
