"""Spell out HardSwish with no Clip."""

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
    result = build(g, g.input(len(xs)))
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
        return wrong(seen, picture)
    return right(f"That is HardSwish, in {counted(len(model.graph.node), 'op')} that the chip has.", picture)
