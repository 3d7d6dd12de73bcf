"""The model and the flags that every command shares, and the call of `load` that they stand for."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import typer

from explorer.api import Explorer, compare, load
from explorer.cli import terminal
from explorer.cli.pass_files import chosen_passes
from explorer.comparison.optimisers import TOOLS
from explorer.errors import BrokenPassWarning, ExplorerError
from explorer.examples import EXAMPLES, example
from explorer.formats.dispatch import Source
from explorer.limits import MAX_FOLD_LIMIT
from explorer.passes import get_pass, pipeline
from explorer.recipes.files import read_recipe
from explorer.recipes.recipe import Recipe
from explorer.targets.target import Target, as_target
from explorer.wording import byte_size, listed

_MODEL_HELP = f"An ONNX, TFLite or Circle file, or a built-in example: {', '.join(EXAMPLES)}."

Model = Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP, show_default=False)]
OptionalModel = Annotated[str | None, typer.Argument(metavar="MODEL", help=_MODEL_HELP, show_default=False)]
Passes = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Pipelines, passes and Python files of passes, in order.  [default: simplify]"),
]
Opset = Annotated[int | None, typer.Option(metavar="N", help="Convert an ONNX model to this opset first.")]
FreezeInputs = Annotated[bool, typer.Option("--freeze-inputs", help="Make constants of inputs that have a default.")]
InputShapes = Annotated[
    list[str] | None,
    typer.Option(
        "--input-shape",
        metavar="NAME=1,3,224,224",
        help="Fix the shape of an input. A length may be a name, as in ids=1,seq, or ?. Can be repeated.",
    ),
]
FoldLimit = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="How much one step may grow the model, as in 4096 or 16MiB.  [default: 1MiB]"),
]
TargetName = Annotated[
    str | None,
    typer.Option("--target", metavar="tflite|circle|OPS_FILE", help="Convert, or lower to the ops that a file lists."),
]
Without = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Lower these ops, which the back end lacks.")]
ChannelsLast = Annotated[
    bool, typer.Option("--channels-last", help="In a conversion, turn inputs and outputs of rank 4 to NHWC.")
]
RecipeFile = Annotated[
    str | None, typer.Option("--recipe", metavar="X.json", help="Follow a recipe. Other flags go before its options.")
]
Keep = Annotated[list[str] | None, typer.Option(metavar="NODE", help="Let no pass take this op. Can be repeated.")]
Disable = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Leave these passes out of the pipeline.")]
After = Annotated[
    str | None,
    typer.Argument(metavar="[AFTER]", help="What another tool made of it, to compare with.", show_default=False),
]
By = Annotated[str | None, typer.Option(metavar="TOOL", help=f"Compare with what {listed(TOOLS, 'or')} makes of it.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[NAME=]PATH",
        help="Inputs to run the model on: an .npz, .npy or .pb file, or a test_data_set folder. Can be repeated.",
    ),
]
Report = Annotated[str | None, typer.Option(metavar="X.html", help="Write a page that steps through it all.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30}


def source_of(model: str) -> Source:
    """A file wins over an example of the same name."""
    return example(model) if is_example(model) else model


def is_example(model: str) -> bool:
    return model in EXAMPLES and not os.path.isfile(model)


def load_options(
    passes: list[str] | None,
    opset: int | None,
    freeze_inputs: bool,
    shapes: list[str] | None,
    fold_limit: str | None,
    recipe: str | None = None,
    target: Target | None = None,
) -> dict[str, Any]:
    """The keywords for `load`, only those that were given."""
    chosen = chosen_passes(passes) if passes else None
    pipeline(chosen or [])  # So that a misspelt name fails at once, also where no model is opened yet.
    options = {
        "passes": chosen,
        "opset": opset,
        "freeze_inputs": freeze_inputs or None,
        "input_shapes": dict(map(_input_shape, shapes)) if shapes else None,
        "fold_limit": None if fold_limit is None else _size(fold_limit),
        "target": target,
        "recipe": recipe,
    }
    if recipe is not None:
        read_recipe(recipe)
    return {name: value for name, value in options.items() if value is not None}


def chosen_target(name: str | None, without: list[str] | None, channels_last: bool) -> Target | None:
    named = as_target(name)
    if not (named or without or channels_last):
        return None
    if channels_last and not (named and named.format):
        raise ExplorerError("--channels-last is for a conversion, so it needs --target tflite or --target circle.")
    return Target(**(named.settings if named else {}), without=without or (), channels_last=channels_last)


def opened(
    model: str, options: dict[str, Any], keep: list[str] | None = None, disable: list[str] | None = None
) -> Explorer:
    if disable or "recipe" in options:
        options = {**options, "recipe": _recipe(options, disable or [])}
    ex = load(source_of(model), **options)
    for name in keep or ():
        ex.keep(name)
    return ex


def compared(model: str | None, after: str | None, by: str | None, options: dict[str, Any]) -> partial[Explorer]:
    if model is None:
        raise ExplorerError("--by says what to compare a model with, so name one first.")
    if options:
        raise ExplorerError(f"A comparison takes its two models as they are, so {listed(options)} cannot be set.")
    if (after is None) == (by is None):
        raise ExplorerError("Name either a second model or a tool, as in --by onnxsim.")
    return partial(compare, source_of(model), after and source_of(after), by=by)


def _recipe(options: dict[str, Any], disable: list[str]) -> Recipe:
    """A flag goes before the file even where it gives the default, which `load` could not tell."""
    plain = Recipe(passes=tuple(options.get("passes", ["simplify"])))
    recipe = read_recipe(options["recipe"]) if "recipe" in options else plain
    recipe = replace(recipe, options={key: value for key, value in recipe.options.items() if key not in options})
    return recipe.disabling([get_pass(name.strip()).name for each in disable for name in each.split(",")])


@contextmanager
def broken_passes() -> Iterator[list[warnings.WarningMessage]]:
    """Collects what is said about passes that raised an error. Other warnings are printed in one line each."""
    broken: list[warnings.WarningMessage] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", BrokenPassWarning)
        yield broken
    for each in caught:
        if each.category is BrokenPassWarning:
            broken.append(each)
        else:
            terminal.complain("Warning", str(each.message))


def _input_shape(text: str) -> tuple[str, list[int | str | None]]:
    name, _, shape = text.rpartition("=")
    shape = shape.strip(" []()")
    has_names = re.search(r"[^\W\dx]", shape)  # Without any, an x parts the lengths too, as in 1x3x224x224.
    words = [word.strip(" '\"") for word in re.split("[,×]" if has_names else "[,×x]", shape)] if shape else []
    if not name or not all(re.fullmatch(r"\d{1,18}|-1|\?|[^\W\d][\w.+]*", word) for word in words):
        raise ExplorerError(
            "--input-shape takes an input's name and, for each axis, a whole number, a name or ?, as in "
            f"x=1,3,224,224 or ids=1,seq, and not {text!r}."
        )
    return name, [None if word in ("?", "-1", "None") else int(word) if word.isdecimal() else word for word in words]


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg])i?)?b?", text.strip().lower())
    size = float(found[1]) * _UNITS[found[2] or ""] if found else -1
    if not 0 <= size <= MAX_FOLD_LIMIT:
        most = byte_size(MAX_FOLD_LIMIT)
        raise ExplorerError(f"--fold-limit takes a size from 0 to {most}, such as 4096 or 16MiB, and not {text!r}.")
    return int(size)
