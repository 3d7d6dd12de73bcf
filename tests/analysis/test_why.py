import pytest

import explorer
from tests.support import sketched


def conv(g):
    return g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1), name="conv")


def why(build, name, passes="simplify", **options):
    return explorer.load(sketched(build, **options), passes).why(name)


def test_one_blocked_pair_among_many_is_reported_with_its_checklist():
    def build(g):
        y = g.input(2, 3)
        for index in range(26):
            product = g.MatMul(y, g.weight(3, 3))
            y = g.Relu(g.Mul(product, 2.0, name=f"scale{index}"))
            y = g.Add(y, product, name="skip") if index == 17 else y
        return y

    (verdict,) = explorer.load(sketched(build), "fuse_conv_mul").run().declined()
    assert verdict.node.name == "scale17"
    assert [(check.name, check.blocker.name) for check in verdict.failed] == [
        ("Nothing else reads an inner value", "skip")
    ]
    assert [check.status for check in verdict.checks].count("passed") == len(verdict.checks) - 2
    assert verdict.checks[-1].status == "not reached"


def test_every_failed_check_is_named():
    def build(g):
        y = conv(g)
        return g.Mul(y, g.weight(4), name="scale"), y

    reason = why(build, "scale")[0].reason
    assert "graph output" in reason and "width" in reason


@pytest.mark.parametrize("asked", ["conv", "scale", "relu", "scale_out"])
def test_a_node_in_between_is_a_near_miss(asked):
    nearest = why(lambda g: g.Mul(g.Relu(conv(g)), 2.0, name="scale"), asked)[0]
    assert (nearest.pass_name, nearest.status) == ("fuse_conv_mul", "skipped")
    assert nearest.reason.startswith("Relu relu stands between Conv conv and Mul scale")


def test_an_operand_computed_at_run_time_names_its_input():
    nearest = why(lambda g: g.Mul(conv(g), g.Sigmoid(g.input(1, name="gain")), name="scale"), "scale")[0]
    assert nearest.pass_name == "fuse_conv_mul"
    assert "by Sigmoid sigmoid, from the model input gain" in nearest.reason


def test_a_neighbour_of_the_wrong_kind_brings_no_flood():
    verdicts = why(lambda g: g.Mul(g.Softmax(g.Exp(g.input(2, 3))), 2.0, name="scale"), "scale")
    assert 1 <= len(verdicts) <= 3
    assert verdicts[0].reason.startswith("No pass is about Mul scale with these neighbours.")
    assert "fuse_conv_mul" in verdicts[0].checks[0].seen
    assert "Softmax softmax, where a linear layer is needed" in verdicts[1].reason


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda g: g.Tanh(conv(g), name="asked"), "No pass is about Tanh asked"),
        (lambda g: g.Mul(y := conv(g), g.Sin(y), name="asked"), "No pass is about Mul asked"),
        (lambda g: g.Det(conv(g), name="asked"), "No pass in the pipeline is about Det."),
        (lambda g: g.declare(g.op("Mine", conv(g), domain="my", name="asked"), 1), "custom op of the domain my"),
    ],
)
def test_an_op_that_no_pass_is_about_is_not_explained_as_something_else(build, words):
    ex = explorer.load(sketched(build))
    first, *others = ex.why("asked")
    assert (first.pass_name, first.status) == ("no pass", "skipped")
    assert words in first.reason
    assert "no pass is about" in repr(first)
    assert not {each.pass_name for each in others} & {"fold_constants", "fuse_hard_swish", "fuse_conv_mul"}
    with pytest.raises(explorer.ExplorerError, match="nothing to apply"):
        ex.apply(first)


def test_a_layer_between_two_activations_is_no_near_miss():
    def build(g):
        return g.Relu(g.Conv(g.Relu(conv(g)), g.weight(2, 2, 1, 1), name="layer"), name="last")

    assert [why(build, name)[0].pass_name for name in ("layer", "last")] == ["no pass", "no pass"]


def test_a_layer_between_two_transposes_is_one():
    def build(g):
        return g.Transpose(g.MatMul(g.Transpose(g.input(2, 3, 4)), g.weight(2, 2), name="layer"))

    assert why(build, "layer")[0].reason.startswith("MatMul layer stands between Transpose")


def test_a_residual_is_no_failed_shift_whatever_its_lengths_are_called():
    def build(g):
        first, second = (g.Conv(g.input(1, 2, name, 4), g.weight(2, 2, 1, 1)) for name in ("h", "other"))
        return g.Add(first, second, name="residual")

    assert why(build, "residual")[0].pass_name == "no pass"


def softmax_between_transposes(g):
    scores = g.Softmax(g.Transpose(g.input(2, 3, 4), perm=[0, 2, 1]), axis=2, name="scores")
    return g.Transpose(g.Exp(scores, name="exp"), perm=[0, 2, 1])


@pytest.mark.parametrize("asked", ["scores", "exp"])
def test_an_op_that_a_transpose_would_move_through_hears_of_that(asked):
    first = why(softmax_between_transposes, asked)[0]
    assert (first.pass_name, first.status) == ("move_transposes", "ready")


def test_an_op_that_holds_a_transpose_up_hears_why():
    first = why(softmax_between_transposes, "scores", opset=11)[0]
    assert (first.pass_name, first.status) == ("move_transposes", "declined")
    assert first.reason.startswith("Before opset 13, Softmax scores")


def test_a_long_list_of_kinds_is_a_sentence_and_the_checklist_has_all():
    miss = why(lambda g: g.Flatten(conv(g), name="flat"), "flat", "merge_reshapes")[1]
    assert "where an op such as Flatten, Reshape or Squeeze is needed. The checklist names all 12" in miss.reason
    assert miss.checks[0].name.count(",") == 10 and miss.checks[0].name.endswith(" or Unsqueeze")


def hard_swish_then_conv(g):
    x = g.input(1, 2, 4, 4)
    y = g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0, name="clip")), 6.0, name="last")
    return g.Conv(y, g.weight(2, 2, 1, 1))


def test_the_step_that_broke_a_pattern_is_named_and_can_be_skipped():
    ex = explorer.load(sketched(hard_swish_then_conv), ["fuse_div_conv", "fuse_hard_swish"]).run()
    verdict = ex.why("clip")[0]
    assert (verdict.pass_name, verdict.step, ex.position) == ("fuse_hard_swish", ex.steps[0], 1)
    assert verdict.reason.startswith("Step 1 (fuse_div_conv) rewrote Div last, which broke the pattern of fuse_hard")
    assert "no longer finds" in repr(verdict)
    assert [node.op_type for node in ex.skip(verdict).run().nodes] == ["HardSwish", "Conv"]


def test_a_broken_pattern_that_only_lacked_an_opset_says_so():
    def build(g):
        x = g.input(1, 2, 4, 4)
        return g.Conv(g.Mul(g.Clip(g.Add(x, 3.0), 0.0, 6.0, name="clip"), 1 / 6), g.weight(2, 2, 1, 1))

    class NeedsMish(explorer.Pass):
        pattern = explorer.op.Mul(explorer.op.Clip(explorer.op.Add("x")))

        def rewrite(self, m, out):
            return out.op("Mish", m.x)

    reason = explorer.load(sketched(build, opset=13), [NeedsMish, "fuse_mul_conv"]).run().why("clip")[0].reason
    assert "Step 1 (fuse_mul_conv)" in reason and "opset=18" in reason


def test_a_step_that_adds_a_reader_is_named_behind_the_decline():
    def build(g):
        x, w = g.input(2, 3), g.weight(3, 3)
        return g.Add(g.Mul(g.MatMul(x, w), 2.0, name="scale"), g.Relu(g.MatMul(x, w)))

    declined, broken = explorer.load(sketched(build), ["merge_duplicate_ops", "fuse_conv_mul"]).run().why("scale")
    assert "also read by" in declined.reason
    assert broken.reason.startswith("Step 1 (merge_duplicate_ops) changed the ops beside it")


def test_a_pattern_whose_ops_all_went_anyway_is_no_loss():
    ex = explorer.load(sketched(lambda g: g.Mul(g.Add(conv(g), 1.0), 2.0))).run()
    assert not any("broke" in verdict.reason for verdict in ex.why("conv"))


def test_a_node_that_is_gone_names_its_step():
    ex = explorer.load(sketched(lambda g: g.Relu(g.Identity(g.Mul(conv(g), 2.0, name="scale"))))).run()
    (verdict,) = ex.why("scale")
    assert (verdict.status, verdict.step) == ("applied", ex.steps[1])
    assert "Step 2 (fuse_conv_mul) took Mul scale, which became part of Conv conv." in verdict.reason
    assert "its readers now read scale_out" in ex.why("identity_out")[0].reason


def test_a_node_that_is_still_to_come_names_its_step():
    ex = explorer.load(sketched(lambda g: g.HardSwish(g.input(3), name="act")), "lower").run().goto(0)
    with pytest.raises(explorer.ExplorerError, match="made by step 1"):
        ex.why("act_gate")


def test_a_match_that_a_later_step_opens_says_so():
    verdict = why(lambda g: g.Mul(conv(g), g.Sqrt(2.0), name="scale"), "scale")[0]
    assert verdict.status == "declined"
    assert verdict.outlook == "Later, step 1 (fold_constants) opens this match, and step 2 takes it."


def test_a_pass_outside_the_pipeline_is_named():
    verdict = why(lambda g: g.HardSwish(g.input(3), name="act"), "act")[0]
    assert "decompose_hard_swish would take this, but it is not in the pipeline" in verdict.reason


def test_declines_that_are_alike_form_one_group():
    def build(g):
        y = g.input(3, 3)
        for _ in range(60):
            y = g.Mul(g.MatMul(y, g.weight(3, 3)), g.weight(3, 1))
        return y

    (group,) = explorer.load(sketched(build), "fuse_conv_mul").declined().groups
    assert len(group.verdicts) == 60
