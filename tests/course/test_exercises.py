"""Each check takes the solution that its lesson prints, and turns down plausible slips in it."""

import re

import pytest

from explorer import ExplorerError, course
from tests.course.lessons import code_of


def solution(lesson):
    return re.search(r"Solution.*?```python\n(.*?)```", lesson.notebook.cells[-1].source, re.DOTALL)[1]


@pytest.mark.parametrize("number", range(1, 9))
def test_the_solution_is_right_and_the_blank_is_unsolved(lesson, number):
    taken = lesson(number)
    assert taken.answer(code_of(taken.notebook)[-1]).status == "unsolved"
    feedback = taken.answer(solution(taken))
    assert feedback.status == "right", feedback
    assert "Right." in feedback._repr_html_()


SLIPS = [
    (1, "steps[5]", "steps[6]", "stem_act is gone"),
    (1, "mine.run()\n", "", "run to the end again"),
    (1, "mine.run()\n", "mine.run().skip(mine.steps[5]).run()\n", "depthwise_act is still there"),
    (1, "mine.run()\n", "mine.run().skip(mine.steps[-1]).run()\n", "Your run has 9 steps"),
    (1, '"tour", mine', '"tour", mine.steps', "Give the explorer itself"),
    (2, ', "jitter"', "", "It reads RandomUniformLike dice"),
    (2, ', "canvas"', "", "would grow the model by 7.629 MiB"),
    (2, '"scaled", ', "", "the input x"),
    (2, '"dice"', '"dice", "inverse"', "Reciprocal inverse folds"),
    (2, '"dice"', '"die"', "No op is named 'die'"),
    (2, "puzzle, survivors", "puzzle, 6", "Give a set of names"),
    (3, "s[:, None, None, None]", "s", "last axis"),
    (3, "s[:, None, None, None]", "s[:, None, None]", "input channels"),
    (3, "variance + epsilon", "variance", "Epsilon is missing"),
    (3, "np.sqrt", "", "square root"),
    (3, "(b - mean) * s", "b - mean * s", "has to be scaled"),
    (3, "(b - mean) * s", "-mean * s", "old bias is missing"),
    (3, " + beta", "", "The bias should be"),
    (3, ", (b - mean) * s + beta", "", "Return two arrays"),
    (4, "g.Sub(x, 3.0)", "g.Sub(x, 6.0)", "At x = 8 yours gives 12, and HardSwish gives 8"),
    (4, "g.Mul(relu6, 1 / 6)", "g.Div(relu6, 6.0)", "has no Div"),
    (4, "g.Add(x, 3.0)", "g.Add(x, 3)", "3.0 and not 3"),
    (4, "return g.Mul(x, g.Mul(relu6, 1 / 6))", "return g.model(relu6)", "Return what the last op gives"),
    (5, " and count == -(-n // stride)", "", "the number of windows"),
    (5, "before == same_pads(n, kernel, stride)[0] and ", "", "start in different places"),
    (
        5,
        "before == same_pads(n, kernel, stride)[0]",
        "(before, after) == same_pads(n, kernel, stride)",
        "never reached",
    ),
    (6, "0.0, 3.0", "0.0, 6.0", "look at the ceiling"),
    (6, "y, 0.5", "y, 0.25", "On a loud input"),
    (6, "g.Mul(y, 0.5,", "g.Mul(g.Relu(y), 0.5,", "stands between"),
    (7, "(m.exponent.array != 2).any()", "False", "Add a check that the exponent is 2"),
    (7, "(m.exponent.array != 2).any()", "m.exponent.array.flat[0] != 2", "every number in it"),
    (7, "(m.exponent.array != 2).any()", "m.exponent.array != 2", "the pass is broken"),
    (7, "(m.exponent.array != 2).any()", "True", "should fire"),
    (7, "m.root.output.shape != m.x.shape", "False", "Check the shapes"),
    (7, '"Mul", m.x, m.x', '"Mul", m.x, m.exponent', "multiply m.x by itself"),
    (8, "not ex.verify().ok", "False", "broken pass"),
    (8, ".run()", "", "work at the cursor"),
    (8, "ex.save(target)", "pass", "nothing was saved"),
    (8, "return False", "return", "return True if you saved"),
]


@pytest.mark.parametrize(("number", "correct", "slip", "advice"), SLIPS)
def test_a_slip_gets_its_own_advice(lesson, number, correct, slip, advice):
    source = solution(lesson(number))
    assert correct in source
    feedback = lesson(number).answer(source.replace(correct, slip))
    assert feedback.status == "wrong" and advice in feedback.message, feedback


def test_an_unknown_exercise_lists_the_known_ones():
    with pytest.raises(ExplorerError, match="tour, folding"):
        course.grade("fold", None)
