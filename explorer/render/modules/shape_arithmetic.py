"""The ops that work out shapes. They tie everything to everything, so a grouped graph keeps them out of the flow."""

import math
from collections.abc import Sequence

from explorer.ir import ABSENT, Node, Value
from explorer.render.diagram.neighbours import is_stored

_MOST_ELEMENTS = 64


def shape_ops(ops: Sequence[Node]) -> set[Node]:
    """`ops` must be in running order."""
    found: set[Node] = set()
    for node in ops:
        sources = (value.producer for value in node.inputs if value is not ABSENT)
        if node.bodies or not all(map(_could_be_a_shape, node.outputs)):
            continue
        if node.kind in ("Shape", "Size") or all(each in found or is_stored(each) for each in sources):
            found.add(node)
    return found


def _could_be_a_shape(value: Value) -> bool:
    if value is ABSENT or value.dtype is None or value.type.quantization or value.is_output:
        return False
    shape = value.type.static_shape
    is_small = value.rank in (0, 1, None) or (shape is not None and math.prod(shape) <= _MOST_ELEMENTS)
    return is_small and value.dtype.name in ("int64", "int32", "bool")
