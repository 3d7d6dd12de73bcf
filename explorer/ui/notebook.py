"""Objects in a notebook. Only the explorer and a tensor's heatmaps are live, and all else is plain HTML."""

import base64
from importlib import import_module
from typing import Any

from IPython import get_ipython
from IPython.display import display

from explorer.api import Explorer
from explorer.render.cards.parts import card
from explorer.render.cards.pictures import lean_svg
from explorer.render.markup import Html, tag
from explorer.render.numbers import tensor_figure
from explorer.render.view.poster import cursor_picture, poster
from explorer.rewrite.change import TensorDiff
from explorer.ui.assets import standalone

_WIDGET = "application/vnd.jupyter.widget-view+json"
_DEAD_OUTPUT = ".jp-OutputArea-child:not(:has(.jp-OutputArea-output *))"
_REVEAL_STAND_IN = Html(
    f"{_DEAD_OUTPUT} + * .rx-stand-in{{display:block!important}}{_DEAD_OUTPUT}:has(+ * .rx-stand-in){{display:none}}"
)


def show_live(part: Explorer | TensorDiff) -> None:
    shell = get_ipython()
    if not hasattr(shell, "kernel"):  # IPython in a terminal.
        print(repr(part))
        return
    if not isinstance(part, Explorer):
        bundle = as_mimebundle(part)
        display(bundle, raw=True)
        if _WIDGET in bundle:
            show_stand_in(Html(bundle["text/html"]))
        return
    bundle, widget = _explorer_bundle(part)
    display(bundle, raw=True)
    stand_in = display(_hidden(Html(widget.poster)), raw=True, display_id=True)
    widget.observe(lambda change: stand_in.update(_hidden(Html(change.new)), raw=True), "poster")


def show_stand_in(still: Html) -> None:
    display(_hidden(still), raw=True)


def _hidden(still: Html) -> dict[str, str]:
    """JupyterLab shows nothing for a widget whose kernel is gone, and this hidden output then takes its place."""
    return {"text/html": str(tag("div.rx-stand-in", tag("style", _REVEAL_STAND_IN), still, style="display:none"))}


def as_mimebundle(part: object) -> dict[str, Any]:
    """A notebook with no kernel falls back on the picture or the HTML beside a widget."""
    if isinstance(part, Explorer):
        return _explorer_bundle(part)[0]
    bundle: dict[str, Any] = {"text/plain": repr(part)}
    if isinstance(part, TensorDiff):
        figure = tensor_figure(part)
        bundle["text/html"] = html = str(standalone(figure["html"]))
        return bundle | _reference(_widgets().TensorWidget(part, html)) if figure["cells"] else bundle
    content = card(part)
    return bundle | {"text/html": str(standalone(content))} if content else bundle


def _explorer_bundle(explorer: Explorer) -> tuple[dict[str, Any], Any]:
    picture = cursor_picture(explorer.timeline)
    widget = _widgets().ExplorerWidget(explorer, poster(explorer.timeline, picture))
    pictures = {"image/svg+xml": lean_svg(picture), "image/png": base64.b64encode(picture.png(1)).decode()}
    return {"text/plain": repr(explorer), **pictures, **_reference(widget)}, widget


def as_widget(part: object) -> Any:
    if isinstance(part, Explorer):
        return _widgets().ExplorerWidget(part, poster(part.timeline, cursor_picture(part.timeline)))
    html = str(standalone(card(part) or tag("pre.source", repr(part))))
    return _widgets().TensorWidget(part, html) if isinstance(part, TensorDiff) else _widgets().CardWidget(html)


def _reference(widget: Any) -> dict[str, Any]:
    return {_WIDGET: {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}}


def _widgets() -> Any:
    """ipywidgets is slow to import, and static parts do without it."""
    return import_module("explorer.ui.widgets")
