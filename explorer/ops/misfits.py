"""Ops that can never run, because the shapes of their operands do not fit together."""

import math
from collections.abc import Iterable

from explorer.errors import Decline
from explorer.ir import ABSENT, Dim, Node, Shape, shape_text
from explorer.ops import families
from explorer.wording import listed

_MOST_ELEMENTS = 2**63 - 1


def first_misfit(nodes: Iterable[Node]) -> Decline | None:
    for node in (node for node in nodes if node.is_op):
        shapes, result = [value.shape for value in node.inputs if value is not ABSENT], node.output.shape
        known = [shape for shape in shapes if shape is not None]
        if known and len(known) == len(shapes) and not _fit(node.kind, known, result):
            fault = f"cannot run on operands of shape {listed(map(shape_text, known))}"
            if node.kind in families.RESHAPES:
                fault = f"cannot turn shape {shape_text(known[0])} into {shape_text(result)}"
            return Decline(f"{node} {fault}, so the model is faulty.", blame=node)
    return None


def _fit(kind: str, shapes: list[Shape], result: Shape | None) -> bool:
    """False only where known lengths show it."""
    first, last = shapes[0], shapes[-1]
    if math.prod(dim for dim in result or () if isinstance(dim, int)) > _MOST_ELEMENTS:
        return False
    if kind in families.ARITHMETIC:
        return not any(_differ(a, b) and 1 not in (a, b) for a, b in zip(first[::-1], last[::-1], strict=False))
    if kind == "MatMul" and first and last:
        return not _differ(first[-1], last[-2:][0])
    if kind == "Concat":
        return len(set(map(len, shapes))) == 1
    if kind == "Reshape" and result is not None:
        return not _differ(_size(first), _size(result))
    if kind == "ScatterND" and len(shapes) == 3 and shapes[1] and isinstance(depth := shapes[1][-1], int):
        updates = (*shapes[1][:-1], *first[depth:])
        return len(updates) == len(last) and not any(map(_differ, updates, last))
    return True


def _size(shape: Shape) -> int | None:
    lengths = [dim for dim in shape if isinstance(dim, int)]
    return math.prod(lengths) if len(lengths) == len(shape) else None


def _differ(a: Dim | None, b: Dim | None) -> bool:
    return isinstance(a, int) and isinstance(b, int) and a != b
