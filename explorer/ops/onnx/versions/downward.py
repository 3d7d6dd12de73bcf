"""Taking an op from the opset that changed it to the one before."""

import math
from functools import reduce

import numpy as np
from onnx import TensorProto

from explorer.errors import Decline
from explorer.ir import Value, is_float
from explorer.ops.onnx.versions import expansions, resizing
from explorer.ops.onnx.versions.call import Call, Rule, is_last_in_effect, reshaped_exactly, rules
from explorer.ops.onnx.versions.moves import LATE_REDUCTIONS, PLAIN_REDUCTIONS, SOFTMAXES, to_attributes
from explorer.ops.onnx.versions.negative_axes import NEGATIVE_AXES
from explorer.ops.onnx.versions.upward import refuse_scan, require_a_window
from explorer.ops.operands import contents
from explorer.ops.windows import Slide


def _without(name: str, *settings: str) -> Rule:
    def rule(call: Call) -> None:
        if call.attributes.get(name) in settings:
            raise call.refusal(f"has no {name}={call.attributes[name]}")

    return rule


def _same_shapes(call: Call) -> Value | None:
    if len(call.inputs) == 1 or all(v.shape is not None and v.shape == call.data.shape for v in call.inputs):
        return None
    if call.kind != "Sum":
        raise call.refusal("does not broadcast, and its inputs are not known to have one shape")
    return reduce(lambda total, value: call.out.op("Add", total, value), call.inputs)


def _compare_as_floats(call: Call) -> None:
    """A float64 holds every integer of up to 32 bits."""
    dtype = call.data.dtype
    if dtype is not None and dtype.kind in "iu" and dtype.itemsize <= 4:
        call.inputs = [call.out.op("Cast", value, to=TensorProto.DOUBLE) for value in call.inputs]


def _no_dilations(call: Call) -> None:
    if set(call.attributes.get("dilations", ())) == {1}:
        del call.attributes["dilations"]


def _average_pool(call: Call) -> None:
    require_a_window(call)
    _no_dilations(call)


def _no_indices(call: Call) -> None:
    call.drop_unread_outputs()
    call.attributes.pop("storage_order", None)


def _slice(call: Call) -> None:
    if any(step != 1 for step in call.constant(4, "steps")):
        raise call.refusal("has no steps")
    to_attributes(call)


def _top_k(call: Call) -> None:
    (call.attributes["k"],) = call.constant(1, "k")
    del call.inputs[1:]


def _as_float_attribute(value: Value) -> float | None:
    """The one number of a constant, if a float32 holds it exactly."""
    if not value.is_constant or value.tensor.size != 1:
        return None
    number = float(value.array.item())
    with np.errstate(over="ignore"):
        return number if float(np.float32(number)) == number or math.isnan(number) else None


def _clip(call: Call) -> Value | None:
    bounds = {name: value for slot, name in ((1, "min"), (2, "max")) if (value := call.input(slot))}
    numbers = {name: _as_float_attribute(value) for name, value in bounds.items()}
    if None in numbers.values():
        result = call.data
        for name, bound in bounds.items():
            result = call.out.op("Max" if name == "min" else "Min", result, bound)
        return result
    unbounded = {"min": -math.inf, "max": math.inf} if call.data.dtype == np.float64 else {}
    call.attributes |= unbounded | numbers
    del call.inputs[1:]
    return None


def _gemm_bias(call: Call) -> None:
    if not call.input(2):
        if not call.outputs:  # A pass would make the model larger.
            raise Decline(f"Gemm without a bias needs opset 11 and this model has {call.target}.")
        call.give(2, [0], call.dtype(), "bias")


def _pad(call: Call) -> None:
    if (value := call.input(2)) and call.attributes.get("mode", "constant") == "constant":
        if (number := _as_float_attribute(value)) is None:
            raise call.refusal(f"pads with a constant float32, and {value} is none")
        call.attributes["value"] = number
    to_attributes(call)


def _dropout(call: Call) -> None:
    if any(call.constant(2, "training mode")):
        raise call.refusal("has no training mode")
    call.drop_unread_outputs()
    call.attributes.pop("seed", None)
    if (ratio := call.input(1)) and ratio.is_constant:  # Outside training it has no effect.
        call.attributes["ratio"] = float(ratio.array.item())
    del call.inputs[1:]


def _exponent_of_the_same_type(call: Call) -> None:
    exponent, dtype = call.inputs[1], call.data.dtype
    if exponent.is_constant and is_float(dtype) and exponent.dtype != dtype:
        if not np.array_equal(exponent.array.astype(dtype), exponent.array):
            raise call.refusal(f"takes its exponent as {dtype}, which cannot hold {exponent}")
        call.give(1, exponent.array, call.dtype(), "exponent")


def _per_tensor(call: Call) -> None:
    if call.inputs[1].shape not in ((), (1,)):
        raise call.refusal(f"takes one scale for the whole tensor, and {call.inputs[1]} is {call.inputs[1].type}")
    call.attributes.pop("axis", None)


def _type_from_zero_point(call: Call) -> None:
    if call.input(2):
        call.attributes.pop("output_dtype", None)


def _reduction(call: Call) -> Value | None:
    to_attributes(call)
    if call.attributes.pop("noop_with_empty_axes", 0) and "axes" not in call.attributes:
        if call.kind not in f"ReduceSum {PLAIN_REDUCTIONS}".split():
            raise call.refusal("cannot reduce over no axis")
        return call.out.op("Identity", call.data)
    return None


def _softmax(call: Call) -> Value | None:
    """It will take in every axis from `axis` on, so that has to be the last."""
    axis = call.attributes.setdefault("axis", -1)
    if is_last_in_effect(call.data, axis):
        return None
    out, swap = call.out, list(range(call.rank()))
    swap[axis], swap[-1] = swap[-1], swap[axis]
    result = out.op(call.kind, out.op("Transpose", call.data, perm=swap, name="to_last"))
    return out.op("Transpose", result, perm=swap, name="from_last")


def _reshape(call: Call) -> Value | None:
    """Without allowzero a 0 copies the input's length, which is harmless where that is the length asked for."""
    if not call.attributes.pop("allowzero", 0):
        return None
    lengths, own = contents(call.inputs[1]), dict(enumerate(call.data.shape or ()))
    if lengths is not None and all(
        (isinstance(length, int) and length != 0) or (axis in own and length == own[axis])
        for axis, length in enumerate(lengths)
    ):
        return None
    if not call.outputs:  # A pass would make the model larger.
        raise call.refusal("reads a length of 0 as the length that the input has")
    return reshaped_exactly(call, *call.inputs)


def _shape(call: Call) -> Value | None:
    start, end = call.attributes.pop("start", 0), call.attributes.pop("end", None)
    if not start and end is None:
        return None
    end = np.iinfo(np.int64).max if end is None else end
    return call.out.op("Slice", call.out.op("Shape", call.data), [start], [end])


def _pad_all_axes(call: Call) -> None:
    if call.input(3):
        amounts = np.zeros((2, call.rank()), np.int64)
        amounts[:, list(call.constant(3, "axes"))] = np.reshape(call.constant(1, "pads"), (2, -1))
        call.give(1, amounts.ravel(), np.int64, "pads")
    del call.inputs[3:]


def _split(call: Call) -> None:
    """The last part may be shorter, which has to be spelled out."""
    count, axis = call.attributes.pop("num_outputs", 1), call.attributes.get("axis", 0)
    length = call.data.shape[axis] if call.data.shape else None
    if count == 1 or (isinstance(length, int) and length % count == 0):
        return
    if isinstance(length, int):
        part = math.ceil(length / count)
        call.give(1, [part] * (count - 1) + [length - part * (count - 1)], np.int64, "split")
        return
    out = call.out
    whole = out.op("Gather", out.op("Shape", call.data), [axis])
    full = out.op("Div", out.op("Add", whole, count - 1), count)
    last = out.op("Sub", whole, out.op("Mul", full, count - 1))
    call.inputs[1:] = [out.op("Concat", *[full] * (count - 1), last, axis=0)]


def _dft(call: Call) -> None:
    (call.attributes["axis"],) = call.constant(2, "axis") or (-2,)
    del call.inputs[2:]


def _grid_sample(call: Call) -> None:
    if call.rank(1 if call.data.rank is None else 0) != 4:
        raise call.refusal("samples only images, of rank 4")
    mode = call.attributes.get("mode", "linear")
    call.attributes["mode"] = f"bi{mode}" if mode in ("linear", "cubic") else mode


def _no_window_in_padding(call: Call) -> None:
    """Older opsets count a last window that starts in the padding. Without it, ceil_mode may have no effect at all."""
    attributes, sizes = call.attributes, [size for size in (call.data.shape or ())[2:] if isinstance(size, int)]
    count = len(attributes["kernel_shape"])
    if not attributes.get("ceil_mode") or len(sizes) != count or attributes.get("auto_pad", "").startswith("SAME"):
        return
    dilations, strides = (attributes.get(name, (1,) * count) for name in ("dilations", "strides"))
    kernels = [(kernel - 1) * gap + 1 for kernel, gap in zip(attributes["kernel_shape"], dilations, strict=True)]
    pads = attributes.get("pads", (0,) * 2 * count)
    slides = map(Slide, sizes, kernels, strides, pads[:count], pads[count:])
    if all(slide.length == slide._replace(ceil_mode=True).length for slide in slides):
        del attributes["ceil_mode"]


def _wide_indices(call: Call) -> None:
    if call.attributes.get("reduction") == "mean":
        raise call.refusal("has no reduction=mean")
    if call.inputs[1].dtype == np.int32:
        call.inputs[1] = call.out.op("Cast", call.inputs[1], to=TensorProto.INT64)


def _attention(call: Call) -> None:
    """An op that a pass adds is taken not to count on padding."""
    mask, keys = call.input(3), call.inputs[1].shape
    if call.outputs and mask and (call.input(4) or not (mask.shape and keys and mask.shape[-1] == keys[-2])):
        raise call.refusal(f"does not pad its mask, and {mask} is not known to cover every key")


def _mod(call: Call) -> None:
    if not call.attributes.get("fmod") and is_float(call.data.dtype):
        raise call.refusal("takes floats only with fmod=1")


def _gemm_of_matrices(call: Call) -> None:
    if call.data.rank not in (2, None):
        raise call.refusal(f"takes matrices, and {call.data} is {call.data.type}")


_EDITS = rules(
    ("Sum Mean Max Min", 8, _same_shapes),
    ("MaxPool", 8, _no_indices),
    ("Greater Less", 9, _compare_as_floats),
    ("Scan", 9, refuse_scan),
    ("Upsample", 9, resizing.scales_to_attribute),
    ("Dropout", 10, Call.drop_unread_outputs),
    ("MaxPool", 10, _no_dilations),
    ("Resize", 10, resizing.resize_to_upsample),
    ("Slice", 10, _slice),
    ("TopK", 10, _top_k),
    ("Clip", 11, _clip),
    ("Gemm", 11, _gemm_bias),
    ("Pad", 11, _pad),
    ("Resize", 11, resizing.imply_the_rounding),
    ("ScatterElements", 11, expansions.scatter),
    ("Dropout", 12, _dropout),
    ("Pow", 12, _exponent_of_the_same_type),
    ("QuantizeLinear DequantizeLinear", 13, _per_tensor),
    ("ReduceSum", 13, _reduction),
    ("Resize", 13, resizing.fill_left_out_inputs),
    ("Squeeze Unsqueeze Split", 13, to_attributes),
    (SOFTMAXES, 13, _softmax),
    ("Reshape", 14, _reshape),
    ("Shape", 15, _shape),
    (LATE_REDUCTIONS, 18, _reduction),
    ("LpPool", 18, _no_dilations),
    ("Pad", 18, _pad_all_axes),
    ("Resize", 18, resizing.spread_over_all_axes),
    ("ScatterElements ScatterND", 18, _without("reduction", "max", "min")),
    ("Split", 18, _split),
    ("AveragePool", 19, _average_pool),
    ("Pad", 19, _without("mode", "wrap")),
    ("Resize", 19, _without("coordinate_transformation_mode", "half_pixel_symmetric")),
    ("DFT", 20, _dft),
    ("GridSample", 20, _grid_sample),
    ("GroupNormalization", 21, expansions.group_norm),
    ("QuantizeLinear", 21, _type_from_zero_point),
    ("AveragePool MaxPool LpPool", 22, _no_window_in_padding),
    ("Attention", 24, _attention),
    ("Mod", 28, _mod),
    ("MeanVarianceNormalization", 29, expansions.mean_variance_norm),
    ("GatherND ScatterND", 29, _wide_indices),
    ("ScatterElements", 29, _without("reduction", "mean")),
    ("Gemm", 29, _gemm_of_matrices),
)
DOWNWARD = _EDITS | NEGATIVE_AXES | expansions.EXPANSIONS
