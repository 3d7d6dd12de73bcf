"""Testing a pass against the runtime, for use in pytest."""

import warnings
from collections.abc import Mapping
from typing import Any

from explorer.api import Explorer, load
from explorer.errors import BrokenPassWarning, ExplorerError
from explorer.formats.dispatch import Source
from explorer.passes import PassChoice, get_pass
from explorer.wording import printable

__all__ = ["assert_pass_is_right"]


def assert_pass_is_right(
    which: PassChoice, model: Source | None = None, inputs: Mapping[str, Any] | None = None
) -> Explorer:
    """Run one pass to the end, on `model` or else on its own example, and verify the result.

    It raises AssertionError if the pass never fires, is invalid anywhere, changes what the model computes, or
    cannot be checked. Otherwise it returns the explorer, for further assertions.
    """
    __tracebackhide__ = True
    definition = get_pass(which)
    model = definition.example_model() if model is None else model
    if model is None:
        raise ExplorerError(f"The pass {definition.name} has no example. Write its `example` method, or give a model.")
    ex = load(model, definition)
    if fault := _fault(ex, definition.name, inputs):
        raise AssertionError(printable(fault))
    return ex


def _fault(ex: Explorer, name: str, inputs: Mapping[str, Any] | None) -> str:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BrokenPassWarning)
        try:
            declined = ex.run().declined()
        except ExplorerError as error:
            return str(error)
    broken = [f"{each.reason}\n{each.traceback}" for each in declined if each.status == "invalid"]
    broken += [str(each.message) for each in caught if each.category is BrokenPassWarning]
    if broken:
        return broken[0]
    if not ex.steps:
        cause = f"It declined {declined[0].node}: {declined[0].reason}" if declined else "Its pattern matches nothing."
        return f"The pass {name} never fired. {cause}"
    verification = ex.verify(inputs)
    if verification.ok:
        return ""
    verdict = "is wrong" if verification.status == "differs" else "could not be checked"
    return f"The pass {name} {verdict}. {verification.summary}"
