"""The names of operators, and their options as plain attributes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from explorer.formats.tflite.schema import Schema, Table
from explorer.wording import byte_size

CUSTOM = "custom"
"""The domain of custom ops."""

KINDS = {
    "ABS": "Abs",
    "ADD": "Add",
    "BATCH_MATMUL": "BatchMatMul",
    "BROADCAST_TO": "Expand",
    "CAST": "Cast",
    "CEIL": "Ceil",
    "CONCATENATION": "Concat",
    "COS": "Cos",
    "DIV": "Div",
    "ELU": "Elu",
    "EQUAL": "Equal",
    "EXP": "Exp",
    "EXPAND_DIMS": "Unsqueeze",
    "FLOOR": "Floor",
    "GELU": "Gelu",
    "GREATER": "Greater",
    "GREATER_EQUAL": "GreaterOrEqual",
    "HARD_SWISH": "HardSwish",
    "LEAKY_RELU": "LeakyRelu",
    "LESS": "Less",
    "LESS_EQUAL": "LessOrEqual",
    "LOG": "Log",
    "LOGICAL_AND": "And",
    "LOGICAL_NOT": "Not",
    "LOGICAL_OR": "Or",
    "LOGISTIC": "Sigmoid",
    "MAXIMUM": "Max",
    "MINIMUM": "Min",
    "MUL": "Mul",
    "NEG": "Neg",
    "PAD": "Pad",
    "PADV2": "Pad",
    "POW": "Pow",
    "PRELU": "PRelu",
    "RELU": "Relu",
    "RELU6": "Relu6",
    "RELU_0_TO_1": "Clip",
    "RELU_N1_TO_1": "Clip",
    "RESHAPE": "Reshape",
    "ROUND": "Round",
    "SHAPE": "Shape",
    "SIGN": "Sign",
    "SIN": "Sin",
    "SQRT": "Sqrt",
    "SQUEEZE": "Squeeze",
    "SUB": "Sub",
    "TANH": "Tanh",
    "TILE": "Tile",
    "TRANSPOSE": "Transpose",
}
"""The ops that mean what an ONNX op means. Any other has its own name for a kind."""

REDUCTIONS = ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL")

OPTIONS = {
    "ADD": "AddOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "CONV_3D": "Conv3DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "GATHER": "GatherOptions",
    "GELU": "GeluOptions",
    "L2_POOL_2D": "Pool2DOptions",
    "LEAKY_RELU": "LeakyReluOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MUL": "MulOptions",
    "PACK": "PackOptions",
    "RESHAPE": "ReshapeOptions",
    "SOFTMAX": "SoftmaxOptions",
    "SPLIT": "SplitOptions",
    "SPLIT_V": "SplitVOptions",
    "SQUEEZE": "SqueezeOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    **dict.fromkeys(REDUCTIONS, "ReducerOptions"),
}
"""The options table of each op whose options we read or write. LiteRT ignores a table of another type."""

_ONLY_WRITTEN = {
    "ARG_MAX": "ArgMaxOptions",
    "ARG_MIN": "ArgMinOptions",
    "CAST": "CastOptions",
    "CUMSUM": "CumsumOptions",
    "DEPTH_TO_SPACE": "DepthToSpaceOptions",
    "LOCAL_RESPONSE_NORMALIZATION": "LocalResponseNormalizationOptions",
    "MIRROR_PAD": "MirrorPadOptions",
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
    "SHAPE": "ShapeOptions",
    "SPACE_TO_DEPTH": "SpaceToDepthOptions",
}
"""Those of the further ops that a conversion makes. Where a file leaves one out, its defaults may be untrue."""

_ENUMS = {
    "fused_activation_function": "ActivationFunctionType",
    "padding": "Padding",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
    "mode": "MirrorPadMode",
    "kernel_type": "LSTMKernelType",
    **dict.fromkeys(
        ("in_data_type", "out_data_type", "out_type", "output_type", "idx_out_type", "quantized_bias_type"),
        "TensorType",
    ),
}
_NEXT_FIELD = 127
"""The first field for an op's number is one byte. This value there points to the second."""
_MOST_CUSTOM_OPTIONS = 64
NESTED = "…"
"""Stands for a list or a map among a custom op's options."""


@lru_cache(maxsize=1024)
def op_type_of(code: Table) -> tuple[str, str]:
    """The name and domain of an operator code. A file may fill either field, and Circle's own ops are negative."""
    numbers = code["deprecated_builtin_code"], code["builtin_code"]
    number = min(numbers) if min(numbers) < 0 else max(numbers)
    name = code.layout.schema.names("BuiltinOperator").get(number, f"BUILTIN_{number}")
    if name == "CUSTOM":
        return (code["custom_code"] or b"CUSTOM").decode(errors="backslashreplace"), CUSTOM
    return name, ""


def kind_of(op_type: str, domain: str) -> str:
    return f"{domain}.{op_type}" if domain else KINDS.get(op_type, op_type)


def new_code(op_type: str, version: int, schema: Schema) -> Table:
    number = schema.numbers("BuiltinOperator")[op_type]
    return schema.table(
        "OperatorCode", deprecated_builtin_code=min(number, _NEXT_FIELD), builtin_code=number, version=version
    )


def default_attributes(op_type: str, schema: Schema) -> dict[str, Any]:
    name = OPTIONS.get(op_type) or _ONLY_WRITTEN.get(op_type)
    return _attributes(schema.table(name)) if name else {}


def read_attributes(operator: Table, op_type: str, domain: str) -> dict[str, Any]:
    if domain:
        flags, size = custom_options(operator), len(operator["custom_options"])
        return {"custom_options": byte_size(size)} if flags is None else flags
    options = operator["builtin_options"] or operator["builtin_options2"]
    if options is None or options.layout.name != OPTIONS.get(op_type, options.layout.name):
        return default_attributes(op_type, operator.layout.schema) if op_type in OPTIONS else {}
    return _attributes(options)


def _attributes(options: Table) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for name, field in options.layout.by_name.items():
        content = options[name]
        if field.form == "scalar":
            names = options.layout.schema.names(_ENUMS[name]) if name in _ENUMS else {}
            attributes[name] = names.get(content, content)
        elif name in options.fields and field.form == "numbers":
            attributes[name] = content.tobytes() if field.of == "uint8" else tuple(content.tolist())
        elif name in options.fields and field.form == "string":
            attributes[name] = content.decode(errors="backslashreplace")
    return attributes


def options_fields(op_type: str, attributes: Mapping[str, Any], old: Table | None, schema: Schema) -> dict[str, Table]:
    """The field of an operator that holds these attributes, in the table that it had if that can hold them."""
    field = "builtin_options2" if old and old["builtin_options2"] else "builtin_options"
    name = OPTIONS.get(op_type) or (old[field] and old[field].layout.name if old else _ONLY_WRITTEN.get(op_type))
    if not name:
        return {}
    options = schema.table(name)
    for key, content in attributes.items():
        if isinstance(content, str) and key in _ENUMS:
            content = schema.numbers(_ENUMS[key])[content]
        elif isinstance(content, bytes | tuple | list):
            content = np.array(list(content))
        if options.layout.by_name[key].form != "scalar" or content != options[key]:
            options.fields[key] = content
    return {field: options}


def custom_options(operator: Table) -> dict[str, Any] | None:
    """A custom op's flexbuffer map, or None if its options are anything else. Nested parts are only named."""
    data = operator["custom_options"]
    if not len(data):
        return {}
    try:
        entries = flexbuffers.GetRoot(data.tobytes()).AsMap
        if len(entries) > _MOST_CUSTOM_OPTIONS:
            return None
        return {key.AsKey: _plain(entries[index]) for index, key in enumerate(entries.Keys)}
    except Exception:  # The library checks nothing, and raises whatever it runs into.
        return None


def _plain(entry: flexbuffers.Ref) -> Any:
    return entry.Value if entry.IsBool or entry.IsInt or entry.IsFloat or entry.IsString else NESTED


def called_subgraphs(attributes: Mapping[str, Any]) -> list[int]:
    """The subgraphs that a built-in op with these attributes runs."""
    found: list[int] = []
    for name, each in attributes.items():
        if "subgraph" in name or name == "called_computations":
            found += each if isinstance(each, tuple) else (each,)
    return found
