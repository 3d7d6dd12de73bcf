import numpy as np
import pytest

import explorer
from explorer.ops.runtime import RuntimeRefusal
from explorer.ops.tflite import runtime
from explorer.ops.tflite.runtime import LiteSession, region_model
from tests import lite_models
from tests.lite_support import Interpreter, Net, as_circle, packed, parsed, plain, run, seeded_inputs
from tests.support import assert_close


def _whole(data):
    graph = explorer.load(data).timeline.graph
    return LiteSession(region_model(graph, graph.main.nodes, graph.main.inputs, graph.main.outputs))


def test_a_region_brings_its_constants():
    n = Net()
    x = n.input(1, 5, 7, 4)
    first = n.op("TANH", x)
    second = n.conv(first, dtype=np.float16)
    n.op("ABS", second)
    data = n.bytes(first, second)
    between, expected = run(data, seeded_inputs(data))
    graph = explorer.load(data).timeline.graph
    (conv,) = graph.by_kind["CONV_2D"]
    assert plain(LiteSession(region_model(graph, [conv], conv.inputs[:1], conv.outputs)).run([between])) == plain(
        [expected]
    )


@pytest.mark.parametrize("convert", [bytes, as_circle])
def test_called_subgraphs_come_along_and_the_custom_product_has_its_meaning(convert):
    built_in = lite_models.with_loop("BATCH_MATMUL")
    inputs = seeded_inputs(built_in)
    assert_close(_whole(convert(lite_models.with_loop())).run(inputs), run(built_in, inputs))


def test_mediapipes_transposed_convolution_is_what_xnnpack_computes():
    n = Net()
    n.op("Convolution2DTransposeBias", n.input(1, 4, 5, 3), n.weight(2, 2, 2, 3), n.weight(2), shape=(1, 8, 10, 2))
    n.graph.operators[0].customOptions = np.array([1, 2, 2], np.int32).view(np.uint8)
    data = packed(n.model)
    inputs, delegated = seeded_inputs(data), Interpreter(model_content=data)
    delegated.allocate_tensors()
    delegated.set_tensor(0, inputs[0])
    delegated.invoke()
    assert_close(_whole(data).run(inputs), [delegated.get_tensor(3)])


def test_inputs_are_resized_and_nothing_is_printed(capfd):
    session = LiteSession(lite_models.flattening())
    assert [session.run([np.ones((rows, 2, 3), np.float32)])[0].shape for rows in (4, 1, 0)] == [(4, 6), (1, 6), (0, 6)]
    assert capfd.readouterr() == ("", "")


def test_a_gap_in_the_runtime_is_told_from_a_fault_of_the_model():
    custom, misfit = Net(), Net()
    custom.op("Mystery", custom.input(3))
    misfit.op("ADD", misfit.input(3), misfit.weight(4))
    for n, is_unsupported in ((custom, True), (misfit, False)):
        with pytest.raises(RuntimeRefusal) as caught:
            _whole(packed(n.model)).run([np.ones(3, np.float32)])
        assert caught.value.is_unsupported is is_unsupported


def test_circles_own_ops_are_beyond_litert():
    n = Net()
    n.op("TANH", n.input(3))
    model = parsed(as_circle(n.bytes()))
    model.operatorCodes[0].deprecatedBuiltinCode = -2
    with pytest.raises(RuntimeRefusal, match="LiteRT lacks Circle's op INSTANCE_NORM"):
        _whole(packed(model, b"CIR0"))


def test_a_crash_or_an_endless_loop_is_a_refusal_and_the_next_run_works(monkeypatch):
    n = Net()
    n.op("TRANSPOSE", n.input(3, 3), -1)  # The kernel follows a null pointer to the missing permutation.
    square = [np.ones((3, 3), np.float32)]
    with pytest.raises(RuntimeRefusal, match="crashed"):
        LiteSession(packed(n.model)).run(square)
    assert _whole(lite_models.with_loop()).run(square)[0].shape == (3, 3)
    monkeypatch.setattr(runtime, "MAX_LITERT_SECONDS", 0.3)
    with pytest.raises(RuntimeRefusal, match="did not finish"):
        _whole(lite_models.with_loop(turns=-1)).run(square)


def test_a_model_that_litert_cannot_run_still_has_its_steps_checked():
    n = Net()
    hidden = n.op("Mystery", n.input(1, 5, 7, 4), shape=(1, 5, 7, 4))
    n.op("MUL", n.conv(hidden), n.weight(6))
    verification = explorer.load(as_circle(packed(n.model))).run().verify()
    assert [each.status for each in (*verification.steps, *verification.outputs)] == ["same", "not checked"]
