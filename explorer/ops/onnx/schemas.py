"""ONNX's definitions of its ops, by opset."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import onnx
from onnx.defs import OpSchema

from explorer.formats.onnx.attributes import read_attribute
from explorer.formats.onnx.tensors import TYPE_CODES, Storage
from explorer.ir import ValueType

OLDEST_OPSET = 7
"""Before this, broadcasting followed other rules."""
NEWEST_OPSET = onnx.defs.onnx_opset_version()

_CONTAINERS = {"sequence_type": "seq(", "optional_type": "optional("}


@cache
def find_schema(op_type: str, domain: str, opset: int | None) -> OpSchema | None:
    if opset is None or not 0 < opset <= NEWEST_OPSET or not onnx.defs.has(op_type, opset, domain):
        return None
    return onnx.defs.get_schema(op_type, opset, domain)


@cache
def history(op_type: str) -> tuple[OpSchema, ...]:
    """Every definition of a standard op, the newest first."""
    found, opset = [], NEWEST_OPSET
    while schema := find_schema(op_type, "", opset):
        found.append(schema)
        opset = schema.since_version - 1
    return tuple(found)


@cache
def defaults(schema: OpSchema) -> dict[str, object]:
    """Each attribute with its default as a node would hold it, or None where it has none."""
    return {
        name: read_attribute(each.default_value, Storage(), name) if each.default_value.type else None
        for name, each in schema.attributes.items()
    }


def refused_type(schema: OpSchema, inputs: Sequence[ValueType], outputs: Sequence[ValueType]) -> str:
    """The first of these types that the op does not take or give, or else nothing. Unknown types pass."""
    return _refused_type(schema, *(tuple([(t.dtype, t.opaque) for t in side]) for side in (inputs, outputs)))


@cache
def _refused_type(schema: OpSchema, *sides: tuple[tuple[np.dtype | None, bytes | None], ...]) -> str:
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    for formals, types in zip((schema.inputs, schema.outputs), sides, strict=True):
        for slot, (dtype, opaque) in enumerate(types if formals else ()):
            formal = formals[min(slot, len(formals) - 1)].type_str
            start = _start_of_type(dtype, opaque)
            if not any(allowed.startswith(start) for allowed in constraints.get(formal, [formal])):
                return f"a value of type {start}…)" if opaque else str(dtype)
    return ""


def _start_of_type(dtype: np.dtype | None, opaque: bytes | None) -> str:
    if opaque:
        return _CONTAINERS.get(onnx.TypeProto.FromString(opaque).WhichOneof("value") or "", "")
    return "" if dtype is None else f"tensor({onnx.TensorProto.DataType.Name(TYPE_CODES[dtype]).lower()})"
