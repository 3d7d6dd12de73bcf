"""GridSample as lookups in a table of pixels."""

from itertools import product

import numpy as np

from explorer.formats.onnx.tensors import TYPE_CODES
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import Decomposition, int64, lengths_of, shape_of
from explorer.targets.decompositions.shapes import constant_target

_MOST_PIXELS = 2**24
"""Their numbers are worked out in float32, which holds whole numbers up to here."""


class DecomposeGridSample(Decomposition):
    """A bilinear GridSample is a weighted sum of the four pixels around each point, as in deformable attention.

        GridSample(x, grid) = Σ weight of a corner × Gather(pixels of x, number of that corner)

    The image gets a frame of zeros, and a point that lies further out is moved onto that frame.
    """

    pattern = op.GridSample("x", "grid")

    @check("It interpolates a float32 image linearly, and does not reflect it")
    def is_bilinear(self, m: Match) -> None:
        if len(shape_of(m.x)) != 4 or not m.x.dtype == m.grid.dtype == np.float32:
            raise Decline(f"{m.root} reads {m.x.type} at {m.grid.type}.", blame=m.root)
        mode, padding = m.root.attributes.get("mode", "linear"), m.root.attributes.get("padding_mode", "zeros")
        if "linear" not in mode or padding == "reflection":
            raise Decline(f"{m.root} has the mode {mode!r} and the padding {padding!r}.", blame=m.root)

    def rewrite(self, m: Match, out: Builder) -> Value:
        batch, channels, height, width = lengths_of(m.x)
        row, image = width + 3, (height + 3) * (width + 3)  # The last point's far corner needs a second line of zeros.
        if batch * image > _MOST_PIXELS:
            raise Decline(f"{m.x} has more than {_MOST_PIXELS:,} pixels.", blame=m.x)
        framed = out.op("Pad", out.op("Transpose", m.x, perm=(0, 2, 3, 1)), [0, 1, 1, 0, 0, 2, 2, 0])
        pixels = out.op("Reshape", framed, int64(constant_target(m.x, [batch * image, channels])), name="pixels")
        (left, across), (top, down) = _cell(m, out, 0, width), _cell(m, out, 1, height)
        first_pixels = out.constant(np.float32(np.arange(batch) * image + row + 1).reshape(-1, 1, 1, 1), name="first")
        numbers = out.op("Add", out.op("Add", out.op("Mul", top, float(row)), left), first_pixels)
        corner = out.op("Cast", out.op("Squeeze", numbers, [3]), to=TYPE_CODES[np.dtype(np.int32)], name="corner")
        total = None
        for below, right in product(range(2), repeat=2):
            looked_up = out.op("Gather", pixels, out.op("Add", corner, below * row + right), axis=0)
            term = out.op("Mul", looked_up, out.op("Mul", down[below], across[right], name="weight"))
            total = out.op("Add", total, term) if total else term
        return out.op("Transpose", total, perm=(0, 3, 1, 2))

    def describe(self, m: Match) -> str:
        return f"{m.root} is a weighted sum of four lookups in {m.x}."

    def example(self, g: Sketch) -> str:
        return g.GridSample(g.input(1, 2, 4, 4), g.input(1, 3, 3, 2, name="grid"))


def _cell(m: Match, out: Builder, axis: int, size: int) -> tuple[Value, tuple[Value, Value]]:
    """Along x or y: the pixel before each point, and the weights of that one and the next."""
    shifted = out.op("Add", out.op("Slice", m.grid, [axis], [axis + 1], [3]), 1.0)
    if m.root.attributes.get("align_corners"):
        place = out.op("Mul", shifted, (size - 1) / 2)
    else:
        place = out.op("Sub", out.op("Mul", shifted, size / 2), 0.5)
    margin = 0.0 if m.root.attributes.get("padding_mode") == "border" else 1.0
    place = out.op("Min", out.op("Max", place, -margin), size - 1 + margin, name="place")
    before = out.op("Floor", place)
    beyond = out.op("Sub", place, before)
    return before, (out.op("Sub", 1.0, beyond), beyond)
