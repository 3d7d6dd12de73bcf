import numpy as np
import onnx
import pytest

import explorer
from explorer import Pass, Sketch, op
from tests.analysis.wrong_passes import ForgetsBias, conv


class ScalesBothRightly(ForgetsBias):
    def fused(self, w, b, s):
        return w * s[:, None, None, None], b * s


def noisy_model():
    g = Sketch()
    y = g.Mul(conv(g, g.input(1, 4, 8, 8)), 2.5)
    return g.model(g.Add(y, g.Mul(g.RandomNormalLike(y, name="noise"), g.input(1, name="gain"))), g.Relu(y))


def test_an_output_that_noise_reaches_is_not_a_pass():
    result = explorer.load(noisy_model()).run().verify()
    assert (result.ok, result.status, result.step) == (False, "not checked", None)
    assert [each.status for each in (*result.steps, *result.outputs)] == ["same", "not checked", "same"]
    assert "add_out was not checked, because RandomNormalLike noise draws random numbers" in result.summary


def test_inputs_that_silence_the_noise_allow_a_pass():
    result = explorer.load(noisy_model()).run().verify({"x": np.ones((1, 4, 8, 8), np.float32), "gain": [0]})
    assert result.ok and "do not reach add_out" in result.notes[0]


def test_a_single_coin_flip_is_not_taken_for_silence():
    g = Sketch()
    assert explorer.load(g.model(g.Bernoulli(g.input(1)))).verify({"x": [0.7]}).status == "not checked"


def test_noise_inside_a_function():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 18, "own" : 1]>
        g (float[100] x) => (float[100] y) { y = own.Jitter(x) }
        <domain: "own", opset_import: ["" : 18]>
        Jitter (x) => (y) { y = RandomNormalLike(x) }""")
    assert "draws random numbers" in explorer.load(model).verify().summary


def test_a_step_that_touches_a_random_op():
    class DropsNoise(Pass):
        pattern = op.RandomNormalLike("x")

        def rewrite(self, m, out):
            return m.x

    (step,) = explorer.load(noisy_model(), DropsNoise).run().verify().steps
    assert (step.status, step.error) == ("not checked", None)
    assert step.summary == "not checked, because RandomNormalLike noise draws random numbers"


@pytest.mark.parametrize("is_declared", [True, False])
def test_steps_after_a_custom_op_are_checked_on_seeded_values(is_declared):
    g = Sketch()
    x = g.op("Mystery", g.input(1, 4, 8, 8), domain="own", name="mystery")
    y = ForgetsBias().graph(g, g.declare(x, 1, 4, 8, 8))
    model = g.model(y)
    if not is_declared:
        del model.graph.value_info[:]
    result = explorer.load(model, ScalesBothRightly).run().verify()
    assert (result.ok, result.steps[0].status) == (False, "same") and "seeded" in result.steps[0].summary
    assert "not checked, because Mystery mystery is a custom op" in result.summary
    assert explorer.load(model, ForgetsBias).run().verify().status == "differs"


def test_a_step_that_removes_a_custom_op():
    class DropsMystery(Pass):
        pattern = op("own.Mystery", "x")

        def rewrite(self, m, out):
            return m.x

    g = Sketch()
    model = g.model(g.Neg(g.declare(g.op("Mystery", g.input(3), domain="own"), 3)))
    ex = explorer.load(model, DropsMystery).run()
    assert [each.status for each in ex.verify().steps] == ["not checked"] * len(ex.steps)
    assert not ex.verify().ok


@pytest.mark.parametrize("converted", [False, True])
def test_an_opset_that_the_runtime_refuses(converted):
    newest = onnx.defs.onnx_opset_version()
    g = Sketch(opset=18 if converted else newest)
    model = g.model(g.Mul(conv(g, g.input(1, 4, 8, 8)), 2.5))
    model.ir_version = 10
    result = explorer.load(model, opset=newest).run().verify()
    if result.ok:
        pytest.skip("This onnxruntime has caught up with onnx")
    assert {each.status for each in (*result.steps, *result.outputs)} == {"not checked"}
    assert "opset" in result.summary


@pytest.mark.parametrize(("ending", "flaw"), [("Relu", "constant"), ("Sigmoid", "near zero")])
def test_a_flat_output_is_named_and_inner_tensors_stand_in(ending, flaw):
    g = Sketch()
    y = g.op(ending, g.Sub(g.Tanh(g.Mul(conv(g, g.input(1, 4, 8, 8)), 2.5)), 12.0))
    result = explorer.load(g.model(y)).run().verify()
    assert result.ok and f"is {flaw}, which proves little. The 3 inner tensors" in result.summary


def test_inputs_too_large_to_make_up():
    g = Sketch()
    result = explorer.load(g.model(g.Neg(g.Identity(g.input(10**6, 10**6))))).run().verify()
    assert result.status == "not checked" and "too large" in result.summary
