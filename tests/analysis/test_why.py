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
    assert "Softmax softmax, where a linear layer is needed" in verdicts[0].reason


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
