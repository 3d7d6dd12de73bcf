"""Whether a value holds each number of its last axis twice, as the tables of a rotary embedding do."""

import numpy as np

from explorer.ir import Node, Value
from explorer.ops import families
from explorer.ops.operands import known_integers

_ROW_KEEPING = families.RESHAPES | {"Expand", "Slice", "Gather", "Transpose"}


def doubling_ops(value: Value, *, interleaved: bool) -> list[Node] | None:
    """The ops that make the halves of the last axis equal, or else its neighbours. None if nothing does."""
    ops = []
    while data := _rows_kept(value.producer):
        ops.append(value.producer)
        value = data
    if value.is_constant:
        return ops if value.rank and _has_twins(value.array, interleaved) else None
    if interleaved:
        if value.producer.kind not in families.RESHAPES or (value.producer.inputs[0].shape or ())[-1:] != (2,):
            return None
        ops.append(value.producer)
        value = value.producer.inputs[0]
    return [*ops, value.producer] if _doubles_last_axis(value.producer) else None


def _has_twins(array: np.ndarray, interleaved: bool) -> bool:
    first, second = (array[..., 0::2], array[..., 1::2]) if interleaved else np.array_split(array, 2, axis=-1)
    return np.array_equal(first, second)


def _rows_kept(node: Node) -> Value | None:
    """The input of an op that treats all positions of the last axis alike."""
    if node.kind in families.ELEMENTWISE:
        varying = [value for value in node.inputs if not (value.is_constant and value.tensor.size == 1)]
        return varying[0] if len(varying) == 1 else None
    data = node.inputs[0] if node.kind in _ROW_KEEPING else None
    if not (data and data.shape) or data.shape[-1:] != (node.output.shape or ())[-1:]:
        return None
    last = len(data.shape) - 1
    if node.kind == "Gather" and node.attributes.get("axis", 0) in (-1, last):
        return None
    return None if node.kind == "Transpose" and node.attributes.get("perm", (0,))[-1] != last else data


def _doubles_last_axis(node: Node) -> bool:
    if node.kind == "Concat":
        is_last = node.attributes.get("axis") in (-1, len(node.output.shape or ()) - 1)
        return is_last and len(node.inputs) == 2 and node.inputs[0] is node.inputs[1]
    if node.kind == "Expand":
        return (node.inputs[0].shape or ())[-1:] == (1,)
    return node.kind == "Tile" and (known_integers(node, 1) or ())[-1:] == (2,)
