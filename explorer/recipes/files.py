"""A recipe as JSON. docs/recipes.md describes the format.

Within one version, keys may be added, but none is removed, renamed or given another meaning.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from explorer.errors import ExplorerError
from explorer.formats.atomic import replacing
from explorer.formats.paths import output_path
from explorer.recipes.parsing import DETAILS, VERSION, parse_recipe
from explorer.recipes.recipe import Decision, Recipe
from explorer.targets import Target
from explorer.wording import byte_size, printable

MOST_BYTES = 2**22


def read_recipe(path: str | os.PathLike[str]) -> Recipe:
    if not isinstance(path, str | os.PathLike):
        raise ExplorerError(f"A recipe is given by the path of its file, not by {type(path).__name__}.")
    name = printable(os.fsdecode(path))
    try:
        with Path(path).expanduser().open("rb") as file:
            return recipe_from(file.read(MOST_BYTES + 1), name)
    except (OSError, ValueError) as error:
        raise ExplorerError(f"{name} cannot be read: {getattr(error, 'strerror', error)}.") from None


def recipe_from(content: bytes, name: str) -> Recipe:
    if len(content) > MOST_BYTES:
        raise ExplorerError(f"{name} is no recipe: it has more than {byte_size(MOST_BYTES)}.")
    try:
        return parse_recipe(json.loads(content, object_pairs_hook=_without_repeats), name)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        advice = "JSON has straight double quotes, no comments, and no comma before a closing bracket."
        raise ExplorerError(f"{name} is not valid JSON: {cause}. {advice}") from None
    except (ValueError, RecursionError):
        raise ExplorerError(f"{name} is no recipe: it cannot be read as JSON in UTF-8.") from None
    except ExplorerError as error:
        raise ExplorerError(printable(f"{name}: {error}")) from None


def write_recipe(recipe: Recipe, target: str | os.PathLike[str]) -> Path:
    path = output_path(target)
    if path.suffix.lower() != ".json":  # Which also keeps it from taking a model's place.
        raise ExplorerError(printable(f"A recipe is JSON, so its name ends in .json, and {path.name} does not."))
    with replacing(path) as (file,):
        file.write(recipe_text(recipe).encode())
    return path


def recipe_text(recipe: Recipe) -> str:
    """One line for each decision, so that a diff shows what was decided."""
    head = {"recipe_version": VERSION, **recipe.options, "passes": recipe.passes}
    lines = [f"  {_json(key)}: {_json(value)}," for key, value in head.items()]
    entries = ",".join(f"\n    {_json(_entry(each))}" for each in recipe.decisions)
    lines.append(f'  "decisions": [{entries}\n  ]' if entries else '  "decisions": []')
    return "\n".join(["{", *lines, "}\n"])


def _entry(decision: Decision) -> dict[str, Any]:
    subjects = {"keep": decision.node, "passes": decision.passes, "restart": True}
    entry: dict[str, Any] = {decision.action: subjects.get(decision.action, decision.pass_name)}
    for key in DETAILS[decision.action]:
        if value := getattr(decision, "node" if key == "at" else key):
            entry[key] = value
    return entry


def _json(value: object) -> str:
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> object:
    """A pass, a target, or a shape as numpy holds it."""
    if isinstance(value, Target):
        return value.settings
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else value.name


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ExplorerError(f"The key {key!r} is there twice, and one of the two would be lost.")
        found[key] = value
    return found
