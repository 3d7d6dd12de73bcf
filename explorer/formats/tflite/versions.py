"""The version that an op must declare, and the release of the runtime that first had it.

These are the converter's rules (`op_version.cc` and `runtime_version.cc`), for the ops that a rewrite can add or give
other types, ranks or options.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from explorer.ir import ValueType

Release = tuple[int, ...]


class OpSignature(NamedTuple):
    """What an op's version depends on. Inputs that are left out are not listed."""

    op_type: str
    inputs: Sequence[ValueType]
    outputs: Sequence[ValueType]
    attributes: Mapping[str, Any]


def _float8(version: int) -> dict[str, int]:
    return {"float8_e4m3fn": version, "float8_e5m2": version}


_EIGHT_THEN_SIXTEEN = {"int8": 2, "int16": 3}
_BY_TYPE = {
    "ABS": {"int8": 2, "uint8": 2, "int16": 4, "int32": 5},
    "ADD": {"int8": 2, "int64": 4, "int16": 5, "float16": 6},
    "BROADCAST_TO": {"int8": 3, "int16": 3, **_float8(4), "float16": 5},
    "CAST": {"uint32": 2, "int8": 3, "uint16": 4, "float16": 5, "float64": 5, "bfloat16": 7, "int2": 8, "uint4": 8}
    | _float8(9),
    "CONCATENATION": _EIGHT_THEN_SIXTEEN | {"uint32": 4, "int4": 5, "float16": 6, **_float8(7)},
    "DEQUANTIZE": {"int8": 2, "int16": 3, "float16": 3},
    "EQUAL": {"int8": 2, "object": 3, "int16": 5},
    "GELU": {"int8": 2, "uint8": 2, "float16": 3},
    "GREATER": {"int8": 2, "float16": 3},
    "LEAKY_RELU": {"int16": 2},
    "MUL": {"int8": 2, "int64": 5, "complex64": 6, "int16": 7, "uint32": 7, "float16": 8},
    "RELU": _EIGHT_THEN_SIXTEEN | {"uint8": 2},
    "SIGN": {"int32": 2},
    "SQUEEZE": {"object": 2},
    "SUB": {"int8": 2, "int64": 4},
    "TILE": {"object": 2, "int8": 3},
    "TRANSPOSE": {"int8": 2, "bool": 3, "int16": 5, "int4": 7, "bfloat16": 8, "float16": 9},
    **{op_type: {"float16": 2} for op_type in ("COS", "SIN")},
    **{op_type: {"int8": 2, "int16": 2} for op_type in ("EXP", "LOG", "SQRT")},
    **{op_type: {"int8": 2} for op_type in ("LESS_EQUAL", "SQUARED_DIFFERENCE")},
    **{op_type: {"int8": 2, "int16": 4} for op_type in ("MAXIMUM", "MINIMUM")},
    **dict.fromkeys(("PAD", "PADV2"), _EIGHT_THEN_SIXTEEN | {"bool": 5, **_float8(6)}),
    **dict.fromkeys(
        ("BATCH_MATMUL", "GREATER_EQUAL", "LESS", "LOGISTIC", "RELU6", "RSQRT", "TANH"), _EIGHT_THEN_SIXTEEN
    ),
}
"""By the type of the first input. For CAST the result's counts too."""

_CONVERTED_BY_TYPE = {
    "FILL": {"bool": 2},
    "GATHER": {"bool": 3},
    "GATHER_ND": {"bool": 5},
    "RANGE": {"int64": 2},
    "SPLIT": {"int32": 3},
    "STRIDED_SLICE": {"bool": 3},
}

_BY_RANK = {"TRANSPOSE": {5: 4, 6: 6, 7: 8}, "PAD": {5: 4}, "PADV2": {5: 4}}
"""The version that each rank, and any above it, needs."""

_BROADCASTS_FIVE_AXES = {"SUB": 3, "DIV": 2, "MAXIMUM": 3, "MINIMUM": 3}
_QUANTIZED_INT16 = {"ABS": 3, "ADD": 1, "MUL": 4}
"""These kernels are older than the ones for plain int16."""
_ANY_INT16_SCALE = {"ADD": 3, "SUB": 5}
"""For scales that need not be powers of two."""

_RELEASES = {
    "ABS": "1.13 2.4 2.5 2.6 2.12",
    "ADD": "1.5 1.14 2.4 2.6 2.13",
    "BATCH_MATMUL": "2.3 2.3 2.4 2.5",
    "BROADCAST_TO": "2.5 2.5 2.5",
    "CAST": "1.5 2.7 2.8 2.9 2.12 2.15 2.17 2.21",
    "CONCATENATION": "1.5 1.14 2.3 2.14 2.21",
    "DEQUANTIZE": "1.13.1 1.14 1.15",
    "DIV": "1.6 2.3",
    "EQUAL": "1.14 1.14 2.3 2.13 2.21",
    "EXP": "1.7 2.12",
    "EXPAND_DIMS": "1.10",
    "GELU": "2.9 2.9",
    "HARD_SWISH": "1.15",
    "LEAKY_RELU": "1.13.1 2.3",
    "LOG": "1.14 2.15",
    "MUL": "1.5 1.14 1.15 2.3 2.6 2.11 2.13",
    "PAD": "1.5 1.14 2.4 2.6 2.20",
    "PADV2": "1.9 1.14 2.4 2.6 2.20",
    "POW": "1.10",
    "PRELU": "1.8",
    "RELU": "1.5 2.1 2.5",
    "RELU6": "1.5 1.14 2.5",
    "RELU_0_TO_1": "2.10",
    "RSQRT": "1.10 2.5 2.15",
    "SIGN": "2.11 2.12",
    "SQRT": "1.10 2.21",
    "SQUARE": "1.12",
    "SQUARED_DIFFERENCE": "1.13.1 2.5",
    "SQUEEZE": "1.6 2.5",
    "SUB": "1.6 1.14 2.3 2.4 2.4",
    "TILE": "1.10.1 2.2 2.8",
    "TRANSPOSE": "1.6 1.14 1.15 2.3 2.4 2.12 2.14.4",
    "TRANSPOSE_CONV": "1.9 2.2 2.3 2.13",
    **dict.fromkeys(("CEIL", "COS", "ELU", "ROUND"), "1.14"),
    **dict.fromkeys(("FLOOR", "NEG", "SIN"), "1.9"),
    **dict.fromkeys(("GREATER", "LESS_EQUAL"), "1.14 1.14"),
    **dict.fromkeys(("GREATER_EQUAL", "LESS"), "1.14 1.14 2.13"),
    **dict.fromkeys(("LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR"), "1.11"),
    **dict.fromkeys(("LOGISTIC", "TANH"), "1.14 1.14 2.3"),
    **dict.fromkeys(("MAXIMUM", "MINIMUM"), "1.14 1.14 2.3 2.3"),
    **dict.fromkeys(("RELU_N1_TO_1", "RESHAPE"), "1.5"),
}
"""The release for each version of an op, from version 1 on."""
_NEWEST_RELEASE = "2.22"
"""The converter's list ends with this release, so a version that it lacks needs at least that."""


@cache
def _name(dtype: np.dtype | None) -> str:
    """numpy works it out anew each time."""
    return str(dtype)


def needed_version(op: OpSignature) -> int:
    return max([_version_for_type(op), *_versions_for_features(op)]) if op.inputs and op.outputs else 1


def _version_for_type(op: OpSignature) -> int:
    first, by_type = op.inputs[0], _BY_TYPE.get(op.op_type, {})
    source, target = _name(first.dtype), _name(op.outputs[0].dtype)
    if op.op_type == "CAST":
        version = max(by_type.get(source, 1), by_type.get(target, 1))
        if source in ("int2", "int4", "uint4") and target not in ("int2", "int4", "uint4", *_float8(9)):
            return max(version, 6 if target == "float32" else 10)
        return version
    if source == "int16" and first.quantization and op.op_type in _QUANTIZED_INT16:
        return _QUANTIZED_INT16[op.op_type]
    return by_type.get(source, 1)


def _versions_for_features(op: OpSignature) -> Iterator[int]:
    rank = max(len(each.shape or ()) for each in op.inputs)
    yield from (version for least, version in _BY_RANK.get(op.op_type, {}).items() if rank >= least)
    if rank > 4 and op.inputs[0].shape != op.inputs[-1].shape:
        yield _BROADCASTS_FIVE_AXES.get(op.op_type, 1)
    if _name(op.inputs[0].dtype) == "int16" and not op.attributes.get("pot_scale_int16", True):
        yield _ANY_INT16_SCALE[op.op_type]
    if op.op_type == "MUL" and _scales_up(op):
        yield 3
    if op.op_type == "TRANSPOSE_CONV" and len(op.inputs) == 4:
        yield 3
    if op.op_type == "TRANSPOSE_CONV" and op.attributes["fused_activation_function"] != "NONE":
        yield 4
    if op.op_type == "BROADCAST_TO":
        yield 2  # Its first version was withdrawn.


def converted_version(op: OpSignature) -> int:
    """For an op made from ONNX's, which may be of further types. It is never quantised."""
    data = op.inputs[1 if op.op_type in ("SPLIT", "FILL") else 0]
    by_type = _CONVERTED_BY_TYPE.get(op.op_type, {}).get(str(data.dtype), 1)
    return max(needed_version(op), by_type, _converted_version_for_features(op))


def _converted_version_for_features(op: OpSignature) -> int:
    options, shapes = op.attributes, [each.shape or () for each in op.inputs]
    match op.op_type:
        case "CONV_2D" if shapes[0][-1] != shapes[1][-1]:  # It has groups.
            return 6
        case "DEPTHWISE_CONV_2D" if options["dilation_h_factor"] * options["dilation_w_factor"] > 1:
            return 2
        case "FULLY_CONNECTED" if len(op.inputs) == 2:
            return 6
        case "FULLY_CONNECTED" if options["keep_num_dims"]:
            return 5
        case "RESIZE_BILINEAR" if options["half_pixel_centers"]:
            return 3
        case "RESIZE_NEAREST_NEIGHBOR" if options["half_pixel_centers"] or options["align_corners"]:
            return 3
        case "STRIDED_SLICE" if len(shapes[0]) > 4:
            return 4
    return 1


def _scales_up(product: OpSignature) -> bool:
    sides = (*product.inputs, *product.outputs)
    scales = [each.quantization.scale[0] for each in sides if each.quantization and each.quantization.scale]
    return len(scales) == 3 and scales[0] * scales[1] >= scales[2] > 0


def first_release(op_type: str, version: int) -> Release:
    releases = _RELEASES[op_type].split()
    return parse_release(releases[version - 1] if version <= len(releases) else _NEWEST_RELEASE)


def parse_release(text: str) -> Release:
    """Empty if the text is no release."""
    parts = text.split(".")
    return (*map(int, parts), 0, 0)[:3] if all(part.isdecimal() and len(part) < 9 for part in parts) else ()
