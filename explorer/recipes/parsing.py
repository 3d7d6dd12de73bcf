"""From the JSON of a recipe, which a person may have edited, to a Recipe or to a message that names the mistake."""

import json
from collections.abc import Callable, Collection
from typing import Any

from explorer.errors import ExplorerError, unknown_name
from explorer.passes.pipelines import PIPELINES
from explorer.recipes.recipe import Action, Decision, Recipe
from explorer.rewrite.definition import DEFINED
from explorer.targets import Target
from explorer.targets.channels_last import TURNS
from explorer.wording import listed

VERSION = 1

DETAILS: dict[Action, tuple[str, ...]] = {
    "keep": ("op", "after_step", "optional"),
    "skip": ("at", "op", "after_step", "taken_before", "optional"),
    "unskip": ("at", "after_step"),
    "apply": ("at", "op", "after_step", "optional"),
    "disable": ("after_step",),
    "passes": ("after_step",),
    "restart": ("after_step",),
}
"""The keys that may stand beside each action."""

_CONVERSIONS = ("convert_opset", "freeze_inputs", "fix_input_shapes")
_LONGEST_QUOTE = 80

Form = tuple[str, Callable[[Any], bool]]
"""What a value has to be, in words and as a test."""

_NAME: Form = "a name in quotes", lambda value: isinstance(value, str) and value != ""
_COUNT: Form = "a whole number from 0 on", lambda value: type(value) is int and value >= 0
_FLAG: Form = "true or false", lambda value: isinstance(value, bool)
_NAMES: Form = "a list of names", lambda value: isinstance(value, list) and all(map(_NAME[1], value))
_SHAPES: Form = (
    'shapes by name, as in {"x": [1, 3, 224, 224]}',
    lambda value: isinstance(value, dict) and all(isinstance(each, list) for each in value.values()),
)
_TARGET: Form = 'an object, as in {"format": "tflite"}', lambda value: isinstance(value, dict)
_OPTIONS: dict[str, Form] = {
    "opset": _COUNT,
    "freeze_inputs": _FLAG,
    "input_shapes": _SHAPES,
    "fold_limit": _COUNT,
    "target": _TARGET,
}
_TARGET_KEYS: dict[str, Form] = {"format": _NAME, "ops": _NAMES, "without": _NAMES, "channels_last": _FLAG}
_FORMS: dict[str, Form] = {
    **_OPTIONS,
    **_TARGET_KEYS,
    **dict.fromkeys(["keep", "skip", "unskip", "apply", "disable", "at", "op"], _NAME),
    **dict.fromkeys(["recipe_version", "after_step", "taken_before"], _COUNT),
    "optional": _FLAG,
    "restart": ("true", lambda value: value is True),
    "passes": _NAMES,
    "decisions": ("a list", lambda value: isinstance(value, list)),
    "note": ("text in quotes", lambda value: isinstance(value, str)),
}


def parse_recipe(data: object, name: str) -> Recipe:
    if not isinstance(data, dict):
        raise ExplorerError(f'A recipe is an object, such as {{"recipe_version": {VERSION}}}, and not {_quoted(data)}.')
    version = data.get("recipe_version", VERSION)
    if type(version) is int and version != VERSION:
        raise ExplorerError(f"It is of version {version}, and this Rewrite Explorer reads version {VERSION}.")
    if misplaced := [key for key in data if key in DETAILS and key != "passes"]:
        raise ExplorerError(f'{misplaced[0]!r} belongs in an entry, as in "decisions": [{{"{misplaced[0]}": …}}].')
    data = _checked(data, ["recipe_version", *_OPTIONS, "passes", "decisions"])
    if "recipe_version" not in data:
        raise ExplorerError(f'It lacks the line "recipe_version": {VERSION}.')
    if "target" in data:  # Before the names of passes are looked up, since it brings its own.
        data["target"] = Target(**_checked(data["target"], _TARGET_KEYS))
    decisions = []
    for number, entry in enumerate(data.get("decisions", ()), 1):
        try:
            decisions.append(_decision(entry))
        except ExplorerError as error:
            raise ExplorerError(f"Decision {number}, {_quoted(entry)}: {error}") from None
    options = {key: data[key] for key in _OPTIONS if key in data}
    return Recipe(options, _passes(data.get("passes", ["simplify"])), tuple(decisions), name)


def _decision(entry: object) -> Decision:
    if not isinstance(entry, dict):
        raise ExplorerError('A decision is an object, such as {"keep": "Mul_3"}.')
    entry = _checked(entry, [*DETAILS, *DETAILS["skip"]])
    actions = [action for action in DETAILS if action in entry]
    if len(actions) != 1:
        raise ExplorerError(f"A decision has exactly one of the keys {listed(DETAILS, 'and', len(DETAILS))}.")
    (action,) = actions
    subject = entry.pop(action)
    if strays := [key for key in entry if key not in DETAILS[action]]:
        raise ExplorerError(f"{strays[0]!r} has no meaning beside {action!r}.")
    node = entry.pop("at", "")
    match action:
        case "keep":
            return Decision(action, node=subject, **entry)
        case "passes":
            return Decision(action, passes=_passes(subject), **entry)
        case "restart":
            return Decision(action, **entry)
        case "skip" | "unskip" if not node and subject in _CONVERSIONS:
            return Decision(action, subject, **entry)
        case "skip" | "unskip" if node and subject in TURNS:
            return Decision(action, subject, node, **entry)
    require_pass(subject)
    if action != "disable" and not node:
        raise ExplorerError('It needs "at", with the name of the op where the match ends.')
    return Decision(action, subject, node, **entry)


def _checked(data: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Without the note, which is for people, and without the keys that are null."""
    for key, value in data.items():
        if key not in keys and key != "note":
            raise unknown_name("key", key, [*keys, "note"], f"The keys are {listed(keys, most=len(keys))}.")
        form, holds = _FORMS[key]
        if value is not None and not holds(value):
            raise ExplorerError(f"{key!r} takes {form}, and not {_quoted(value)}.")
    return {key: value for key, value in data.items() if value is not None and key != "note"}


def _passes(names: list[str]) -> tuple[str, ...]:
    for name in names:
        require_pass(name, PIPELINES)
    return tuple(names)


def require_pass(name: str, others: Collection[str] = ()) -> None:
    known = [*(key for key, each in DEFINED.items() if hasattr(each, "pattern")), *others]
    if name not in known:
        advice = "A recipe runs no code, so a pass of your own must be defined first, or its file given with --passes."
        raise ExplorerError(f"{unknown_name('pass', name, known)} {advice}")


def _quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
