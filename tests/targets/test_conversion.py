"""ONNX to TFLite and Circle: the file, its layout, and the steps on the way."""

import subprocess
import sys

import numpy as np
import pytest

import explorer
from explorer import ExplorerError, ModelError, Target
from explorer.render.diagram import schematic
from explorer.targets.converters import CONVERTERS
from explorer.targets.decompositions import DECOMPOSITIONS
from tests.support import assert_close, op_counts, run, seeded_inputs, sketched
from tests.targets.support import converted, in_litert, op_types, reason_left, saved_bytes, versions


def block(g, batch=1):
    x = g.Relu(g.Conv(g.input(batch, 3, 8, 8), g.weight(4, 3, 3, 3), pads=[1] * 4))
    gate = g.HardSigmoid(g.Conv(g.GlobalAveragePool(x), g.weight(4, 4, 1, 1, name="squeeze")))
    return g.AveragePool(g.Concat(x, g.Mul(x, gate), axis=1), kernel_shape=[2, 2], strides=[2, 2])


@pytest.mark.parametrize("definition", [*CONVERTERS, *DECOMPOSITIONS], ids=lambda each: each.name)
def test_a_pass_takes_its_example_and_draws_it(definition):
    own = explorer.get_pass(definition)
    model = own.example_model()
    if definition.name != "resolve_batch_matmul":  # No runtime has its op.
        lacking = [node.op_type for node in model.graph.node if node.op_type != "Constant"]
        ex = explorer.load(model, [], target=own.example_target() or Target(without=lacking)).run()
        assert definition.name in {step.pass_name for step in ex.steps}
        assert ex.verify().ok
    assert schematic(own)


def test_transposes_cancel_and_activations_fuse():
    ex = converted(sketched(block), channels_last=True)
    counts = op_counts(ex)
    assert (counts["TRANSPOSE"], counts["RELU"], counts["CONV_2D"], counts["AVERAGE_POOL_2D"]) == (0, 0, 2, 1)
    assert ex.verify().ok


def test_why_explains_each_transpose_that_stays():
    ex = converted(sketched(block))
    first, last = (ex.why(node.name)[0].reason for node in ex.nodes if node.op_type == "TRANSPOSE")
    assert "the input x, which keeps the ONNX model's layout" in first and "works in NHWC alone" in first
    assert "the output" in last and "channels_last=True" in last


def test_an_open_batch_stays_open():
    model = sketched(lambda g: g.Gemm(g.Flatten(block(g, "n")), g.weight(5, 128, name="dense"), transB=1))
    content, names = saved_bytes(converted(model)), [model.graph.output[0].name]
    for batch in (1, 3):
        feeds = seeded_inputs(model, batch)
        assert_close(in_litert(content, feeds, names), run(model, feeds), floor=2e-6)


def test_a_circle_file_holds_the_same_ops():
    model = sketched(block)
    content = saved_bytes(explorer.load(model, target="circle").run(), "circle")
    assert content[4:8] == b"CIR0"
    assert op_types(explorer.load(content)) == op_types(converted(model))


def test_a_mixed_graph_is_not_saved(tmp_path):
    ex = explorer.load(sketched(lambda g: g.Erf(block(g))), target="tflite").run()
    (tmp_path / "old.tflite").write_bytes(b"old")
    with pytest.raises(ModelError, match="still has ops of ONNX: 1 Erf"):
        ex.save(tmp_path / "old.tflite")
    assert (tmp_path / "old.tflite").read_bytes() == b"old"
    assert ex.verify().ok


def test_a_skipped_conversion_is_what_is_left():
    ex = explorer.load(sketched(block), target="tflite").run()
    ex.skip(next(step for step in ex.steps if step.pass_name == "convert_average_pool"))
    (left,) = ex.run().unsupported()
    assert (left.node.op_type, left.cause) == ("AveragePool", "You have not skipped this match")
    ex.apply(left)
    assert not ex.run().unsupported()


def test_naming_a_pipeline_keeps_the_passes_of_the_target():
    ex = explorer.load(sketched(block), target="tflite")
    ex.passes = "lower"
    assert not ex.run().unsupported()
    assert op_counts(ex)["TRANSPOSE"] == 2


def test_only_onnx_is_converted():
    with pytest.raises(ExplorerError, match="Only ONNX models are converted"):
        explorer.load(explorer.example("lite_block"), target="circle")


def test_ops_declare_the_versions_that_their_options_need():
    def build(g):
        x = g.Conv(g.input(1, 4, 8, 8), g.weight(4, 2, 1, 1), group=2)
        x = g.Conv(x, g.weight(4, 1, 2, 2, name="dilated"), group=4, dilations=[2, 2])
        return g.MatMul(g.Resize(x, None, [1.0, 1.0, 2.0, 2.0], mode="linear"), g.weight(12, 2, name="dense"))

    declared = versions(converted(sketched(build)))
    assert declared == {
        "TRANSPOSE": 1,
        "CONV_2D": 6,
        "DEPTHWISE_CONV_2D": 2,
        "RESIZE_BILINEAR": 3,
        "FULLY_CONNECTED": 6,
    }


def test_a_list_narrows_the_built_in_ops():
    ex = converted(sketched(lambda g: g.HardSwish(g.input(1, 8))), without=["HARD_SWISH"])
    assert "HARD_SWISH" not in op_types(ex)


def test_a_gemm_that_is_decomposed_is_not_put_together_again():
    model = sketched(lambda g: g.Gemm(g.input(4, 2), g.weight(4, 3), g.weight(3, name="b"), transA=1))
    assert op_types(converted(model)) == ["TRANSPOSE", "FULLY_CONNECTED"]


def test_a_mean_over_a_blank_image_raises_no_false_alarm():
    model = sketched(lambda g: g.GlobalAveragePool(g.input(1, 3, 160, 160)))
    ex = explorer.load(model, target=Target("tflite", channels_last=True)).run()
    assert ex.verify({"x": np.full((1, 3, 160, 160), 0.7, np.float32)}).ok


def test_a_repro_of_a_conversion_runs_each_side_in_its_runtime(tmp_path):
    ex = explorer.load(sketched(block), target="tflite").run()
    folder = next(step for step in ex.steps if step.pass_name == "convert_conv").save_repro(tmp_path / "repro")
    assert {"before.onnx", "after.tflite"} <= {path.name for path in folder.iterdir()}
    assert "The two agree" in subprocess.check_output([sys.executable, folder / "repro.py"], text=True)


@pytest.mark.parametrize(
    ("weight", "attributes"),
    [
        ((4, 1, 4, 4), {"group": 4, "strides": [2, 2], "pads": [1, 1, 1, 1]}),
        ((4, 2, 3, 2), {"group": 4, "strides": [2, 3], "pads": [3, 0, 0, 1], "output_padding": [1, 2]}),
        ((4, 3, 2, 3), {"group": 2, "strides": [2, 1]}),
        ((4, 3, 3, 3), {"dilations": [2, 3], "strides": [2, 2], "pads": [1, 2, 0, 1]}),
        ((4, 1, 3), {"group": 4, "strides": [2], "auto_pad": "SAME_UPPER"}),
    ],
)
def test_a_transposed_convolution_with_groups_or_dilations(weight, attributes):
    def build(g):
        bias = g.weight(weight[1] * attributes.get("group", 1), name="b")
        return g.ConvTranspose(g.input("n", 4, *[3, 5][: len(weight) - 2]), g.weight(*weight), bias, **attributes)

    converted(sketched(build))


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op_type", "gates", "attributes"),
    [("RNN", 1, {}), ("LSTM", 4, {}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1})],
)
def test_a_recurrent_layer_is_unrolled(op_type, gates, attributes, direction):
    def build(g):
        count, states = 1 + (direction == "bidirectional"), 1 + (op_type == "LSTM")
        weights = [g.weight(count, gates * 4, 3), g.weight(count, gates * 4, 4), g.weight(count, gates * 8)]
        initial = [None, *(g.input(count, 2, 4, name=name) for name in "hc"[:states])] * (direction != "reverse")
        options = {"hidden_size": 4, "direction": direction, "outputs": 1 + states, **attributes}
        return g.op(op_type, g.input(3, 2, 3), *weights, *initial, **options)

    converted(sketched(build))


@pytest.mark.parametrize("indices", [[[2], [-3]], [[[0, 1], [2, -1]]], [[1, 0, 1]]])
def test_a_scatter_to_known_places(indices):
    updates = *np.shape(indices)[:-1], *(3, 4, 2)[np.shape(indices)[-1] :]
    converted(sketched(lambda g: g.ScatterND(g.input(3, 4, 2), indices, g.input(*updates, name="updates"))))


@pytest.mark.parametrize("padding_mode", ["zeros", "border"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample_inside_and_outside_the_image(padding_mode, align_corners):
    options = {"padding_mode": padding_mode, "align_corners": align_corners}
    model = sketched(lambda g: g.GridSample(g.input(2, 3, 4, 5), g.input(2, 6, 7, 2, name="grid"), **options))
    feeds = seeded_inputs(model)
    converted(model, inputs=feeds | {"grid": feeds["grid"] / 2})


@pytest.mark.parametrize("is_given", [False, True])
def test_a_row_that_is_wholly_masked_is_still_found(is_given):
    def build(g):
        flags = g.input(2, 4, name="mask", dtype="float32" if is_given else "bool")
        mask = flags if is_given else g.Where(flags, g.constant(np.float32(0)), g.constant(np.float32(-np.inf)))
        weights = g.Softmax(g.Add(g.Tanh(g.input(3, 2, 4)), mask))
        return g.Where(g.IsNaN(weights), g.constant(np.float32(0)), weights)

    model, seen = sketched(build), np.array([[True, True, False, True], [False] * 4])
    feeds = seeded_inputs(model) | {"mask": np.where(seen, 0, -np.inf).astype(np.float32) if is_given else seen}
    assert converted(model, inputs=feeds).verify(feeds).ok


@pytest.mark.parametrize(("cut", "transposes"), [([-1, 2, 3, 4, 4], 1), ([-1, 2, 3, 2, 8], 3)])
def test_a_channel_shuffle_needs_one_transpose(cut, transposes):
    def build(g):
        groups = g.Transpose(g.Reshape(g.input("n", 6, 4, 4), cut), perm=[0, 2, 1, 3, 4])
        return g.Reshape(groups, [-1, 6, 4, 4])

    assert op_counts(converted(sketched(build), channels_last=True))["TRANSPOSE"] == transposes


def test_upsample_of_old_opsets():
    model = sketched(lambda g: g.Upsample(g.input(1, 2, 3, 3), scales=[1.0, 1.0, 2.0, 2.0]), opset=7)
    assert "RESIZE_NEAREST_NEIGHBOR" in op_types(converted(model))


def _lstm(g, *more, steps=3, weight=None, **attributes):
    weights = weight or g.weight(1, 8, 3), g.weight(1, 8, 2)
    return g.LSTM(g.input(steps, 1, 3), *weights, *more, hidden_size=2, **attributes)


def _image(g, *shape):
    return g.input(*shape or (1, 2, 6, 6))


def _resize(g, x, scale=2.0, **attributes):
    return g.Resize(x, None, [1.0, 1.0, scale, scale], **attributes)


def _grid(g):
    return g.input(1, 2, 2, 2, name="grid")


def _scatter(g, indices, **attributes):
    return g.ScatterND(g.input(3, 2), indices, g.input(2, 2, name="updates"), **attributes)


DECLINED = {
    "Export the model in float32": lambda g: g.Tanh(g.input(4, dtype="float16")),
    "converted in 1-D and 2-D": lambda g: g.Conv(_image(g, 1, 2, 3, 3, 3), g.weight(2, 2, 1, 1, 1)),
    "pools have none": lambda g: g.MaxPool(_image(g), kernel_shape=[2, 2], dilations=[2, 2]),
    "also gives the indices": lambda g: g.MaxPool(_image(g), kernel_shape=[2, 2], outputs=2),
    "stride longer than its window": lambda g: g.MaxPool(
        _image(g), kernel_shape=[1, 1], strides=[3, 3], auto_pad="SAME_UPPER"
    ),
    "depends on the height and width": lambda g: g.MaxPool(
        _image(g, 1, 2, "h", "w"), kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_LOWER"
    ),
    "explicit pads": lambda g: g.ConvTranspose(_image(g), g.weight(2, 2, 2, 2), strides=[2, 2], output_shape=[11, 11]),
    "no constant to mirror": lambda g: g.ConvTranspose(_image(g), g.input(2, 1, 2, 2, name="w"), group=2),
    "cubic or antialiased": lambda g: _resize(g, _image(g), mode="cubic"),
    "at other positions": lambda g: _resize(g, _image(g), 1.3, mode="linear"),
    "input_shapes": lambda g: _resize(g, _image(g, 1, 2, "h", "w")),
    "even number of channels": lambda g: g.LRN(_image(g), size=2),
    "last of equal numbers": lambda g: g.ArgMax(g.input(4), select_last_index=1),
    "leaves the order": lambda g: g.TopK(g.input(4), [2], sorted=0, outputs=2),
    "smallest integers": lambda g: g.TopK(g.input(4, dtype="int32"), [2], largest=0, outputs=2),
    "sign of the dividend": lambda g: g.Mod(g.input(4), 3.0, fmod=1),
    "batch_dims": lambda g: g.GatherND(g.input(2, 3), [[1], [0]], batch_dims=1),
    "both crops and pads": lambda g: g.Pad(g.input(4), [1, -1], mode="edge"),
    "reflects more": lambda g: g.Pad(g.input(2), [3, 0], mode="reflect"),
    "runtimes read differently": lambda g: g.Slice(g.input(4), [-9], [-20], [0], [-1]),
    "only one length open": lambda g: g.Reshape(g.input("a", "b", 4), [0, 0, 2, 2]),
    "takes at most 4 axes": lambda g: g.Less(g.input(2, 2, 2, 2, 2), 0.0),
    "is empty": lambda g: g.Split(g.input(4), [4, 0], outputs=2),
    "counts in floats": lambda g: g.Range(g.input(), g.constant(np.float32(16.1)), g.constant(np.float32(0.7))),
    "may read an infinity": lambda g: g.Mul(g.input(2), [1.0, -np.inf]),
    "quantise afterwards": lambda g: g.QuantizeLinear(g.input(4), 0.1),
    "cannot be converted here. MUL takes": lambda g: g.HardSigmoid(g.input(4, dtype="float16")),
    "other activations, a clip": lambda g: _lstm(g, clip=1.0),
    "takes weights from": lambda g: _lstm(g, weight=g.input(1, 8, 3, name="w")),
    "stops each sequence": lambda g: _lstm(g, None, g.input(1, name="lengths", dtype="int32")),
    "300 time steps": lambda g: _lstm(g, steps=300),
    "the mode 'nearest'": lambda g: g.GridSample(_image(g), _grid(g), mode="nearest"),
    "reads float16": lambda g: g.GridSample(g.input(1, 2, 3, 3, dtype="float16"), _grid(g)),
    "pixels": lambda g: g.GridSample(_image(g, 1, 1, 5000, 5000), _grid(g)),
    "names a place twice": lambda g: _scatter(g, [[1], [1]]),
    "points outside": lambda g: _scatter(g, [[1], [3]]),
    "combines its updates": lambda g: _scatter(g, [[1], [2]], reduction="add"),
    "takes its places from": lambda g: _scatter(g, g.input(2, 1, name="i", dtype="int64")),
    "larger than the fold limit": lambda g: g.Trilu(g.input(2000, 2000)),
    "ONNX's definition gives": lambda g: g.Celu(g.input()),
}


@pytest.mark.parametrize("reason", DECLINED)
def test_what_is_not_converted_says_why(reason):
    assert reason in reason_left(sketched(DECLINED[reason]))


def test_control_flow_is_left():
    def build(g):
        x = g.input(2)
        branches = {"then_branch": g.body(lambda: g.Relu(x)), "else_branch": g.body(lambda: g.Tanh(x))}
        return g.If(g.input(name="flag", dtype="bool"), **branches)

    assert "control flow is not converted" in reason_left(sketched(build))
