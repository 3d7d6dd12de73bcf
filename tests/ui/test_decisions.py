import base64
import json

import numpy as np
import pytest

import explorer
from explorer.ui.archive import Archive
from explorer.ui.session import ViewSession
from tests.recipes.test_files import VERSION_1, assert_followed
from tests.support import sketched
from tests.ui.test_session import ask, finished, session_of


def follow(session, content, **fields):
    return ask(session, "follow", name="mine.json", content=base64.b64encode(content).decode(), **fields)


def test_opening_a_recipe_replaces_the_decisions():
    session = session_of(passes="simplify")
    ask(session, "keep", name="expand_scale", isKept=True)
    assert follow(session, VERSION_1.read_bytes())["isOpen"]
    assert_followed(session.explorer)


@pytest.mark.parametrize(
    ("keys", "cause", "can_insist"),
    [
        ({"decisions": [{"keep": "absent"}]}, "no op named 'absent'", True),
        ({"input_shapes": {"image": [1]}}, "does not fit", False),
        ({"opsett": 18}, "Did you mean 'opset'", False),
    ],
)
def test_a_recipe_that_does_not_fit_changes_nothing_unless_the_user_insists(keys, cause, can_insist):
    session, content = session_of(opset=18), json.dumps({"recipe_version": 1, **keys}).encode()
    session.explorer.keep("normalise").goto(3)
    before = ask(session, "recipe")
    outcome = follow(session, content)
    assert (outcome["isOpen"], outcome["canInsist"]) == (False, can_insist)
    assert cause in outcome["problems"][0]
    assert (ask(session, "recipe"), session.explorer.position) == (before, 3)
    assert follow(session, content, isLenient=True)["isOpen"] == can_insist


def test_the_verdict_on_a_kept_op_offers_to_release_it():
    session = session_of()
    ask(session, "keep", name="scores", isKept=True)
    node = ask(session, "node", name="scores")
    assert node["isKept"]
    assert ask(session, "verdict", which=node["verdicts"][0]["id"])["kept"] == "scores"


def test_the_plot_has_every_step_and_leaves_the_cursor():
    session = session_of(passes="simplify")
    finished(session)
    plot = ask(session, "plot")
    assert session.explorer.position == 0
    assert plot["bytes"] == [[each.step.number, each.bytes_moved] for each in session.explorer.run().cost().steps]


def test_a_report_counts_and_checks_on_the_inputs_given():
    ex = explorer.load(sketched(lambda g: g.Mul(g.MatMul(g.input("n", 4), g.weight(4, 4)), 2.0)))
    feeds = {"x": np.ones((7, 4), np.float32)}
    session = ViewSession(ex, feeds)
    assert "x [7, 4]" in ask(session, "cost", hasCard=True)["card"]
    assert session.checker.original.activations.feeds is feeds
    assert Archive(ex, feeds).packs["cost"] != Archive(ex).packs["cost"]
