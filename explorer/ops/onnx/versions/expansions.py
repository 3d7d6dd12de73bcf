"""Ops spelled out, for the opsets that came before them."""

import math

import numpy as np
from onnx import TensorProto

from explorer.formats.onnx.tensors import TYPE_CODES
from explorer.ir import Value
from explorer.ops.affine import DEFAULT_EPSILON
from explorer.ops.onnx.versions.call import Call, reshaped_like, rules


def scatter(call: Call) -> None:
    call.kind = "Scatter"


def _typed_data(call: Call) -> Value:
    """The data, whose type the numbers beside it will take."""
    call.dtype()
    return call.data


def _constant_of_shape(call: Call) -> Value:
    fill = call.attributes["value"].array if "value" in call.attributes else np.float32(0)
    return call.out.op("Expand", np.reshape(fill, ()), call.data)


def _thresholded_relu(call: Call) -> Value:
    out, x = call.out, _typed_data(call)
    return out.op("Where", out.op("Greater", x, call.attributes.get("alpha", 1.0)), x, 0.0)


def _or_equal(call: Call) -> Value:
    out, inputs = call.out, call.inputs
    return out.op("Or", out.op(call.kind.removesuffix("OrEqual"), *inputs), out.op("Equal", *inputs))


def _integer_extreme(call: Call) -> Value | None:
    """Max, Min and Clip took only floats, when the comparisons took integers already."""
    if call.data.dtype is None or call.data.dtype.kind not in "iu" or not call.outputs:
        return None
    out, result = call.out, call.data
    for slot, other in enumerate(call.inputs[1:], start=1):
        if call.input(slot):
            is_floor = call.kind == "Max" or (call.kind == "Clip" and slot == 1)
            result = out.op("Where", out.op("Less" if is_floor else "Greater", result, other), other, result)
    return out.op("Identity", result) if result is call.data else result


def _celu(call: Call) -> Value:
    out, alpha = call.out, call.attributes.get("alpha", 1.0)
    if alpha <= 0:
        raise call.refusal("is spelled with Elu, which needs a positive alpha")
    return out.op("Mul", out.op("Elu", out.op("Div", _typed_data(call), alpha)), alpha)


def _hard_swish(call: Call) -> Value:
    return call.out.op("Mul", call.data, call.out.op("HardSigmoid", call.data, alpha=1 / 6, beta=0.5))


def _cast_like(call: Call) -> Value:
    return call.out.op("Cast", call.data, to=TYPE_CODES[call.dtype(1)])


def _mish(call: Call) -> Value:
    out, x = call.out, call.data
    return out.op("Mul", x, out.op("Tanh", out.op("Softplus", x)))


def _gelu(call: Call) -> Value:
    out, x = call.out, _typed_data(call)
    if call.attributes.get("approximate") == "tanh":
        cubic = out.op("Add", x, out.op("Mul", out.op("Pow", x, 3.0), 0.044715))
        gate = out.op("Tanh", out.op("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        gate = out.op("Erf", out.op("Div", x, math.sqrt(2)))
    return out.op("Mul", out.op("Mul", x, 0.5), out.op("Add", gate, 1.0))


def _swish(call: Call) -> Value:
    out, alpha = call.out, call.attributes.get("alpha", 1.0)
    return out.op("Mul", call.data, out.op("Sigmoid", out.op("Mul", _typed_data(call), alpha)))


def _widened(call: Call, x: Value) -> Value:
    """The statistics of a narrow type are taken in float32, where its squares fit."""
    return call.out.op("Cast", x, to=TensorProto.FLOAT) if call.dtype().itemsize < 4 else x


def _narrowed(call: Call, y: Value) -> Value:
    return call.out.op("Cast", y, to=TYPE_CODES[call.dtype()]) if call.dtype().itemsize < 4 else y


def standardized(call: Call, x: Value, axes: list[int], *, is_centred: bool) -> Value:
    out, x = call.out, _widened(call, x)
    if is_centred:
        x = out.op("Sub", x, out.op("ReduceMean", x, axes))
    variance = out.op("ReduceMean", out.op("Mul", x, x), axes)
    result = out.op("Div", x, out.op("Sqrt", out.op("Add", variance, call.attributes.get("epsilon", DEFAULT_EPSILON))))
    return _narrowed(call, result)


def layer_norm(call: Call) -> Value:
    call.drop_unread_outputs()
    axis = call.attributes.get("axis", -1)
    axes = list(range(axis, 0 if axis < 0 else call.rank()))
    result = standardized(call, call.data, axes, is_centred=call.kind == "LayerNormalization")
    result = call.out.op("Mul", result, call.inputs[1])
    return call.out.op("Add", result, call.inputs[2]) if call.input(2) else result


def mean_variance_norm(call: Call) -> Value:
    """Before it had an epsilon, runtimes divided by a variance of zero as it was."""
    out, x = call.out, _widened(call, call.data)
    axes = list(call.attributes.get("axes", (0, 2, 3))) or None
    x = out.op("Sub", x, out.op("ReduceMean", x, axes))
    deviation = out.op("Sqrt", out.op("ReduceMean", out.op("Mul", x, x), axes))
    return _narrowed(call, out.op("Div", x, out.op("Add", deviation, call.attributes.get("epsilon", 1e-9))))


def group_norm(call: Call) -> Value | None:
    """The older op of this name scales by group and not by channel, and is deprecated."""
    out, (x, scale, bias), groups = call.out, call.inputs, call.attributes["num_groups"]
    if not call.outputs and scale.shape == (groups,):
        return None
    channels, rank = (x.shape or (None, None))[1], call.rank()
    if not isinstance(channels, int):
        raise call.refusal(f"is spelled out, which needs the number of channels of {x}")
    spatial = list(range(3, rank + 1))
    grouped = out.op("Reshape", out.op("Unsqueeze", x, [1]), [0, groups, channels // groups, *[0] * len(spatial)])
    result = reshaped_like(call, standardized(call, grouped, [2, *spatial], is_centred=True), x)
    per_channel = [channels, *[1] * len(spatial)]
    result = out.op("Mul", result, out.op("Reshape", scale, per_channel))
    return out.op("Add", result, out.op("Reshape", bias, per_channel))


EXPANSIONS = rules(
    ("ConstantOfShape", 9, _constant_of_shape),
    ("ThresholdedRelu", 10, _thresholded_relu),
    ("GreaterOrEqual LessOrEqual", 12, _or_equal),
    ("Max Min Clip", 12, _integer_extreme),
    ("Celu", 12, _celu),
    ("HardSwish", 14, _hard_swish),
    ("CastLike", 15, _cast_like),
    ("LayerNormalization", 17, layer_norm),
    ("Mish", 18, _mish),
    ("Gelu", 20, _gelu),
    ("RMSNormalization", 23, layer_norm),
    ("Swish", 24, _swish),
)
