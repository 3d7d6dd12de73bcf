"""The types and ranks for which LiteRT's built-in kernels are known to work. A conversion makes no others."""

import math

from explorer.errors import Decline
from explorer.ir import ABSENT, Node, is_float
from explorer.ops import families
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.wording import listed

_FLOAT = ("float32",)
_NUMBERS = (*_FLOAT, "int32", "int64")
_ANY = (*_NUMBERS, "bool", "uint8")


def _for_each(*rows: tuple[str, object]) -> dict:
    return {op_type: entry for op_types, entry in rows for op_type in op_types.split()}


_TYPES: dict[str, tuple[str, ...]] = _for_each(
    ("ADD SUB MUL NEG MAXIMUM MINIMUM FLOOR_MOD SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD CUMSUM RANGE", _NUMBERS),
    ("LESS LESS_EQUAL GREATER GREATER_EQUAL TOPK_V2 PAD PADV2 MIRROR_PAD SPLIT_V", _NUMBERS),
    ("DIV ABS SIGN ARG_MAX ARG_MIN SPLIT", (*_FLOAT, "int32")),
    ("EQUAL NOT_EQUAL FILL SELECT_V2 GATHER_ND", (*_NUMBERS, "bool")),
    ("LOGICAL_AND LOGICAL_OR LOGICAL_NOT", ("bool",)),
    ("RESHAPE SQUEEZE EXPAND_DIMS TRANSPOSE CONCATENATION STRIDED_SLICE GATHER TILE BROADCAST_TO SHAPE", _ANY),
    ("CAST", (*_ANY, "int8", "int16", "float16", "float64")),
)
"""Of an op's data. Any op that is not listed takes float32."""

_MOST_AXES: dict[str, int] = _for_each(
    ("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL LOGICAL_AND LOGICAL_OR POW PRELU FLOOR_MOD", 4),
    ("DIV MAXIMUM MINIMUM SELECT_V2 STRIDED_SLICE PAD PADV2 BATCH_MATMUL", 5),
    ("RESHAPE SQUEEZE EXPAND_DIMS BROADCAST_TO", 8),
)
_MOST_AXES_OTHERWISE = 6
_MOST_ELEMENTS = 2**31 - 1


def require_kernel(node: Node) -> None:
    values = [value for value in node.inputs + node.outputs if value is not ABSENT]
    data = node.inputs[1 if node.op_type == "FILL" else families.DATA_SLOT.get(node.kind, 0)]
    types, most_axes = _TYPES.get(node.op_type, _FLOAT), _MOST_AXES.get(node.op_type, _MOST_AXES_OTHERWISE)
    if node.scope.owner:
        raise Decline(f"It is in a body of {node.scope.owner}, and control flow is not converted.")
    for value in values if node.op_type == "CAST" else [data]:
        if str(value.dtype) not in types:
            remedy = "Export the model in float32." if is_float(value.dtype) else ""
            raise Decline(
                f"{node.op_type} takes {listed(types, 'or', len(types))}, and not {value.type}.", remedy=remedy
            )
    for value in values:
        if value.shape is None:
            raise Decline(f"{node.op_type} would have {value}, whose rank is unknown.", remedy=FIX_INPUT_SHAPES)
        if len(value.shape) > most_axes:
            raise Decline(f"{node.op_type} takes at most {most_axes} axes, and would have {value.type}.")
        size = math.prod(length for length in value.shape if isinstance(length, int))
        if size > _MOST_ELEMENTS or (size == 0 and not (node.op_type == "RESHAPE" and node.output.shape == ())):
            raise Decline(f"{node.op_type} would have {value.type}, which is {'too large' if size else 'empty'}.")
