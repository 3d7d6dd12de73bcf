import numpy as np
import pytest

import explorer
from explorer import Sketch
from explorer.render.text import as_text


@pytest.fixture
def ex():
    return explorer.load(explorer.example("mobile_block"), "lower")


def flat(thing):
    return " ".join(repr(thing).split())


def test_an_explorer_tells_where_it_is_without_working_anything_out(ex):
    assert "mobile_block: 29 nodes" in repr(ex)
    assert not ex.timeline.steps
    assert f"29 → {len(ex.run().nodes)} nodes after {len(ex.steps)} steps" in repr(ex)
    assert "3 fuse_conv_mul" in flat(ex)
    assert f"after step 2 of {len(ex.steps)}" in repr(ex.goto(2))


def test_a_step_has_its_sentence_both_diagrams_and_its_formulas(ex):
    step = ex.run().steps[1]
    for part in ("Step 2: fuse_conv_mul", step.summary, "BEFORE AFTER", "- [Mul] stem_scale", step.tensors[0].formula):
        assert part in flat(step)


def test_a_verdict_has_its_reason_checklist_and_blocker(ex):
    verdict = ex.run().declined()[0]
    for part in (verdict.reason, f"✗ {verdict.cause}", "✓ ", "(not reached)", "! [GlobalAveragePool] auxiliary"):
        assert part in flat(verdict)
    assert repr(verdict.failed[0]).startswith(f"✗ {verdict.cause}")


def test_sixty_alike_are_told_once():
    g = Sketch()
    x = g.input(1, 2, 4, 4)
    for _ in range(60):
        x = g.Mul(g.Conv(x, g.weight(2, 2, 1, 1)), g.weight(4))
    text = repr(explorer.load(g.model(x), "fuse_conv_mul").declined())
    assert "fuse_conv_mul declines 60 matches" in text
    assert text.count("width") == 1
    assert "57 more" in text


def test_no_verdicts_say_what_to_try(ex):
    assert "ex.why(name)" in repr(ex.run().matches())


@pytest.mark.parametrize(
    ("array", "told"),
    [
        (np.array([1.5, np.nan], np.float32), "1.5, nan"),
        (np.array([np.inf, *range(20)], np.float32), "from 0 to 19, mean 9.5, 1 not finite"),
        (np.full(20, np.nan, np.float16), "20 not finite"),
        (np.arange(20) < 5, "5 of 20 are true"),
        (np.array(["a\x1b", "b"], object), r"'a\x1b'"),
        (np.zeros((0, 2), np.float32), "empty"),
        (np.array(2**40), str(2**40)),
    ],
)
def test_any_tensor_is_told(array, told):
    g = Sketch()
    step = explorer.load(g.model(g.Transpose(array)), "fold_constants").step()
    assert told in flat(step.tensors[0])


def test_lists_are_tables_and_so_are_their_slices(ex):
    ex.run()
    assert "[1] step 2 fuse_conv_mul Scaling" in flat(ex.steps)
    assert "[0] step 2 fuse_conv_mul Scaling" in flat(ex.steps[1:3])
    assert "[1] Mul stem_scale reads stem_out and stem.gamma" in flat(ex.steps[1].removed)
    assert "float32[8, 3, 3, 3]" in repr(ex.steps[1].tensors)
    assert "[1] fuse_conv_mul Scaling" in flat(ex.passes)


def test_a_long_list_shows_its_ends():
    g = Sketch()
    nodes = explorer.load(g.model(*(g.Relu(x) for x in [g.input(2)] * 500))).nodes
    assert len(repr(nodes).splitlines()) == 51
    assert "450 more" in repr(nodes)
    assert "[499] Relu relu_499" in flat(nodes)


def test_a_pass_has_its_identity_schematic_and_conditions():
    definition = explorer.get_pass("fuse_conv_mul")
    for part in (definition.summary, "- [Mul]", "• Nothing else reads an inner value"):
        assert part in flat(definition)


def test_a_pass_with_a_broken_example_still_shows():
    class WithBrokenExample(explorer.Pass):
        pattern = explorer.op.Relu("x")

        def example(self, g):
            raise ValueError("no graph today")

    assert "Its example fails: no graph today" in repr(WithBrokenExample())


def test_a_verification_lists_its_outputs(ex):
    verification = ex.goto(3).verify()
    assert flat(verification).startswith(f"✓ Verified: {verification.summary}")
    assert f"✓ scores_out: {verification.outputs[0].summary}" in flat(verification)
    assert repr(verification.steps[0]).startswith("✓ ")


def test_nothing_from_a_model_can_steer_a_terminal():
    name = "\x1b]0;owned\x07\r"
    g = Sketch(name)
    y = g.Conv(g.input(1, 2, 4, 4, name=name), g.weight(2, 2, 1, 1, name=name), name=name)
    ex = explorer.load(g.model(g.Mul(g.Mul(y, 2.0, name=name), g.weight(4, name=name), name=name)), "fuse_conv_mul")
    step, declined = ex.step(), ex.declined()
    for thing in (ex, step, step.tensors, step.tensors[0], step.checks, ex.nodes, declined, declined[0], ex.verify()):
        assert "\\x1b" in repr(thing)
        assert all(each.isprintable() for each in repr(thing).split("\n"))


def test_text_keeps_to_its_width(ex):
    assert max(map(len, as_text(ex.run().declined(), 60).splitlines())) <= 60
