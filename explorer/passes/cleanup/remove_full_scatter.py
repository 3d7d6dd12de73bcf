import math

import numpy as np

from explorer.ir import shape_text
from explorer.ops import families
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Const, Decline, Match, Pass, Sketch, Value, check, op

_COUNTED = op(families.RESHAPES, op.Range(0, "", 1, shared=True), shared=True)


def _require_every_place(indices: Value, data: Value) -> None:
    array = indices.array
    depth = array.shape[-1] if array.ndim else 0
    lengths = [dim for dim in (data.shape or ())[:depth] if isinstance(dim, int)]
    if not depth or len(lengths) < depth:
        reason = f"{data} has shape {shape_text(data.shape)}, so fixed indices may not reach all of it."
        raise Decline(reason, blame=data, remedy=FIX_INPUT_SHAPES)
    places, count = array.reshape(-1, depth), math.prod(lengths)
    if len(places) != count:
        raise Decline(f"{indices} names {len(places):,} places, and {data} has {count:,}.", blame=indices)
    if not np.array_equal(np.where(places < 0, places + lengths, places), np.indices(lengths).reshape(depth, -1).T):
        raise Decline(f"{indices} does not name the places of {data} once each and in order.", blame=indices)


class RemoveFullScatter(Pass):
    """A ScatterND that writes every place in order leaves nothing of the old tensor, as in `x[:] = u`.

    ScatterND(x, [[0], [1], …, [n − 1]], u) = u
    """

    pattern = op.ScatterND("data", Const("indices") | _COUNTED, "updates")

    @check("The updates replace what was there")
    def replaces(self, m: Match) -> None:
        if (reduction := m.root.attributes.get("reduction", "none")) != "none":
            raise Decline(f"{m.root} has reduction={reduction}, so the old numbers still count.", blame=m.root)

    @check("The indices name every place, in order")
    def covers_everything(self, m: Match) -> None:
        counted = m.root.inputs[1]
        if m.indices:
            _require_every_place(m.indices, m.data)
        elif not m.data.shape or counted.shape != (m.data.shape[0], 1):
            raise Decline(f"{counted} is not known to count up to the first length of {m.data}.", blame=counted)

    def rewrite(self, m: Match, out: Builder) -> Value:
        *grid, depth = m.root.inputs[1].shape or ()
        if tuple(grid) == m.data.shape[:depth]:
            return m.updates
        if not all(shape := m.data.type.static_shape or [0]):
            reason = f"{m.updates} would need a Reshape to {shape_text(m.data.shape)}, whose lengths may be 0."
            raise Decline(reason, blame=m.data, remedy=FIX_INPUT_SHAPES)
        return out.op("Reshape", m.updates, list(shape))

    def describe(self, m: Match) -> str:
        return f"{m.root} overwrites all of {m.data}, so only {m.updates} is left."

    def example(self, g: Sketch) -> str:
        x = g.input(3, 4)
        return g.Tanh(g.ScatterND(x, g.constant([[0], [1], [2]], name="rows"), g.Exp(x)))
