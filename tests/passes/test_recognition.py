import numpy as np
import pytest

from tests.support import op_counts, reason_declined, rewritten, sketched


def ramp(g, x, high=6.0):
    return g.Clip(g.Add(x, 3.0), 0.0, high)


def gelu(g, x, half=0.5):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), half)


def tanh_gelu(g, x):
    inner = g.Mul(0.7978845608, g.Add(x, g.Mul(0.044715, g.Pow(x, 3.0))))
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Tanh(inner)))


def quotient(g, x, variance):
    return g.Div(x, g.Sqrt(variance))


def reciprocal(g, x, variance):
    return g.Mul(x, g.Reciprocal(g.Sqrt(variance)))


DIVISIONS = [
    quotient,
    reciprocal,
    lambda g, x, variance: g.Mul(g.Div(1.0, g.Sqrt(variance)), x),
    lambda g, x, variance: g.Mul(x, g.Pow(variance, -0.5)),
]


def rms_normalised(g, x, axes=(-1,), power=2.0, divide=quotient, epsilon=1e-5):
    return divide(g, x, g.Add(g.ReduceMean(g.Pow(x, power), list(axes)), epsilon))


def normalised(g, x, mean=(-1,), variance=(-1,), **options):
    return rms_normalised(g, g.Sub(x, g.ReduceMean(x, list(mean))), variance, **options)


def on_input(build, *shape, **options):
    return sketched(lambda g: build(g, g.input(*shape or (2, 4, 4))), **{"opset": 20, **options})


SPELLINGS = [
    ("HardSigmoid", lambda g, x: g.Mul(ramp(g, x), 0.166667)),
    ("HardSigmoid", lambda g, x: g.Clip(g.Add(g.Mul(x, 0.2), 0.5), 0.0, 1.0)),
    ("HardSwish", lambda g, x: g.Mul(x, g.Div(ramp(g, x), 6.0))),
    ("HardSwish", lambda g, x: g.Mul(g.Div(x, 6.0), ramp(g, x))),
    ("HardSwish", lambda g, x: g.Mul(g.HardSigmoid(x, alpha=1 / 6), x)),
    ("Gelu", gelu),
    ("Gelu", tanh_gelu),
    ("LayerNormalization", normalised),
    ("LayerNormalization", lambda g, x: g.Mul(normalised(g, x), g.weight(4))),
    ("LayerNormalization", lambda g, x: g.Add(g.Mul(normalised(g, x), 2.0), g.weight(1, 1, 4))),
    ("LayerNormalization", lambda g, x: g.Add(g.Mul(normalised(g, x, (1, 2), (1, 2)), g.weight(4)), g.weight(4))),
]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(("op_type", "build"), SPELLINGS)
def test_a_formula_becomes_its_op(op_type, build, dtype):
    assert op_counts(rewritten(on_input(build, dtype=dtype))) == {op_type: 1}


def test_a_table_added_after_layer_norm_stays_an_add():
    model = on_input(lambda g, x: g.Add(g.Mul(normalised(g, x), g.weight(4)), g.weight(4, 4)))
    assert op_counts(rewritten(model)) == {"LayerNormalization": 1, "Add": 1}


def test_an_old_opset_is_named_and_converting_opens_the_match():
    model = on_input(lambda g, x: g.Div(g.Mul(x, ramp(g, x)), 6.0), opset=12)
    reason = reason_declined(model, "fuse_hard_swish")
    assert reason == "HardSwish needs opset 14 and this model has 12. Load it with opset=14."
    assert op_counts(rewritten(model)) == {"HardSigmoid": 1, "Mul": 1}
    assert [step.pass_name for step in rewritten(model, opset=14).steps] == ["convert_opset", "fuse_hard_swish"]


DECLINES = [
    ("fuse_hard_sigmoid", "runs from 0 to 0.8333", lambda g, x: g.Div(ramp(g, x, 5.0), 6.0)),
    ("fuse_hard_sigmoid", "different numbers", lambda g, x: g.Div(ramp(g, x), [6.0, 6.0, 6.0, 5.0])),
    ("fuse_hard_sigmoid", "raise the rank", lambda g, x: g.Div(ramp(g, x), [[[[6.0]]]])),
    ("fuse_hard_sigmoid", "not one constant number", lambda g, x: g.Div(ramp(g, x, g.input()), 6.0)),
    ("fuse_hard_swish", "alpha 0.2", lambda g, x: g.Mul(x, g.HardSigmoid(x))),
    ("fuse_gelu", "is 0.51, where Gelu has 0.5", lambda g, x: gelu(g, x, 0.51)),
    ("fuse_layer_norm", "last axes", lambda g, x: normalised(g, x, (1,), (1,))),
    ("fuse_layer_norm", "different axes", lambda g, x: normalised(g, x, (2,), (1, 2))),
    ("fuse_layer_norm", "is 4, where", lambda g, x: normalised(g, x, power=4.0)),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), DECLINES)
def test_declines(pass_name, words, build):
    assert words in reason_declined(on_input(build), pass_name)


def test_float64_keeps_its_precision():
    assert "float64" in reason_declined(on_input(gelu, dtype="float64"), "fuse_gelu")


def test_layer_norm_needs_to_know_its_length():
    assert "input_shapes" in reason_declined(on_input(normalised, 2, "n"), "fuse_layer_norm")


@pytest.mark.parametrize("divide", DIVISIONS)
@pytest.mark.parametrize(
    ("op_type", "norm"), [("LayerNormalization", normalised), ("RMSNormalization", rms_normalised)]
)
def test_a_norm_may_divide_in_any_way(op_type, norm, divide):
    for build in (lambda g, x: norm(g, x, divide=divide), lambda g, x: g.Mul(g.weight(4), norm(g, x, divide=divide))):
        ex = rewritten(on_input(build, opset=23))
        assert (op_counts(ex), len(ex.steps)) == ({op_type: 1}, 1)


def in_float32(g, x):
    return rms_normalised(g, g.Cast(x, to=1), power=np.float32(2), divide=reciprocal, epsilon=np.float32(1e-6))


@pytest.mark.parametrize(
    ("casts", "build"),
    [
        (0, lambda g, x: g.Mul(g.weight(4), g.Cast(in_float32(g, x), to=10))),
        (0, lambda g, x: g.Cast(in_float32(g, x), to=10)),
        (2, lambda g, x: g.Cast(g.Mul(in_float32(g, x), np.arange(4, dtype=np.float32)), to=10)),
    ],
)
def test_rms_norm_takes_its_casts_and_keeps_its_range(casts, build):
    inputs = {"x": np.linspace(-6e4, 6e4, 32, dtype=np.float16).reshape(2, 4, 4)}
    counts = op_counts(rewritten(on_input(build, opset=23, dtype="float16"), inputs=inputs))
    assert (counts.pop("Cast", 0), counts) == (casts, {"RMSNormalization": 1})


def test_rms_norm_may_cover_several_axes():
    model = on_input(lambda g, x: g.Mul(rms_normalised(g, x, (1, 2)), g.weight(4)), opset=23)
    assert op_counts(rewritten(model)) == {"RMSNormalization": 1}


@pytest.mark.parametrize(
    ("words", "options"),
    [("last axes", {"axes": (1,)}), ("is 4, where", {"power": 4.0}), ("different", {"epsilon": [[0.1], [0.2]] * 2})],
)
def test_rms_norm_declines(words, options):
    assert words in reason_declined(on_input(lambda g, x: rms_normalised(g, x, **options), opset=23), "fuse_rms_norm")


def swish(alpha=None, opset=24):
    return on_input(lambda g, x: g.Mul(g.Sigmoid(g.Mul(x, alpha) if alpha else x), x), opset=opset)


def test_swish_is_fused_at_the_one_opset_where_it_runs():
    assert op_counts(rewritten(swish())) == op_counts(rewritten(swish(1.702))) == {"Swish": 1}
    assert "needs opset 24" in reason_declined(swish(opset=23), "fuse_swish")
    assert "cannot load a Swish at opset 25" in reason_declined(swish(opset=25), "fuse_swish")
    assert "raise the rank" in reason_declined(swish([[[[2.0]]]]), "fuse_swish")


def test_swish_would_slow_a_convolutional_network():
    def build(g):
        x = g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1))
        return g.Mul(x, g.Sigmoid(x))

    assert "feature map" in reason_declined(sketched(build, opset=24), "fuse_swish")
