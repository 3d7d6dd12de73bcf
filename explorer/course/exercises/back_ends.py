"""Spell out HardSwish with no Clip."""

import itertools
from collections.abc import Callable

import numpy as np

from explorer.course.drawing import short
from explorer.course.exercises.feedback import Feedback, is_blank, right, unsolved, wrong
from explorer.course.plots import curves
from explorer.course.running import run
from explorer.errors import ModelError
from explorer.rewrite import Sketch
from explorer.wording import counted, listed

_ALLOWED = ("Add", "Sub", "Mul", "Relu")


def check(build: Callable[[Sketch, str], object]) -> Feedback:
    xs = np.linspace(-8, 8, 65)
    g = Sketch()
    try:
        result = build(g, g.input(len(xs)))
    except TypeError as error:
        return wrong(f"x names a value and is no array, so write g.Add(x, 3.0) and not x + 3. Python says: {error}.")
    if is_blank(result):
        return unsolved("Build the result from g.Add, g.Sub, g.Mul and g.Relu, and return it.")
    if not isinstance(result, str):
        return wrong(f"Return what the last op gives, as in `return g.Mul(x, gate)`, not {type(result).__name__}.")
    try:
        model = g.model(result)
    except ModelError as error:
        return wrong(f"Is every number a float, such as 3.0 and not 3? {error}")
    if lacking := sorted({node.op_type for node in model.graph.node}.difference(_ALLOWED)):
        return wrong(f"This chip has no {listed(lacking, 'or')}. It has only {', '.join(_ALLOWED)}.")
    true, given = xs * np.clip(xs + 3, 0, 6) / 6, run(model, xs)
    if given.shape != xs.shape:
        return wrong(f"The result has shape {list(given.shape)}, and should have that of x, {list(xs.shape)}.")
    picture = curves(xs, {"HardSwish": true, "yours": given})
    worst = np.abs(true - given).argmax()
    if abs(true - given)[worst] > 1e-4:
        seen = f"At x = {short(xs[worst])} yours gives {short(given[worst])}, and HardSwish gives {short(true[worst])}."
        return wrong(f"{seen} {_diagnosis(xs, given)}", picture)
    return right(f"That is HardSwish, in {counted(len(model.graph.node), 'op')} that the chip has.", picture)


def _diagnosis(x: np.ndarray, given: np.ndarray) -> str:
    def relu(z: np.ndarray) -> np.ndarray:
        return np.maximum(z, 0)

    rise, relu6 = relu(x + 3), np.clip(x + 3, 0, 6)
    gates = {
        "The second Relu bends at x = 6. It should bend where x + 3 reaches 6, which is at x = 3.": rise - relu(x - 6),
        "The gate never stops rising. Subtract a second Relu, which starts where x + 3 reaches 6.": rise,
        "The gate rises from 0 to 6, and should from −3 to 3. Add 3 to x first.": np.clip(x, 0, 6),
        "The first Relu bends at 0. It should bend at −3, so give it x + 3.": relu(x) - relu(x - 3),
        "The second Relu has to cancel the first one's rise, so subtract it.": rise + relu(x - 3),
        "The second Relu faces the wrong way. It should read x − 3, not 3 − x.": rise - relu(3 - x),
        "The sign is wrong. Subtract the later Relu from the earlier one.": -relu6,
        "": relu6,
    }
    endings = {
        "": x / 6,
        "The gate has to end at 1, so multiply it by 1 / 6.": x,
        "That is the gate alone. Multiply it by x.": 1 / 6,
        "Multiply Relu6 by 1 / 6 and by x.": 1,
    }
    for (first, gate), (second, factor) in itertools.product(gates.items(), endings.items()):
        if np.allclose(given, gate * factor, atol=1e-4):
            return f"{first} {second}".strip()
    if np.allclose(given, x * relu6 / 6, rtol=0.05):
        return "That is close. Write 1 / 6 in full, not a rounded number."
    return "The gate should be 0 up to x = −3, and 1 from x = 3 on."
