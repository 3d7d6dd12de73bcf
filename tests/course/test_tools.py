"""The pictures, controls and runtime that a teacher builds a lesson from."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import explorer
from explorer import ExplorerError, Sketch, course
from explorer.course.sliders import Panel

MARKUP = '<b a="&">'


def doubling():
    g = Sketch()
    return g.model(g.Mul(g.Mul(g.input(2), 4.0), 0.5))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: course.grids((MARKUP, [[1, np.nan], [np.inf, 0]]), "=", ("zero", 0)),
        lambda: course.windows([1, 2, 3], 2, 1, (1, 0), MARKUP),
        lambda: course.curves([0, 1], {MARKUP: [2, 2]}),
        lambda: course.bars({MARKUP: 0}),
    ],
)
def test_a_picture_is_sound_svg_in_which_text_stays_text(draw):
    html = draw()._repr_html_()
    svg = ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]*)', html)[1]))
    assert MARKUP in svg.itertext() and MARKUP not in html


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: course.grids(("W", np.ones((2, 2, 2)))), "two axes"),
        (lambda: course.windows([1, 2], 3, 1, (0, 0)), "fit a padded row"),
        (lambda: course.curves([0, 1], {"y": [1]}), "each number of x"),
        (lambda: course.bars({"loss": -1}), "negative"),
        (lambda: course.run(doubling()), "takes 1 input"),
        (lambda: course.run(doubling(), [1, 2, 3]), "cannot run"),
        (lambda: course.run("model.onnx"), "Give an ONNX model"),
        (lambda: Panel(lambda x: x, {"y": (0, 1)}), "no parameter named 'y'"),
        (lambda: Panel(lambda x: x, {"x": 3}), "a list or a bool"),
    ],
)
def test_bad_input_gets_one_clear_error(call, message):
    with pytest.raises(ExplorerError, match=message):
        call()


def test_an_explorer_is_run_at_its_cursor_and_timed():
    ex = explorer.load(doubling()).run()
    assert course.run(ex, [1, 2]).tolist() == [2, 4]
    times = course.timings({"before": doubling(), "after": ex}, [1, 2])
    assert list(times) == ["before", "after"] and min(times.values()) > 0


def test_an_error_after_a_move_shows_in_the_panel_and_passes():
    panel = Panel(lambda n=1: f"One over n is {1 / n}.", {"n": (0, 2)})
    panel.controls["n"].value = 0
    assert "ZeroDivisionError" in panel.output.value
    panel.controls["n"].value = 2
    assert "is 0.5." in panel.output.value
