"""The version that an op must declare, so that a runtime too old for one of its features refuses it.

These are the converter's rules, for the ops and types that a rewrite can add or change.
"""

from __future__ import annotations

from explorer.ir import Node

_EIGHT_THEN_SIXTEEN = {"int8": 2, "int16": 3}
_BY_TYPE = {
    "ABS": {"int8": 2, "uint8": 2, "int16": 4, "int32": 5},
    "ADD": {"int8": 2, "int64": 4, "int16": 5, "float16": 6},
    "CAST": {"uint32": 2, "int8": 3, "uint16": 4, "float16": 5, "float64": 5, "bfloat16": 7},
    "CONCATENATION": _EIGHT_THEN_SIXTEEN | {"uint32": 4},
    "DEQUANTIZE": {"int8": 2, "int16": 3, "float16": 3},
    "MAXIMUM": {"int8": 2, "int16": 4},
    "MINIMUM": {"int8": 2, "int16": 4},
    "MUL": {"int8": 2, "int64": 5, "complex64": 6, "int16": 7, "uint32": 7, "float16": 8},
    "RELU": _EIGHT_THEN_SIXTEEN | {"uint8": 2},
    "SUB": {"int8": 2, "int64": 4},
    "TRANSPOSE": {"int8": 2, "bool": 3, "int16": 5, "int4": 7, "bfloat16": 8},
    **dict.fromkeys(("PAD", "PADV2"), _EIGHT_THEN_SIXTEEN | {"bool": 5}),
    **dict.fromkeys(
        ("AVERAGE_POOL_2D", "BATCH_MATMUL", "LOGISTIC", "MAX_POOL_2D", "MEAN", "RELU6", "SOFTMAX", "TANH"),
        _EIGHT_THEN_SIXTEEN,
    ),
}
_BY_RANK = {
    "TRANSPOSE": {5: 4, 6: 6, 7: 8},
    **{op_type: {5: 4} for op_type in ("PAD", "PADV2")},
    **{op_type: {5: version} for op_type, version in (("SUB", 3), ("DIV", 2), ("MAXIMUM", 3), ("MINIMUM", 3))},
}
"""The version that each rank, and any above it, needs."""


def needed_version(node: Node) -> int:
    op_type, rank = node.op_type, max((value.rank or 0 for value in node.inputs), default=0)
    typed = node.inputs[:1] + node.outputs if op_type == "CAST" else node.inputs[:1]
    needs = [_BY_TYPE.get(op_type, {}).get(str(value.dtype), 1) for value in typed]
    needs += [version for least, version in _BY_RANK.get(op_type, {}).items() if rank >= least]
    if op_type == "TRANSPOSE_CONV":
        needs.append(4 if node.attributes["fused_activation_function"] != "NONE" else 3 if node.input(3) else 1)
    if op_type == "BROADCAST_TO":
        needs.append(2)  # Its first version was withdrawn.
    return max(needs, default=1)
