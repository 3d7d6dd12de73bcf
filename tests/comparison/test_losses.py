"""Lossy copies, made by onnxruntime's own converters."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

import explorer
from tests import lite_support
from tests.comparison.support import op_types
from tests.support import run, saved, sketched

INPUTS = {"x": np.random.default_rng(0).normal(size=(16, 32)).astype(np.float32)}


def network(g):
    """The third layer has one huge weight that only meets zeros, which leaves int8 no room for the others."""
    x = g.input(16, 32)
    for layer in range(4):
        weight = np.random.default_rng(layer).normal(0, 0.25, (32, 32)).astype(np.float32)
        if layer == 1:
            weight[:, 0] = 0
        if layer == 2:
            weight[0, 0] = 30
        x = g.Tanh(g.MatMul(x, g.constant(weight)))
    return x


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self._feeds = iter([INPUTS])

    def get_next(self):
        return next(self._feeds, None)


def dynamic(source, target):
    quantization.quantize_dynamic(source, target)


def static(source, target):
    quantization.quantize_static(source, target, Calibration(), op_types_to_quantize=["MatMul"])


def error_of(model, reference):
    (got,), (wanted,) = run(model, INPUTS), run(reference, INPUTS)
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("quantize", [dynamic, static])
def test_the_layer_that_int8_hurts_most_comes_first_and_can_stay_float(tmp_path, quantize):
    before, paths = sketched(network), (tmp_path / "float.onnx", tmp_path / "int8.onnx")
    onnx.save(before, paths[0])
    quantize(*paths)
    ex = explorer.compare(*paths, inputs=INPUTS)
    losses = ex.losses()
    layers = sorted((each.step for each in losses if each.subject.startswith("MatMul")), key=lambda step: step.number)
    assert (ex.position, len(layers)) == (0, 4)
    assert [each.error for each in losses] == sorted((each.error for each in losses), reverse=True)
    assert losses[0].step is layers[2]
    assert losses[0].step.pass_name == "quantized"
    assert "█" in repr(losses)
    assert op_types(saved(ex.run())) == op_types(onnx.load(paths[1]))
    np.testing.assert_array_equal(run(saved(ex), INPUTS), run(paths[1], INPUTS))
    result = ex.verify()
    assert (result.status, result.step) == ("differs", losses[0].step)
    assert "keeps fewer bits" in result.summary
    assert error_of(saved(ex.skip(losses[0].step).run()), before) < error_of(paths[1], before) / 3


@pytest.mark.parametrize("keep_io_types", [True, False])
def test_a_float16_copy_is_taken_an_op_at_a_time(keep_io_types):
    before = sketched(network)
    after = convert_float_to_float16(sketched(network), keep_io_types=keep_io_types)
    ex = explorer.compare(before, after, inputs=INPUTS).run()
    assert [step.pass_name for step in ex.steps] == ["rounded"] * 8
    assert all(1e-5 < each.error < 1e-3 for each in ex.losses())
    assert op_types(saved(ex)) == {"MatMul": 4, "Tanh": 4, "Cast": 2}
    assert ex.verify().status == "differs"
    mixed = saved(ex.skip(ex.steps[4]).run())
    onnx.checker.check_model(mixed, full_check=True)
    assert op_types(mixed)["Cast"] == 4
    assert error_of(mixed, before) < 1e-2


def test_a_weight_that_the_converter_cut_down_is_the_worst_loss_and_a_small_step():
    def net(g):
        x = g.Div(g.Mul(g.Tanh(g.input(16, 32)), 1e3), g.constant(np.full(32, 1e6, np.float32)))
        return g.Tanh(g.MatMul(g.Relu(x), g.constant(np.eye(32, dtype=np.float32))))

    after = convert_float_to_float16(sketched(net), max_finite_val=1e4, keep_io_types=True)
    ex = explorer.compare(sketched(net), after, inputs=INPUTS)
    worst = ex.losses()[0].step
    assert [node.op_type for node in worst.removed if node.op_type != "Cast"] == ["Div"]
    assert "differs by up to 9.9e5" in worst.summary
    assert error_of(saved(ex.skip(worst).run()), sketched(net)) < 1e-2


def test_a_quantised_tflite_copy_is_ranked():
    def net(scales):
        g = lite_support.Net()
        x = g.input(4, 64)
        kinds = [{"dtype": np.int8, "scale": scale} if scale else {} for scale in scales]
        x = g.op("QUANTIZE", x, **kinds[0]) if scales[0] else x
        x = g.op("ADD", x, x, **kinds[1])
        x = g.op("MUL", x, x, **kinds[2])
        return g.bytes(g.op("DEQUANTIZE", x) if scales[0] else x)

    inputs = [np.random.default_rng(0).uniform(-1, 1, (4, 64)).astype(np.float32)]
    before, after = net([None] * 3), net([1 / 127, 2 / 127, 0.5])
    name = explorer.load(before).nodes[0].inputs[0].name
    ex = explorer.compare(before, after, inputs={name: inputs[0]}).run()
    assert ex.losses()[0].subject.startswith("MUL")
    np.testing.assert_array_equal(lite_support.run(lite_support.saved(ex), inputs), lite_support.run(after, inputs))
    mixed = lite_support.saved(ex.skip(ex.losses()[0].step).run())
    errors = [np.abs(lite_support.run(each, inputs)[0] - 4 * inputs[0] ** 2).max() for each in (mixed, after)]
    assert errors[0] < errors[1] / 2


def test_our_own_steps_have_no_losses():
    with pytest.raises(explorer.ExplorerError, match="lose nothing"):
        explorer.load(sketched(network)).losses()
