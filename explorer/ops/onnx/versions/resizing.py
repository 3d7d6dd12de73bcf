"""Upsample and Resize across opsets, in both directions.

At opset 10, nearest rounds a position down along an axis that grows, and up along one that shrinks.
"""

import numpy as np

from explorer.ir import ABSENT, Value
from explorer.ops.onnx.versions.call import Call, known_elements

_TRANSFORM = "coordinate_transformation_mode"
_ROI, _SCALES, _SIZES = 1, 2, 3


def _is_nearest(call: Call) -> bool:
    return bool(call.attributes.get("mode", "nearest") == "nearest")


def _is_empty(value: Value | None) -> bool:
    return value is None or value.shape == (0,)


def list_scales(call: Call) -> None:
    attributes = call.attributes
    if "scales" not in attributes:
        attributes["scales"] = (1.0, 1.0, attributes.pop("height_scale"), attributes.pop("width_scale"))
    if attributes.get("mode") == "bilinear":
        attributes["mode"] = "linear"


def scales_to_input(call: Call) -> None:
    call.give(1, call.attributes.pop("scales"), np.float32, "scales")


def scales_to_attribute(call: Call) -> None:
    call.attributes["scales"] = call.constant(1, "scales")
    del call.inputs[1:]


def upsample_to_resize(call: Call) -> None:
    """Upsample only ever enlarges, so its rounding is known whatever the scales are."""
    call.kind = "Resize"
    if call.target > 10:
        call.inputs.insert(_ROI, ABSENT)
        call.attributes |= {_TRANSFORM: "asymmetric", "nearest_mode": "floor"}
        call.opset = 13


def resize_to_upsample(call: Call) -> None:
    if min(call.constant(1, "scales")) < 1:
        raise call.refusal("is Upsample, which cannot shrink")
    call.kind = "Upsample"


def name_the_rounding(call: Call) -> Value | None:
    out, scales = call.out, call.inputs[1]
    if _is_nearest(call):
        known = known_elements(scales)
        if known is None or min(known) < 1 < max(known):
            result = call.data
            for bound, rounding in (("Min", "ceil"), ("Max", "floor")):
                settings = {_TRANSFORM: "asymmetric", "nearest_mode": rounding}
                result = out.op("Resize", result, None, out.op(bound, scales, 1.0), name=rounding, **settings)
            return result
        call.attributes["nearest_mode"] = "floor" if min(known) >= 1 else "ceil"
    call.inputs.insert(_ROI, ABSENT)
    if call.target < 13:
        fill_left_out_inputs(call)
    return None


def imply_the_rounding(call: Call) -> None:
    attributes = call.attributes
    if attributes.get("mode") == "cubic":
        raise call.refusal("has no cubic mode")
    if not _is_empty(call.input(_SIZES)):
        _sizes_to_whole_scales(call)
    rounding = attributes.pop("nearest_mode", "round_prefer_floor")
    if _is_nearest(call):
        for scale in call.constant(_SCALES, "scales"):
            if scale != 1 and rounding != ("floor" if scale > 1 else "ceil"):
                raise call.refusal(f"cannot round by {rounding} at a scale of {scale:g}")
    for name in ("cubic_coeff_a", "exclude_outside", "extrapolation_value"):
        attributes.pop(name, None)
    call.inputs = [call.data, call.inputs[_SCALES]]


def _sizes_to_whole_scales(call: Call) -> None:
    """Any other scale is rounded, and may then give another length."""
    sizes, shape = call.constant(_SIZES, "sizes"), call.data.type.static_shape
    if not shape or not all(shape) or any(size % length for size, length in zip(sizes, shape, strict=True)):
        raise call.refusal(f"takes scales, and {list(sizes)} is no known multiple of the shape of {call.data}")
    call.give(_SCALES, np.floor_divide(sizes, shape), np.float32, "scales")


def drop_empty_inputs(call: Call) -> None:
    call.inputs[1:] = [ABSENT if _is_empty(value) else value for value in call.inputs[1:]]
    if call.attributes.get(_TRANSFORM) == "tf_half_pixel_for_nn":
        if not _is_nearest(call) or call.attributes.get("nearest_mode") != "floor":
            raise call.refusal("has no tf_half_pixel_for_nn")
        # This position is half a pixel further on, so its floor is that of half_pixel, rounded.
        call.attributes |= {_TRANSFORM: "half_pixel", "nearest_mode": "round_prefer_ceil"}


def fill_left_out_inputs(call: Call) -> None:
    for slot, role in ((_ROI, "roi"), (_SCALES, "scales")):
        if not call.input(slot):
            call.give(slot, [], np.float32, role)


def spread_over_all_axes(call: Call) -> None:
    axes = call.attributes.pop("axes", None)
    if axes is None:
        return
    if call.attributes.get(_TRANSFORM) == "tf_crop_and_resize":
        raise call.refusal("cannot crop along some axes only")
    rank, by_scales = call.rank(), _is_empty(call.input(_SIZES))
    slot, role, dtype = (_SCALES, "scales", "float32") if by_scales else (_SIZES, "sizes", "int64")
    given = dict(zip((axis % rank for axis in axes), call.constant(slot, role), strict=True))
    spread = [given.get(axis, 1 if by_scales else length) for axis, length in enumerate(call.data.shape or ())]
    if any(isinstance(length, str) for length in spread):
        raise call.refusal(f"needs a size for every axis, and {call.data} has open lengths")
    call.give(slot, spread, dtype, role)
