"""A tensor that a step made, beside what it was made from, as a figure."""

from explorer.render.numbers.figure import tensor_figure

__all__ = ["tensor_figure"]
