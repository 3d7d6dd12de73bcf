"""Keeps what is known about each value current as the graph changes."""

import heapq
from collections.abc import Iterable

from explorer.ir import ABSENT, OUTPUT, Dim, Node, Patch, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops.dialect import Dialect
from explorer.ops.operands import MAX_CONTENTS
from explorer.ops.symbols import Polynomial

Retyping = tuple[Value, ValueType, ValueType]


def infer_all(dialect: Dialect) -> None:
    infer_afresh(dialect, dialect.graph.ops.values())


def infer_afresh(dialect: Dialect, nodes: Iterable[Node]) -> None:
    for node in sorted(nodes, key=Node.position):
        while node.bodies and dialect.revise_body_inputs(node):
            infer_afresh(dialect, (each for body in node.bodies for each in body.walk() if each.is_op))
        for value, inferred in zip(node.outputs, dialect.infer(node), strict=True):
            if value is not ABSENT:
                value.type = inferred.with_symbols(value.serial)


def settle(dialect: Dialect, patch: Patch) -> Patch:
    """Work out what a patch that was just applied reveals about other values, and make that part of it."""
    added = {node for node in patch.added if node.is_op}

    def may_learn_from_a_constant(use: Node) -> bool:
        """A new op was inferred with its constants in view. One with many inputs gives too many elements to follow."""
        return use not in added and (len(use.inputs) <= MAX_CONTENTS or not use.is_op or bool(use.bodies))

    changed = [_reader(use) for value, _, _ in patch.retyped for use in value.uses]
    for node in patch.added:
        if node.tensor and (readers := [_reader(use) for use in node.output.uses if may_learn_from_a_constant(use)]):
            contents = node.output.type.contents
            changed += readers if contents is None or contents != tuple(node.tensor.array.flat) else ()
    if any(a.type != b.type or a.is_constant != b.is_constant for a, b in patch.merged):
        changed += [after for _, after in patch.rewired]
    if patch.opsets:
        changed += patch.added
    retyped = propagate(dialect, changed) if changed else ()
    return patch._replace(retyped=(*patch.retyped, *retyped)) if retyped else patch


def _reader(use: Node) -> Node:
    """What a body hands out is read by its owner."""
    return use.scope.owner if use.kind == OUTPUT and use.scope.owner else use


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
                reader = _reader(use)
                if reader not in queued:
                    queued.add(reader)
                    heapq.heappush(queue, (reader.order, reader.serial, id(reader), reader))
    return retyped


def refined(value: Value, new: ValueType) -> ValueType:
    """What is known from both the value's type and `new`. A value never changes, so nothing known is dropped."""
    old = value.type
    if old is new or old.contradicts(new):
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
    """Of two symbols the older stays, or every rewrite would rename the lengths of all that follows it."""
    if isinstance(old, int) or isinstance(new, int):
        return old if isinstance(old, int) else new
    return old if new[-1] == ANY_LENGTH or _age(old) < _age(new) else new


def _age(symbol: str) -> float:
    """Symbols are numbered as they are made. A sum or product of others says more than any, so it comes first."""
    return -1 if isinstance(symbol, Polynomial) else float(symbol.rpartition(ANY_LENGTH)[2] or "inf")
