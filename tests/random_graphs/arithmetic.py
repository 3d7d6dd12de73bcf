"""Moves on single numbers: constant arithmetic, formulas, clamps and casts."""

import math

import numpy as np
import onnx

from tests.random_graphs.grower import require

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
_STORAGE_TYPES = {
    13: ["BFLOAT16"],
    19: ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"],
    21: ["INT4", "UINT4"],
    24: ["FLOAT8E8M0"],
    25: ["INT2", "UINT2"],
}


def operand_shape(g, x, axis=None):
    """Along `axis` if there is one, and otherwise along any, or wider than `x`."""

    def along(axis):
        return (x.shape[axis] or 1, *[1] * (x.rank - 1 - axis % x.rank))

    if not x.rank:
        return g.pick([(), (1,), (3,)])
    if axis is not None:
        return g.pick([(), along(axis), along(axis)])
    channels = along(min(1, x.rank - 1))
    shapes = [(), (), (1,), (1,) * x.rank, channels, channels, (1, *channels), along(-1), along(g.axis(x))]
    shapes += [tuple(length or 1 for length in x.shape[-2:]), (1,) * (x.rank + 1)]
    return g.pick([*shapes, tuple(3 if length == 1 else 1 for length in x.shape)])


def magnitudes(g, like, shape):
    """Very different ones, side by side."""
    exponents = [-4, -2, 0, 0, 2, 4] if like.dtype == np.float16 else [-9, -6, -3, 0, 0, 0, 3, 6, 9]
    return g.random.choice([-1, 1], shape) * g.random.uniform(1, 3, shape) * 10.0 ** g.random.choice(exponents, shape)


def arithmetic(g, x, kinds=("Mul", "Mul", "Add", "Add", "Div", "Sub"), shape=None):
    shape, kind = operand_shape(g, x) if shape is None else shape, g.pick(kinds)
    if g.chance(0.1):
        constant = g.constant(np.full(shape, kind in ("Mul", "Div")), x.dtype)
    elif x.is_float and not g.is_tame and g.chance(0.12):
        constant = g.constant(magnitudes(g, x, shape), x.dtype)
    else:
        constant = g.weight(x, *shape, between=g.pick([(0.5, 2), (0.5, 2), (-2, -0.5)]))
        if g.chance(0.1):
            constant = g.Mul(constant, g.weight(x, between=(0.5, 2)))
    is_swapped = g.chance(0.3) if kind != "Div" else x.is_float and not g.is_tame and g.chance(0.1)
    return g.op(kind, constant, x) if is_swapped else g.op(kind, x, constant)


def scale(g, x, axis=None):
    return arithmetic(g, x, ("Mul", "Mul", "Div"), operand_shape(g, x, axis))


def shift(g, x, axis=None):
    return arithmetic(g, x, ("Add", "Add", "Sub"), operand_shape(g, x, axis))


def chain(g, x):
    for move in g.pick([(scale, scale), (shift, shift), (scale, shift, scale), (shift, scale, shift)]):
        x = move(g, x)
    return x


def cancellation(g, x):
    """`1 − mask` is exactly zero, and then a small constant beside a large one is all that is left."""
    require(x.is_float)
    length = (x.shape[-1] if x.rank else None) or 1
    mask = g.input([(g.random.random(length) < 0.7).astype(x.dtype) for _ in x.arrays], [length])
    one = g.constant(1, x.dtype)
    g.exact |= {mask.name, one.name}
    off, is_half = g.Sub(one, mask), x.dtype == np.float16
    if g.chance(0.5):
        low = -1e4 if is_half else g.pick([-1e4, -1e9, -1e30])
        bias = np.where(g.random.random(length) < 0.3, low, g.random.normal(size=length))
        return g.Add(x, g.Tanh(g.Add(g.Mul(off, low), bias)))
    guards = g.random.choice([1e-4, 1e-2, 1] if is_half else [1e-20, 1e-9, 1e-6, 1e-2, 1], g.pick([(), length]))
    return g.Add(x, g.Log(g.Add(off, guards)))


def clip(g, x, low, high):
    return g.listing("Clip", x, 11, min=low, max=high)


def clamps(g, x):
    bounds = [(0.0, 6.0), (0.0, 1.0), (-1.0, 1.0), (None, 2.0), (1.0, None), (2.0, 1.0), (-3.0, -1.0)]
    for _ in range(g.pick([1, 2, 2])):
        x = g.Relu(x) if g.chance(0.4) else clip(g, x, *g.pick(bounds))
    return x


def huge_integers(g, x):
    """Numbers that float64 cannot tell apart."""
    base = g.pick([2**53, 2**60, -(2**62)])
    y = g.Add(g.cast(g.Mul(g.Tanh(x), 9.0), "int64"), base)
    for _ in range(2):
        y = clip(g, y, base - g.pick([0, 1, 2, 3]), base + g.pick([0, 1, 2, 3]))
    return g.cast(g.Sub(y, g.Sub(g.integers(base + 3), 2)), x.dtype)


def unary(g, x):
    kinds = ["Relu", "Relu", "Tanh", "Neg", "Abs", "Sigmoid", "HardSwish", "HardSwish", "LeakyRelu", "Softmax", "Erf"]
    kind = g.pick(kinds)
    return g.op(kind, x, **({"axis": g.axis(x)} if kind == "Softmax" and g.chance(0.6) else {}))


def _nearly(g, number):
    return number * g.pick([1.02, -1]) if g.chance(0.06) else number


def ramp(g, x):
    require(x.is_float)
    clipped = clip(g, g.Add(x, _nearly(g, 3.0)), 0.0, _nearly(g, 6.0))
    match g.pick(["ramp", "swish", "sloped", "gate"]):
        case "ramp":
            return g.Mul(clipped, _nearly(g, 1 / 6))
        case "swish":
            return g.Div(g.Mul(g.pick([x, x, g.Tanh(x)]), clipped), _nearly(g, 6.0))
        case "sloped":
            return clip(g, g.Add(g.Mul(x, g.pick([0.2, 1 / 6, -0.5])), 0.5), 0.0, _nearly(g, 1.0))
    return g.Mul(g.HardSigmoid(x, alpha=g.pick([1 / 6, 1 / 6, 0.2]), beta=_nearly(g, 0.5)), x)


def gelu(g, x):
    require(x.is_float)
    if g.chance(0.5):
        curve = g.Erf(g.Div(x, _nearly(g, 2**0.5)))
    else:
        cube = g.Pow(x, 3.0) if g.chance(0.5) else g.Mul(x, g.Mul(x, x))
        curve = g.Tanh(g.Mul(g.Add(x, g.Mul(cube, _nearly(g, 0.044715))), _nearly(g, (2 / math.pi) ** 0.5)))
    gate, half = g.Add(curve, _nearly(g, 1.0)), _nearly(g, 0.5)
    return g.Mul(g.Mul(x, half), gate) if g.chance(0.5) else g.Mul(g.Mul(x, gate), half)


def layer_norm(g, x):
    require(x.is_float and x.rank)
    axes = g.pick([[x.rank - 1]] * 3 + [[-1], [-2, -1], [g.axis(x)]])
    centred = g.Sub(x, g.listing("ReduceMean", x, 18, axes=axes))
    square = g.Pow(centred, 2.0) if g.chance(0.7) else g.Mul(centred, centred)
    variance = g.listing("ReduceMean", square, 18, axes=axes if g.chance(0.9) else [0])
    y = g.Div(centred, g.Sqrt(g.Add(variance, 0.1 if g.is_tame else g.pick([0.1, 1e-3]))))
    for kind in ["Mul", "Add"][: g.pick([0, 1, 2, 2])]:
        y = g.op(kind, y, g.weight(x, x.shape[-1] or 1))
    return y


def join(g, x):
    other = g.pick([each for each in g.visible if (each.shape, each.dtype) == (x.shape, x.dtype)] or [x])
    match g.pick(["twins", "near twins", "where", "plain", "plain"]):
        case "twins":
            return g.Add(g.Tanh(x), g.Tanh(other))
        case "near twins":
            if g.chance(0.5):
                return g.Add(g.LeakyRelu(x, alpha=0.1), g.LeakyRelu(x, alpha=g.pick([0.1, 0.3])))
            return g.Mul(g.Sub(x, other), g.Sub(other, x))
        case "where":
            return g.Where(g.Greater(x, 0.123), x, g.Neg(other))
    return g.op(g.pick(["Add", "Sub", "Max"]), x, other)


def casts(g, x):
    """Through other types, and mostly back."""
    y = x
    for _ in range(g.pick([1, 1, 2])):
        dtype = g.pick(["float32", "float64"] if g.is_tame else [*FLOATS, *FLOATS, *INTEGERS, "bool"])
        if y.is_float and dtype in INTEGERS:  # Out of range, the result would be undefined.
            y = g.Mul(g.Abs(g.Tanh(y)) if dtype[0] == "u" else g.Tanh(y), 100.5)
        y = g.cast(y, dtype)
    if y.dtype != bool and not (y.is_float and not x.is_float) and g.chance(0.2):
        return y
    y = g.CastLike(y, x) if g.opset >= 15 and g.chance(0.5) else g.cast(y, x.dtype)
    return g.Add(y, x)


def stored_narrow(g, x):
    """Constants cast to a type that only stores numbers, with ties and numbers beyond its range."""
    require(x.is_float and g.opset >= 13)
    kind = g.pick([name for opset, names in _STORAGE_TYPES.items() if opset <= g.opset for name in names])
    numbers = g.random.choice([0, 0.5, 1.5, 2.5, 2.7, -0.5, -1.6, 1.0625, 7, 9, 1e-3, 465, 1e5], operand_shape(g, x))
    source = g.constant(numbers, g.pick([*FLOATS, "float32", "int32"]))
    options = {"saturate": 0} if kind.startswith("FLOAT8") and g.chance(0.3) else {}
    return g.Add(x, g.cast(g.Cast(source, to=getattr(onnx.TensorProto, kind), **options), x.dtype))


def constant_expression(g, x):
    dtype = g.pick(["float32"] if g.is_tame else [*FLOATS, *INTEGERS, "int64", "int32"])
    shape = operand_shape(g, x)
    a, b = (g.constant(g.random.choice([-128, -7, -2, 2, 3, 5, 127], shape), dtype) for _ in range(2))
    kind = g.pick(["Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Less", "Equal", "Abs", "Neg", "Sign", "CumSum"])
    operands = [a] if kind in ("Abs", "Neg", "Sign") else [a, g.integers(0)] if kind == "CumSum" else [a, b]
    y = g.op(kind, *operands, **({"fmod": g.pick([0, 1])} if kind == "Mod" else {}))
    return g.Add(x, g.cast(g.Tanh(g.Div(g.cast(y, "float32"), 50.0)), x.dtype))
