"""The cost of one node, and the memory that a run of them needs. docs/cost.md has the definitions."""

import itertools
import math
from collections.abc import Sequence
from contextlib import suppress

from explorer.analysis.cost.sizes import OpenLength, Sizes
from explorer.errors import Decline
from explorer.formats.tflite.operators import called_subgraphs
from explorer.ir import CONSTANT, INPUT, Node, Scope, Value
from explorer.ir.order import reads
from explorer.ops import work
from explorer.ops.dialect import Dialect

_HAS_BODY = "How often its subgraph runs is known only at run time"
_IS_UNKNOWN = "What the op computes is not known here"
_HAS_NO_RULE = "There is no rule for its multiply-adds"
_IS_OPEN = "A length does not follow from the shapes of the inputs"
_IS_MALFORMED = "Its operands do not fit the op"


def obstacle(dialect: Dialect, op: Node) -> str:
    """What keeps an op from being counted whatever its shapes are, if anything."""
    if op.bodies or (not op.domain and called_subgraphs(op.attributes)):
        return _HAS_BODY
    if op.kind in work.WITHOUT_RULE:
        return _HAS_NO_RULE
    if op.kind in work.MULTIPLY_ADDS:
        return ""
    try:
        dialect.require_known(op)
    except Decline:
        return _IS_UNKNOWN
    return ""


def op_work(op: Node, sizes: Sizes) -> tuple[int, int] | str:
    """Its multiply-adds and the bytes that it moves, or why they cannot be told."""
    try:
        moved = written = sum(map(sizes.nbytes, op.outputs))
        unread, picked = work.SHAPE_ONLY_SLOT.get(op.kind), work.PICKED_SLOT.get(op.kind)
        for slot, value in enumerate(op.inputs):
            moved += 0 if slot == unread else written if slot == picked else sizes.nbytes(value)
        rule = work.MULTIPLY_ADDS.get(op.kind)
        return rule(op, sizes.shape) if rule else 0, moved
    except OpenLength:
        return _IS_OPEN
    except (IndexError, KeyError, ValueError):
        return _IS_MALFORMED


def parameters(node: Node) -> int:
    """The numbers that the file stores for a constant, or for an input's default."""
    if node.kind == CONSTANT:
        return node.tensor.size if node.tensor else math.prod(node.output.type.static_shape or (0,))
    default = node.attributes.get("default") if node.kind == INPUT else None
    return default.size if default else 0


def peak_bytes(main: Scope, ops: Sequence[Node], sizes: Sizes) -> int:
    """A value is held from the op that makes it to the last that reads it, with the ops run in this order."""
    born: dict[Value, int] = {value: 0 for value in main.inputs if not parameters(value.producer)}
    last_read: dict[Value, int] = {}
    for time, op in enumerate(ops):
        for value in reads(op) if op.bodies else op.inputs:
            last_read[value] = time
        for value in op.outputs:
            born[value] = time
    last_read |= dict.fromkeys(main.outputs, len(ops))
    changes = [0] * (len(ops) + 2)
    for value, time in born.items():
        with suppress(OpenLength):
            size = sizes.nbytes(value)
            changes[time] += size
            changes[last_read.get(value, time) + 1] -= size
    return max(itertools.accumulate(changes))
