"""Rewrites that are wrong only on inputs that noise would never give, and right ones that round in another way."""

import numpy as np
import pytest

import explorer
from explorer import Pass, op
from explorer.passes.fusion.fuse_add_conv import FuseAddConv
from explorer.passes.fusion.fuse_conv_add import FuseConvAdd
from explorer.passes.recognition.fuse_layer_norm import FuseLayerNorm
from tests.analysis.wrong_passes import planted
from tests.support import sketched

F16, F32, I64 = np.float16, np.float32, np.int64


def verdict(build, rewrite, **options):
    """`build` ends in the op that `rewrite` replaces. That gets `out.op`, and the graph's values by name."""

    class Replace(Pass):
        pattern = op(None, where=planted)

        def rewrite(self, m, out):
            return rewrite(out.op, m.dialect.graph.values)

    model = sketched(build, **options)
    model.graph.node[-1].name = "planted"
    ex = explorer.load(model, Replace)
    ex.step()
    (step,) = ex.steps
    return step, ex.verify()


def x(g, *shape, **options):
    return g.input(*(shape or (4, 8)), **options)


def flag(g, name="flag"):
    return g.input(dtype=bool, name=name)


def branches(g, condition, data):
    return g.If(condition, then_branch=g.body(lambda: g.Sin(data)), else_branch=g.body(lambda: g.Cos(data)))


def keep_x(o, v):
    return o("Identity", v["x"])


def lookup(g, rows, *shape):
    table = np.arange(rows * 2, dtype=F32).reshape(rows, 2)
    return g.Gather(g.constant(table, name="table"), x(g, *shape, dtype=I64))


def with_row_changed(row):
    def rewrite(o, v):
        table = v["table"].array.copy()
        table[row] += 1
        return o("Gather", table, v["x"])

    return rewrite


def guarded(g, guard):
    data = x(g)
    return g.Where(guard(data), 0.0, data)


def with_itself(g, kind):
    data = x(g)
    return g.op(kind, data, data)


WRONG = {
    "takes a flag for true": (lambda g: g.Where(flag(g), x(g), 0.0), keep_x),
    "takes a flag for false": (lambda g: g.Where(flag(g), 0.0, x(g)), keep_x),
    "forgets one of two flags": (
        lambda g: g.And(flag(g), flag(g, "other")),
        lambda o, v: o("Identity", v["flag"]),
    ),
    "takes Xor for Or": (lambda g: g.Xor(flag(g), flag(g, "other")), lambda o, v: o("Or", v["flag"], v["other"])),
    "keeps the first branch": (lambda g: branches(g, flag(g), x(g)), lambda o, v: o("Sin", v["x"])),
    "keeps the second branch": (lambda g: branches(g, flag(g), x(g)), lambda o, v: o("Cos", v["x"])),
    "drops a Slice that only long inputs meet": (lambda g: g.Slice(x(g, 2, "n"), [0], [512], [1]), keep_x),
    "drops a Slice that only very long inputs meet": (lambda g: g.Slice(x(g, "n"), [0], [100_000]), keep_x),
    "drops a Slice from the end": (lambda g: g.Slice(x(g, 2, "n"), [-200], [2**62], [1]), keep_x),
    "squeezes any length of 1": (
        lambda g: g.Squeeze(x(g, "n", 1, 4), [1]),
        lambda o, v: o("Squeeze", v["x"]),
    ),
    "takes a length for 1": (lambda g: g.ReduceMean(x(g, "n", 4), [0]), keep_x),
    "takes a length for even": (
        lambda g: g.Slice(x(g, "n"), [0], [2**62], [0], [2]),
        lambda o, v: o("Slice", v["x"], I64([0]), I64([-1]), I64([0]), I64([2])),
    ),
    "fails on an empty input": (
        lambda g: g.Flatten(x(g, "n", "m", 4), axis=1),
        lambda o, v: o("Reshape", v["x"], I64([0, -1])),
    ),
    "takes >= for >": (lambda g: g.GreaterOrEqual(x(g), 0.3), lambda o, v: o("Greater", v["x"], F32(0.3))),
    "takes >= for > between inputs": (
        lambda g: g.GreaterOrEqual(x(g), x(g, name="y")),
        lambda o, v: o("Greater", v["x"], v["y"]),
    ),
    "takes a number for never met": (
        lambda g: g.Equal(x(g), 7.25),
        lambda o, v: o("Less", v["x"], v["x"]),
    ),
    "takes an id for never met": (
        lambda g: g.Equal(x(g, dtype=I64), 50256),
        lambda o, v: o("Less", v["x"], v["x"]),
    ),
    "drops a far clip": (lambda g: g.Clip(x(g), -1e4, 1e4), keep_x),
    "drops a far clip behind a scale": (
        lambda g: g.Min(g.Mul(x(g), 0.01), 100.0),
        lambda o, v: o("Mul", v["x"], F32(0.01)),
    ),
    "moves a bound a little": (
        lambda g: g.Clip(x(g), 0.0, 6.0),
        lambda o, v: o("Clip", v["x"], F32(0), F32(6.00001)),
    ),
    "drops a floor at epsilon": (
        lambda g: g.Max(g.Abs(x(g)), 1e-12),
        lambda o, v: o("Abs", v["x"]),
    ),
    "rounds halves up": (lambda g: g.Round(x(g)), lambda o, v: o("Floor", o("Add", v["x"], F32(0.5)))),
    "forgets the sign of zero": (
        lambda g: g.Sign(x(g)),
        lambda o, v: o("Where", o("Less", v["x"], F32(0)), F32(-1), F32(1)),
    ),
    "drops a Cast through float": (lambda g: g.Cast(g.Cast(x(g, dtype=I64), to=1), to=7), keep_x),
    "drops a Cast through int32": (lambda g: g.Cast(g.Cast(x(g, dtype=I64), to=6), to=7), keep_x),
    "drops a Cast through float16": (lambda g: g.Cast(g.Cast(x(g), to=10), to=1), keep_x),
    "drops the Abs of one number": (lambda g: g.Abs(x(g, 1)), keep_x),
    "takes the Abs of one number for Neg": (lambda g: g.Abs(x(g, 1)), lambda o, v: o("Neg", v["x"])),
    "drops the Abs of integers": (lambda g: g.Abs(x(g, dtype=I64)), keep_x),
    "takes fmod for mod": (
        lambda g: g.Mod(x(g, dtype=I64), 5),
        lambda o, v: o("Mod", v["x"], I64(5), fmod=1),
    ),
    "misses the end of a long maximum": (
        lambda g: g.ReduceMax(x(g, 300_000)),
        lambda o, v: o("ReduceMax", o("Slice", v["x"], I64([0]), I64([-1]))),
    ),
    "is wrong in the last of many elements": (
        lambda g: g.Mul(x(g, 300_000), 2.0),
        lambda o, v: o("Mul", v["x"], F32([2] * 299_999 + [2.1])),
    ),
    "is wrong in the last row of a table": (lambda g: lookup(g, 30_000, "n"), with_row_changed(-1)),
    "is wrong in one row of a table": (lambda g: lookup(g, 5_000, 1, 8), with_row_changed(3217)),
    "drops a guard against NaN": (lambda g: guarded(g, g.IsNaN), keep_x),
    "drops a guard against infinity": (lambda g: guarded(g, g.IsInf), keep_x),
    "takes a number to equal itself": (
        lambda g: with_itself(g, "Equal"),
        lambda o, v: o("Not", o("Less", v["x"], v["x"])),
    ),
    "loses a bias beside a mask": (
        lambda g: g.Add(g.Mul(g.Sub(x(g), 1.0), 1e9), 0.25),
        lambda o, v: o("Add", o("Mul", v["x"], F32(1e9)), F32(-1e9 + 0.25)),
    ),
    "loses an epsilon beside a shift": (
        lambda g: g.Add(g.Sub(x(g), 1.0), 1e-9),
        lambda o, v: o("Sub", v["x"], F32(1 - 1e-9)),
    ),
    "drops an epsilon": (
        lambda g: g.Sqrt(g.Add(g.Abs(x(g)), 1e-8)),
        lambda o, v: o("Sqrt", o("Abs", v["x"])),
    ),
}


@pytest.mark.parametrize("mistake", WRONG)
def test_a_step_is_named_if_it(mistake):
    step, result = verdict(*WRONG[mistake])
    assert (result.status, result.step) == ("differs", step), result.summary


def spelled_softmax(g, width):
    data = x(g, 6, width)
    powers = g.Exp(g.Sub(data, g.ReduceMax(data, [-1])))
    return g.Div(powers, g.ReduceSum(powers, [-1]))


def naive_softmax(g):
    powers = g.Exp(x(g))
    return g.Div(powers, g.ReduceSum(powers, [-1]))


def spelled_layer_norm(g, width):
    data = x(g, 64, width)
    centred = g.Sub(data, g.ReduceMean(data, [-1]))
    return g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Mul(centred, centred), [-1]), 1e-5)))


def layer_norm(width):
    return lambda o, v: o("LayerNormalization", v["x"], np.ones(width, v["x"].dtype), epsilon=1e-5)


def gelu(g):
    data = x(g)
    return g.Mul(g.Mul(data, 0.5), g.Add(g.Erf(g.Div(data, 2**0.5)), 1.0))


def silu(g):
    data = x(g)
    return g.Div(data, g.Add(g.Exp(g.Neg(data)), 1.0))


def unary(kind, **attributes):
    return lambda o, v: o(kind, v["x"], **attributes)


def number(v, value):
    return v["x"].dtype.type(value)


RIGHT = {
    "Log of Softmax": (lambda g: g.Log(g.Softmax(x(g))), unary("LogSoftmax")),
    "a spelled-out Softmax": (lambda g: spelled_softmax(g, 10), unary("Softmax")),
    "a wide Softmax": (lambda g: spelled_softmax(g, 4096), unary("Softmax")),
    "a Softmax without its maximum": (naive_softmax, unary("Softmax")),
    "LayerNorm of width 2": (lambda g: spelled_layer_norm(g, 2), layer_norm(2)),
    "LayerNorm of width 4": (lambda g: spelled_layer_norm(g, 4), layer_norm(4)),
    "LayerNorm of width 768": (lambda g: spelled_layer_norm(g, 768), layer_norm(768)),
    "Sigmoid": (lambda g: g.Reciprocal(g.Add(g.Exp(g.Neg(x(g))), 1.0)), unary("Sigmoid")),
    "SiLU": (silu, lambda o, v: o("Mul", v["x"], o("Sigmoid", v["x"]))),
    "Gelu": (gelu, unary("Gelu")),
    "Softplus": (lambda g: g.Log(g.Add(g.Exp(x(g)), 1.0)), unary("Softplus")),
    "Tanh": (lambda g: g.Sub(g.Mul(g.Sigmoid(g.Mul(x(g), 2.0)), 2.0), 1.0), unary("Tanh")),
    "a square": (lambda g: g.Pow(x(g), 2.0), lambda o, v: o("Mul", v["x"], v["x"])),
    "a root": (lambda g: g.Pow(x(g), 0.5), unary("Sqrt")),
    "a division": (lambda g: g.Div(x(g), 3.0), lambda o, v: o("Mul", v["x"], number(v, 1 / 3))),
    "two shifts": (lambda g: g.Add(g.Add(x(g), 0.1), 0.7), lambda o, v: o("Add", v["x"], number(v, 0.8))),
    "a tiny shift and then a larger one": (
        lambda g: g.Add(g.Add(x(g), 1e-4), -1.923),
        lambda o, v: o("Add", v["x"], number(v, 1e-4) + number(v, -1.923)),
    ),
    "a shift that a lone number cancels": (
        lambda g: g.Add(g.Sub(1.0, x(g, 1)), [0.01]),
        lambda o, v: o("Sub", number(v, 1) + number(v, 0.01), v["x"]),
    ),
    "a mean": (
        lambda g: g.Div(g.ReduceSum(x(g, 4, 1000), [1]), 1000.0),
        lambda o, v: o("ReduceMean", v["x"], I64([1])),
    ),
    "a Concat of unrelated lengths": (
        lambda g: g.Concat(x(g, "n", 2), x(g, "m", 3, name="y"), axis=1),
        lambda o, v: o("Concat", v["x"], v["y"], axis=-1),
    ),
    "Relu": (lambda g: g.Max(x(g), 0.0), unary("Relu")),
    "a Clip": (
        lambda g: g.Min(g.Max(x(g), -1.0), 2.0),
        lambda o, v: o("Clip", v["x"], number(v, -1), number(v, 2)),
    ),
    "a negated comparison": (
        lambda g: g.Not(g.Less(x(g), 0.5)),
        lambda o, v: o("GreaterOrEqual", v["x"], number(v, 0.5)),
    ),
}


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize("rewrite", RIGHT)
def test_no_alarm_is_raised_on(rewrite, dtype):
    _, result = verdict(*RIGHT[rewrite], opset=20, dtype=dtype)
    assert result.ok, result.summary


@pytest.mark.parametrize(
    ("sound", "build"),
    [
        (FuseConvAdd, lambda g: g.Log(g.Add(g.Gemm(g.input(3, 2), -np.eye(2, dtype=F32), [1.0, 1.0]), 1e-9))),
        (FuseConvAdd, lambda g: g.Log(g.Add(g.Gemm(g.input(3, 2), -np.eye(2, dtype=F32), [1.0, 1.0]), 1e-4))),
        (FuseAddConv, lambda g: g.Gemm(g.Sub(1.0, g.input(3, 2)), np.eye(2, dtype=F32) * -1e9, [0.5, 1.0])),
    ],
    ids=["a guard", "the last digits of a guard", "a bias beside a mask"],
)
def test_a_term_that_is_lost_in_a_layer_is_named(sound, build):
    class Careless(sound):
        def loses_nothing(self, m):
            pass

    ex = explorer.load(sketched(build), Careless).run()
    assert ex.verify().step is ex.steps[0]


def test_a_norm_that_fails_on_an_empty_row_is_named():
    def spelled_out(g):
        data = g.input(2, "n")
        centred = g.Sub(data, g.ReduceMean(data, [1]))
        return g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Mul(centred, centred), [1]), 1e-5)))

    class Careless(FuseLayerNorm):
        def has_last_axes(self, m):
            pass

        def rewrite(self, m, out):
            return out.op("LayerNormalization", m.x, out.constant(np.ones(1), like=m.x, name="gamma"))

    ex = explorer.load(sketched(spelled_out, opset=18), Careless).run()
    assert ex.verify().step is ex.steps[0]


@pytest.mark.parametrize("shape", [("n", "c", "h", "w"), None], ids=["open channels", "unknown rank"])
def test_made_up_values_fit_a_norm_before_a_layer(shape):
    g = explorer.Sketch()
    normalised = g.BatchNormalization(g.input("n", "c", "h", "w"), *[[1.0] * 5] * 4)
    model = g.model(g.Conv(normalised, g.weight(2, 5, 1, 1)))
    if shape is None:
        model.graph.input[0].type.tensor_type.ClearField("shape")
    (step,) = explorer.load(model, "fuse_batch_norm_conv").run().verify().steps
    assert step.status == "same", step.summary
