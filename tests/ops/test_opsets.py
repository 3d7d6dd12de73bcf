"""`opset=` and `out.op` never change what an op means. onnxruntime runs both sides."""

import numpy as np
import onnx
import pytest
from onnx import helper

import explorer
from explorer import ModelError, Pass, op
from explorer.ops.onnx.schemas import NEWEST_OPSET, history
from explorer.ops.onnx.versions.downward import DOWNWARD
from explorer.ops.onnx.versions.moves import WITHOUT_EFFECT
from explorer.ops.onnx.versions.respelling import NEWEST_KNOWN_OPSET
from explorer.ops.onnx.versions.upward import UPWARD
from tests.support import assert_close, op_counts, run, saved, seeded_inputs, sketched

IMAGE = ("n", 4, 5, 6)
ASYMMETRIC = {"coordinate_transformation_mode": "asymmetric"}


def one(kind, *inputs, shape=IMAGE, **attributes):
    """A function among the inputs is called with the sketch."""

    def build(g):
        x = g.input(*shape)
        return g.op(kind, x, *(each(g) if callable(each) else each for each in inputs), **attributes)

    return build


def weight(*shape):
    return lambda g: g.weight(*shape)


def at_run_time(numbers):
    return lambda g: g.Abs(numbers)


def converted(model, opset):
    result = saved(explorer.load(model, [], opset=opset).run())
    assert result.opset_import[0].version == opset
    return result


def roi_align(**attributes):
    return one("RoiAlign", [[0.5, 1, 4, 3.5]], [0], output_height=2, output_width=2, **attributes)


def grid_sample(**attributes):
    return one("GridSample", weight(1, 3, 3, 2), shape=(1, 2, 4, 4), **attributes)


def group_norm(count):
    return lambda g: g.declare(one("GroupNormalization", weight(count), weight(count), num_groups=2)(g), *IMAGE)


def on_integers(kind):
    return lambda g: g.op(kind, g.Mul(g.input(8, dtype="int64"), [-9, 9] * 4), -3, 2)


def resize(*inputs, **attributes):
    return lambda g: g.declare(one("Resize", *inputs, **attributes)(g), *"abcd")


CONVERSIONS = [
    *[(11, one(kind, **axis), (7, 13, 14)) for kind in ("Softmax", "Hardmax") for axis in ({}, {"axis": -2})],
    *[(13, one(kind, **axis), (7, 12)) for kind in ("LogSoftmax", "Hardmax") for axis in ({}, {"axis": 1})],
    (11, one("LogSoftmax", shape=(2, 3, 4)), (13,)),
    (7, one("Clip", min=-1.0), (11, 13)),
    (13, one("Clip", None, 0.5), (7,)),
    (13, one("Clip", at_run_time(1.0), 0.5), (8,)),
    (7, one("Pad", pads=[0, 0, 1, 2, 0, 0, 0, 1], value=3.0), (11, 19)),
    (19, one("Pad", [1, 2], 3.0, [-1]), (7, 17)),
    (19, one("Pad", [1, 2], None, [2], mode="reflect"), (7,)),
    (9, one("Slice", starts=[1], ends=[-1], axes=[2]), (10, 13)),
    (13, one("Slice", [1], [-1], [-2], [1]), (9, 10)),
    (9, one("TopK", k=2, outputs=2), (11,)),
    (11, one("TopK", [2], outputs=2), (9,)),
    (11, one("Squeeze", axes=[-2], shape=(2, 1, 1)), (7, 13)),
    (13, one("Squeeze", shape=(2, 1, 1)), (7,)),
    (13, one("Unsqueeze", [-1, 0]), (7, 12)),
    (11, one("Split", split=[1, 3], axis=-3, outputs=2), (7, 13, 18)),
    (11, one("Split", axis=1, outputs=2), (18,)),
    *[(18, one("Split", axis=axis, num_outputs=2, outputs=2), (11, 13)) for axis in (1, 2)],
    (18, one("Split", num_outputs=3, outputs=3), (13,)),
    *[(11, one(kind, axes=[-1, 1], keepdims=0), (7, 13, 18)) for kind in ("ReduceSum", "ReduceL2")],
    *[(18, one("ReduceMax", *axes), (7, 17)) for axes in ((), ([-2],))],
    (18, one("ReduceSum", noop_with_empty_axes=1), (11,)),
    (13, one("ArgMax", axis=-1), (7,)),
    (13, one("Flatten", axis=-1), (7,)),
    (13, one("Gather", [-1, 0], axis=2), (7,)),
    (13, one("Gemm", weight(3, 4), shape=(2, 3)), (7,)),
    (13, one("Sum", weight(6), weight(5, 1)), (7,)),
    (13, lambda g: g.Less(g.input(8, dtype="int32"), np.int32(1)), (8,)),
    *[(13, on_integers(kind), (9,)) for kind in ("Max", "Min", "Clip")],
    (14, one("Reshape", [2, 0, 3], allowzero=1, shape=(3, 4, 0)), (13,)),
    (14, lambda g: g.declare(one("Reshape", at_run_time([20, 30]), allowzero=1)(g), *"ab"), (8,)),
    (13, one("Pow", 2), (7,)),
    (7, one("Dropout", ratio=0.3), (10, 13)),
    (13, one("Dropout", 0.3, False, seed=1), (7,)),
    (14, one("Reshape", [-1, 6], allowzero=1), (7,)),
    *[(15, one("Shape", **ends), (7,)) for ends in ({"start": -2}, {"start": 1, "end": -1}, {"start": 0})],
    (7, one("BatchNormalization", *[at_run_time([1.0, 2, 3, 4])] * 4, spatial=1), (9, 15)),
    (9, one("Scatter", [[1, 0]], weight(1, 2), shape=(2, 2)), (11, 18)),
    (18, one("ScatterElements", [[1, 0]], weight(1, 2), shape=(2, 2), reduction="none"), (9,)),
    (19, one("AveragePool", kernel_shape=[2, 2], dilations=[1, 1]), (7, 22)),
    (22, one("MaxPool", kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1), (8, 21)),
    (12, one("MaxPool", kernel_shape=[2, 2], dilations=[1, 1], ceil_mode=0), (7, 22)),
    *[(7, one("Upsample", scales=[1, 1, 1.5, 2.0], mode=mode), (9, 10, 11, 19)) for mode in ("nearest", "linear")],
    (9, lambda g: g.declare(one("Upsample", at_run_time([1, 1, 1.5, 2]))(g), *"abcd"), (11, 13)),
    *[
        (10, resize(scales, mode=mode), (11, 13))
        for mode in ("nearest", "linear")
        for scales in ([1, 1, 1.5, 2.5], [1, 1, 0.6, 0.7], [1, 1, 0.6, 1.7], at_run_time([1, 1, 1.7, 0.6]))
    ],
    (13, resize(None, [1, 1, 1.5, 2], nearest_mode="floor", **ASYMMETRIC), (7, 10, 11)),
    (13, resize(None, None, [1, 2, 6, 8], shape=(1, 2, 3, 4), mode="linear", **ASYMMETRIC), (9, 11)),
    (18, resize(None, [2.0, 1.5], axes=[3, -2], mode="cubic"), (11, 17)),
    (18, resize(None, None, [7], axes=[2], shape=(1, 2, 3, 4)), (13,)),
    (
        11,
        resize(
            *(np.float32([]), [1, 1, 1.5, 0.5]),
            coordinate_transformation_mode="tf_half_pixel_for_nn",
            nearest_mode="floor",
        ),
        (13,),
    ),
    (10, roi_align(), (16,)),
    (16, roi_align(coordinate_transformation_mode="output_half_pixel"), (10,)),
    *[(16, grid_sample(**mode), (20,)) for mode in ({}, {"mode": "bicubic"}, {"mode": "nearest"})],
    *[(20, grid_sample(**mode), (16,)) for mode in ({}, {"mode": "cubic"})],
    (17, one("DFT", shape=(1, 4, 3, 1)), (20,)),
    (20, one("DFT", shape=(1, 4, 3, 1)), (17,)),
    (18, group_norm(2), (21,)),
    (21, group_norm(4), (11, 18)),
    (21, one("QuantizeLinear", 0.1, np.int8(3), output_dtype=3, axis=0), (10,)),
    (19, one("Cast", to=6, saturate=1), (7,)),
    (9, lambda g: g.ConstantOfShape(g.Shape(g.input(2, 3))), (8,)),
    (10, one("ThresholdedRelu", alpha=0.5), (9,)),
    (16, one("LessOrEqual", 0.5), (11,)),
    (12, one("Celu", alpha=2.0), (7,)),
    (14, one("HardSwish"), (7, 13)),
    (15, one("CastLike", 1), (13,)),
    *[(17, one("LayerNormalization", weight(5, 6), *rest, axis=2), (7, 13)) for rest in ((), (weight(6),))],
    (18, one("Mish"), (13,)),
    *[(20, one("Gelu", approximate=form), (9,)) for form in ("none", "tanh")],
    (23, one("RMSNormalization", weight(6), epsilon=0.1), (13, 18)),
    (24, one("Swish", alpha=2.0), (13,)),
    (13, lambda g: g.Add(g.input(2), g.Constant(value_floats=[1.0, 2.0])), (11,)),
    (13, lambda g: g.Reshape(g.input(2, 3), g.Constant(value=onnx.numpy_helper.from_array(np.int64([6])))), (8,)),
]


@pytest.mark.parametrize(("opset", "build", "targets"), CONVERSIONS)
def test_a_conversion_keeps_the_result(opset, build, targets):
    model = sketched(build, opset=opset)
    inputs = seeded_inputs(model)
    expected = run(model, inputs)
    for target in targets:
        result = converted(model, target)
        onnx.checker.check_model(result, full_check=True)
        assert_close(run(result, inputs), expected)


def read_mask(g):
    return [g.declare(each, *IMAGE) for each in one("Dropout", outputs=2)(g)]


@pytest.mark.parametrize(
    ("opset", "build", "target", "words"),
    [
        (13, one("Slice", [0], [4], [3], [2]), 9, "has no steps"),
        (18, lambda g: g.declare(one("ReduceMean", at_run_time([1]))(g), *"abcd"), 17, "axes to be constant"),
        (18, one("ReduceL1", noop_with_empty_axes=1), 17, "over no axis"),
        (13, resize(None, [1, 1, 2.0, 2]), 10, "asymmetric, and not half_pixel"),
        (13, resize(None, [1, 1, 1.5, 2], **ASYMMETRIC), 10, "cannot round by round_prefer_floor"),
        (13, resize(None, [1, 1, 1.5, 2], mode="cubic", **ASYMMETRIC), 10, "no cubic"),
        (13, resize(None, None, [1, 4, 7, 7], **ASYMMETRIC), 10, "no known multiple"),
        (18, resize(None, None, [7], axes=[2]), 17, "open lengths"),
        (10, resize([1, 1, 0.5, 1]), 9, "cannot shrink"),
        (16, roi_align(), 13, "output_half_pixel"),
        (19, one("Pad", [0] * 8, mode="wrap"), 18, "no mode=wrap"),
        (13, one("Pad", [0] * 8, at_run_time(1.0)), 10, "constant float32"),
        (12, one("MaxPool", kernel_shape=[2, 2], ceil_mode=1), 9, "no attribute ceil_mode"),
        (18, one("AveragePool", kernel_shape=[6, 2], strides=[3, 1], count_include_pad=1), 19, "shorter than its"),
        (19, one("AveragePool", kernel_shape=[6, 2], strides=[3, 1], count_include_pad=1), 18, "shorter than its"),
        (13, one("Dropout", 0.5, True), 11, "no training mode"),
        (9, read_mask, 13, "further output"),
        (13, one("Max", 0.0), 7, "does not broadcast"),
        (13, one("QuantizeLinear", [1.0, 2, 3, 4]), 12, "one scale"),
        (13, one("Equal", 0.0), 10, "does not work with float32"),
        (15, one("Pow", lambda g: g.input(1, dtype="int64")), 11, "one type"),
        (14, one("Trilu"), 13, "came with opset 14"),
        (14, lambda g: g.Identity(g.SequenceConstruct(g.input(2))), 13, "seq"),
    ],
)
def test_what_an_opset_cannot_say_is_refused(opset, build, target, words):
    with pytest.raises(ModelError, match=f"cannot be converted from opset {opset} to {target}.*{words}"):
        explorer.load(sketched(build, opset=opset), opset=target)


@pytest.mark.parametrize(
    ("kind", "attributes", "expected"),
    [
        ("Add", {"broadcast": 1, "axis": 1}, lambda x, c: x + c[:, None]),
        ("Mul", {"broadcast": 1}, lambda x, c: x * c),
        ("PRelu", {}, lambda x, c: np.where(x < 0, x * c[:, None], x)),
    ],
)
def test_opset_6_lines_operands_up_in_its_own_way(kind, attributes, expected):
    c = np.float32([1, 2, 3])
    model = sketched(lambda g: g.declare(g.op(kind, g.Neg(g.input(2, 3, 3)), c, **attributes), 2, 3, 3), opset=6)
    inputs = seeded_inputs(model)
    for target in (7, 13):
        assert_close(run(converted(model, target), inputs), [expected(-inputs["x"], c)])


@pytest.mark.parametrize("opset", [13, 14])
@pytest.mark.parametrize("shape", [(2, 0, 3, 4), (2, 3, 4, 0), (0, 1, 0, 2)])
def test_a_raised_softmax_takes_empty_inputs(opset, shape):
    ex = explorer.load(sketched(one("Softmax", axis=2, shape=("a", "b", "c", "d")), opset=11), opset=opset).run()
    assert run(saved(ex), {"x": np.zeros(shape, np.float32)})[0].shape == shape


def test_allowzero_goes_without_a_trace_where_no_zero_could_be_misread():
    def build(g):
        x = g.input("n", 4, 6)
        return g.Reshape(x, g.Concat(g.Gather(g.Shape(x), [0]), [24], axis=0), allowzero=1)

    assert op_counts(explorer.load(sketched(build), [], opset=13).run()).keys() == {
        "Shape",
        "Gather",
        "Concat",
        "Reshape",
    }


def test_ops_in_a_body_are_converted_and_the_step_can_be_undone():
    def build(g):
        x = g.input(2, 3, 4)
        branches = {"then_branch": g.body(lambda: g.Softmax(x)), "else_branch": g.body(lambda: g.Clip(x, min=0.0))}
        return g.If(g.input(name="flag", dtype=bool), **branches)

    model = sketched(build, opset=9)
    ex = explorer.load(model, [], opset=18).run()
    for flag in (True, False):
        inputs = {**seeded_inputs(model), "flag": np.array(flag)}
        assert_close(run(saved(ex), inputs), run(model, inputs))
    assert saved(ex.goto(0)) == model


def test_a_dropped_mask_is_no_gap_in_verification():
    ex = explorer.load(sketched(lambda g: one("Dropout", outputs=2)(g)[0], opset=9), [], opset=13).run()
    assert ex.verify().status == "same"


@pytest.mark.parametrize(("kind", "is_kept"), [("Tanh", True), ("Softmax", False)])
def test_a_function_is_kept_only_where_its_ops_keep_their_meaning(kind, is_kept):
    model = sketched(lambda g: g.declare(g.op("F", g.input(2, 3, 4), domain="local"), 2, 3, 4), opset=11)
    body = [helper.make_node(kind, ["a"], ["b"])]
    model.functions.append(helper.make_function("local", "F", ["a"], ["b"], body, model.opset_import[:1]))
    model.ir_version, inputs = 8, seeded_inputs(model)
    result = converted(model, 18)
    assert bool(result.functions) == is_kept
    assert_close(run(result, inputs), run(model, inputs))


def test_every_change_that_takes_something_away_has_a_rule():
    dropped_at_default = {("BatchNormalization", 9)}
    for kind in {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}:
        for new, old in zip(history(kind), history(kind)[1:], strict=False):
            change = (kind, new.since_version)
            if 7 <= new.since_version <= NEWEST_KNOWN_OPSET and change not in dropped_at_default:
                kept = {name: default for name, default in old.defaults.items() if name not in WITHOUT_EFFECT}
                grows = kept.items() <= new.defaults.items() and old.min_input >= new.min_input
                assert (grows and not new.is_deprecated) or change in UPWARD, change
    for kind, version in (*UPWARD, *DOWNWARD):
        assert version > NEWEST_OPSET or version in [schema.since_version for schema in history(kind)], kind


def added(kind, *inputs, **attributes):
    rewrite = lambda _, m, out: out.op(kind, m.x, *inputs, **attributes)  # noqa: E731
    return type("Adding", (Pass,), {"pattern": op("acme.Marker", "x"), "rewrite": rewrite})


def marked(opset):
    model = sketched(lambda g: g.declare(g.op("Marker", g.input(*IMAGE), domain="acme"), 1), opset=opset)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model


@pytest.mark.parametrize("opset", [10, 11, 13])
@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [
        ("Softmax", (), {}),
        ("LogSoftmax", (), {"axis": 1}),
        ("ReduceSum", ([-1],), {"keepdims": 0}),
        ("ReduceMax", ([1],), {}),
        ("Clip", (None, 0.5), {}),
        ("Pad", ([1, 1], 2.0, [3]), {}),
        ("Shape", (), {"start": 2}),
        ("Resize", (None, np.float32([1, 1, 2, 2])), {"mode": "linear", **ASYMMETRIC}),
    ],
)
def test_a_new_op_means_what_it_does_today(opset, kind, inputs, attributes):
    today = sketched(one(kind, *inputs, **attributes), opset=21)
    model = marked(opset)
    model.graph.output[0].type.tensor_type.elem_type = today.graph.output[0].type.tensor_type.elem_type
    result, feeds = saved(explorer.load(model, added(kind, *inputs, **attributes)).run()), seeded_inputs(today)
    assert_close(run(result, feeds), run(today, feeds))


def test_a_new_op_may_be_written_as_the_models_opset_has_it():
    assert op_counts(explorer.load(marked(13), added("ReduceMean", axes=[1])).run()) == {"ReduceMean": 1}


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        (added("Resize", None, np.float32([1, 1, 2, 2])), "not half_pixel"),
        (added("Pad", [0] * 8, mode="wrap"), "no mode=wrap"),
        (added("ArgMax", select_last_index=1), "no attribute select_last_index"),
        (added("Mish"), "needs opset 18"),
    ],
)
def test_a_new_op_that_the_opset_cannot_say_declines(definition, words):
    (verdict,) = explorer.load(marked(10), definition).run().declined()
    assert verdict.status == "declined"
    assert words in verdict.reason
