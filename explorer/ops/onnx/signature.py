"""Whether a node is written as its op's schema demands."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from explorer.ir import ABSENT, Node, Scope
from explorer.ops.onnx.schemas import Schema
from explorer.wording import counted

_PYTHON_TYPES: dict[str, Any] = {
    "INT": (int, np.integer),
    "FLOAT": float,
    "STRING": str,
    "GRAPH": Scope,
    **dict.fromkeys(("INTS", "FLOATS", "STRINGS"), (tuple, list)),
}


def fault(node: Node, schema: Schema) -> str:
    """What is wrong with a node, to follow the name of its op in a sentence; empty if nothing is."""
    least, most, formals, attribute_types = schema.min_input, schema.max_input, schema.inputs, schema.attribute_types
    if not least <= len(node.inputs) <= most:
        wanted = counted(least, "input") if least == most else f"{least} to {most} inputs"
        return f"takes {wanted}, not {len(node.inputs)}"
    dtypes: dict[str, np.dtype] = {}
    last = len(formals) - 1
    for slot, value in enumerate(node.inputs):
        if value is ABSENT and slot not in schema.optional_inputs:
            return f"needs its input {slot}, which is left out"
        formal, dtype = slot if slot < last else last, value.type.dtype
        if dtype is not None and formal not in schema.mixed_inputs:
            first = dtypes.setdefault(formals[formal], dtype)
            if first is not dtype and first != dtype:
                return f"takes inputs of one type, not {first} and {dtype}"
    for name, setting in node.attributes.items():
        if name not in attribute_types:
            return f"has no attribute {name!r}"
        if not isinstance(setting, _PYTHON_TYPES.get(attribute_types[name], object)):
            return f"takes {name} as {attribute_types[name].lower()}, not {setting!r:.40}"
        if name == "keepdims" and setting not in (0, 1):
            return f"takes keepdims as 0 or 1, not {setting}"
    for name in schema.required:
        if name not in node.attributes:
            return f"needs the attribute {name}"
    taken = dtypes.get(schema.outputs[0])
    given = node.outputs[0].type.dtype if taken is not None and node.outputs else None
    if given is not None and given is not taken and given != taken:
        return f"gives the type that it takes, and not {given} for {taken}"
    return _window_fault(node) if "kernel_shape" in attribute_types else ""


def _window_fault(node: Node) -> str:
    kernel, rank = node.attributes.get("kernel_shape"), node.inputs[0].rank
    if kernel is not None and not len(kernel):
        return "has a kernel_shape with no axes"
    axes = len(kernel) if kernel is not None else rank and rank - 2
    for name, per_axis in (("pads", 2), ("strides", 1), ("dilations", 1)):
        if axes and name in node.attributes and len(node.attributes[name]) != per_axis * axes:
            return f"takes {counted(per_axis * axes, 'number')} as {name}, not {len(node.attributes[name])}"
    return ""


def typed(attributes: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Python's whole numbers as floats, where the op wants floats."""
    kinds = schema.attribute_types
    return {
        name: float(setting) if kinds.get(name) == "FLOAT" and isinstance(setting, int | np.number) else setting
        for name, setting in attributes.items()
    }
