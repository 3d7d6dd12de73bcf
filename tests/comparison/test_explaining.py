"""Right changes take the names of our passes, and wrong ones are blamed with their cause."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import explorer
from tests.comparison.planted import trial
from tests.comparison.support import blamed, by_onnxruntime, copied, leads_to, renamed, with_weight
from tests.support import saved, sketched


def conv_then(*followers, width=5):
    def build(g):
        x = g.Conv(g.input(1, 3, 6, width), g.weight(4, 3, 1, 1), g.weight(4))
        for follower in followers:
            x = follower(g, x)
        return g.Tanh(x)

    return sketched(build)


def batch_norm(g, x):
    return g.BatchNormalization(x, g.weight(4), g.weight(4), g.weight(4), g.weight(4, between=(0.5, 2)))


def per_channel(g, x):
    return g.Mul(x, g.weight(4, 1, 1))


def node_of(model, op_type, index=0):
    return [node for node in model.graph.node if node.op_type == op_type][index]


def test_a_fusion_by_onnxruntime_reads_as_our_own():
    before = conv_then(batch_norm)
    (theirs,), (ours,) = leads_to(before, renamed(by_onnxruntime(before))).steps, explorer.load(before).run().steps
    assert (theirs.pass_name, theirs.summary) == ("fuse_conv_batch_norm", ours.summary)
    assert [each.formula for each in theirs.tensors] == [each.formula for each in ours.tensors]
    np.testing.assert_array_equal(theirs.tensors[0].before, ours.tensors[0].before)
    assert {check.status for check in theirs.checks} == {"passed"}


def test_several_fusions_in_one_change_give_one_formula_from_the_first_weight():
    before = conv_then(per_channel, per_channel)
    (step,) = leads_to(before, renamed(saved(explorer.load(before, "fuse_conv_mul").run()))).steps
    weight = step.tensors[0]
    assert step.pass_name == "fuse_conv_mul"
    assert ", then " in weight.formula
    first, second = (each.reshape(4, 1, 1, 1) for each in weight.operands.values())
    np.testing.assert_allclose(weight.before * first * second, weight.after, rtol=1e-5)


def test_where_our_pass_declines_its_reason_is_the_likely_bug():
    before = conv_then(lambda g, x: g.Mul(x, g.constant(np.float32([1, 2, 3, 4]))), width=4)
    after = conv_then(width=4)
    after.graph.node[-1].output[0] = after.graph.output[0].name = before.graph.output[0].name
    with_weight(after, node_of(after, "Conv"), 1, lambda weight: weight * np.float32([1, 2, 3, 4]).reshape(4, 1, 1, 1))
    step = blamed(before, renamed(after))
    assert "Our fuse_conv_mul declines this" in step.summary
    assert "runs along the width" in step.summary
    assert "runs along the width" in explorer.compare(before, after).run().verify().summary
    assert any(check.status == "failed" for check in step.checks)


def test_a_fusion_with_other_numbers_is_set_beside_ours():
    before = conv_then(batch_norm)
    after = renamed(by_onnxruntime(before))
    with_weight(after, node_of(after, "Conv"), 1, lambda weight: weight * 1.02)
    step = blamed(before, after)
    assert step.pass_name == "replaced"
    assert "Our fuse_conv_batch_norm would give the same ops" in step.summary
    assert "(2% overall)" in step.summary
    np.testing.assert_allclose(step.tensors[0].before * 1.02, step.tensors[0].after, rtol=1e-5)


def layers(count=4, seed=0):
    def build(g):
        x = g.input(1, 4, 8, 8)
        for _ in range(count):
            x = g.Tanh(g.Conv(x, g.weight(4, 4, 3, 3), g.weight(4), pads=[1, 1, 1, 1]))
        return x

    return sketched(build, seed=seed)


def test_a_changed_attribute_is_named():
    after = renamed(layers())
    node_of(after, "Conv", 1).attribute[0].ints[:] = [1, 0, 1, 2]
    step = blamed(layers(), after)
    assert step.summary == "In Conv n2, pads is [1, 0, 1, 2] in place of [1, 1, 1, 1]."


def test_swapped_operands_are_found_although_a_square_hides_them_on_one_path():
    def build(g, is_swapped=False):
        x = g.input(3, 8)
        mean = g.ReduceMean(x, g.constant([1]))
        centred = g.Sub(mean, x) if is_swapped else g.Sub(x, mean)
        return g.Tanh(g.Div(centred, g.Sqrt(g.ReduceMean(g.Mul(centred, centred), g.constant([1])))))

    step = blamed(sketched(build), renamed(sketched(lambda g: build(g, is_swapped=True))))
    assert "the operands have changed places" in step.summary
    assert [node.op_type for node in step.added] == ["Sub"]


def test_a_wrongly_folded_length_is_set_beside_the_right_one():
    def build(g, length=None):
        x = g.input(2, 7)
        count = g.Cast(g.Gather(g.Shape(x), g.constant([1])), to=1) if length is None else g.constant([length])
        return g.Div(g.Tanh(x), count)

    step = blamed(sketched(build), renamed(sketched(lambda g: build(g, np.float32(8)))))
    assert step.summary.endswith(
        "became the constant [8]. On these inputs the ops give [7], not the [8] that replaces them."
    )


def test_a_wrong_step_may_change_a_shape():
    def build(g, has_slice=True):
        x = g.Sigmoid(g.input(2, 9))
        return g.Tanh(g.Slice(x, g.constant([0]), g.constant([8]), g.constant([1])) if has_slice else x)

    before, after = sketched(build), sketched(lambda g: build(g, has_slice=False))
    assert blamed(before, after).pass_name == "removed"
    ex = explorer.compare(before, after).run()
    assert ex.nodes[-1].output.shape == (2, 9)
    assert ex.goto(0).nodes[-1].output.shape == (2, 8)


def test_a_slice_that_is_idle_only_on_the_given_length_is_blamed():
    def build(g, has_slice=True):
        x = g.Sigmoid(g.input(2, "n"))
        return g.Tanh(g.Slice(x, g.constant([0]), g.constant([8]), g.constant([1])) if has_slice else x)

    inputs = {"x": np.random.default_rng(0).normal(size=(2, 8)).astype(np.float32)}
    result = explorer.compare(sketched(build), sketched(lambda g: build(g, False)), inputs=inputs).run().verify()
    assert (result.status, [node.op_type for node in result.step.removed]) == ("differs", ["Slice"])


def test_a_change_that_the_ops_before_it_make_right_is_no_alarm():
    def build(g, has_transpose=True):
        x = g.input(4, 6)
        symmetric = g.Tanh(g.MatMul(x, g.Transpose(x)))
        return g.Sigmoid(g.Transpose(symmetric) if has_transpose else symmetric)

    leads_to(sketched(build), sketched(lambda g: build(g, False)))


def test_two_checkpoints_give_a_step_and_a_weight_diff_for_each_layer():
    ex = explorer.compare(layers(6), renamed(layers(6, seed=1))).run()
    assert [step.pass_name for step in ex.steps] == ["changed"] * 6
    for step, weight in zip(ex.steps, layers(6).graph.initializer[::2], strict=True):
        np.testing.assert_array_equal(step.tensors[0].before, numpy_helper.to_array(weight))


def branching(g):
    x = g.input(2, 4)

    def scaled():
        return g.Tanh(g.Mul(g.MatMul(x, g.weight(4, 4)), g.weight(4)))

    def turn(_, going, carried):
        return g.Identity(going), g.Tanh(g.Mul(g.MatMul(carried, g.weight(4, 4)), g.weight(4)))

    chosen = g.If(g.input(name="flag", dtype=bool), then_branch=g.body(scaled), else_branch=g.body(scaled))
    body = g.body(turn, (np.int64, []), (bool, []), (np.float32, [2, 4]))
    return g.declare(g.Loop(g.constant(3), g.constant(True), chosen, body=body), 2, 4)


def test_changes_inside_bodies_are_steps_of_their_own():
    before = sketched(branching)
    ex = leads_to(before, renamed(saved(explorer.load(before, "fuse_conv_mul").run())))
    assert [step.pass_name for step in ex.steps] == ["fuse_conv_mul"] * 3


def test_a_fault_inside_a_loop_is_blamed_there():
    before = sketched(branching)
    after = renamed(saved(explorer.load(before, "fuse_conv_mul").run()))
    product = next(node for node in node_of(after, "Loop").attribute[0].g.node if node.op_type == "MatMul")
    with_weight(after, product, 1, lambda weight: weight * 1.1)
    assert [node.name for node in blamed(before, after).added] == [product.name]


def test_a_fault_before_a_loop_is_blamed_there():
    def build(g):
        carried = (np.int64, []), (bool, []), (np.float32, [2, 4])
        body = g.body(lambda _, going, x: (g.Identity(going), g.Tanh(x)), *carried)
        start = g.MatMul(g.input(2, 4), g.weight(4, 4))
        return g.declare(g.Loop(g.constant(2), g.constant(True), start, body=body), 2, 4)

    before = sketched(build)
    after = renamed(before)
    with_weight(after, node_of(after, "MatMul"), 1, lambda weight: weight * 1.1)
    assert [node.op_type for node in blamed(before, after).added] == ["MatMul"]


def test_regions_on_both_sides_of_a_custom_op_are_told_apart():
    def build(g):
        x = per_channel(g, g.Conv(g.input(1, 3, 6, 5), g.weight(4, 3, 1, 1)))
        x = g.declare(g.op("Mystery", x, domain="vendor"), 1, 4, 6, 5)
        return g.Tanh(batch_norm(g, g.Conv(x, g.weight(4, 4, 1, 1))))

    before = sketched(build)
    after = renamed(saved(explorer.load(before).run()))
    ex = explorer.compare(before, after).run()
    assert [step.pass_name for step in ex.steps] == ["fuse_conv_mul", "fuse_conv_batch_norm"]
    assert ex.verify().status == "not checked"
    with_weight(after, node_of(after, "Conv", 1), 1, lambda weight: weight * 1.1)
    result = explorer.compare(before, after).run().verify()
    assert (result.status, result.step.number) == ("differs", 2)


def with_function(op_type):
    model = sketched(lambda g: g.Sigmoid(g.declare(g.op("Act", g.Neg(g.input(2, 3)), domain="local"), 2, 3)))
    body = [helper.make_node(op_type, ["a"], ["b"])]
    model.functions.append(helper.make_function("local", "Act", ["a"], ["b"], body, model.opset_import[:1]))
    return model


def test_a_function_that_was_changed_under_its_old_name_is_found():
    result = explorer.compare(with_function("Tanh"), with_function("Relu")).run().verify()
    assert (result.status, [node.op_type for node in result.step.added]) == ("differs", ["Act_changed"])


def test_a_function_that_only_the_second_model_has_is_saved_with_it():
    ex = leads_to(sketched(lambda g: g.Sigmoid(g.Tanh(g.Neg(g.input(2, 3))))), with_function("Tanh"))
    assert [each.name for each in saved(ex).functions] == ["Act"]
    onnx.checker.check_model(saved(ex), full_check=True)


def test_a_copied_op_has_its_own_name_although_the_first_model_uses_that():
    before = renamed(layers())
    after = copied(before)
    culprit, bystander = node_of(after, "Conv"), node_of(after, "Tanh", 3)
    culprit.name, bystander.name = bystander.name, culprit.name
    with_weight(after, culprit, 2, np.zeros_like)
    assert [node.name for node in blamed(before, after).added] == [culprit.name]


@pytest.mark.parametrize("seed", range(30))
def test_a_fault_planted_in_a_renamed_random_graph_is_found_and_undone(seed):
    assert trial(seed) in (1, None)
