"""Whether a node is written as its op's schema demands."""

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
    """`groups` has a name for each input, which those that must share a type have in common.

    `result` is that name for the first output.
    """

    least: int
    most: int
    groups: tuple[str, ...]
    result: str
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
        schema.outputs[0].type_str,
        frozenset(slot for slot, each in enumerate(inputs) if each.option == OpSchema.FormalParameterOption.Optional),
        {name: str(attribute.type).rpartition(".")[2] for name, attribute in attributes.items()},
        frozenset(name for name, attribute in attributes.items() if attribute.required),
    )


def fault(node: Node, schema: OpSchema) -> str:
    """What is wrong with a node, to follow the name of its op in a sentence; empty if nothing is."""
    least, most, groups, result, optional, attributes, required = _signature(schema)
    if not least <= len(node.inputs) <= most:
        wanted = counted(least, "input") if least == most else f"{least} to {most} inputs"
        return f"takes {wanted}, not {len(node.inputs)}"
    dtypes: dict[str, np.dtype] = {}
    for slot, value in enumerate(node.inputs):
        group, dtype = groups[slot if slot < len(groups) else -1], value.type.dtype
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
    if missing:
        return f"needs the attribute {min(missing)}"
    given = node.outputs[0].type.dtype if result in dtypes and node.outputs else None
    if given is not None and given != dtypes[result]:
        return f"gives the type that it takes, and not {given} for {dtypes[result]}"
    return _window_fault(node) if "kernel_shape" in attributes else ""


def _window_fault(node: Node) -> str:
    kernel, rank = node.attributes.get("kernel_shape"), node.inputs[0].rank
    axes = len(kernel) if kernel is not None else rank and rank - 2
    for name, per_axis in (("pads", 2), ("strides", 1), ("dilations", 1)):
        if axes and name in node.attributes and len(node.attributes[name]) != per_axis * axes:
            return f"takes {counted(per_axis * axes, 'number')} as {name}, not {len(node.attributes[name])}"
    return ""


def typed(attributes: Mapping[str, Any], schema: OpSchema) -> dict[str, Any]:
    """Python's whole numbers as floats, where the op wants floats."""
    kinds = _signature(schema).attributes
    return {
        name: float(setting) if kinds.get(name) == "FLOAT" and isinstance(setting, int | np.number) else setting
        for name, setting in attributes.items()
    }
