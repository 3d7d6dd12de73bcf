"""Lets a result show itself, although the code that draws it sits in higher layers and loads on demand."""

from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


class Displayable:
    """Shown as text by `explorer.render.text`, and in a notebook by `explorer.ui.notebook`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return import_module("explorer.render.text").as_text(self)

    def _repr_mimebundle_(self, **_: Any) -> Any:
        return import_module("explorer.ui.notebook").as_mimebundle(self)

    def widget(self) -> Any:
        """This object as an ipywidget, to place beside others."""
        return import_module("explorer.ui.notebook").as_widget(self)


class Live(Displayable):
    """Shown by a widget, with a second output that stands in for it once its kernel is gone."""

    __slots__ = ()

    def _ipython_display_(self) -> None:
        import_module("explorer.ui.notebook").show_live(self)


class Listing(Displayable, list[T]):
    """A plain list that shows its items as a table. So does a slice of it."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return type(self)(found) if isinstance(index, slice) else found
