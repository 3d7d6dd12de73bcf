"""`rewrite-explorer serve`."""

from typing import Annotated

import typer

from explorer.cli import loading


def serve(
    model: loading.OptionalModel = None,
    after: loading.After = None,
    by: loading.By = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 5006,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    passes: loading.Passes = None,
    opset: loading.Opset = None,
    freeze_inputs: loading.FreezeInputs = False,
    input_shapes: loading.InputShapes = None,
    fold_limit: loading.FoldLimit = None,
    target_name: loading.TargetName = None,
    without: loading.Without = None,
    channels_last: loading.ChannelsLast = False,
    recipe: loading.RecipeFile = None,
) -> None:
    """Open the explorer as an app on 127.0.0.1. With a second model, it compares the two."""
    from explorer.ui import app

    back_end = loading.chosen_target(target_name, without, channels_last)
    options = loading.load_options(passes, opset, freeze_inputs, input_shapes, fold_limit, recipe, back_end)
    if after or by:
        app.serve_opened(loading.compared(model, after, by, options), port, not no_browser, {})
        return
    app.serve(None if model is None else loading.source_of(model), port, not no_browser, **options)
