"""A function with controls, drawn again whenever one of them moves."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import ipywidgets
from IPython.display import display

from explorer.course.drawing import Picture
from explorer.errors import ExplorerError
from explorer.render.cards.parts import card
from explorer.render.markup import Html, tag
from explorer.ui.assets import standalone
from explorer.ui.notebook import show_stand_in

Scene = TypeVar("Scene", bound=Callable[..., object])


def play(**controls: tuple[float, ...] | list[Any] | bool) -> Callable[[Scene], Scene]:
    """Show the decorated function with a control for each keyword, starting from the function's defaults.

    `(low, high, step)` makes a slider, a list makes buttons, and a bool makes a checkbox. The function returns what
    to show: a sentence, a picture, a step, a tensor, a verdict, or a tuple of those. A tuple within it is one row.
    """

    def show(scene: Scene) -> Scene:
        panel = Panel(scene, controls)
        display(panel)
        settings = ", ".join(f"{name} = {value}" for name, value in panel.settings.items())
        note = tag("p.note", f"A still picture, with {settings}. Run the cells from the top to get the controls.")
        show_stand_in(standalone(tag("div.stack", note, panel.content)))
        return scene

    return show


class Panel(ipywidgets.VBox):
    def __init__(self, scene: Callable[..., object], controls: Mapping[str, Any]) -> None:
        parameters = inspect.signature(scene).parameters
        if unknown := controls.keys() - parameters.keys():
            raise ExplorerError(f"{scene.__name__} has no parameter named {min(unknown)!r} to control.")
        self._scene = scene
        self.controls = {name: _control(name, kind, parameters[name].default) for name, kind in controls.items()}
        self.content = _drawn(scene(**self.settings))
        self.output = ipywidgets.HTML(str(standalone(self.content)), layout={"min_width": "0"})
        for control in self.controls.values():
            control.observe(self._redraw, "value")
        layout = {"flex_flow": "row wrap", "align_items": "flex-end", "margin": "0 0 6px"}
        super().__init__([ipywidgets.Box(list(self.controls.values()), layout=layout), self.output])

    @property
    def settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def __repr__(self) -> str:
        return f"Controls for {', '.join(self.controls)}"

    def _redraw(self, _: object) -> None:
        try:
            self.content = _drawn(self._scene(**self.settings))
        except Exception as error:  # Raised from a callback, it would reach only JupyterLab's log.
            self.content = tag("p.finding.bad", f"{type(error).__name__}: {error}")
        self.output.value = str(standalone(self.content))


def _control(name: str, kind: Any, default: Any) -> Any:
    if isinstance(kind, list):
        control = ipywidgets.ToggleButtons(options=kind, style={"button_width": "auto"})
    elif isinstance(kind, tuple | bool):
        control = ipywidgets.interactive.widget_from_abbrev(kind)
    else:
        raise ExplorerError(f"The control for {name} is (low, high, step), a list or a bool, not {kind!r}.")
    if default is not inspect.Parameter.empty:
        control.value = default
    control.description = name.replace("_", " ")
    control.style.description_width = "initial"
    control.layout = {"margin": "2px 24px 2px 2px", "width": "236px" if isinstance(kind, tuple) else "auto"}
    return control


def _drawn(part: object, *, is_row: bool = False) -> Html:
    if isinstance(part, tuple):
        return tag("div.beside" if is_row else "div.stack", (_drawn(each, is_row=not is_row) for each in part))
    if isinstance(part, Picture):
        return part.html
    if isinstance(part, str):
        return tag("p.heading", part)
    return card(part) or tag("pre.source", repr(part))
