"""ONNX's definitions of its ops, by opset.

On first use ONNX builds those of every op and opset, which takes as long as all else for a small model. So what we
need of the common ops stands in `common_schemas.jsonl`, which `make schemas` writes and a test compares with ONNX.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.defs import OpSchema

from explorer.formats.onnx.attributes import read_attribute
from explorer.formats.onnx.tensors import TYPE_CODES, Storage
from explorer.ir import ValueType

OLDEST_OPSET = 7
"""Before this, broadcasting followed other rules."""
NEWEST_OPSET = onnx.defs.onnx_opset_version()
COMMON_SCHEMAS = Path(__file__).with_name("common_schemas.jsonl")
"""The newest opset that it knows, and then a line for each definition of an op, the newest first."""

_CONTAINERS = {"sequence_type": "seq(", "optional_type": "optional("}


@dataclass(frozen=True, slots=True, eq=False)
class Schema:
    """`inputs` and `outputs` each hold a type, or a name in `constraints`. The last stands for any further ones."""

    name: str
    domain: str
    since_version: int
    is_deprecated: bool
    min_input: int
    max_input: int
    max_output: int
    inputs: Sequence[str]
    optional_inputs: Sequence[int]
    mixed_inputs: Sequence[int]
    """Those that stand for many, which need not share a type."""
    outputs: Sequence[str]
    constraints: Mapping[str, str]
    """The types that each name allows, with spaces between them. That of a tensor is its element's alone."""
    attribute_types: Mapping[str, str]
    required: Sequence[str]
    defaults: Mapping[str, Any]
    """Each attribute with its default as a node would hold it, or None where it has none."""

    @property
    def in_onnx(self) -> OpSchema:
        return onnx.defs.get_schema(self.name, self.since_version, self.domain)

    def allows(self, formal: str, dtype: np.dtype | None, opaque: bytes | None = None) -> bool:
        """Whether one of `inputs` or `outputs` may have this type. An unknown type passes."""
        allowed = self.constraints.get(formal, formal).split()
        if opaque:
            return any(each.startswith(_container(opaque)) for each in allowed)
        return dtype is None or onnx.TensorProto.DataType.Name(TYPE_CODES[dtype]).lower() in allowed


@cache
def find_schema(op_type: str, domain: str, opset: int | None) -> Schema | None:
    if opset is None or not 0 < opset <= NEWEST_OPSET:
        return None
    newest_listed, lines = _common_schemas()
    if not domain and op_type in lines and opset <= newest_listed:
        return next((each for each in map(_parsed, lines[op_type]) if each.since_version <= opset), None)
    return from_onnx(onnx.defs.get_schema(op_type, opset, domain)) if onnx.defs.has(op_type, opset, domain) else None


@cache
def _common_schemas() -> tuple[int, dict[str, list[str]]]:
    newest, *definitions = COMMON_SCHEMAS.read_text(encoding="utf-8").splitlines()
    lines: dict[str, list[str]] = {}
    for line in definitions:
        lines.setdefault(line[2 : line.index('"', 2)], []).append(line)
    return int(newest), lines


@cache
def _parsed(line: str) -> Schema:
    *fields, defaults = json.loads(line)
    fields.append({name: tuple(each) if isinstance(each, list) else each for name, each in defaults.items()})
    return Schema(*fields)


def from_onnx(schema: OpSchema) -> Schema:
    inputs, attributes, optional = (
        schema.inputs,
        dict(sorted(schema.attributes.items())),
        OpSchema.FormalParameterOption.Optional,
    )
    return Schema(
        *(schema.name, schema.domain, schema.since_version, schema.deprecated),
        *(schema.min_input, schema.max_input, schema.max_output),
        [_plain_type(each.type_str) for each in inputs],
        [slot for slot, each in enumerate(inputs) if each.option == optional],
        [slot for slot, each in enumerate(inputs) if not each.is_homogeneous],
        [_plain_type(each.type_str) for each in schema.outputs],
        {each.type_param_str: " ".join(map(_plain_type, each.allowed_type_strs)) for each in schema.type_constraints},
        {name: str(each.type).rpartition(".")[2] for name, each in attributes.items()},
        [name for name, each in attributes.items() if each.required],
        {
            name: read_attribute(each.default_value, Storage(), name) if each.default_value.type else None
            for name, each in attributes.items()
        },
    )


def _plain_type(spelled: str) -> str:
    return spelled[len("tensor(") : -1] if spelled.startswith("tensor(") else spelled.replace(" ", "")


@cache
def history(op_type: str) -> tuple[Schema, ...]:
    """Every definition of a standard op, the newest first."""
    found, opset = [], NEWEST_OPSET
    while schema := find_schema(op_type, "", opset):
        found.append(schema)
        opset = schema.since_version - 1
    return tuple(found)


def refused_type(schema: Schema, inputs: Sequence[ValueType], outputs: Sequence[ValueType]) -> str:
    """The first of these types that the op does not take or give, or else nothing. Unknown types pass."""
    return _refused_type(schema, *(tuple([(t.dtype, t.opaque) for t in side]) for side in (inputs, outputs)))


@cache
def _refused_type(schema: Schema, *sides: tuple[tuple[np.dtype | None, bytes | None], ...]) -> str:
    for formals, types in zip((schema.inputs, schema.outputs), sides, strict=True):
        for slot, (dtype, opaque) in enumerate(types if formals else ()):
            if not schema.allows(formals[min(slot, len(formals) - 1)], dtype, opaque):
                return f"a value of type {_container(opaque)}…)" if opaque else str(dtype)
    return ""


def _container(opaque: bytes) -> str:
    return _CONTAINERS.get(onnx.TypeProto.FromString(opaque).WhichOneof("value") or "", "")
