"""A comparison is a timeline like any other, and two models that do not belong together get a message."""

import logging
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

import explorer
from explorer import ExplorerError, ModelError
from tests import lite_support
from tests.comparison.support import by_onnxruntime, copied, leads_to, op_types, renamed, with_weight
from tests.comparison.test_explaining import batch_norm, conv_then, layers, node_of, per_channel
from tests.support import assert_close, op_counts, run, saved, seeded_inputs, sketched


def half_done():
    before = conv_then(batch_norm, per_channel, lambda g, x: g.Mul(x, g.weight(5)))
    return before, renamed(saved(explorer.load(before, "fuse_conv_batch_norm").run()))


def faulty():
    before = explorer.example("mobile_block")
    after = renamed(saved(explorer.load(before).run()))
    with_weight(after, node_of(after, "Conv", 1), 1, lambda weight: weight * 1.05)
    return before, after


def test_step_0_is_the_first_model():
    before, after = half_done()
    assert saved(explorer.compare(before, after).run().goto(0)) == before


def test_what_the_tool_left_is_told_and_can_be_taken():
    ex = explorer.compare(*half_done()).run()
    (ready,) = ex.matches("fuse_conv_mul")
    assert "fuse_conv_mul" in [each.pass_name for each in ex.matches()]
    assert 'leaves this. To take it, set passes = "simplify"' in " ".join(v.reason for v in ex.why(ready.node))
    ex.passes = "simplify"
    assert op_counts(ex.run()) == {"Conv": 1, "Mul": 1, "Tanh": 1}
    assert "runs along the width" in " ".join(each.reason for each in ex.declined())
    assert ex.verify().ok


def test_verify_before_the_first_step_is_no_pass():
    result = explorer.compare(*faulty()).verify()
    assert result.status == "not checked"
    assert "call run() first" in result.summary


def test_a_veto_outlasts_another_and_a_kept_op_stays():
    before, after = faulty()
    ex = explorer.compare(before, after).run()
    count, wrong = len(ex.steps), ex.verify().step
    ex.skip(wrong).run().skip(ex.steps[0]).run()
    assert len(ex.steps) <= count - 2
    assert ex.verify().ok
    ex = explorer.compare(before, after)
    ex.keep(wrong.removed[-1].name)
    assert ex.run().verify().ok


def test_a_change_that_no_longer_fits_is_told(caplog):
    before, after = half_done()
    ex = explorer.compare(before, after)
    ex.apply(ex.matches("fuse_conv_batch_norm")[0])
    ex.apply(ex.matches("fuse_conv_mul")[0])
    with caplog.at_level(logging.WARNING):
        assert ex.run().verify().ok
    assert "1 change of the second model does not fit" in caplog.text


def test_two_equal_models_say_so():
    ex = explorer.compare(layers(), renamed(layers()))
    assert "are equal" in repr(ex)
    assert not ex.run().steps
    assert ex.verify().ok
    assert "are equal" in ex.verify().summary


def test_another_opset_and_fixed_inputs_come_first(caplog):
    before = sketched(
        lambda g: g.Tanh(g.Reshape(x := g.input("n", 6), g.Shape(g.Squeeze(g.Unsqueeze(x, axes=[0]), axes=[0])))),
        opset=11,
    )
    after = renamed(saved(explorer.load(before, opset=17, input_shapes={"x": [5, 6]}).run()))
    ex = leads_to(before, after)
    assert [step.pass_name for step in ex.steps[:2]] == ["convert_opset", "fix_input_shapes"]
    assert not ex.skip(ex.steps[0]).run().steps
    assert "rest on convert_opset" in caplog.text


def test_a_weight_that_only_one_file_lists_as_an_input_is_a_constant():
    before = conv_then(batch_norm)
    after = by_onnxruntime(before)
    before.graph.input.extend(helper.make_tensor_value_info(t.name, 1, t.dims) for t in before.graph.initializer)
    assert [step.pass_name for step in leads_to(before, after).steps] == ["freeze_inputs", "fuse_conv_batch_norm"]


def test_inputs_and_outputs_pair_by_name_or_else_by_position():
    def build(g, a="a", b="b"):
        x, y = g.input(2, 3, name=a), g.input(2, 3, name=b)
        return g.Sub(x, y), g.Tanh(x)

    before, shuffled = sketched(build), sketched(build)
    shuffled.graph.input.reverse()
    shuffled.graph.output.reverse()
    assert not leads_to(before, shuffled).steps
    ex = leads_to(before, sketched(lambda g: build(g, "left", "right")))
    assert "left as a" in ex.verify().notes[-1]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g: g.Add(g.input(1, 4, 8, 8), g.input(1, name="y")), r"other inputs. The first has 1 input \(x\)"),
        (lambda g: g.Tanh(g.input(1, 4, 9, 9)), r"other inputs. The first has x: float32\[1, 4, 8, 8\]"),
        (lambda g: (x := g.Tanh(g.input(1, 4, 8, 8)), g.Neg(x)), "other outputs"),
        (lambda g: g.ArgMax(g.input(1, 4, 8, 8)), "other outputs"),
        (lambda g: g.Softmax(g.Sin(g.Exp(g.MatMul(g.input(1, 4, 8, 8), g.weight(8, 8))))), "nothing in common"),
    ],
)
def test_models_that_do_not_belong_together_are_refused(build, cause):
    with pytest.raises(ExplorerError, match=cause):
        explorer.compare(layers(), sketched(build))


def test_two_formats_are_refused():
    with pytest.raises(ExplorerError, match=r"is ONNX and .* is TFLite"):
        explorer.compare(layers(), explorer.example("lite_block"))


def test_an_invalid_second_model_is_named(tmp_path):
    after = copied(layers())
    node_of(after, "Conv").attribute.append(helper.make_attribute("strides", 2))
    onnx.save(after, tmp_path / "after.onnx")
    with pytest.raises(ModelError, match=r"after.onnx is not a valid model.*strides"):
        explorer.compare(layers(), tmp_path / "after.onnx")
    (tmp_path / "after.onnx").write_bytes(layers().SerializeToString()[:200])
    with pytest.raises(ModelError, match=r"after.onnx cannot be opened"):
        explorer.compare(layers(), tmp_path / "after.onnx")


def test_weights_in_a_data_file_of_the_second_model_reach_the_saved_one(tmp_path):
    before = conv_then(batch_norm)
    (tmp_path / "theirs").mkdir()
    onnx.save(by_onnxruntime(before), tmp_path / "theirs/after.onnx", save_as_external_data=True, size_threshold=0)
    result = explorer.compare(before, tmp_path / "theirs/after.onnx").run().save(tmp_path / "result.onnx")
    assert_close(run(result, seeded_inputs(before)), run(before, seeded_inputs(before)))


@pytest.mark.parametrize("in_format", [bytes, lite_support.as_circle])
def test_two_flatbuffer_files_compare(in_format):
    g = lite_support.Net()
    hidden = g.op("RELU", g.conv(g.input(1, 5, 5, 4), outputs=4))
    before = g.bytes(g.op("TANH", g.op("ADD", g.conv(hidden), g.weight(6))))
    after = lite_support.saved(explorer.load(before).run())
    ex = explorer.compare(in_format(before), in_format(after)).run()
    assert ex.verify().ok
    assert "fuse_conv_add" in {step.pass_name for step in ex.steps}
    assert op_counts(ex) == op_counts(explorer.load(after))
    if in_format is bytes:
        inputs = lite_support.seeded_inputs(before)
        for position in (len(ex.steps) // 2, len(ex.steps)):
            result = lite_support.saved(ex.goto(position))
            assert_close(lite_support.run(result, inputs), lite_support.run(before, inputs), 1e-3)


def repro_says(folder):
    """Run where our package cannot be imported."""
    script = "import runpy, sys; sys.modules['explorer'] = None; runpy.run_path(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, folder / "repro.py"], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_repro_shows_the_mismatch_without_our_package(tmp_path):
    ex = explorer.compare(*faulty()).run()
    folder = ex.verify().step.save_repro(tmp_path / "new" / "repro")
    assert sorted(os.listdir(folder)) == ["after.onnx", "before.onnx", "inputs.npz", "repro.py"]
    for name in ("before.onnx", "after.onnx"):
        onnx.checker.check_model(folder / name, full_check=True)
        assert op_types(onnx.load(folder / name)).total() <= 6
    status, said = repro_says(folder)
    assert (status, "Mismatch" in said) == (1, True), said
    status, said = repro_says(ex.steps[0].save_repro(folder))
    assert (status, "The two agree" in said) == (0, True), said


def test_a_repro_of_a_tflite_step_runs_in_litert(tmp_path):
    def net(activation):
        g = lite_support.Net()
        return g.bytes(g.op("TANH", g.op(activation, g.conv(g.input(1, 5, 5, 4)))))

    folder = explorer.compare(net("RELU"), net("ABS")).run().verify().step.save_repro(tmp_path)
    status, said = repro_says(folder)
    assert (status, "Mismatch" in said) == (1, True), said


def test_a_repro_overwrites_no_file_of_the_user(tmp_path):
    (tmp_path / "before.onnx").write_text("mine")
    with pytest.raises(ExplorerError, match=r"holds a before\.onnx already"):
        explorer.compare(*faulty()).step().save_repro(tmp_path)
    assert os.listdir(tmp_path) == ["before.onnx"]


def test_text_from_a_model_stays_text_in_a_repro(tmp_path):
    before, after = layers(), layers()
    culprit = node_of(after, "Conv")
    culprit.name = '"""\'\nraise SystemExit(7) # $run \x1b[2J'
    with_weight(after, culprit, 1, lambda weight: -weight)
    status, said = repro_says(explorer.compare(before, after).step().save_repro(tmp_path))
    assert (status, "\x1b" in said) == (1, False), said


def test_a_tool_is_named_or_given_as_a_function():
    def in_place(model):
        model.CopyFrom(by_onnxruntime(model))

    before = conv_then(batch_norm)
    for by in ("onnxruntime", by_onnxruntime, lambda model: (by_onnxruntime(model), True), in_place):
        assert [step.pass_name for step in explorer.compare(before, by=by).run().steps] == ["fuse_conv_batch_norm"]
    assert before == conv_then(batch_norm)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import os; os.abort()", "onnxslim crashed on this model: Aborted"),
        ("raise ValueError('no such op')", "onnxslim failed on this model. It says: ValueError: no such op"),
    ],
)
def test_the_crash_of_a_tool_is_a_message(tmp_path, monkeypatch, source, cause):
    (tmp_path / "onnxslim.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ExplorerError, match=cause):
        explorer.compare(layers(), by="onnxslim")


def test_a_missing_or_unknown_tool_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxsim", None)
    refusals = {"onnxsim": "pip install onnxsim", "onxsim": "Did you mean 'onnxsim'", None: "a second model or a tool"}
    for by, cause in refusals.items():
        with pytest.raises(ExplorerError, match=cause):
            explorer.compare(layers(), by=by)
    with pytest.raises(ModelError, match="gave is no model"):
        explorer.compare(layers(), by=lambda _: np.zeros(3))


def test_a_comparison_has_no_recipe(tmp_path):
    with pytest.raises(ExplorerError, match="another tool's"):
        explorer.compare(*half_done()).save_recipe(tmp_path / "recipe.json")


@pytest.mark.parametrize("wrong", [(0, 1), (0, 2), (0, 1, 3)])
def test_a_fault_in_each_of_several_layers_is_a_step_of_its_own(wrong):
    def layers(g, is_fused):
        random, y = np.random.default_rng(0), g.input(1, 4, 4, 4)
        for layer in range(4):
            weight, scale = random.normal(0, 0.3, (4, 4, 3, 3)), random.uniform(0.5, 1.5, (4, 1, 1))
            y = g.Conv(y, g.constant(np.float32(weight * scale[:, None] if is_fused else weight)), pads=[1] * 4)
            if not is_fused:
                y = g.Mul(y, g.constant(np.float32(scale.ravel() if layer in wrong else scale)))
            y = g.Tanh(y)
        return y

    ex = explorer.compare(sketched(lambda g: layers(g, False)), sketched(lambda g: layers(g, True))).run()
    assert [each.status == "differs" for each in ex.verify().steps] == [layer in wrong for layer in range(4)]
    assert all("runs along the width" in ex.steps[layer].summary for layer in wrong)
