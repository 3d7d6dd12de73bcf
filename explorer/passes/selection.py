"""From the names and classes that a user gives to the passes that run."""

from collections.abc import Iterable

from explorer.display import Listing
from explorer.errors import ExplorerError, unknown_name
from explorer.passes.pipelines import BUILT_IN, PIPELINES
from explorer.rewrite import Pass
from explorer.rewrite.definition import DEFINED

PassChoice = str | type[Pass] | Pass
Passes = PassChoice | Iterable[PassChoice]

_INSTANCES: dict[type[Pass], Pass] = {}


def catalogue() -> Listing[Pass]:
    """Every built-in pass."""
    return Listing(map(_instance, BUILT_IN))


def get_pass(which: PassChoice) -> Pass:
    """A pass by its name or class. A name may also be that of a pass you have defined."""
    if isinstance(which, Pass):
        return which
    if isinstance(which, type) and issubclass(which, Pass):
        return _instance(which)
    if not isinstance(which, str):
        raise ExplorerError(f"A pass is given by its name or as a subclass of Pass, not as {which!r}.")
    known = {name: each for name, each in DEFINED.items() if hasattr(each, "pattern")}
    if which not in known:
        raise unknown_name("pass", which, [*known, *PIPELINES], "`rewrite-explorer passes` lists them.")
    return _instance(known[which])


def pipeline(passes: Passes) -> list[Pass]:
    """Of two passes with one name, the later takes the place of the earlier."""
    choices = passes if isinstance(passes, Iterable) and not isinstance(passes, str) else [passes]
    chosen: dict[str, Pass] = {}
    for choice in choices:
        members = PIPELINES[choice] if isinstance(choice, str) and choice in PIPELINES else [choice]
        chosen.update({each.name: each for each in map(get_pass, members)})
    return list(chosen.values())


def _instance(definition: type[Pass]) -> Pass:
    if definition not in _INSTANCES:
        _INSTANCES[definition] = definition()
    return _INSTANCES[definition]
