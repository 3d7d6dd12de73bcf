"""Keeps what is known about each value current as the graph changes."""

from __future__ import annotations

import heapq
from collections.abc import Iterable

from explorer.ir import ABSENT, OUTPUT, Dim, Node, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops.dialect import Dialect

Retyping = tuple[Value, ValueType, ValueType]


def infer_all(dialect: Dialect) -> None:
    for node in sorted(dialect.graph.ops.values(), key=Node.position):
        for value, inferred in zip(node.outputs, dialect.infer(node), strict=True):
            if value is not ABSENT:
                value.type = inferred.with_symbols(value.serial)


def propagate(dialect: Dialect, changed: Iterable[Node]) -> list[Retyping]:
    """Infer these nodes again, and then the readers of whatever became better known."""
    queued = set(changed)
    queue = [(node.order, node.serial, id(node), node) for node in queued]
    heapq.heapify(queue)
    retyped: list[Retyping] = []
    while queue:
        node = heapq.heappop(queue)[-1]
        queued.remove(node)
        if not node.is_op:
            continue
        for value, inferred in zip(node.outputs, dialect.infer(node), strict=True):
            if value is ABSENT or (better := refined(value, inferred)) is value.type:
                continue
            retyped.append((value, value.type, better))
            value.type = better
            for use in value.uses:
                reader = use.scope.owner if use.kind == OUTPUT else use
                if reader and reader not in queued:
                    queued.add(reader)
                    heapq.heappush(queue, (reader.order, reader.serial, id(reader), reader))
    return retyped


def refined(value: Value, new: ValueType) -> ValueType:
    """What is known from both the value's type and `new`. A value never changes, so nothing known is dropped."""
    old = value.type
    if old.contradicts(new):
        return old
    shape = old.shape if new.shape is None else new.shape
    if old.shape is not None and new.shape is not None and old.shape != new.shape:
        shape = tuple(map(_better_length, old.shape, new.shape))
    contents = old.contents if new.contents is None else new.contents
    if old.contents and new.contents and old.contents != new.contents:
        contents = tuple(
            a if b is None or isinstance(a, int) else b for a, b in zip(old.contents, new.contents, strict=True)
        )
    learns_dtype = old.dtype is None and new.dtype is not None
    if shape == old.shape and contents == old.contents and not learns_dtype:
        return old
    dtype = new.dtype if learns_dtype else old.dtype
    return ValueType(dtype, shape, contents, old.quantization, old.opaque).with_symbols(value.serial)


def _better_length(old: Dim, new: Dim) -> Dim:
    return old if isinstance(old, int) or (isinstance(new, str) and new[-1] == ANY_LENGTH) else new
