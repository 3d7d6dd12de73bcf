"""What holds for every pass."""

import pytest

import explorer
from explorer import Sketch
from tests.support import op_counts, rewritten, saved

NOT_RUNNABLE_AS_ONNX = {"resolve_batch_matmul", "fuse_activation"}
NAMES = [each.name for each in explorer.catalogue()]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in NOT_RUNNABLE_AS_ONNX])
def test_a_pass_is_right_on_its_example(name):
    model = explorer.get_pass(name).example_model()
    ex = rewritten(model, name)
    assert [step.pass_name for step in ex.steps] == [name]
    assert {check.status for check in ex.steps[0].checks} == {"passed"}
    assert saved(ex.goto(0)) == model


@pytest.mark.parametrize("name", NAMES)
def test_a_pass_explains_itself(name):
    definition = explorer.get_pass(name)
    step = explorer.load(definition.example_model(), name).step()
    assert definition.summary.endswith(".")
    assert step.summary.endswith(".")
    assert step.summary != definition.summary


def test_all_core_passes_fire_in_mobile_block():
    ex = explorer.load(explorer.example("mobile_block"), "lower").run()
    assert {step.pass_name for step in ex.steps} == {each.name for each in ex.passes}
    assert len({verdict.cause for verdict in ex.declined()}) >= 3


@pytest.mark.parametrize("opset", range(7, 24))
def test_the_result_is_valid_at_every_opset(opset):
    g = Sketch(opset=opset)
    y = g.Conv(g.Mul(g.input("n", 2, 6, 6), 2.0), g.weight(3, 2, 3, 3), pads=[1] * 4)
    y = g.AveragePool(g.Add(y, g.weight(3, 1, 1)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    model = g.model(g.Add(g.MatMul(g.Flatten(y), g.weight(27, 4)), g.weight(4)))
    assert op_counts(rewritten(model)) == {"Conv": 1, "AveragePool": 1, "Flatten": 1, "Gemm": 1}
    assert op_counts(rewritten(model, "lower"))["AVERAGE_POOL_2D"] == 1


def test_passes_work_inside_a_scan_body():
    g = Sketch()
    weight = g.weight(3, 3)
    body = g.body(lambda state, row: g.Add(state, g.Mul(g.MatMul(row, weight), 2.0)), *[("float32", [2, 3])] * 2)
    model = g.model(g.Scan(g.input(2, 3), g.input(4, 2, 3), body=body, num_scan_inputs=1))
    assert op_counts(rewritten(model)) == {"Scan": 1, "Gemm": 1}


def test_routine_matches_do_not_bury_the_timeline():
    g = Sketch()
    y = g.input(2, 3)
    for _ in range(200):
        y = g.Relu(g.Add(y, g.Unsqueeze(g.weight(3), [0])))
    ex = rewritten(g.model(y))
    assert [step.match_count for step in ex.steps] == [1, 1, 1, 100, 97]
