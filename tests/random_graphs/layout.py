"""Moves that arrange numbers, or read shapes."""

import numpy as np

from tests.random_graphs.arithmetic import arithmetic, casts, clamps, join, unary
from tests.random_graphs.grower import require

_END = 2**63 - 1


def transpose(g, x):
    require(x.rank)
    return g.Transpose(x, perm=g.random.permutation(x.rank).tolist() if g.chance(0.9) else None)


def transposed_region(g, x):
    require(x.rank > 1)
    order = g.random.permutation(x.rank).tolist()
    moves = [
        arithmetic,
        arithmetic,
        unary,
        clamps,
        join,
        casts,
        slices,
        concats,
        reduction,
        resized,
        _padded,
        _rejoined,
    ]
    y = g.grown(g.Transpose(x, perm=order), g.pick([0, 1, 2, 3, 4]), moves)
    if g.chance(0.2):
        y = g.Add(y, g.Transpose(g.Neg(x), perm=order))
    return g.Transpose(y, perm=np.argsort(order).tolist()) if y.rank == x.rank and g.chance(0.7) else transpose(g, y)


def _padded(g, x):
    require(x.rank and all(array.size for array in x.arrays))
    amounts = g.random.integers(0, 2, 2 * x.rank).tolist()
    return g.listing("Pad", x, 11, {"mode": g.pick(["constant", "edge"])}, pads=amounts)


def _rejoined(g, x):
    axis = g.axis(x)
    first, second = g.Split(x, axis=axis, outputs=2, num_outputs=2 if g.opset >= 18 else None)
    g.visible.append(second)
    return g.Concat(unary(g, second), first, axis=axis)


def transposed_product(g, x):
    matrix = x if x.rank == 2 else g.Flatten(x, axis=g.axis(x))
    turned = g.Transpose(matrix, perm=[1, 0])
    return g.op(g.pick(["MatMul", "Gemm"]), *g.pick([(turned, matrix), (matrix, turned)]))


def _lengths(g, x, axis):
    shape = g.Shape(x)
    if g.chance(0.5):
        return g.Gather(shape, [axis])
    if g.opset >= 15 and g.chance(0.5):
        return g.Shape(x, start=axis, end=axis + 1 or None)
    return g.listing("Unsqueeze", g.Gather(shape, g.integers(axis)), 13, axes=[0])


def reshape(g, x):
    axis = g.axis(x)
    match g.pick(["flatten", "unsqueeze", "squeeze", "constant", "computed", "computed", "product"]):
        case "unsqueeze":
            return g.listing("Unsqueeze", x, 13, axes=[axis])
        case "squeeze" if 1 in x.shape:
            return g.listing("Squeeze", x, 13, axes=[x.shape.index(1)])
        case "constant":
            last = x.shape[-1] or 1
            return g.Reshape(x, g.pick([[0, -1], [-1, last], [0, 1, -1], [-1], [0] * x.rank + [1], [-1, 1, last]]))
        case "computed":
            order = g.random.permutation(x.rank).tolist() if g.chance(0.5) else list(range(x.rank))
            kept = order[: g.pick([1, x.rank - 1, x.rank])]
            lengths = [_lengths(g, x, each) for each in kept] + [g.integers([-1 if len(kept) < x.rank else 1])]
            return g.Reshape(x, g.Concat(*lengths, axis=0), allowzero=1 if g.opset >= 14 and g.chance(0.4) else None)
        case "product" if x.rank > 1:
            lengths = [_lengths(g, x, each) for each in range(x.rank)]
            return g.Reshape(x, g.Concat(*lengths[:-2], g.Mul(*lengths[-2:]), axis=0))
    return g.Flatten(x, axis=axis)


def reshapes(g, x):
    y = reshape(g, x)
    return reshape(g, unary(g, y) if g.chance(0.4) else y)


def unknown_rank(g, x):
    """The rank follows from an input, or from which lengths are 1. A file may declare the one that it saw."""
    require(x.rank and not g.depth)
    match g.pick(["squeeze", "axes", "target"]):
        case "axes" if g.opset >= 13:
            y = g.Squeeze(g.Unsqueeze(x, [0]), g.input([np.array([0])] * g.feed_count, [1]))
        case "target":
            y = g.Reshape(x, g.Compress(g.Shape(x), g.Greater(g.cast(g.Shape(x), "float32"), -1.0)))
        case _:
            y = g.Squeeze(x)
    if g.chance(0.4):
        g.declared.append(y.info([None] * y.arrays[0].ndim))
    return y


def _sliced(g, x, axis):
    start, end, step = g.pick([(0, _END, 1), (1, _END, 1), (0, -1, 1), (0, 2, 1), (-2, 9, 1), (0, _END, 2)])
    if g.chance(0.15):
        start, end, step = -1, -_END, -1
    return g.listing("Slice", x, 10, starts=[start], ends=[end], axes=[axis], steps=None if step == 1 else [step])


def slices(g, x):
    for _ in range(g.pick([1, 2, 2])):
        x = _sliced(g, x, g.axis(x))
    return x


def concats(g, x):
    axis = g.axis(x)
    inner = g.Concat(x, g.Neg(x), axis=axis)
    if g.chance(0.7):
        return g.Concat(*g.pick([(inner, x), (x, inner), (inner, inner)]), axis=axis)
    return g.Concat(inner, inner, axis=g.axis(x))


def second_input(g, x):
    """One axis has a length of its own, under a name that `x` may use too: a cache that starts empty, or a mask."""
    require(x.has_one_rank)
    axis, is_cache = g.axis(x) % x.rank, g.chance(0.5)
    shapes = np.array([array.shape for array in x.arrays])
    shapes[:, axis] = g.random.permutation([0, 1, 2, 5]) if is_cache else np.where([1, 0, 0, 1], shapes[:, axis], 1)
    declared = ["n" if each == axis else length for each, length in enumerate(x.shape)]
    other = g.input([g.random.normal(0, 2, shape).astype(x.dtype) for shape in shapes], declared)
    return g.Concat(other, x, axis=axis) if is_cache else g.op(g.pick(["Add", "Mul"]), other, x)


def reduction(g, x):
    kind = g.pick(["ReduceMean", "ReduceSum", "ReduceMax"])
    return g.listing(kind, x, 13 if kind == "ReduceSum" else 18, {"keepdims": g.pick([0, 1])}, axes=[g.axis(x)])


def resized(g, x):
    """Ops whose result has a length that is easy to get wrong."""
    require(x.rank)
    match g.pick(["Resize", "Tile", "Split", "Compress", "Gather", "Einsum"]):
        case "Resize" if g.opset >= 10 and x.has_one_rank and not g.depth:  # At another rank the runtime aborts.
            scales = g.constant([1] * (x.rank - 1) + [g.pick([2, 1.5, 0.7, 5 / 3])], "float32")
            return g.Resize(x, *[g.constant([], "float32")] * (g.opset >= 11), scales)
        case "Tile":
            return g.Tile(x, [g.pick([1, 1, 2]) for _ in x.shape])
        case "Split":
            return g.pick(g.Split(x, axis=g.axis(x), outputs=2, num_outputs=2 if g.opset >= 18 else None))
        case "Compress":
            return g.Compress(x, g.constant([True, False, True]), axis=g.axis(x))
        case "Einsum" if x.rank == 3 and all(array.size for array in x.arrays):
            return g.Einsum(x, g.weight(x, g.pick([1, 3]), x.length(2), 2), equation="bij,bjk->bik")
    return g.Gather(x, g.integers(g.pick([0, [0, -1], [[0]]])), axis=g.axis(x))


def measured(g, x):
    """Lengths become numbers in the result, so that a wrong belief about one shows."""
    other = g.pick([x, g.Abs(x), *g.visible[-2:]])
    number = g.Size(other) if g.chance(0.3) else _lengths(g, other, g.axis(other))
    if g.chance(0.5):
        number = g.op(g.pick(["Add", "Sub", "Mul"]), number, _lengths(g, x, g.axis(x)))
    if g.chance(0.3):
        number = g.Div(g.Sub(number, 4), g.pick([2, -3]))
    return g.Add(x, g.cast(number, x.dtype))


def no_op(g, x):
    match g.pick(["Identity", "Dropout", "Dropout", "Concat", "Expand", "Pad", "Sum", "dead"]):
        case "Dropout":
            return g.Dropout(x, outputs=2)[0] if g.chance(0.3) else g.Dropout(x)
        case "Concat":
            return g.Concat(x, axis=g.axis(x))
        case "Expand":
            return g.Expand(x, g.pick([g.Shape(x), [1], [1] * (x.rank + 1), [3]]))
        case "Pad" if x.rank > 1:
            return g.listing("Pad", x, 11, pads=g.pick([[0, 0], [1, -1]]) * x.rank)
        case "Sum":
            return g.op(g.pick(["Sum", "Mean", "Max"]), x)
        case "dead":
            require(g.Neg(x).arrays)
            g.weight(x, 3)
    return g.Identity(x)
