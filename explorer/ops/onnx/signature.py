"""Whether a node is written as its op's schema demands."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from onnx.defs import OpSchema

from explorer.ir import ABSENT, Node, Scope
from explorer.wording import counted

_PYTHON_TYPES: dict[str, Any] = {
    "INT": int | np.integer,
    "FLOAT": float,
    "STRING": str,
    "GRAPH": Scope,
    **dict.fromkeys(("INTS", "FLOATS", "STRINGS"), tuple | list),
}


class Signature(NamedTuple):
    """`groups` has a name for each input, which those that must share a type have in common."""

    least: int
    most: int
    groups: tuple[str, ...]
    optional: frozenset[int]
    attributes: Mapping[str, str]
    required: frozenset[str]


@cache
def _signature(schema: OpSchema) -> Signature:
    inputs, attributes = schema.inputs, schema.attributes
    return Signature(
        schema.min_input,
        schema.max_input,
        tuple(each.type_str if each.is_homogeneous else "" for each in inputs),
        frozenset(slot for slot, each in enumerate(inputs) if each.option == OpSchema.FormalParameterOption.Optional),
        {name: str(attribute.type).rpartition(".")[2] for name, attribute in attributes.items()},
        frozenset(name for name, attribute in attributes.items() if attribute.required),
    )


def fault(node: Node, schema: OpSchema) -> str:
    """What is wrong with a node, to follow the name of its op in a sentence; empty if nothing is."""
    least, most, groups, optional, attributes, required = _signature(schema)
    if not least <= len(node.inputs) <= most:
        wanted = counted(least, "input") if least == most else f"{least} to {most} inputs"
        return f"takes {wanted}, not {len(node.inputs)}"
    dtypes: dict[str, np.dtype] = {}
    for slot, value in enumerate(node.inputs):
        group, dtype = groups[min(slot, len(groups) - 1)], value.type.dtype
        if value is ABSENT and slot not in optional:
            return f"needs its input {slot}, which is left out"
        if group and dtype is not None and dtypes.setdefault(group, dtype) != dtype:
            return f"takes inputs of one type, not {dtypes[group]} and {dtype}"
    for name, setting in node.attributes.items():
        if name not in attributes:
            return f"has no attribute {name!r}"
        if not isinstance(setting, _PYTHON_TYPES.get(attributes[name], object)):
            return f"takes {name} as {attributes[name].lower()}, not {setting!r:.40}"
    missing = required and required - node.attributes.keys()
    return f"needs the attribute {min(missing)}" if missing else ""


def typed(attributes: Mapping[str, Any], schema: OpSchema) -> dict[str, Any]:
    """Python's whole numbers as floats, where the op wants floats."""
    kinds = _signature(schema).attributes
    return {
        name: float(setting) if kinds.get(name) == "FLOAT" and isinstance(setting, int | np.number) else setting
        for name, setting in attributes.items()
    }
