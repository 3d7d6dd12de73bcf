"""Write the pass for x² = x × x."""

import inspect
import warnings
from typing import Any

from explorer.api import load
from explorer.course.exercises.feedback import Feedback, right, unsolved, wrong
from explorer.errors import BrokenPassWarning
from explorer.passes import PassChoice, get_pass
from explorer.rewrite import Pass, Sketch
from explorer.rewrite.definition import own_conditions

_TRIALS: list[tuple[tuple[int, ...], Any, str]] = [
    ((2, 3), 2.0, ""),
    ((2, 3), [2.0], ""),
    ((2, 3), 3.0, "Add a check that the exponent is 2."),
    ((2, 3), 1.0, "The exponent has to be exactly 2, and no less."),
    ((2, 3), 2.5, "The exponent has to be exactly 2. Rounding it, or int(), lets 2.5 through."),
    ((2, 3), 1.75, "The exponent has to be exactly 2. Rounding it lets 1.75 through."),
    ((2, 3), -2.0, "The sign counts: the power −2 is 1 / x². The exponent has to be exactly 2."),
    ((2, 3), 4.0, "An even exponent is not enough. It has to be exactly 2."),
    ((2, 3), [2.0, 3.0, 1.0], "An exponent can be an array, and every number in it has to be 2."),
    ((2, 3), [2.0, 2.0, 3.0], "An exponent can be an array, and every number in it has to be 2."),
    ((2, 3), [2.0, 1.0, 2.0], "An exponent can be an array, and every number in it has to be 2."),
    ((2, 1), [2.0, 2.0, 2.0], "This exponent broadcasts x to a larger shape, and x × x does not. Check the shapes."),
    ((3,), [[2.0]], "This exponent gives the result one more axis than x has. Check the shapes."),
]
"""The shape of x, the exponent, and the advice for a pass that takes a match which it should decline."""


def check(which: PassChoice) -> Feedback:
    definition = get_pass(which)
    if type(definition).rewrite is Pass.rewrite:
        return unsolved("Give the class a rewrite method first. The feedback will lead you to the checks.")
    for shape, exponent, advice in _TRIALS:
        if fault := _fault(definition, shape, exponent, advice):
            reminder = _unmarked(definition) if advice else ""
            return wrong(f"With x of shape {list(shape)} and the exponent {exponent}: {fault}{reminder}")
    return right(f"Your pass rewrites the squares, and leaves alone what it should, in all {len(_TRIALS)} models.")


def _unmarked(definition: Pass) -> str:
    checks = [holds.__name__ for _, holds in own_conditions(definition)]
    methods = (name for name, member in vars(type(definition)).items() if inspect.isfunction(member))
    stray = next((name for name in methods if name not in checks and not hasattr(Pass, name)), "")
    return f' If {stray} is a check, it runs only with @check("…") above it.' if stray else ""


def _fault(definition: Pass, shape: tuple[int, ...], exponent: Any, advice: str) -> str:
    g = Sketch()
    ex = load(g.model(g.Pow(g.input(*shape), g.constant(exponent, name="exponent"))), definition)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BrokenPassWarning)
        refusal = next(iter(ex.run().declined()), None)
    if refusal and refusal.status == "invalid":
        return f"the pass is broken. {refusal.reason} {advice}".strip()
    if not ex.steps:
        cause = refusal.reason if refusal else "Its pattern does not match."
        return "" if advice else f"the pass should fire, and does not. {cause}"
    if not ex.verify().ok:
        return f"the result changes. {advice or 'The rewrite should multiply m.x by itself.'}"
    return "a Pow is still there." if any(node.kind == "Pow" for node in ex.nodes) else ""
