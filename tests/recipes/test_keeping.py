import pytest

import explorer
from explorer import ExplorerError
from tests.support import assert_close, run, saved, seeded_inputs, sketched


def between_layers(g):
    """Either layer can take the Mul."""
    scaled = g.Mul(g.Conv(g.input(1, 3, 4, 4), g.weight(4, 3, 1, 1)), g.weight(4, 1, 1), name="scale")
    return g.Conv(scaled, g.weight(2, 4, 1, 1))


def names(ex):
    return {node.name for node in ex.nodes}


@pytest.fixture
def ex():
    return explorer.load(sketched(between_layers))


def test_a_skip_that_another_pass_gets_round_says_so_and_offers_keep(ex, caplog):
    ex.skip(ex.step()).run()
    assert "scale" not in names(ex)
    (said,) = caplog.messages
    assert "You skipped fuse_conv_mul at Mul scale" in said
    assert "keep('scale')" in said
    assert said in ex.why("scale")[0].outlook


@pytest.mark.parametrize("name", ["scale", "scale_out"])
def test_a_kept_op_stays_until_it_is_released(ex, name):
    assert "scale" in names(ex.keep(name).run())
    declined = [each for each in ex.why("scale") if each.status == "declined"]
    assert {each.pass_name for each in declined} >= {"fuse_conv_mul", "fuse_mul_conv"}
    assert all("You keep Mul scale" in each.reason for each in declined)
    assert "scale" not in names(ex.release(name).run())


def test_keeping_an_op_that_is_gone_brings_it_back(ex):
    model = sketched(between_layers)
    assert "scale" in names(ex.run().keep("scale"))
    assert_close(run(saved(ex.run()), seeded_inputs(model)), run(model, seeded_inputs(model)))


def test_a_kept_layer_keeps_its_weights(ex):
    assert [step.pass_name for step in ex.keep("conv").run().steps] == ["fuse_mul_conv"]


def test_why_reports_a_kept_op_that_no_pass_wants():
    ex = explorer.load(explorer.example("mobile_block")).keep("scores")
    assert "You keep Softmax scores" in ex.why("scores")[0].reason


def test_a_match_on_a_kept_op_cannot_be_applied(ex):
    match = ex.matches()[0]
    with pytest.raises(ExplorerError, match="You keep Mul scale"):
        ex.keep("scale").apply(match)


@pytest.mark.parametrize(
    ("call", "name", "cause"),
    [
        ("keep", "scael", "Did you mean 'scale'"),
        ("keep", "x", "only an op can be kept"),
        ("keep", 3, "not as int"),
        ("release", "scale", "scale is not kept"),
    ],
)
def test_mistakes_are_named(ex, call, name, cause):
    with pytest.raises(ExplorerError, match=cause):
        getattr(ex, call)(name)
