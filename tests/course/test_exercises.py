"""Each check takes the solution that its lesson prints, and turns down plausible slips in it."""

import re

import pytest

from explorer import ExplorerError, course
from tests.course.lessons import NUMBERS, code_of


def solution(lesson):
    return re.search(r"Solution.*?```python\n(.*?)```", lesson.notebook.cells[-1].source, re.DOTALL)[1]


@pytest.mark.parametrize("number", NUMBERS)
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
    (2, "puzzle, survivors", "puzzle, {'std', 'inverse', 'rows', 'shape'}", "the ops that fold"),
    (2, '"dice"', '"die"', "No op is named 'die'"),
    (2, "puzzle, survivors", "puzzle, 6", "Give a set of names"),
    (3, "s[:, None, None, None]", "s", "last axis"),
    (3, "s[:, None, None, None]", "s[:, None, None]", "input channels"),
    (3, "variance + epsilon", "variance", "Epsilon is missing"),
    (3, "np.sqrt", "", "square root"),
    (3, "(b - mean) * s", "b - mean * s", "has to be scaled"),
    (3, "(b - mean) * s", "-mean * s", "old bias is missing"),
    (3, " + beta", "", "Beta is missing"),
    (3, "(b - mean) * s + beta", "(b - mean + beta) * s", "it is not scaled"),
    (3, "b - mean", "b + mean", "subtracted, not added"),
    (3, "(b - mean) * s + beta", "b", "The bias should be"),
    (3, "gamma / ", "1 / ", "Gamma is missing"),
    (3, "W * s", "W / s", "should be multiplied."),
    (3, ", (b - mean) * s + beta", "", "Return two arrays"),
    (4, "g.Sub(x, 3.0)", "g.Sub(x, 6.0)", "HardSwish gives 8. The second Relu bends at x = 6"),
    (4, "g.Relu(g.Sub(x, 3.0))", "0.0", "never stops rising"),
    (4, "g.Sub(x, 3.0)", "g.Sub(3.0, x)", "faces the wrong way"),
    (4, "g.Add(x, 3.0)), g.Relu(g.Sub(x, 3.0", "x), g.Relu(g.Sub(x, 6.0", "Add 3 to x first"),
    (4, "g.Add(x, 3.0)", "x", "The first Relu bends at 0"),
    (4, "relu6 = g.Sub", "relu6 = g.Add", "so subtract it"),
    (4, "g.Mul(relu6, 1 / 6)", "relu6", "multiply it by 1 / 6"),
    (4, "g.Mul(x, g.Mul(relu6, 1 / 6))", "g.Mul(relu6, 1 / 6)", "the gate alone"),
    (4, "1 / 6", "0.167", "in full"),
    (4, "g.Sub(x, 3.0)", "g.Sub(x, 1.0)", "and 1 from x = 3 on"),
    (4, "g.Add(x, 3.0)", "x + 3", "no array"),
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
    (5, "before == same_pads(n, kernel, stride)[0]", "before, after == same_pads(n, kernel, stride)", "in brackets"),
    (6, "0.0, 3.0", "0.0, 6.0", "look at the ceiling"),
    (6, "0.0, 3.0", "0.0, 1.5", "look at the ceiling"),
    (6, "y, 0.5", "y, 0.25", "exactly once"),
    (6, "0.0, 3.0", "-3.0, 3.0", "nothing negative"),
    (6, "g.Mul(y, 0.5,", "g.Mul(g.Relu(y), 0.5,", "stands between"),
    (7, "(m.exponent.array != 2).any()", "False", "Add a check that the exponent is 2"),
    (7, "(m.exponent.array != 2).any()", "m.exponent.array.flat[0] != 2", "every number in it"),
    (7, "(m.exponent.array != 2).any()", "m.exponent.array != 2", "the pass is broken"),
    (7, "(m.exponent.array != 2).any()", "True", "should fire"),
    (7, "m.exponent.array != 2", "m.exponent.array.astype(int) != 2", "lets 2.5 through"),
    (7, "m.exponent.array != 2", "m.exponent.array.round() != 2", "lets 2.5 through"),
    (7, "m.exponent.array != 2", "np.ceil(m.exponent.array) != 2", "lets 1.75 through"),
    (7, "m.exponent.array != 2", "abs(m.exponent.array) != 2", "The sign counts"),
    (7, "m.exponent.array != 2", "m.exponent.array > 2", "and no less"),
    (7, "m.exponent.array != 2", "m.exponent.array % 2 != 0", "exactly 2"),
    (7, "m.exponent.array != 2", "m.exponent.array.mean() != 2", "every number in it"),
    (7, ").any()", ").all()", "every number in it"),
    (7, '@check("Every exponent is 2")', "", "If is_square is a check"),
    (7, "m.root.output.shape != m.x.shape", "False", "Check the shapes"),
    (7, '"Mul", m.x, m.x', '"Mul", m.x, m.exponent', "multiply m.x by itself"),
    (8, "not ex.verify().ok", "False", "broken pass"),
    (8, "load(model, passes)", "load(model)", "ignores passes"),
    (8, "load(model, passes)", "load(model, passes[0])", "ignores passes"),
    (8, "load(model, passes)", "load(path, passes)", "Load what ship is given"),
    (8, "not ex.verify().ok", "not ex.verify", "only if verify().ok"),
    (8, ".run()", "", "work at the cursor"),
    (8, "ex.save(target)", "pass", "nothing was saved"),
    (8, "return False", "return", "return True if you saved"),
    (9, "while wrong", "if wrong", "With 2 wrong steps among 3: a wrong step is left"),
    (9, "ex.skip(wrong).run()", "ex.skip(wrong)", "not at the end"),
    (9, "after).run()", "after)", "not at the end"),
    (9, "while wrong := ex.verify().step", "for wrong in []", "still wrong"),
    (9, "while wrong := ex.verify().step", "for wrong in ex.steps[::-1]", "a right step is missing"),
    (9, "while wrong := ex.verify().step", "for wrong in (ex.verify().step for _ in 'ab')", "verify().step is None"),
    (9, "compare(before, after)", "load(before)", "our own passes"),
    (9, "compare(before, after)", "compare(after, before)", "compare(before, after)"),
    (9, "compare(before, after)", "compare(yours, theirs)", "another model"),
    (9, "return ex", "return ex.verify()", "not Verification"),
    (10, " / np.sqrt(d)", "", "not divided by √d"),
    (10, "np.sqrt(d)", "d", "not by d"),
    (10, "np.sqrt(d)", "np.sqrt(tokens)", "not of tokens"),
    (10, "Q @ K.T", "K @ Q.T", "belongs to a query"),
    (10, "K.T", "K", "has to be transposed"),
    (10, " + mask", "", "mask is missing"),
    (10, " / np.sqrt(d) + mask", "", "not divided by √d. The mask is missing"),
    (10, "+ mask", "+ mask.T", "hides the earlier tokens"),
    (10, "+ mask", "* np.tri(tokens)", "still gets a weight"),
    (10, "-np.inf), 1)", "-np.inf))", "let each token see itself"),
    (10, "axis=1", "axis=0", "down the columns"),
    (10, ", keepdims=True", "", "keepdims=True"),
    (10, " / weights.sum(axis=1, keepdims=True)", "", "not divided by each row's sum"),
    (10, " @ V", " @ K", "The numbers differ"),
    (10, " @ V", " @ V[:, 0]", "in the shape of V"),
    (11, ".transpose(0, 2, 3, 1)", "", "A reshape moves nothing"),
    (11, "0, 2, 3, 1", "0, 3, 1, 2", "old axes in their new order"),
    (11, "0, 2, 3, 1", "0, 3, 2, 1", "changed places"),
    (11, "0, 2, 3, 1", "0, 2, 1, 3", "height, width, channels"),
    (11, "0, 2, 3, 1", "2, 3, 1, 0", "Leave axis 0"),
    (11, "-1, channels, height, width", "-1, height, width, channels", "the order that W has now"),
    (11, ".reshape(W.shape)", "", "not (2, 4, 5, 3)"),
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
