"""Moves that exporters leave around the real work: calls, sequences, scatters and quantisers."""

import numpy as np

from tests.random_graphs.arithmetic import clamps
from tests.random_graphs.grower import require


def called(g, x):
    """A few moves become a function, whose constants are operands or its own Constant nodes."""
    require(g.depth < 2 and g.opset >= 9)
    with g.scope():
        y = g.Neg(g.grown(x, g.pick([1, 2, 3])))
        require(y.arrays)
        nodes = g.nodes
    return g.call(nodes, y)


def min_and_max(g, x):
    for _ in range(g.pick([1, 2, 2, 3])):
        if g.chance(0.25):
            x = clamps(g, x)
        else:
            bound = g.constant(np.full(g.pick([(), (), (), (1,), (1, 1, 1), (3,)]), g.pick([-1, 0, 1, 2, 6])), x.dtype)
            x = g.op(g.pick(["Min", "Max"]), *g.pick([(x, bound), (bound, x)]))
    return x


def sequence(g, x):
    require(g.opset >= 11 and all(array.size for array in x.arrays))
    axis = g.axis(x)
    split = g.pick([None, None, 1, 2, [1, (x.shape[axis] or 3) - 1]])
    parts = g.SplitToSequence(x, split and g.integers(split), axis=axis, keepdims=g.pick([None, None, 0]))
    first, second = (g.SequenceAt(parts, g.integers(g.pick([0, 0, 1, -1]))) for _ in range(2))
    return g.Sub(g.Abs(first), second)


def scattered(g, x):
    require(g.opset >= 11)
    if g.chance(0.3):
        rows = g.Range(g.integers(0), g.Gather(g.Shape(x), g.integers(0)), g.integers(1))
        return g.ScatterND(x, g.listing("Unsqueeze", rows, 13, axes=[1]), g.Neg(x))
    rows = np.arange(x.length(0))
    rows = g.pick([rows, rows, rows - len(rows), rows[::-1], rows[:1]])
    reduction = "add" if g.opset >= 16 and g.chance(0.15) else None
    updates = g.Neg(x) if len(rows) == x.length(0) else g.Gather(g.Neg(x), g.integers(rows))
    return g.ScatterND(x, g.integers(rows[:, None]), updates, reduction=reduction)


def empty_part(g, x):
    axis = g.axis(x)
    nothing = g.listing("Slice", x, 10, starts=[0], ends=[0], axes=[axis])
    return g.Concat(*g.pick([(x, nothing), (nothing, x), (x, nothing, g.Neg(x))]), axis=axis)


def requantised(g, x):
    """From whole numbers, so that no rounding before it can tip one to its neighbour."""
    require(g.opset >= 10 and not g.depth)
    dtype = g.pick(["int8", "uint8"])
    stored = g.input([g.random.integers(-128, 128, 1).astype(dtype) for _ in x.arrays], [1])
    grids = [
        (g.constant(scale, "float32"), g.constant(zero, dtype)) for scale, zero in ((0.03, 2), (0.07, 2), (0.03, 9))
    ]
    second = g.pick([grids[0], *grids])
    real = g.DequantizeLinear(g.QuantizeLinear(g.DequantizeLinear(stored, *grids[0]), *second), *second)
    return g.Add(x, g.cast(real, x.dtype))


def dropout_of_nothing(g, x):
    require(g.opset >= 12)
    return g.Dropout(x, g.constant(0, "float32"), g.constant(True))
