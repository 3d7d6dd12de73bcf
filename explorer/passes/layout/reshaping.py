"""The one op that does the work of several reshapes. The pattern names their input `x`, and ends in the last."""

from collections.abc import Callable

import numpy as np

from explorer.ops.shapes import FIX_INPUT_SHAPES, inserted_ones, reshape_target
from explorer.rewrite import Builder, Decline, Match, Value


def shortcut(m: Match) -> Callable[[Builder, Value], Value]:
    """A function that gives the final shape to a value shaped like `x`."""
    source, wanted = m.x.shape, m.root.output.shape
    target = m.root.input(1) if m.root.kind == "Reshape" else None
    if source is not None and source == wanted:
        return lambda out, x: x
    if target and target.is_constant and target.array.all():
        return lambda out, x: out.update(m.root, x, target)
    if wanted is None:
        raise Decline(f"The shape of {m.root.output} is unknown.", blame=m.root, remedy=FIX_INPUT_SHAPES)
    if m.x.type.static_shape is None and (axes := inserted_ones(source, wanted)):
        return lambda out, x: out.op("Unsqueeze", x, axes)
    if m.x.type.static_shape is None and (axes := inserted_ones(wanted, source)):
        return lambda out, x: out.op("Squeeze", x, axes)
    lengths = reshape_target(m.x, wanted, m.root, can_copy=m.dialect.reshape_copies_lengths)
    return lambda out, x: out.op("Reshape", x, out.constant(np.array(lengths, np.int64), name="shape"))
