"""Moves that spell out the parts of a transformer, mostly right and at times almost."""

import numpy as np

from tests.random_graphs.grower import require

_HEADS_FIRST = [0, 2, 1, 3]


def _mostly(g, usual, *others):
    return usual if g.chance(0.9) else g.pick(others)


def _fed(g, like, shapes, draw=None):
    """An input of these shapes, one for each feed, whose type says only what they share, or less."""
    arrays = [draw(shape) if draw else g.random.normal(0, 1, shape).astype(like.dtype) for shape in shapes]
    fixed = [each[0] if len(set(each)) == 1 and g.chance(0.9) else None for each in zip(*shapes, strict=True)]
    return g.input(arrays, fixed)


def _broadcasting(g, shapes):
    """At times an axis is 1, on all feeds or on one."""
    shapes = np.array(shapes)
    for axis in range(shapes.shape[1]):
        if g.chance(0.15):
            shapes[g.pick([slice(None), 1]), axis] = 1
    return shapes.tolist()


def swish(g, x):
    require(x.is_float)
    return g.Mul(x, g.Sigmoid(x if g.chance(0.6) else g.Mul(x, g.pick([1.702, -1.0]))))


def rms_norm(g, x):
    require(x.is_float and x.rank)
    wide = g.cast(x, "float32") if x.dtype == np.float16 else x
    square = g.Pow(wide, _mostly(g, 2.0, 4.0)) if g.chance(0.7) else g.Mul(wide, wide)
    variance = g.Add(g.listing("ReduceMean", square, 18, axes=_mostly(g, [-1], [-2, -1], [g.axis(x)])), 0.1)
    match g.pick(["Div", "Reciprocal", "one over", "Pow"]):
        case "Div":
            y = g.Div(wide, g.Sqrt(variance))
        case "Reciprocal":
            y = g.Mul(wide, g.Reciprocal(g.Sqrt(variance)))
        case "one over":
            y = g.Mul(g.Div(_mostly(g, 1.0, 2.0), g.Sqrt(variance)), wide)
        case _:
            y = g.Mul(wide, g.Pow(variance, -0.5))
    y = y if wide is x else g.cast(y, x.dtype)
    return g.Mul(g.weight(x, x.shape[-1] or 1), y) if g.chance(0.7) else y


def rotary(g, x):
    require(x.is_float and x.rank in (3, 4) and x.has_one_rank and not g.depth)
    if x.length(-1) % 2:
        x = g.MatMul(x, g.weight(x, x.length(-1), 4))
    size, heads = x.length(-1), _mostly(g, 1, 2, None) if x.rank == 4 else None
    shapes = [[1 if axis == heads else dim for axis, dim in enumerate(each.shape[:-1])] for each in x.arrays]
    if g.chance(0.15):  # Tables that are longer than x.
        shapes = [[3 if dim == 1 and axis != heads else dim for axis, dim in enumerate(each)] for each in shapes]
    angles = _fed(g, x, [[*each, size // 2] for each in _broadcasting(g, shapes)])
    form, middle = g.pick(["halves", "halves", "woven", "products"]), _mostly(g, size // 2, 1)
    if form == "woven":
        first, second = (g.Slice(x, [start], [size], [-1], [2]) for start in _mostly(g, (0, 1), (1, 0)))
        turned = g.Reshape(g.Concat(g.Unsqueeze(g.Neg(second), [-1]), g.Unsqueeze(first, [-1]), axis=-1), g.Shape(x))
        angles = g.Reshape(g.Tile(g.Unsqueeze(angles, [-1]), [1] * x.rank + [2]), [0] * (x.rank - 1) + [size])
        return g.Add(g.Mul(x, g.Cos(angles)), g.Mul(turned, g.Sin(angles)))
    first, second = g.Slice(x, [0], [middle], [-1]), g.Slice(x, [middle], [size], [-1])
    if form == "products":
        cos, sin = g.Cos(angles), g.Sin(angles)
        real, imaginary = g.Sub(g.Mul(first, cos), g.Mul(second, sin)), g.Add(g.Mul(second, cos), g.Mul(first, sin))
        return g.Concat(real, imaginary, axis=-1)
    angles = g.Concat(angles, _mostly(g, angles, g.Neg(angles)), axis=-1)
    return g.Add(g.Mul(x, g.Cos(angles)), g.Mul(g.Concat(g.Neg(second), first, axis=-1), g.Sin(angles)))


def projections(g, x):
    require(x.rank == 3)
    x = g.ReduceMax(x, [0, 1]) if g.opset >= 18 and g.chance(0.7) else x
    layers = [g.MatMul(x, g.weight(x, x.length(-1), width)) for width in (2, 2, 1)]
    q, k, v = (g.Add(y, g.weight(x, y.length(-1))) if g.chance(0.6) else y for y in layers)
    return g.Mul(g.Sub(q, k), v)


def attention(g, x):
    """onnxruntime's Attention refuses empty inputs, which docs/limits.md says."""
    require(x.is_float and x.has_one_rank and x.rank >= 2 and not g.depth and all(each.size for each in x.arrays))
    x = g.Tanh(x if x.rank == 3 else g.Unsqueeze(g.Flatten(x, axis=x.rank - 1), [0]))
    groups = g.pick([4, 4, 2, 1])

    def heads(count):
        y = g.MatMul(x, g.weight(x, x.length(-1), 2 * count))
        return g.Transpose(g.Reshape(y, [0, 0, count, 2]), perm=_HEADS_FIRST)

    q, k, v = heads(4), heads(groups), heads(groups)
    if g.chance(0.3):
        q, k = (rotary(g, each) for each in (q, k))
    if g.chance(0.4):
        pasts = [g.pick([0, 1, 3]) for _ in x.arrays] if g.chance(0.5) else [2] * g.feed_count
        shapes = [[each.shape[0], groups, past, 2] for each, past in zip(x.arrays, pasts, strict=True)]
        k, v = (g.Concat(_fed(g, x, shapes), each, axis=2) for each in (k, v))
        g.visible += [k, v]
    if groups == 2 or (groups == 1 and g.chance(0.5)):
        axis = _mostly(g, 2, 1)
        copies = [4 // groups if at == axis else 1 for at in range(5)]
        k, v = (
            g.Reshape(g.Expand(g.Unsqueeze(each, [axis]), copies), g.Concat([0, 4], g.Shape(each, start=2), axis=0))
            if g.chance(0.3)
            else g.Reshape(g.Expand(g.Unsqueeze(each, [axis]), copies), [0, 4, -1, 2])
            for each in (k, v)
        )
    y = g.MatMul(_weights(g, _scores(g, q, k)), v)
    y = g.Transpose(y, perm=_HEADS_FIRST)
    return g.Reshape(y, [0, 0, 8] if g.chance(0.5) else g.Concat(g.Shape(x, end=2), [-1], axis=0))


def _scores(g, q, k):
    factor, turned = _mostly(g, 0.7, -0.7), g.Transpose(k, perm=[0, 1, 3, 2])
    match g.pick(["none", "q", "both", "product", "capped"]):
        case "q":
            return g.MatMul(g.Mul(q, factor), turned)
        case "both":
            return g.MatMul(g.Mul(q, 0.8), g.Mul(turned, factor))
        case "product":
            return g.Div(g.MatMul(q, turned), factor)
        case "capped":
            return g.Mul(g.Tanh(g.Mul(g.MatMul(q, turned), factor)), 1.5)
    return g.MatMul(q, turned)


def _weights(g, scores):
    """Many rows of the masks hide every key."""
    rank = g.pick([4, 4, 4, 3, 2, 1])
    shapes = _broadcasting(g, [each.shape[-rank:] for each in scores.arrays])
    if g.chance(0.1):
        shapes = [[2 if dim == 1 else dim for dim in each] for each in shapes]
    lowest = float(np.finfo(scores.dtype).min)
    low = g.pick([-np.inf, -np.inf, lowest, lowest, max(-1e9, lowest), -100.0])
    keep = _fed(g, scores, shapes, lambda shape: g.random.random(shape) < 0.5)
    zero, fill = (g.constant(each, scores.dtype) for each in (0, low))
    if g.chance(0.2):
        scores = g.Add(scores, _fed(g, scores, shapes))
    match g.pick(["none", "added", "added", "fed", "kept", "dropped"]):
        case "added":
            mask = g.Where(keep, zero, fill)
        case "fed":
            mask = _fed(g, scores, shapes, lambda shape: g.random.choice([0, low], shape).astype(scores.dtype))
        case form:
            mask = None
            if form != "none":
                scores = g.Where(keep, scores, fill) if form == "kept" else g.Where(keep, fill, scores)
    if mask:
        g.exact.add(mask.name)
        scores = g.Add(scores, mask)
    g.exact.update([scores.name] if low < -1e4 else [])
    weights = g.Softmax(scores, axis=_mostly(g, -1, 2))
    g.visible += [weights] if g.chance(0.1) else []
    return g.Where(g.IsNaN(weights), zero, weights) if low == -np.inf or g.chance(0.3) else weights
