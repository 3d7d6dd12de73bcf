"""Clamps, empty parts, full scatters, sequences, SAME padding and quantisers."""

import itertools

import numpy as np
import pytest

import explorer
from tests import lite_support as lite
from tests.support import op_counts, reason_declined, rewritten, run, saved, sketched

EXTREMES = [np.nan, np.inf, -np.inf, -7, -1, 0, 0.25, 1, 2, 7]
CLAMPS = [
    lambda g, x: g.Relu(x),
    lambda g, x: g.Max(x, -1.0),
    lambda g, x: g.Max([3.0], x),
    lambda g, x: g.Min(x, 2.0),
    lambda g, x: g.Min(-3.0, x),
    lambda g, x: g.Clip(x, -2.0),
    lambda g, x: g.Clip(x, None, 0.5),
    lambda g, x: g.Clip(x, -1.0, 1.0),
    lambda g, x: g.Clip(x, 2.0, 1.0),
]


def test_any_two_clamps_are_one_also_on_nan_and_infinity():
    def build(g):
        x = g.input(len(EXTREMES))
        return [second(g, first(g, x)) for first, second in itertools.product(CLAMPS, repeat=2)]

    model, inputs = sketched(build), {"x": np.array(EXTREMES, np.float32)}
    ex = explorer.load(model, ["fuse_min_max", "merge_clips"]).run()
    assert len(ex.nodes) == len(CLAMPS) ** 2
    np.testing.assert_array_equal(run(saved(ex), inputs), run(model, inputs))


@pytest.mark.parametrize(
    ("opset", "dtype"), [(8, "float32"), (11, "float16"), (12, "float64"), (12, "uint8"), (18, "int32"), (18, "int64")]
)
def test_min_and_max_become_a_clip(opset, dtype):
    low, high = np.array([1, 3], dtype)
    model = sketched(lambda g: g.Max(g.Min(g.input("n"), high), low), opset=opset, dtype=dtype)
    assert op_counts(rewritten(model, inputs={"x": np.arange(5).astype(dtype)})) == {"Clip": 1}


def test_integer_bounds_stay_exact():
    big = 2**60
    model = sketched(lambda g: g.Clip(g.Clip(g.input(5), big + 1), None, big + 3), dtype="int64")
    assert op_counts(rewritten(model, inputs={"x": np.arange(5) + big})) == {"Clip": 1}


def test_a_hard_swish_spelled_with_min_and_max_is_recognised():
    def build(g):
        x = g.input(2, 9)
        return g.Div(g.Mul(x, g.Min(g.Relu(g.Add(x, 3.0)), 6.0)), 6.0)

    assert op_counts(rewritten(sketched(build))) == {"HardSwish": 1}


def test_tflite_min_and_max_become_a_clamp_where_the_format_has_one():
    def clamped(high):
        n = lite.Net()
        n.op("MINIMUM", n.op("MAXIMUM", n.input(2, 8), n.constant(0)), n.constant(high))
        return n.bytes()

    assert lite.op_types(lite.rewritten(clamped(6))) == ["RELU6"]
    assert "No op of this format" in reason_declined(clamped(5), "fuse_min_max")


def test_empty_parts_leave_a_concat():
    def build(g):
        x = g.input("n", "m")
        return g.Concat(g.Slice(x, [0], [0], [1]), g.Neg(x), g.input("n", 0, name="past"), x, axis=-1)

    ex = rewritten(sketched(build))
    assert [(node.op_type, len(node.inputs)) for node in ex.nodes] == [("Neg", 1), ("Concat", 2)]


def test_a_part_that_is_empty_along_another_axis_still_counts():
    model = sketched(lambda g: g.Concat(g.input(0, 2), g.input(0, 3), axis=1))
    assert not rewritten(model).steps


def test_empty_parts_leave_a_tflite_concat():
    n = lite.Net()
    n.op("TANH", n.op("CONCATENATION", n.input(2, 3), n.input(2, 0), axis=1))
    assert lite.op_types(lite.rewritten(n.bytes())) == ["TANH"]


def scattered(g, indices, *shape, **attributes):
    indices = np.array(indices)
    updates = g.input(*indices.shape[:-1], *shape[indices.shape[-1] :], name="u")
    return g.Tanh(g.ScatterND(g.input(*shape), indices, updates, **attributes))


def scattered_by_count(g, axis):
    x = g.input("n", "m")
    rows = g.Unsqueeze(g.Range(np.int64(0), g.Gather(g.Shape(x), np.int64(axis)), np.int64(1)), [-1])
    return g.Tanh(g.ScatterND(x, rows, g.Exp(x)))


@pytest.mark.parametrize(
    ("build", "left"),
    [
        (lambda g: scattered(g, [[0], [-2], [2]], 3, "n"), {"Tanh"}),
        (lambda g: scattered(g, np.indices((2, 3)).transpose(1, 2, 0), 2, 3, 4), {"Tanh"}),
        (lambda g: scattered(g, np.indices((2, 3)).reshape(2, -1).T, 2, 3, 4), {"Reshape", "Tanh"}),
        (lambda g: scattered(g, [0], 1, 4), {"Reshape", "Tanh"}),
        (lambda g: scattered_by_count(g, 0), {"Exp", "Tanh"}),
    ],
)
def test_a_full_scatter_is_its_updates(build, left):
    ex = rewritten(sketched(build))
    assert set(op_counts(ex)) == left
    assert ex.verify().status == "same"


def test_a_dropout_of_ratio_zero_goes_whatever_its_mode():
    model = sketched(lambda g: g.Tanh(g.Dropout(g.input(2, 3), 0.0, g.input(dtype=bool, name="training"))))
    ex = rewritten(model, inputs={"x": np.ones((2, 3), np.float32), "training": np.array(True)})
    assert op_counts(ex) == {"Tanh": 1}
    assert ex.verify().status == "same"


def picked(g, split, positions, *shape, **attributes):
    parts = g.SplitToSequence(g.input(*shape), None if split is None else np.array(split), **attributes)
    return [g.Neg(g.SequenceAt(parts, np.int64(at))) for at in positions]


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize(
    "build",
    [
        lambda g: picked(g, 3, [2, 0, -1], "n", 8, axis=-1),
        lambda g: picked(g, 9, [0], 4, 2),
        lambda g: picked(g, np.int32([2, 0, 3]), [1, 2], "n", 2),
        lambda g: picked(g, [1, 1], [1], 2, 3, keepdims=0),
        lambda g: picked(g, None, [0, 2], 2, 3, axis=1),
        lambda g: picked(g, None, [0, 2, 2], 2, 3, axis=-1, keepdims=0),
    ],
)
def test_a_sequence_read_at_fixed_positions_is_a_split(build, opset):
    ex = rewritten(sketched(build, opset=opset), "resolve_split_sequence")
    assert set(op_counts(ex)) - {"Squeeze"} == {"Split", "Neg"}
    assert (len(ex.steps), ex.verify().status) == (1, "same")


def test_one_part_may_be_two_graph_outputs():
    def build(g):
        parts = g.SplitToSequence(g.input(2, 3))
        return [g.SequenceAt(parts, np.int64(at)) for at in (1, -1)]

    assert op_counts(rewritten(sketched(build), "resolve_split_sequence")) == {"Split": 1, "Identity": 1}


def same_padded(g, size, kernel, stride, mode="SAME_UPPER"):
    padded = g.Pad(g.input(1, 2, size), [0, 0, 2, 0, 0, 1])
    return g.Conv(padded, g.weight(3, 2, kernel), strides=[stride], auto_pad=mode)


@pytest.mark.parametrize("mode", ["SAME_UPPER", "SAME_LOWER"])
def test_a_pad_enters_a_same_padded_conv(mode):
    cases = [*itertools.product([4, 5], [1, 2, 3, 4], [1, 2]), ("n", 4, 1)]
    model = sketched(lambda g: [same_padded(g, *case, mode) for case in cases])
    assert op_counts(rewritten(model, "fuse_pad")) == {"Conv": len(cases)}


def requantised(g, first, second=None, *, dtype="int8", again=None, **attributes):
    def grid(scale, zero_point, stored):
        return np.asarray(scale, getattr(scale, "dtype", np.float32)), np.asarray(zero_point, stored)

    real = g.DequantizeLinear(g.input(2, 2, "n", dtype=dtype), *grid(*first, dtype))
    return g.Identity(g.QuantizeLinear(real, *grid(*(second or first), again or dtype), **attributes))


@pytest.mark.parametrize(
    ("dtype", "grid"),
    [
        ("int8", (0.037, -128)),
        ("uint8", (1e-30, 255)),
        ("int16", (0.1, 32767)),
        ("uint8", (np.float16(0.0123), 7)),
        ("int8", ([0.1, 7.3], [1, -4])),
    ],
)
def test_quantising_again_gives_every_integer_back(dtype, grid):
    every = np.tile(np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1), (2, 2, 1)).astype(dtype)
    model = sketched(lambda g: requantised(g, grid, dtype=dtype), opset=21)
    assert op_counts(rewritten(model, inputs={"x": every})) == {"Identity": 1}


def test_tflite_quantisers_cancel_on_one_grid_alone():
    def requantised(scale):
        n = lite.Net()
        real = n.op("DEQUANTIZE", n.input(2, 8, dtype=np.int8, scale=0.1, zero_point=3), version=2)
        n.op("DEQUANTIZE", n.op("QUANTIZE", real, dtype=np.int8, scale=scale, zero_point=3), version=2)
        return n.bytes()

    assert lite.op_types(lite.rewritten(requantised(0.1))) == ["DEQUANTIZE"]
    assert "differ in their scale" in reason_declined(requantised(0.2), "cancel_quantizers")


def sequence(g, more):
    parts = g.SplitToSequence(g.input(2, 3))
    return g.SequenceAt(parts, np.int64(0)), more(parts)


def read_in_a_branch(g, parts):
    branches = {name: g.body(lambda: g.SequenceAt(parts, np.int64(1))) for name in ("then_branch", "else_branch")}
    return g.If(g.input(dtype=bool), **branches)


def with_open_scale(g):
    scale = g.input(name="s")
    return g.QuantizeLinear(g.DequantizeLinear(g.input(2, dtype="uint8"), scale), scale)


def with_open_window(g):
    padded = g.Pad(g.input(1, 2, 5), [0, 0, 1, 0, 0, 1])
    return g.Conv(padded, g.input(3, 2, "k"), auto_pad="SAME_UPPER")


def with_open_split(g):
    return g.declare(g.SequenceAt(g.SplitToSequence(g.input(4), g.input(2, dtype="int64")), np.int64(0)), "n")


def of_unknown_type(g):
    return g.declare(g.Neg(g.Min(g.Relu(g.op("Mine", g.input(2), domain="my")), np.float32(1))), 2)


DECLINES = {
    "fuse_min_max": [
        ("takes one number", lambda g: g.Min(g.Max(g.input(2), 0.0), [1.0, 2.0])),
        ("may add axes", lambda g: g.Min(g.Max(g.input(2), [[0.0]]), 1.0)),
        ("NaN", lambda g: g.Min(g.Max(g.input(2), np.nan), 1.0)),
        ("is unknown", of_unknown_type),
    ],
    "merge_clips": [("not one constant number", lambda g: g.Clip(g.Relu(g.input(2)), g.input()))],
    "remove_empty_parts": [("Every part", lambda g: g.Concat(g.input(0), g.input(0), axis=0))],
    "remove_full_scatter": [
        ("reduction=add", lambda g: scattered(g, [[0], [1]], 2, 3, reduction="add")),
        ("names 2 places, and x has 3", lambda g: scattered(g, [[0], [1]], 3, 3)),
        ("once each and in order", lambda g: scattered(g, [[1], [0]], 2, 3)),
        ("once each and in order", lambda g: scattered(g, [[0], [0]], 2, 3)),
        ("may not reach all", lambda g: scattered(g, [[0], [1]], "n", 3)),
        ("would need a Reshape", lambda g: scattered(g, [0], 1, "n")),
        ("not known to count", lambda g: scattered_by_count(g, 1)),
    ],
    "resolve_split_sequence": [
        ("so is the number of parts", lambda g: picked(g, 2, [0], "n")),
        ("1,024 parts", lambda g: picked(g, None, [0], 2000)),
        ("onnxruntime drops the axis", lambda g: picked(g, 1, [0], 2, 3, keepdims=0)),
        ("part 2 of 2", lambda g: picked(g, None, [0, 2], 2, 3)),
        ("The split", with_open_split),
        ("The position", lambda g: sequence(g, lambda parts: g.SequenceAt(parts, g.input(dtype="int64")))),
        ("as a sequence", lambda g: sequence(g, g.SequenceLength)),
        ("graph output", lambda g: sequence(g, lambda parts: parts)),
        ("inside a subgraph", lambda g: sequence(g, lambda parts: read_in_a_branch(g, parts))),
    ],
    "fuse_pad": [
        ("depends on a length", lambda g: same_padded(g, "n", 3, 2)),
        ("stride longer than its window", lambda g: same_padded(g, 5, 1, 4)),
        ("window is unknown", with_open_window),
    ],
    "cancel_quantizers": [
        ("gives uint8", lambda g: requantised(g, (0.1, 0), again="uint8")),
        ("their scale, 0.5 and 0.25", lambda g: requantised(g, (0.5, 0), (0.25, 0))),
        ("their zero point", lambda g: requantised(g, (0.1, 0), (0.1, 1))),
        ("their axis", lambda g: requantised(g, ([0.1, 0.2], [0, 0]), axis=0)),
        ("no constant scale", with_open_scale),
        ("too few digits", lambda g: requantised(g, (np.float16(0.1), 0), dtype="int16")),
        ("leave the range", lambda g: requantised(g, (0.0, 0))),
        ("leave the range", lambda g: requantised(g, (np.float16(400), 0))),
        ("a precision of its own", lambda g: requantised(g, (0.1, 0), precision=10)),
    ],
}


@pytest.mark.parametrize(("name", "words", "build"), [(name, *case) for name in DECLINES for case in DECLINES[name]])
def test_declines(name, words, build):
    assert words in reason_declined(sketched(build, opset=23), name)


def test_no_clip_is_made_that_the_runtime_lacks():
    model = sketched(lambda g: g.Min(g.Max(g.input(2), 0.0), 1.0), opset=11, dtype="float64")
    assert "opset=12" in reason_declined(model, "fuse_min_max")
