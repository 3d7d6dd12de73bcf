"""Taking an op to the opset that changed it, from the one before."""

import numpy as np
import onnx

from explorer.ir import Value
from explorer.ops.onnx.operands import lacks_a_window
from explorer.ops.onnx.versions import resizing
from explorer.ops.onnx.versions.call import Call, is_last_in_effect, reshaped_like, rules
from explorer.ops.onnx.versions.moves import LATE_REDUCTIONS, SOFTMAXES, to_inputs

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def _concat(call: Call) -> None:
    call.attributes.setdefault("axis", 1)


def _cast(call: Call) -> None:
    name = call.attributes.get("to")
    if name in onnx.TensorProto.DataType.keys():  # noqa: SIM118
        call.attributes["to"] = onnx.TensorProto.DataType.Value(name)


def _align_second_input(call: Call, axis: int) -> None:
    """Broadcasting now lines up the last axes, where it used to start at `axis`."""
    rank, own = call.rank(), call.rank(1)
    missing = rank - (axis + rank if axis < 0 else axis) - own
    if missing < 0:
        raise call.refusal(f"cannot line {call.inputs[1]} up with axis {axis} of {call.data}")
    if missing:
        call.inputs[1] = call.out.op("Unsqueeze", call.inputs[1], list(range(own, own + missing)))


def _is_single(value: Value) -> bool:
    return value.shape is not None and all(length == 1 for length in value.shape)


def _broadcast(call: Call) -> None:
    axis = call.attributes.pop("axis", None)
    if axis is not None and call.attributes.get("broadcast") and not _is_single(call.inputs[1]):
        _align_second_input(call, axis)


def _prelu(call: Call) -> None:
    """A list of slopes had one for each channel."""
    if not _is_single(call.inputs[1]) and call.rank(1) == 1 and call.rank() > 2:
        _align_second_input(call, 1)


def _inference_only(call: Call) -> None:
    if not call.attributes.pop("is_test", 1):
        raise call.refusal("cannot be told to train, as is_test=0 does")


def _batch_norm(call: Call) -> None:
    if any(value.name for value in call.outputs[1:]):
        raise call.refusal("gives other statistics in training")
    call.drop_unread_outputs()


def _dropout(call: Call) -> None:
    call.drop_unread_outputs()
    if "ratio" in call.attributes:
        call.give(1, call.attributes.pop("ratio"), np.float32, "ratio")


def _top_k(call: Call) -> None:
    call.give(1, [call.attributes.pop("k")], np.int64, "k")


def _clip(call: Call) -> None:
    for slot, name, default in ((1, "min", -_LARGEST_FLOAT32), (2, "max", _LARGEST_FLOAT32)):
        if name in call.attributes or call.data.dtype == np.float64:
            call.give(slot, call.attributes.pop(name, default), call.dtype(), name)


def _pad(call: Call) -> None:
    to_inputs(call)
    if value := call.attributes.pop("value", 0):
        call.give(2, value, call.dtype(), "value")


def _scatter(call: Call) -> None:
    call.kind = "ScatterElements"


def _softmax(call: Call) -> Value | None:
    """It took in every axis from `axis` on, and now takes that one alone."""
    axis = call.attributes.setdefault("axis", 1)
    if is_last_in_effect(call.data, axis):
        return None
    rows = call.out.op("Flatten", call.data, axis=axis)
    return reshaped_like(call, call.out.op(call.kind, rows, axis=1), call.data)


def _split(call: Call) -> None:
    if not call.input(1):
        call.attributes["num_outputs"] = len(call.outputs)


def _dft(call: Call) -> None:
    call.give(2, call.attributes.pop("axis", 1), np.int64, "axis")


def _grid_sample(call: Call) -> None:
    call.attributes["mode"] = call.attributes.get("mode", "bilinear").removeprefix("bi")


def _group_norm(call: Call) -> None:
    """The scale and the bias had a number for each group, and now have one for each channel."""
    groups, channels = call.attributes["num_groups"], (call.data.shape or (None, None))[1]
    if not isinstance(channels, int):
        raise call.refusal(f"needs the number of channels of {call.data}, which is unknown")
    for slot in (1, 2):
        if call.inputs[slot].shape != (channels,):
            group_of_channel = np.repeat(np.arange(groups, dtype=np.int64), channels // groups)
            call.inputs[slot] = call.out.op("Gather", call.inputs[slot], group_of_channel)


def refuse_scan(call: Call) -> None:
    raise call.refusal("cannot be respelled, as it has a batch axis at opset 8 and none after")


def require_a_window(call: Call) -> None:
    """Where a window overhangs the whole input, onnxruntime divides by all of it up to opset 18, and not after."""
    attributes, sizes = call.attributes, (call.data.shape or ())[2:]
    is_affected = attributes.get("count_include_pad") and not attributes.get("ceil_mode")
    if is_affected and len(sizes) == len(attributes["kernel_shape"]) and lacks_a_window(attributes, sizes):
        raise call.refusal(f"averages differently over {call.data}, which is shorter than its window")


UPWARD = rules(
    ("Concat", 4, _concat),
    ("Reshape", 5, to_inputs),
    ("Cast", 6, _cast),
    ("Add Sub Mul Div Pow And Or Xor Equal Greater Less", 7, _broadcast),
    ("PRelu", 7, _prelu),
    ("BatchNormalization Dropout", 7, _inference_only),
    ("Upsample", 7, resizing.list_scales),
    ("Upsample", 9, resizing.scales_to_input),
    ("Scan", 9, refuse_scan),
    ("Upsample", 10, resizing.upsample_to_resize),
    ("Dropout", 10, Call.drop_unread_outputs),
    ("Slice", 10, to_inputs),
    ("TopK", 10, _top_k),
    ("Clip", 11, _clip),
    ("Pad", 11, _pad),
    ("Resize", 11, resizing.name_the_rounding),
    ("Scatter", 11, _scatter),
    ("Dropout", 12, _dropout),
    ("Resize", 13, resizing.drop_empty_inputs),
    ("Squeeze Unsqueeze Split ReduceSum", 13, to_inputs),
    (SOFTMAXES, 13, _softmax),
    ("BatchNormalization", 14, _batch_norm),
    (LATE_REDUCTIONS, 18, to_inputs),
    ("Split", 18, _split),
    ("AveragePool", 19, require_a_window),
    ("DFT", 20, _dft),
    ("GridSample", 20, _grid_sample),
    ("GroupNormalization", 21, _group_norm),
)
