"""No false alarm: rounding is told from error, and what a pass may rely on holds in every trial."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

import explorer
from explorer import Pass, Sketch, op
from explorer.analysis.verification import StepChecker, activation_cache
from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.nudging import NUDGES
from explorer.ops.onnx import subgraph_runtime
from tests import real_models
from tests.random_graphs import random_graph


def verified(model, passes="simplify", inputs=None, **options):
    ex = explorer.load(model, passes, **options).run()
    result = ex.verify(inputs)
    assert ex.steps and result.ok, result.summary
    assert (result.step, result.tensor, len(result.steps)) == (None, None, len(ex.steps))
    return result


@pytest.mark.parametrize(
    ("name", "passes", "opset"),
    [("ppocr_det", "lower", None), ("ppocr_cls", "simplify", 20), ("silero_vad", "simplify", None)],
)
def test_real_models_on_generated_inputs(name, passes, opset):
    verified(real_models.path(name), passes, opset=opset)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed):
    model, inputs = random_graph(seed)
    assert explorer.load(model).run().verify(inputs).ok


@pytest.mark.parametrize(
    ("dtype", "loosest"), [("float64", 1e-9), ("float32", 1e-4), ("float16", 0.05), (ml_dtypes.bfloat16, 0.5)]
)
def test_tolerances_follow_the_type(dtype, loosest):
    g = Sketch(dtype=dtype)
    model = g.model(g.Mul(g.MatMul(g.input(8, 16), g.weight(16, 4)), g.weight(4, between=(0.5, 1.5))))
    (step,) = explorer.load(model).run().verify().steps
    assert step.status == "same"
    assert loosest / 1e4 < step.tolerance < loosest
    assert 0 < step.error <= step.tolerance


def test_float32_stands_in_for_a_missing_float64_kernel():
    g = Sketch(dtype="float64")
    result = explorer.load(g.model(g.Mul(g.Conv(g.input(1, 3, 6, 6), g.weight(4, 3, 3, 3)), 1.7))).run().verify()
    assert [each.status for each in (*result.steps, *result.outputs)] == ["same", "not checked"]
    assert "Run a few ops at a time, it gives the same result" in result.summary


def test_cancellation_in_the_original_is_rounding():
    g = Sketch()
    shifted = g.Conv(g.input(1, 3, 6, 6), g.weight(4, 3, 3, 3), np.full(4, 3000, np.float32))
    ones, mean = np.ones(4, np.float32), np.full(4, 3000, np.float32)
    result = verified(g.model(g.BatchNormalization(shifted, ones, ones, mean, ones)))
    assert result.steps[0].error > 5e-5


def test_so_are_the_digits_lost_to_one_constant_added_and_taken_away():
    class DropsBoth(Pass):
        pattern = op.Sub(op.Add("x"))

        def rewrite(self, m, out):
            return m.x

    g = Sketch()
    large = g.constant(5000.0)
    assert verified(g.model(g.Neg(g.Sub(g.Add(g.input(8, 8), large), large))), DropsBoth).outputs[0].error > 5e-5


def test_a_model_that_amplifies_rounding_is_not_called_the_same():
    g = Sketch()
    y = g.Mul(g.MatMul(g.input(8, 16), g.weight(16, 16)), 1.7)
    result = explorer.load(g.model(g.Sin(g.Mul(g.Tanh(y), 1e7)))).run().verify()
    assert (result.status, result.steps[0].status) == ("not checked", "same")
    assert result.outputs[0].error > 0.1
    assert "one ulp moves the original by" in result.outputs[0].summary
    assert "so an error would not show" in result.summary


def test_rounding_that_tips_a_comparison_is_neither_error_nor_proof():
    g = Sketch()
    scaled = g.Mul(g.Mul(g.input(1), 3.0), 7.0)
    x = next(v for v in np.float32(np.arange(1, 99) / 97) if v * np.float32(3) * np.float32(7) != v * np.float32(21))
    model = g.model(g.Equal(scaled, np.array([x * np.float32(21)])))
    result = explorer.load(model).run().verify({"x": np.array([x])})
    assert result.status == "not checked" and "rounding tips Equal" in result.summary


def test_a_pass_may_rely_on_what_comes_before_its_match():
    class DropsAbs(Pass):
        pattern = op.Abs("x")

        def rewrite(self, m, out):
            return m.x

    g = Sketch()
    verified(g.model(g.Neg(g.Abs(g.Transpose(g.Sigmoid(g.input(5, 6)))))), DropsAbs)
    assert explorer.load(g.model(g.Neg(g.Abs(g.Transpose(g.input(5, 6))))), DropsAbs).run().verify().step


def test_nan_and_infinity_in_the_same_places_agree():
    g = Sketch()
    model = g.model(g.Mul(g.Mul(g.Log(g.input(6)), 3.0), 7.0))
    verified(model, inputs={"x": np.float32([-1, 0, np.inf, np.nan, 0.3, 2])})


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, object])
def test_other_types(dtype):
    g = Sketch(dtype=dtype)
    verified(g.model(g.Transpose(g.Transpose(g.Transpose(g.input(3, "n", 2))))))


def test_sequences_and_maps():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18, "ai.onnx.ml" : 2]>
        g (seq(float[2, 3]) rows, map(int64, float) counts) => (seq(float) again, seq(map(int64, float)) scores) {
            same = Identity(rows)
            again = SequenceErase(same)
            dense = ai.onnx.ml.DictVectorizer <int64_vocabulary = [0, 1, 2]> (counts)
            copy = Identity(dense)
            scores = ai.onnx.ml.ZipMap <classlabels_int64s = [4, 5, 6]> (copy)
        }""")
    verified(model)


def test_conversions_are_steps_like_any_other():
    g = Sketch(opset=11)
    x, gain = g.input("n", 3, 4), g.weight(4)
    model = g.model(g.Unsqueeze(g.Softmax(g.Mul(x, gain), axis=1), axes=[0]))
    model.graph.input.append(onnx.helper.make_tensor_value_info(gain, 1, [4]))
    result = verified(model, opset=18, freeze_inputs=True, input_shapes={"x": [5, 3, 4]})
    assert [each.subject.split()[-1] for each in result.steps[:3]] == [
        "convert_opset",
        "freeze_inputs",
        "fix_input_shapes",
    ]
    assert "x [5, 3, 4]" in result.notes[0]


def test_a_conversion_that_changes_an_ops_meaning_is_caught(monkeypatch):
    monkeypatch.setattr("explorer.ops.onnx.opset._Conversion._respelled", lambda self, node: [])
    g = Sketch(opset=11)
    ex = explorer.load(g.model(g.Softmax(g.Relu(g.input(2, 3, 4)), axis=1)), opset=13).run()
    assert ex.verify().step.pass_name == "convert_opset"


def test_external_weights_and_a_tight_memory_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(activation_cache, "MEMORY_BUDGET", 20_000)
    monkeypatch.setattr(subgraph_runtime, "_LARGEST_STORED_BYTES", 100)
    onnx.save(explorer.example("mobile_block"), tmp_path / "m.onnx", save_as_external_data=True, size_threshold=100)
    verified(tmp_path / "m.onnx", "lower")


def test_a_planned_check_runs_in_another_thread_while_the_graph_moves():
    ex = explorer.load(explorer.example("mobile_block"), "lower").run()
    wanted = list(ex.verify().steps)
    checker = StepChecker(ex.timeline)
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(checker.plan(step)) for step in ex.steps]
        while not all(future.done() for future in futures):
            ex.goto(0).goto(len(ex.steps))
    assert [future.result() for future in futures] == wanted
    assert checker.plan(ex.steps[0])() is futures[0].result()


def test_measuring_drift_leaves_a_mask_exact():
    g = explorer.Sketch()
    mask = g.Cast(g.Cast(g.Sub(1.0, g.Cast(g.input(2, 3, dtype="int64"), to=1)), to=9), to=1)
    graph = explorer.load(g.model(mask)).timeline.graph
    assert not Activations(graph, {"x": np.ones((2, 3), np.int64)}, nudge=NUDGES[0])[mask].any()


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_types_that_the_runtime_cannot_give_to_numpy(dtype):
    g = Sketch(opset=21)
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    stored = g.Cast(g.constant([1.0, -2.0]), to=code)
    computed = g.Cast(g.Identity(g.input(2)), to=code)
    verified(g.model(g.Add(*(g.Cast(each, to=onnx.TensorProto.FLOAT) for each in (stored, computed)))))


AMPLIFIERS = {
    "half_norm_of_equal_numbers": {},
    "half_cast_in_an_inlined_branch": {},
    "reordered_sum_of_integers_that_cancel": {"opset": 25},
    "reordered_sum_of_huge_and_small_terms": {},
    "norm_after_a_huge_shift": {},
}
"""Random graphs that raised a false alarm, kept as text because a seed means another graph once the generator grows."""


def stored(name):
    return onnx.parser.parse_model((Path(__file__).parent / "amplifiers" / f"{name}.onnxtxt").read_text())


def test_a_cast_that_tips_only_when_the_model_runs_in_one_piece():
    random = np.random.default_rng(26)
    shapes = {"x0": (6, 3, 3, 3), "x3": (6, 1, 3, 2)}
    inputs = {name: random.normal(size=shape).astype(np.float16) for name, shape in shapes.items()}
    result = explorer.load(stored("half_rotation_cast_to_integers"), "fuse_rotary_embedding").run().verify(inputs)
    assert result.status != "differs" and [step.status for step in result.steps] == ["same"]


@pytest.mark.parametrize("amplifier", AMPLIFIERS)
def test_rounding_that_is_amplified(amplifier):
    assert explorer.load(stored(amplifier), **AMPLIFIERS[amplifier]).run().verify().status != "differs"


def test_a_mean_of_huge_integers_in_another_order():
    g = Sketch(opset=18)
    terms = g.Cast(g.Transpose(g.input(3, 36, dtype="int64"), perm=[1, 0]), to=onnx.TensorProto.DOUBLE)
    mean = g.ReduceMean(g.Neg(g.Cast(terms, to=onnx.TensorProto.INT64)), [0])
    verified(g.model(g.Transpose(mean, perm=[1, 0])), "move_transposes")


@pytest.mark.parametrize(
    "zeros",
    [
        lambda g: g.Expand(g.constant(0.0), [1, 2, 2]),
        lambda g: g.ConstantOfShape([1, 2, 2]),
        lambda g: g.Transpose(g.Reshape(g.constant([0.0] * 4), [2, 2, 1])),
    ],
    ids=["Expand", "ConstantOfShape", "Reshape"],
)
def test_a_constant_that_is_not_folded_keeps_its_numbers(zeros):
    g = Sketch()
    state = zeros(g)
    layer = g.RNN(g.input(5, 2, 3), g.weight(1, 2, 3), g.weight(1, 2, 2), None, None, state, hidden_size=2)
    verified(g.model(layer, g.Add(state, 1.0)), "remove_zero_state")


def test_a_length_that_an_earlier_reshape_needs_is_never_made_zero():
    g = Sketch()
    rows = g.Relu(g.Reshape(g.input("n", "m", "k"), [0, 1, -1]))
    first, last = g.Shape(rows, end=1), g.Shape(rows, start=2)
    result = verified(g.model(g.Reshape(rows, g.Concat(first, last, axis=0))))
    assert any("fold_reshape_target" in step.subject for step in result.steps)


def test_a_made_up_length_that_is_shorter_than_a_window_proves_nothing():
    g = Sketch(opset=15)
    pool = g.AveragePool(g.input(1, 2, "n"), kernel_shape=[5], strides=[6], count_include_pad=1)
    model = g.model(pool)
    ex = explorer.load(model, [], opset=21).run()
    assert ex.verify().ok
    assert ex.verify({model.graph.input[0].name: np.ones((1, 2, 3), np.float32)}).step is ex.steps[0]


@pytest.mark.parametrize(
    ("opset", "resize"),
    [
        (7, "y = Upsample<scales = [1.0, 2.0]>(t)"),
        (9, "y = Upsample(t, s)"),
        (10, "y = Resize(t, s)"),
        (13, 'y = Resize(t, "", s)'),
        (10, "y = If(c) <then_branch = a () => (u) { u = Resize(t, s) }, else_branch = b () => (v) { v = Neg(t) }>"),
        (13, "y = local.F(t, s)"),
        (13, "y = Resize(t, none, none, sizes)"),
    ],
)
def test_a_guessed_rank_that_a_resize_does_not_take_leaves_the_process_alive(opset, resize):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : {opset}, "local" : 1]>
        resized (float[] x) => (float[] y)
        <float[2] s = {{1, 2}}, bool c = {{1}}, float[0] none = {{}}, int64[2] sizes = {{1, 6}}>
        {{ t = Identity(x) {resize} }}
    """)
    if "local" in resize:
        function = '<domain: "local", opset_import: ["" : 13]> F (a, b) => (c) { c = Resize(a, "", b) }'
        model.functions.append(onnx.parser.parse_function(function))
    ex = explorer.load(model, "remove_identity").run()
    assert ex.verify().status != "differs"
    assert ex.verify({"x": np.float32([[1, 2, 3]])}).ok
