import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer import ExplorerError
from tests.random_graphs import random_graph
from tests.support import assert_close, op_counts, run, saved, sketched


@pytest.fixture
def ex():
    return explorer.load(explorer.example("mobile_block"), "lower")


def test_stepping_moves_the_cursor_and_keeps_the_steps(ex):
    assert (ex.position, ex.steps, ex.back()) == (0, [], None)
    first, second = ex.step(), ex.step()
    assert ex.back() is second
    assert (ex.position, ex.steps) == (1, [first, second])
    assert ex.step() is second
    assert ex.run().step() is None
    assert ex.position == len(ex.steps) == 11


def test_next_pass_takes_one_run_of_a_pass(ex):
    assert [step.pass_name for step in ex.next_pass()] == ["fold_constants"]
    assert [step.pass_name for step in ex.next_pass()] == ["fuse_conv_mul"] * 3
    assert ex.position == 4
    assert ex.run().next_pass() == []


def test_a_step_shows_what_it_changed(ex):
    step = ex.goto(2).steps[1]
    assert ([node.name for node in step.removed], [node.name for node in step.added]) == (
        ["stem", "stem_scale"],
        ["stem"],
    )
    weight, bias = step.tensors
    scale = weight.operands["s"]
    assert weight.formula == "W′[o,i,h,w] = W[o,i,h,w] × s[o]"
    np.testing.assert_allclose(weight.after, weight.before * scale[:, None, None, None], rtol=1e-6)
    np.testing.assert_allclose(bias.after, bias.before * scale, rtol=1e-6)
    assert step.added[0].origins == ("stem", "stem_scale")
    with pytest.raises(ValueError, match="read-only"):
        weight.after[0] = 0


def test_looking_changes_nothing(ex):
    original = saved(ex)
    assert len(ex.matches("fuse_conv_mul")) == 2
    assert ex.matches("fuse_scale_downstream") == []
    assert ex.declined() and ex.why("expand_scale")
    assert (ex.position, ex.steps, saved(ex)) == (0, [], original)


def test_a_match_can_be_applied_out_of_turn(ex):
    early, late = ex.matches("decompose_hard_swish")
    assert ex.apply(late).number == 1
    assert ex.apply(early).number == 2
    assert len(ex.run().steps) == 11
    with pytest.raises(ExplorerError, match="That match is gone"):
        ex.apply(late)


def test_a_declined_match_cannot_be_applied(ex):
    with pytest.raises(ExplorerError, match="also read by"):
        ex.apply(ex.why("layer_scale")[0])


def test_a_skipped_step_stays_out_until_it_is_applied(ex):
    step = ex.run().steps[1]
    assert ex.skip(step).position == 1
    assert "stem_scale" in [node.name for node in ex.run().nodes]
    verdict = ex.why("stem_scale")[0]
    assert "You skipped" in verdict.reason
    with pytest.raises(ExplorerError, match="no longer on the timeline"):
        ex.skip(step)
    ex.apply(verdict)
    assert "stem_scale" not in [node.name for node in ex.nodes]


def test_a_match_can_be_skipped_before_its_turn(ex):
    ex.skip(ex.matches("resolve_batch_matmul")[0])
    assert op_counts(ex.run())["BatchMatMulV2"] == 1


def test_passes_can_be_switched_at_the_cursor(ex):
    ex.run().goto(2).passes = ["decompose_hard_swish"]
    assert [step.pass_name for step in ex.run().steps[1:]] == ["fuse_conv_mul", *["decompose_hard_swish"] * 2]


def test_converting_the_opset_is_a_step_that_can_be_undone():
    model = sketched(lambda g: g.Clip(g.Unsqueeze(g.input(3), axes=[0]), min=0.0, max=1.0), opset=9)
    ex, x = explorer.load(model, opset=18).run(), {"x": np.float32([-1, 0.5, 2])}
    assert saved(ex).opset_import[0].version == 18
    assert_close(run(saved(ex), x), run(model, x))
    assert saved(ex.skip(ex.steps[0]).run()) == model


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda ex: ex.goto(99), "the run has 11 steps"),
        (lambda ex: ex.goto(-1), "whole number"),
        (lambda ex: ex.why("stem_scal"), "Did you mean 'stem_scale'"),
        (lambda ex: ex.why(3), "name of a node"),
        (lambda ex: ex.matches("fuse_conv_mull"), "Did you mean 'fuse_conv_mul'"),
        (lambda ex: ex.skip(3), "takes a step"),
        (lambda ex: ex.apply(explorer.load(explorer.example("mobile_block")).matches()[0]), "another explorer"),
        (lambda ex: explorer.example("mobile"), "mobile_block"),
        (lambda ex: explorer.load(explorer.example("mobile_block"), [3]), "subclass of Pass"),
        (lambda ex: explorer.load(explorer.example("mobile_block"), opset=3), "from 7"),
        (lambda ex: explorer.load(explorer.example("mobile_block"), fold_limit=-1), "number of bytes"),
        (lambda ex: explorer.load(explorer.example("mobile_block"), input_shapes={"image": [1]}), "does not fit"),
    ],
)
def test_a_bad_request_gets_one_clear_error(ex, call, words):
    with pytest.raises(ExplorerError, match=words):
        call(ex)
    assert ex.position == 0


def test_an_interrupt_in_the_middle_of_a_patch_leaves_a_consistent_timeline(ex, monkeypatch):
    expected = saved(explorer.load(explorer.example("mobile_block"), "lower").run())
    graph = ex.timeline.graph
    link = graph._link

    def interrupted(node):
        link(node)
        if node.name == "depthwise":
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(graph, "_link", interrupted)
        ex.run()
    assert ex.position == len(ex.steps) == 4
    assert saved(ex.run()) == expected
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@settings(max_examples=40)
@given(
    st.integers(0, 10_000),
    st.lists(st.tuples(st.sampled_from(["step", "back", "goto", "apply", "skip", "run"]), st.integers(0, 99))),
)
def test_any_sequence_of_moves_stays_right_and_can_be_undone(seed, moves):
    model, inputs = random_graph(seed)
    ex = explorer.load(model)
    for move, number in moves[:12]:
        if move == "goto":
            ex.goto(number % (len(ex.steps) + 1))
        elif move in ("apply", "skip"):
            if choices := ex.matches() if move == "apply" else ex.steps:
                getattr(ex, move)(choices[number % len(choices)])
        else:
            getattr(ex, move)()
    here, result = ex.position, saved(ex)
    assert_close(run(result, inputs), run(model, inputs), 2e-4, 2e-5)
    assert saved(ex.goto(0)) == model
    assert saved(ex.goto(here)) == result
