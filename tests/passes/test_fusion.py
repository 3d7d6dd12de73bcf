import ml_dtypes
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer
from explorer import Sketch
from tests.support import op_counts, reason_declined, rewritten, saved, sketched


@st.composite
def layers(draw):
    """A function that adds a layer to a sketch, and the shapes of its input and of one number a channel.

    Last comes what keeps a shift of its input, and one of its result, from going into it, if anything does.
    """
    kind = draw(st.sampled_from(["Conv", "ConvTranspose", "Gemm", "MatMul"]))
    has_bias, groups = draw(st.booleans()), draw(st.integers(1, 3))
    inputs, outputs = (groups * draw(st.integers(1, 3)) for _ in range(2))
    if kind == "MatMul":
        shape = (*draw(st.lists(st.integers(1, 3), max_size=3)), inputs)
        obstacles = ("", "") if len(shape) == 2 else ("matrices", "matrices")
        return (lambda g, x: g.MatMul(x, g.weight(inputs, outputs))), shape, (inputs,), (outputs,), obstacles
    if kind == "Gemm":
        flip_a, flip_b = draw(st.integers(0, 1)), draw(st.integers(0, 1))
        attributes = {"transA": flip_a, "transB": flip_b, "alpha": draw(st.sampled_from([1.0, -0.5])), "beta": 1.5}
        weight = (outputs, inputs) if flip_b else (inputs, outputs)
        shape, before, after = (inputs, 3) if flip_a else (3, inputs), (inputs, *[1] * flip_a), (outputs,)
    else:
        rank = draw(st.integers(1, 3))

        def each_axis(least, most, times=1):
            return draw(st.lists(st.integers(least, most), min_size=rank * times, max_size=rank * times))

        attributes = {
            "group": groups,
            "strides": each_axis(1, 2),
            "dilations": each_axis(1, 2),
            "pads": each_axis(0, 1, 2),
        }
        weight = (*((outputs, inputs // groups) if kind == "Conv" else (inputs, outputs // groups)), *each_axis(1, 3))
        shape, before, after = (2, inputs, *[5] * rank), (inputs, *[1] * rank), (outputs, *[1] * rank)

    def add(g, x):
        return g.op(kind, x, g.weight(*weight), *[g.weight(outputs)] * has_bias, **attributes)

    is_padded = kind == "ConvTranspose" or any(attributes.get("pads", ()))
    return add, shape, before, after, ("pads" if is_padded else "", "")


@given(layers(), st.sampled_from(["Mul", "Div"]), st.booleans(), st.booleans())
def test_a_scale_on_either_side_goes_into_any_layer(layer, kind, is_scalar, is_before):
    add, shape, before, after, _ = layer
    g = Sketch()
    scale = g.weight(*(() if is_scalar else before if is_before else after), between=(0.3, 3))
    x = g.input(*shape)
    ex = rewritten(g.model(add(g, g.op(kind, x, scale)) if is_before else g.op(kind, add(g, x), scale)))
    assert len(ex.nodes) == 1


@given(layers(), st.sampled_from(["Add", "Sub"]), st.booleans(), st.booleans())
def test_a_shift_is_fused_exactly_where_nothing_is_in_its_way(layer, kind, is_swapped, is_before):
    add, shape, before, after, obstacles = layer
    g = Sketch()

    def shift(y):
        return g.op(kind, *(y, g.weight(*(before if is_before else after)))[:: -1 if is_swapped else 1])

    ex = rewritten(g.model(add(g, shift(g.input(*shape))) if is_before else shift(add(g, g.input(*shape)))))
    if obstacle := obstacles[0] if is_before else obstacles[1]:
        assert len(ex.nodes) == 2
        assert obstacle in ex.declined()[0].reason
    else:
        assert len(ex.nodes) == 1


def conv(g, x=None, **attributes):
    return g.Conv(x or g.input(1, 4, 4, 4), g.weight(4, 4, 3, 3, name="W"), g.weight(4), name="conv", **attributes)


def batch_norm(g, x, channels=4, **attributes):
    return g.BatchNormalization(x, *(g.weight(channels, between=(0.5, 2)) for _ in range(4)), **attributes)


SAME = {"pads": [1, 1, 1, 1]}


def second_reader(g):
    y = conv(g)
    return g.Add(g.Mul(y, 2.0), y, name="skip")


def inner_output(g):
    y = conv(g)
    return g.Mul(y, 2.0), y


def captured(g):
    y = conv(g)
    branches = {name: g.body(lambda: g.Neg(y)) for name in ("then_branch", "else_branch")}
    return g.Mul(y, 2.0), g.If(g.input(dtype=bool), name="choice", **branches)


def quantized(g):
    weight = g.DequantizeLinear(np.ones((4, 4, 1, 1), np.int8), 0.1)
    return g.Mul(g.Conv(g.input(1, 4, 4, 4), weight), 2.0)


def large_and_shared(g):
    x, weight = g.input(1, 600), g.weight(600, 600)
    return g.Mul(g.MatMul(x, weight), 2.0), g.MatMul(g.Relu(x), weight)


def padded(g, amounts=(0, 0, 1, 1, 0, 0, 1, 1), fill=0.0, **attributes):
    return g.Pad(g.input(1, 4, 4, 4), list(amounts), fill, **attributes)


def squared(g):
    y = g.Transpose(g.MatMul(g.input(3, 3), g.weight(3, 3)))
    return g.Mul(g.MatMul(y, y), 2.0)


POOL = {"kernel_shape": [3, 3]}
DECLINES = [
    ("fuse_conv_mul", "runs along the width (axis 3)", lambda g: g.Mul(conv(g, **SAME), g.weight(4))),
    ("fuse_conv_mul", "runs along the rows", lambda g: g.Mul(g.MatMul(g.input(3, 3), g.weight(3, 3)), g.weight(3, 1))),
    ("fuse_conv_mul", "raise the rank", lambda g: g.Mul(conv(g), g.weight(1, 1, 1, 1, 1))),
    ("fuse_conv_mul", "widens", lambda g: g.Mul(g.MatMul(g.input(3, 3), g.weight(3, 1)), g.weight(3))),
    ("fuse_conv_mul", "also read by Add skip", second_reader),
    ("fuse_conv_mul", "also a graph output", inner_output),
    ("fuse_conv_mul", "If choice (inside its body)", captured),
    (
        "fuse_conv_mul",
        "weight k is a model input",
        lambda g: g.Mul(g.MatMul(g.input(3, 3), g.input(3, 3, name="k")), 2.0),
    ),
    ("fuse_conv_mul", "quantised", quantized),
    ("fuse_conv_mul", "fold_limit=1440000", large_and_shared),
    ("fuse_conv_mul", "NaN or infinity", lambda g: g.Mul(conv(g), np.inf)),
    ("fuse_conv_mul", "folded first", lambda g: g.Mul(conv(g), g.Sqrt(2.0))),
    ("fuse_conv_mul", "a matrix is needed", lambda g: g.Mul(g.MatMul(g.input(2, 3, 3), g.weight(2, 3, 3)), 2.0)),
    ("fuse_conv_mul", "floating-point", lambda g: g.Mul(g.MatMul(g.input(2, 2, dtype="int64"), [[1, 2], [3, 4]]), 2)),
    ("fuse_conv_div", "holds a zero", lambda g: g.Div(conv(g), 0.0)),
    ("fuse_conv_add", "runs along", lambda g: g.Add(conv(g), g.weight(2, 2))),
    ("fuse_conv_add", "only matrices", lambda g: g.Sub(g.MatMul(g.input(2, 3, 3), g.weight(3, 3)), 1.0)),
    ("fuse_conv_batch_norm", "training mode", lambda g: batch_norm(g, conv(g), training_mode=1, outputs=3)[0]),
    ("fuse_conv_batch_norm", "axis 2", lambda g: batch_norm(g, g.MatMul(g.input(2, 4, 4), g.weight(4, 4)))),
    ("fuse_mul_conv", "widens", lambda g: conv(g, g.Mul(g.input(1, 1, 4, 4), g.weight(4, 1, 1)))),
    ("fuse_mul_conv", "the height", lambda g: conv(g, g.Mul(g.input(1, 4, 4, 4), g.weight(4, 1)))),
    ("fuse_div_conv", "holds a zero", lambda g: conv(g, g.Div(g.input(1, 4, 4, 4), 0.0))),
    ("fuse_add_conv", "pads [1, 1, 1, 1]", lambda g: conv(g, g.Add(g.input(1, 4, 4, 4), 1.0), **SAME)),
    ("fuse_add_conv", "SAME_LOWER", lambda g: conv(g, g.Add(g.input(1, 4, 4, 4), 1.0), auto_pad="SAME_LOWER")),
    ("fuse_add_conv", "between its cells", lambda g: g.ConvTranspose(g.Add(g.input(1, 2, 4), 1.0), g.weight(2, 2, 2))),
    ("fuse_add_conv", "only matrices", lambda g: g.MatMul(g.Add(g.input(2, 3, 3), 1.0), g.weight(3, 3))),
    ("fuse_batch_norm_conv", "pads", lambda g: conv(g, batch_norm(g, g.input(1, 4, 4, 4)), **SAME)),
    ("fuse_mul_add_conv", "holds a zero", lambda g: conv(g, g.Add(g.Mul(g.input(1, 4, 4, 4), 0.0), 1.0), **SAME)),
    ("fuse_conv_add_mul", "rows", lambda g: g.Mul(g.Add(g.MatMul(g.input(3, 3), g.weight(3, 3)), 1.0), g.weight(3, 1))),
    ("fuse_matmul_add", "only matrices", lambda g: g.Add(g.MatMul(g.input(2, 3, 3), g.weight(3, 3)), 1.0)),
    ("fuse_matmul_add", "only for floats", lambda g: g.Add(g.MatMul(g.input(1, 1, dtype="int64"), [[1]]), 1)),
    ("fuse_matmul_add", "may widen", lambda g: g.Add(g.MatMul(g.input(1, 3), g.weight(3, 3)), g.weight(2, 3))),
    ("fuse_matmul_add", "may widen", lambda g: g.Add(g.MatMul(g.input("n", 3), g.weight(3, 3)), g.weight(2, 3))),
    ("fuse_scale_upstream", "scaled both times", squared),
    (
        "fuse_scale_downstream",
        "raise the rank",
        lambda g: conv(g, g.Transpose(g.Mul(g.input(4, 4, 4), [[[[2.0]]]]), perm=[0, 1, 3, 2])),
    ),
    ("fuse_pad", "reflect mode", lambda g: conv(g, padded(g, mode="reflect"))),
    ("fuse_pad", "pads with 1", lambda g: conv(g, padded(g, fill=1.0))),
    ("fuse_pad", "crops", lambda g: conv(g, padded(g, (0, 0, -1, 0, 0, 0, 1, 0)))),
    ("fuse_pad", "pads axis 0", lambda g: conv(g, padded(g, (1, 0, 0, 0, 0, 0, 0, 0)))),
    (
        "fuse_pad",
        "at run time",
        lambda g: g.declare(conv(g, g.Pad(g.input(1, 4, 4, 4), g.input(8, dtype="int64"))), 1, 4, 4, 4),
    ),
    ("fuse_pad", "can win the maximum", lambda g: g.MaxPool(padded(g), **POOL)),
    ("fuse_pad", "indices", lambda g: g.MaxPool(padded(g, fill=-np.inf), outputs=2, **POOL)),
    ("fuse_pad", "ceil_mode", lambda g: g.AveragePool(padded(g), ceil_mode=1, **POOL)),
    ("fuse_pad", "smaller than its window", lambda g: g.AveragePool(padded(g), kernel_shape=[1, 1], strides=[2, 2])),
    ("fuse_pad", "cannot say both", lambda g: g.AveragePool(padded(g), **POOL, **SAME)),
    ("fuse_norm_mul", "the width", lambda g: g.Mul(batch_norm(g, g.input(1, 4, 4, 4)), g.weight(4))),
    (
        "fuse_norm_add",
        "statistics",
        lambda g: g.Add(g.LayerNormalization(g.input(2, 4), g.weight(4), outputs=3)[0], 1.0),
    ),
    (
        "fuse_norm_add",
        "one weight for each",
        lambda g: g.Add(g.LayerNormalization(g.input(2, 4), g.weight(1)), g.weight(4)),
    ),
    ("fuse_affine_norm", "the width", lambda g: batch_norm(g, g.Mul(g.input(1, 4, 4, 4), g.weight(4)))),
    ("merge_scales", "overflow float32", lambda g: g.Mul(g.Mul(g.input(3), 1e30), 1e30)),
    ("merge_scales", "underflow float32", lambda g: g.Mul(g.Mul(g.input(3), 1e-30), 1e-30)),
    ("merge_scales", "shape [600, 600]", lambda g: g.Mul(g.Mul(g.input(1), g.weight(600, 1)), g.weight(600))),
    ("merge_scales", "floating-point", lambda g: g.Div(g.Div(g.input(3, dtype="int64"), 2), 3)),
    ("merge_shifts", "rounds x", lambda g: g.Sub(g.Add(g.input(3), 12582912.0), 12582912.0)),
    ("merge_shifts", "guard against a zero", lambda g: g.Add(g.Sub(1.0, g.input(3)), 1e-9)),
    ("merge_affine", "holds a zero", lambda g: g.Div(g.Add(g.Mul(g.input(3), 2.0), 1.0), 0.0)),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), DECLINES)
def test_declines(pass_name, words, build):
    assert words in reason_declined(sketched(build), pass_name)


@pytest.mark.parametrize(("scale", "word"), [(60000.0, "overflow float16"), (1e-7, "underflow float16")])
def test_a_weight_that_float16_cannot_hold_is_declined(scale, word):
    model = sketched(
        lambda g: g.Mul(g.MatMul(g.input(1, 2), [[3.0], [0.3]] if scale > 1 else [[0.3], [0.2]]), scale),
        dtype="float16",
    )
    assert word in reason_declined(model, "fuse_conv_mul")


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_weights_are_computed_wide_and_rounded_once(dtype):
    model = sketched(lambda g: batch_norm(g, conv(g)), dtype=dtype, opset=22)
    weight, _, gamma, _, _, variance = (onnx.numpy_helper.to_array(t).astype(float) for t in model.graph.initializer)
    ex = explorer.load(model).run()
    onnx.checker.check_model(saved(ex), full_check=True)
    expected = weight * (gamma / np.sqrt(variance + 1e-5))[:, None, None, None]
    np.testing.assert_array_equal(ex.steps[0].tensors[0].after, expected.astype(dtype), strict=True)


def test_float16_agrees_with_the_runtime():
    model = sketched(lambda g: g.Mul(batch_norm(g, conv(g)), g.weight(4, 1, 1)), dtype="float16")
    assert op_counts(rewritten(model)) == {"Conv": 1}


def test_a_shared_weight_stays_right_for_its_other_reader():
    g = Sketch()
    x, weight = g.input(2, 3), g.weight(3, 3)
    assert op_counts(rewritten(g.model(g.Mul(g.MatMul(x, weight), 2.0), g.MatMul(g.Relu(x), weight))))["Mul"] == 0


def test_a_scale_passes_a_shift_to_enter_a_padded_layer():
    model = sketched(lambda g: conv(g, g.Add(g.Mul(g.input(1, 4, 4, 4), g.weight(4, 1, 1)), 1.0), **SAME))
    assert op_counts(rewritten(model)) == {"Add": 1, "Conv": 1}


def test_attention_loses_its_division():
    g = Sketch()
    x = g.input(1, "n", 8)

    def heads(order):
        return g.Transpose(g.Reshape(g.Add(g.MatMul(x, g.weight(8, 8)), g.weight(8)), [0, 0, 2, 4]), perm=order)

    assert "Div" not in op_counts(rewritten(g.model(g.Div(g.MatMul(heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), 2.0))))


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g.MaxPool(padded(g, fill=-np.inf), **POOL),
        lambda g: g.MaxPool(g.Pad(g.Relu(g.input(1, 2, 4, 4)), [0, 0, 1, 1, 0, 0, 1, 1]), **POOL),
        lambda g: g.AveragePool(padded(g), **POOL),
        lambda g: conv(g, g.Pad(g.input(1, 4, 4, 4), [1, 2], None, [-1]), **SAME),
    ],
)
def test_pad_is_fused(build):
    assert "Pad" not in op_counts(rewritten(sketched(build)))


def test_a_pool_keeps_its_pad_where_the_padded_axis_may_be_empty():
    def pooled(g, x):
        return g.AveragePool(g.Pad(x, [0, 0, 2, 0, 0, 2]), kernel_shape=[3])

    assert "may be empty" in reason_declined(sketched(lambda g: pooled(g, g.input(1, 2, "n"))), "fuse_pad")
    after_conv = sketched(lambda g: pooled(g, g.Relu(g.Conv(g.input(1, 2, "n"), g.weight(2, 2, 3)))))
    assert rewritten(after_conv, "fuse_pad").steps
