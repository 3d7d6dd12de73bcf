"""Arithmetic, padding and activations into TFLite's layers."""

import numpy as np
import pytest

import explorer
from tests import lite_models
from tests.lite_support import Net, op_types, parsed, rewritten, schema
from tests.support import reason_declined

LAYERS = {
    "CONV_2D": (lambda n, x: n.conv(x, padding="VALID"), 6),
    "grouped CONV_2D": (lambda n, x: n.conv(x, inputs=2, padding="VALID"), 6),
    "DEPTHWISE_CONV_2D": (lambda n, x: n.depthwise(x, padding="VALID"), 8),
    "TRANSPOSE_CONV": (
        lambda n, x: n.windowed("TRANSPOSE_CONV", n.ints([1, 10, 14, 6]), n.weight(6, 3, 3, 4), x, stride=2),
        6,
    ),
    "FULLY_CONNECTED": (lambda n, x: n.op("FULLY_CONNECTED", x, n.weight(6, 28), -1), 6),
}


def image():
    n = Net()
    return n, n.input(1, 5, 7, 4)


def activation_of(data):
    return parsed(data).subgraphs[0].operators[-1].builtinOptions.fusedActivationFunction


@pytest.mark.parametrize("op_type", ["MUL", "DIV", "ADD", "SUB"])
@pytest.mark.parametrize("layer", LAYERS)
def test_arithmetic_after_a_layer_goes_into_it_with_its_activation(layer, op_type):
    (n, x), (build, channels) = image(), LAYERS[layer]
    n.op(op_type, build(n, x), n.weight(channels), act="RELU")
    result = rewritten(n.bytes())
    assert (op_types(result), activation_of(result)) == ([layer.split()[-1]], schema.ActivationFunctionType.RELU)


@pytest.mark.parametrize("op_type", ["MUL", "DIV", "ADD", "SUB"])
@pytest.mark.parametrize("layer", LAYERS)
def test_arithmetic_before_a_layer_goes_into_it(layer, op_type):
    n, x = image()
    LAYERS[layer][0](n, n.op(op_type, x, n.weight(4)))
    if layer == "TRANSPOSE_CONV" and op_type in ("ADD", "SUB"):
        assert "pads its input" in reason_declined(n.bytes(), "fuse_add_conv")
    else:
        assert op_types(rewritten(n.bytes())) == [layer.split()[-1]]


def test_float16_weights_stay_float16():
    n, x = image()
    n.op("ADD", n.op("MUL", n.conv(x, dtype=np.float16), n.weight(6)), n.weight(6))
    result = rewritten(n.bytes(), tolerance=2e-3)
    model = parsed(result)
    stored = [each.type for each in model.subgraphs[0].tensors if model.buffers[each.buffer].data is not None]
    assert sorted(op_types(result)) == ["CONV_2D", "DEQUANTIZE", "DEQUANTIZE"]
    assert stored == [schema.TensorType.FLOAT16] * 2


def test_a_fused_float16_weight_is_one_tensor_in_the_step():
    n, x = image()
    n.op("MUL", n.conv(x, dtype=np.float16), n.constant(2))
    kernel, bias = explorer.load(n.bytes()).step().tensors
    assert (kernel.after.shape, bias.after.shape) == ((6, 3, 3, 4), (6,))
    np.testing.assert_array_equal(kernel.after, 2 * kernel.before)


DECLINED = {
    "fused RELU6": ("fuse_conv_mul", lambda n, x: n.op("MUL", n.conv(x, act="RELU6"), n.weight(6))),
    "fused RELU,": ("fuse_mul_conv", lambda n, x: n.conv(n.op("MUL", x, n.weight(4), act="RELU"))),
    "fused TANH": ("fuse_conv_mul", lambda n, x: n.op("MUL", n.conv(x), n.weight(6), act="TANH")),
    "the width (axis 2)": ("fuse_conv_mul", lambda n, x: n.op("MUL", n.conv(x), n.weight(7, 1))),
    "overflow float16": ("fuse_conv_mul", lambda n, x: n.op("MUL", n.conv(x, dtype=np.float16), n.constant(1e6))),
    "pads its input (SAME)": ("fuse_add_conv", lambda n, x: n.conv(n.op("ADD", x, n.weight(4)))),
    "has 4 channels": (
        "fuse_mul_conv",
        lambda n, x: n.op("FULLY_CONNECTED", n.op("MUL", x, n.weight(4)), n.weight(3, 7), -1),
    ),
    "not in rows": (
        "fuse_conv_mul",
        lambda n, x: n.op("MUL", n.op("FULLY_CONNECTED", x, n.weight(4, 4), -1, weightsFormat=1), n.weight(4)),
    ),
    "no scale to read that by": (
        "fuse_conv_mul",
        lambda n, x: n.op("MUL", n.op("FULLY_CONNECTED", x, n.constant(np.eye(4), np.uint8), -1), n.weight(4)),
    ),
    "along the height adds 0 in front and 1 behind": (
        "fuse_pad",
        lambda n, x: n.conv(n.pad(n.input(1, 6, 6, 4), 1, 1), stride=2, padding="VALID"),
    ),
    "known only at run time": (
        "fuse_pad",
        lambda n, x: n.conv(n.pad(n.input(1, -1, -1, 4), 0, 1), stride=2, padding="VALID"),
    ),
    "counts the zeros": ("fuse_pad", lambda n, x: n.pool("AVERAGE_POOL_2D", n.pad(x, 1, 1), padding="VALID")),
    "can win the maximum": ("fuse_pad", lambda n, x: n.pool("MAX_POOL_2D", n.pad(x, 1, 1), padding="VALID")),
    "would have to keep [0, 1]": ("fuse_activation", lambda n, x: n.op("RELU", n.conv(x, act="RELU_N1_TO_1"))),
    "also read by": ("fuse_activation", lambda n, x: n.op("ADD", n.op("RELU", y := n.conv(x)), y)),
    "float32 and 8 bits alone": (
        "fuse_activation",
        lambda n, x: n.op("RELU", n.op("ADD", *[n.input(3, dtype=np.int16)] * 2, dtype=np.int16), dtype=np.int16),
    ),
}


@pytest.mark.parametrize("cause", DECLINED)
def test_a_decline_names_its_cause(cause):
    (n, x), (pass_name, build) = image(), DECLINED[cause]
    build(n, x)
    assert cause in reason_declined(n.bytes(), pass_name)


@pytest.mark.parametrize(
    ("side", "amounts", "stride"), [(5, (1, 1), 1), (-1, (1, 1), 1), (6, (0, 1), 2), (5, (1, 1), 2), (5, (1, 2), 2)]
)
def test_padding_that_amounts_to_same_goes_into_the_layer(side, amounts, stride):
    n = Net()
    n.depthwise(n.pad(n.input(1, side, side, 4), *amounts), stride=stride, padding="VALID", act="RELU6")
    assert op_types(rewritten(n.bytes())) == ["DEPTHWISE_CONV_2D"]


def test_zeros_cannot_win_the_maximum_after_a_fused_relu():
    n, x = image()
    n.pool("MAX_POOL_2D", n.pad(n.conv(x, act="RELU"), 1, 1), padding="VALID")
    assert op_types(rewritten(n.bytes())) == ["CONV_2D", "MAX_POOL_2D"]


@pytest.mark.parametrize("activation", ["RELU", "RELU6", "RELU_N1_TO_1"])
@pytest.mark.parametrize(
    "build",
    [
        *(build for build, _ in LAYERS.values()),
        *(lambda n, x, name=name: n.op(name, x, n.input(4)) for name in ("ADD", "SUB", "MUL", "DIV")),
        *(lambda n, x, name=name: n.pool(name, x) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")),
    ],
)
def test_an_activation_goes_into_the_op_before_it(build, activation):
    n, x = image()
    n.op(activation, build(n, x))
    result = rewritten(n.bytes(), "fuse_activation")
    assert (len(op_types(result)), activation_of(result)) == (1, getattr(schema.ActivationFunctionType, activation))


@pytest.mark.parametrize(("fused", "after"), [("RELU", "RELU6"), ("RELU6", "RELU")])
def test_of_two_activations_the_tighter_stays(fused, after):
    n, x = image()
    n.op(after, n.conv(x, act=fused))
    assert activation_of(rewritten(n.bytes())) == schema.ActivationFunctionType.RELU6


def test_in_int8_padding_and_clamps_fuse_exactly_and_arithmetic_declines():
    data = lite_models.quantised()
    assert op_types(rewritten(data)) == ["CONV_2D", "MUL"]
    assert "is quantised (int8)" in reason_declined(data, "fuse_conv_mul")
    assert "quantised differently" in reason_declined(lite_models.quantised(relu_scale=0.25), "fuse_activation")
