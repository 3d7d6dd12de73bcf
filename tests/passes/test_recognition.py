import pytest

from tests.support import op_counts, reason_declined, rewritten, sketched


def ramp(g, x, high=6.0):
    return g.Clip(g.Add(x, 3.0), 0.0, high)


def gelu(g, x, half=0.5):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0)), half)


def tanh_gelu(g, x):
    inner = g.Mul(0.7978845608, g.Add(x, g.Mul(0.044715, g.Pow(x, 3.0))))
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Tanh(inner)))


def normalised(g, x, mean=(-1,), variance=(-1,), power=2.0):
    centred = g.Sub(x, g.ReduceMean(x, list(mean)))
    return g.Div(centred, g.Sqrt(g.Add(g.ReduceMean(g.Pow(centred, power), list(variance)), 1e-5)))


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
