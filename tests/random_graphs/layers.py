"""Moves with weights or windows, and the arithmetic and padding around them."""

import numpy as np

from tests.random_graphs.arithmetic import arithmetic, magnitudes, scale, shift
from tests.random_graphs.grower import require
from tests.random_graphs.layout import reshape, transpose
from tests.random_graphs.runtime import TENSORFLOW


def _window(g, x):
    require(x.rank >= 3 and x.has_one_rank)
    kernel = [g.pick([1, min(size or 2, 2), min(size or 3, 3)]) for size in x.shape[2:]]
    options = {"strides": [g.pick([1, 2, 3]) for _ in kernel]} if g.chance(0.3) else {}
    if g.chance(0.15):
        options["auto_pad"] = g.pick(["SAME_UPPER", "SAME_LOWER", "VALID"])
    elif g.chance(0.5):
        options["pads"] = [g.pick([0, size // 2, size // 2]) for size in kernel * 2]
    if "auto_pad" not in options and g.chance(0.1):
        options["dilations"] = [g.pick([1, 2]) for _ in kernel]
    return kernel, options


def _kernel(g, x, *shape):
    if x.is_float and not g.is_tame and g.chance(0.06):
        return g.constant(magnitudes(g, x, shape), x.dtype)
    return g.weight(x, *shape)


def convolution(g, x, *, may_transpose=True):
    (kernel, options), channels = _window(g, x), x.length(1)
    require(all(array.size or not array.shape[0] for array in x.arrays))
    groups = g.pick([1, 1, channels, 2 if channels % 2 == 0 else 1])
    outputs = groups * g.pick([1, 2] if groups > 1 else [3, 3, 1, 2])
    bias = [_kernel(g, x, outputs)] if g.chance(0.6) else []
    if may_transpose and g.chance(0.2):
        if "strides" in options and g.chance(0.5):
            options["output_padding"] = [stride - 1 for stride in options["strides"]]
        return g.ConvTranspose(x, _kernel(g, x, channels, outputs // groups, *kernel), *bias, group=groups, **options)
    return g.Conv(x, _kernel(g, x, outputs, channels // groups, *kernel), *bias, group=groups, **options)


def dense(g, x):
    outputs = g.pick([3, 3, 1, 2])
    if x.rank != 2 or g.chance(0.4):
        if g.chance(0.15):
            return g.MatMul(_kernel(g, x, outputs, x.length(-2)), x)
        return g.MatMul(x, _kernel(g, x, *g.pick([(x.length(-1), outputs)] * 9 + [(x.length(-1),)])))
    flip_a, flip_b = g.pick([0, 0, 1]), g.pick([0, 1])
    rows = x.shape[flip_a] or 1
    weight = _kernel(g, x, *(x.length(1 - flip_a), outputs)[:: -1 if flip_b else 1])
    shape = g.pick([(outputs,), (outputs,), (), (1,), (1, outputs), (rows, 1), (rows, outputs)])
    bias = [_kernel(g, x, *shape)] if g.opset < 11 or g.chance(0.7) else []
    gains = {"alpha": g.pick([1.0, 0.5]), "beta": g.pick([1.0, 1.0, 2.0, 0.0])}
    return g.Gemm(x, weight, *bias, transA=flip_a, transB=flip_b, **gains)


def dense_block(g, x):
    """A linear layer as exporters write it, and a scale."""
    return scale(g, shift(g, g.MatMul(x, _kernel(g, x, x.length(-1), 3)), -1), -1)


def layer(g, x):
    return dense(g, x) if x.rank < 3 or g.chance(0.25) else convolution(g, x)


def batch_norm(g, x, _axis=None):
    count = x.length(1)
    gamma, beta, mean = (_kernel(g, x, count) for _ in range(3))
    variance = g.weight(x, count, between=(0.5, 2) if g.is_tame or g.chance(0.9) else (0, 1e-4))
    return g.BatchNormalization(x, gamma, beta, mean, variance, epsilon=g.pick([None, 1e-3, 0.5]))


def norm(g, x):
    if g.opset < 17 or g.chance(0.6):
        return batch_norm(g, x)
    axis = g.pick([-1, -1, -1, -2])
    shape = [x.length(each) for each in range(axis, 0)]
    return g.LayerNormalization(x, *(g.weight(x, *shape) for _ in range(g.pick([1, 2]))), axis=axis, epsilon=0.1)


def surrounded(g, x):
    """A layer or a norm, with maps along its channels before or after it."""
    core = g.pick([convolution, convolution, dense, dense, norm])
    require(x.rank > 1)
    axis = -1 if core is dense else 1
    maps = g.pick([[scale], [shift], [batch_norm], [scale, shift], [shift, scale]])
    is_after = g.chance(0.5)
    x = core(g, x) if is_after else x
    for each in maps:
        require(x.rank > 1)
        x = each(g, x, axis)
    return x if is_after else core(g, x)


def distant_scale(g, x):
    """One factor, some reshapes away from a layer, as in attention."""

    def carried(y):
        for _ in range(g.pick([1, 1, 2])):
            y = g.pick([reshape, transpose, transpose, lambda g, y: g.GlobalAveragePool(y)])(g, y)
        return y

    if g.chance(0.4):
        return layer(g, carried(arithmetic(g, x, ("Mul", "Div"), ())))
    y = layer(g, x)
    y = carried(shift(g, y, -1) if g.chance(0.4) else y)
    if g.chance(0.4):
        y = g.MatMul(y, g.input([g.random.normal(size=(y.length(-1), 2)).astype(y.dtype) for _ in y.arrays], [None, 2]))
    return arithmetic(g, y, ("Mul", "Div"), ())


def pool(g, x, kinds=("MaxPool", "AveragePool", "AveragePool")):
    (kernel, options), kind = _window(g, x), g.pick(kinds)
    require(all(array.size or not array.shape[0] for array in x.arrays))
    if kind == "AveragePool" and g.chance(0.4):
        options["count_include_pad"] = 1
    if g.opset >= 10 and "auto_pad" not in options and g.chance(0.25):
        options["ceil_mode"] = 1
    return g.op(kind, x, kernel_shape=kernel, **options)


def padded(g, x):
    require(x.rank >= 3)
    if g.chance(0.3):
        x = g.op(g.pick(["Relu", "Abs"]), x)
    pads = [g.pick([0, 1, 1, 2]) if axis > 1 or g.chance(0.05) else 0 for axis in list(range(x.rank)) * 2]
    fill = g.pick([None, 0.0, 0.0, 0.0, 1.0, -1.0] + [-np.inf] * x.is_float)
    mode = {"mode": "edge"} if g.chance(0.1) else {}
    y = g.listing("Pad", x, 11, mode, pads=pads, value=fill)
    return pool(g, y) if g.chance(0.5) else convolution(g, y, may_transpose=False)


def smallest_integer(g, x):
    """Abs leaves −128 negative."""
    require(x.is_float and x.rank >= 3 and g.opset >= 12)
    y = g.Abs(g.cast(g.Sub(g.Mul(g.Relu(g.Tanh(x)), 200.0), 128.0), "int8"))
    y = g.Pad(y, [0, 0, *[1] * (x.rank - 2)] * 2)
    return g.cast(g.MaxPool(y, kernel_shape=[2] * (x.rank - 2)), x.dtype)


def masked_layer(g, x):
    """A mask cancels a shift on either side of a layer, and a small constant is all that is left."""
    require(x.is_float)
    mask = g.input([(g.random.random((1, 2)) < 0.7).astype(x.dtype) for _ in x.arrays], [1, 2])
    size, small = g.pick([(1, 1e-4), (1e4, 0.3)] + [(1, 1e-9), (1e9, 0.3)] * (x.dtype != np.float16))
    one, weight, bias = (g.constant(each, x.dtype) for each in (1, np.eye(2) * size, [-size] * 2))
    g.exact |= {mask.name, one.name, weight.name, bias.name}
    left = g.constant([small, g.pick([small, size])], x.dtype)
    y = g.Gemm(g.Sub(one, mask), weight, left) if g.chance(0.5) else g.Sub(left, g.Gemm(mask, weight, bias))
    return g.Add(x, g.ReduceSum(g.Log(y) if size == 1 else g.Tanh(y), keepdims=0))


def half_precision_attention(g, x):
    """Every activation fits in float16, and one would not if the factor came first."""
    require(x.is_float and x.rank > 1)
    size = g.pick([1e4, 1e-3])
    rows = g.MatMul(g.cast(g.Tanh(x), "float16"), g.constant(g.random.normal(0, size, (x.length(-1), 2)), "float16"))
    keys = g.input([g.random.normal(0, 1 / size, (2, 2)).astype("float16") for _ in x.arrays], [2, 2])
    scores = g.MatMul(g.Reshape(rows, [-1, 2]), keys)
    return g.cast(g.Mul(scores, g.pick([32.0, 0.125, 1e-3])), x.dtype)


def recurrent(g, x):
    require(x.rank == 3 and all(array.size for array in x.arrays))
    kind, gates = g.pick([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    batch = g.Gather(g.Shape(x), [1])
    state = g.Expand(g.constant(g.pick([0, 0, 0, 0.5]), x.dtype), g.Concat([1], batch, [2], axis=0))
    weights = g.weight(x, 1, 2 * gates, x.length(2)), g.weight(x, 1, 2 * gates, 2)
    states = [state, g.pick([state, g.Add(state, 1.0)])] if kind == "LSTM" else [state]
    return g.pick(g.op(kind, x, *weights, None, None, *states, hidden_size=2, outputs=2))


def custom_product(g, x):
    require(g.is_lowering and g.opset >= 12 and x.rank == 3 and x.dtype == np.float32 and not g.depth)
    require(all(array.size for array in x.arrays) and x.has_one_rank)
    flip_x, flip_y = g.pick([0, 1]), g.pick([0, 1])
    other = g.weight(x, x.shape[0] or 1, *(x.length(2 - flip_x), 3)[:: -1 if flip_y else 1])
    y = g.op("BatchMatMulV2", x, other, domain=TENSORFLOW, adj_x=flip_x, adj_y=flip_y)
    g.declared.append(y.info(y.shape))
    return y
