"""What is known about the masks of attention, to the passes that fuse it and to verification alike."""

import ml_dtypes
import numpy as np

from explorer.ir import Node, Value, is_float
from explorer.ops import families

DROWNS_SCORES = -1e9
"""A fill from here down leaves its keys no weight beside any real score."""
_MOVING_OPS = families.RESHAPES | {"Expand", "Transpose", "Slice", "Gather", "Identity"}


def choice_of_constants(value: Value) -> tuple[list[Node], list[Value]] | None:
    """If a mask is only chosen from constants, the ops that choose and those constants."""
    nodes = []
    while value.producer.kind in _MOVING_OPS:
        nodes.append(value.producer)
        value = value.producer.inputs[0]
    choices = [value]
    if value.producer.kind == "Where":
        nodes.append(value.producer)
        choices = list(value.producer.inputs[1:])
    return (nodes, choices) if all(each.is_constant for each in choices) else None


def passable_fill(node: Node) -> float | None:
    """What a Where puts in place of the scores that it hides, if a finite bias could take a score lower still."""
    fills = [value for value in node.inputs[1:] if value.is_constant] if node.kind == "Where" else []
    if len(fills) != 1 or not is_float(fills[0].dtype):
        return None
    fill = float(fills[0].array.astype(np.float64).max(initial=-np.inf))
    return fill if float(ml_dtypes.finfo(fills[0].dtype).min) < fill <= DROWNS_SCORES else None
