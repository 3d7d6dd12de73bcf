"""Objects in a notebook. Only the explorer and a tensor's heatmaps are live, and all else is plain HTML."""

import base64
from importlib import import_module
from typing import Any

from IPython import get_ipython
from IPython.display import display

from explorer.api import Explorer
from explorer.render.cards.parts import card
from explorer.render.cards.pictures import image, lean_svg
from explorer.render.diagram import Diagram, SideBySide, side_by_side, step_diagrams
from explorer.render.markup import Html, tag
from explorer.render.numbers import tensor_figure
from explorer.render.view.stage import opening_diagram
from explorer.rewrite.change import TensorDiff
from explorer.ui.assets import standalone

_WIDGET = "application/vnd.jupyter.widget-view+json"
_REVEAL_STAND_IN = Html(
    ".jp-OutputArea-child:not(:has(.jp-OutputArea-output *)) + * .rx-stand-in{display:block!important}"
)


def show_live(part: Explorer | TensorDiff) -> None:
    shell = get_ipython()
    if not hasattr(shell, "kernel"):  # IPython in a terminal.
        print(repr(part))
        return
    bundle = as_mimebundle(part)
    display(bundle, raw=True)
    if _WIDGET in bundle:
        show_stand_in(_poster(_picture(part)) if isinstance(part, Explorer) else Html(bundle["text/html"]))


def show_stand_in(still: Html) -> None:
    """JupyterLab shows nothing for a widget whose kernel is gone, and this hidden output then takes its place."""
    hidden = tag("div.rx-stand-in", tag("style", _REVEAL_STAND_IN), still, style="display:none")
    display({"text/html": str(hidden)}, raw=True)


def as_mimebundle(part: object) -> dict[str, Any]:
    """A notebook with no kernel falls back on the picture or the HTML beside a widget."""
    bundle: dict[str, Any] = {"text/plain": repr(part)}
    if isinstance(part, Explorer):
        picture = _picture(part)
        bundle |= {"image/svg+xml": lean_svg(picture), "image/png": base64.b64encode(picture.png(1)).decode()}
        return bundle | _reference(_widgets().ExplorerWidget(part, _poster(picture)))
    if isinstance(part, TensorDiff):
        figure = tensor_figure(part)
        bundle["text/html"] = html = str(standalone(figure["html"]))
        return bundle | _reference(_widgets().TensorWidget(part, html)) if figure["cells"] else bundle
    content = card(part)
    return bundle | {"text/html": str(standalone(content))} if content else bundle


def as_widget(part: object) -> Any:
    if isinstance(part, Explorer):
        return _widgets().ExplorerWidget(part, _poster(_picture(part)))
    html = str(standalone(card(part) or tag("pre.source", repr(part))))
    return _widgets().TensorWidget(part, html) if isinstance(part, TensorDiff) else _widgets().CardWidget(html)


def _picture(explorer: Explorer) -> Diagram | SideBySide:
    step = explorer.timeline.state
    return side_by_side(*step_diagrams(step)) if step else opening_diagram(explorer.timeline)


def _poster(picture: Diagram | SideBySide) -> Html:
    note = tag("p", "This becomes the explorer once the kernel is free. With no kernel, run the cell again.")
    return tag("div", note, image(picture, "The graph at the cursor"), style="overflow:auto;max-height:32em;color:gray")


def _reference(widget: Any) -> dict[str, Any]:
    return {_WIDGET: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def _widgets() -> Any:
    """ipywidgets is slow to import, and static parts do without it."""
    return import_module("explorer.ui.widgets")
