"""Keeps rewrites clear of a fault in LiteRT's memory planner (`arena_planner.cc`).

A RESHAPE gives a view of its input's memory, and an ADD writes its result over an input that nothing else reads. To
see whether anything does, the planner counts the readers of that input, and of the first tensor to use the memory.
It misses those of the tensors in between, which then get the ADD's result.
"""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from explorer.errors import Decline
from explorer.ir import ABSENT, INPUT, OUTPUT, Graph, Node, Patch, Value

VIEWS = frozenset({"RESHAPE", "SQUEEZE", "EXPAND_DIMS", "BITCAST"})
WRITERS = {"ADD": 2, "SUB": 2, "MUL": 2, "DIV": 2, "SOFTMAX": 1, "DYNAMIC_UPDATE_SLICE": 1}
"""The ops that work in place, and how many of their first inputs they may do that in."""

_VIEW_KINDS = ("Reshape", "Squeeze", "Unsqueeze", "BITCAST")
_SCALAR_BYTES = 4


class _Overwrite(NamedTuple):
    writer: Node
    reader: Node
    value: Value


def require_no_overwrite(graph: Graph, patch: Patch) -> None:
    if not any(map(graph.by_kind.get, _VIEW_KINDS)) and not any(node.op_type in VIEWS for node in patch.added):
        return
    if found := _MemoryPlan(patch).first_overwrite():
        raise Decline(
            f"Afterwards LiteRT could let {found.writer} write over {found.value}, which {found.reader} still needs. "
            "It works in place through reshapes, and overlooks that reader.",
            blame=found.writer,
        )


class _MemoryPlan:
    """Which tensors may share memory once a patch is applied. Sizes that are not known to differ count as equal."""

    def __init__(self, patch: Patch) -> None:
        coming = (*patch.added, *(after for _, after in patch.rewired))
        self._patch = patch
        self._leaving = {*patch.removed, *(before for before, _ in patch.rewired)}
        self._producers = {value: node for node in coming for value in node.outputs}
        self._new_uses: dict[Value, dict[Node, None]] = {}
        for node in coming:
            for value in node.inputs:
                self._new_uses.setdefault(value, {})[node] = None

    def first_overwrite(self) -> _Overwrite | None:
        """Among the views of what the patch touches, and of the results that may come to lie in the same memory."""
        queue = [(self._base(value), True) for value in self._patch.touched() if self._is_in_arena(value)]
        seen = set()
        for base, is_touched in queue:
            if (base, is_touched) in seen or not self._seems_unshared(base):
                continue
            seen.add((base, is_touched))
            views = self._views(base)
            writers = [writer for view in views if (writer := self._writer(view))]
            if len(views) > 1 and writers and (found := self._overwrite(views, writers)):
                return found
            if is_touched or not self._only_use(base):  # Otherwise the patch cannot have changed what they share.
                queue += [(writer.output, False) for writer in writers]
        return None

    def _overwrite(self, views: list[Value], writers: list[Node]) -> _Overwrite | None:
        writer = min(writers, key=Node.position)
        for value in views:
            for reader in self._uses(value):
                # Nodes with one `order` may run either way round.
                if reader is not writer and reader.order >= writer.order and not self._is_view(reader):
                    return _Overwrite(writer, reader, value)
        return None

    def _seems_unshared(self, base: Value) -> bool:
        """Whether the first tensor to use this memory may have only one reader, which is all that LiteRT asks."""
        stack, seen = [base], {base}
        while stack:
            value = stack.pop()
            if self._only_use(value):
                return True
            producer = self._producer(value)
            earlier = {self._base(each) for each in producer.inputs if self._writer(each) is producer} - seen
            seen |= earlier
            stack += earlier
        return False

    def _writer(self, value: Value) -> Node | None:
        """The only reader of a value, if that may put its result in the value's place."""
        node = self._only_use(value) if self._is_in_arena(value) else None
        if not node or node.domain or value not in node.inputs[: WRITERS.get(node.op_type, 0)]:
            return None
        if self._is_output(node.output):
            return None
        before, after = _bytes(value), _bytes(node.output)
        return node if before is None or after is None or before == after > _SCALAR_BYTES else None

    def _base(self, value: Value) -> Value:
        while self._is_view(producer := self._producer(value)):
            value = producer.inputs[0]
        return value

    def _views(self, base: Value) -> list[Value]:
        views = [base]
        for value in views:
            views += [use.output for use in self._uses(value) if self._is_view(use) and use.inputs[0] is value]
        return views

    def _is_view(self, node: Node) -> bool:
        is_reshape = node.op_type in VIEWS and not node.domain and bool(node.inputs)
        return is_reshape and self._is_in_arena(node.inputs[0]) and not self._is_output(node.output)

    def _is_in_arena(self, value: Value) -> bool:
        """Constants and the inputs of a subgraph never lend their memory."""
        producer = self._producer(value)
        return value is not ABSENT and producer.kind != INPUT and producer.tensor is None

    def _is_output(self, value: Value) -> bool:
        stays = any(sink in value.uses and sink not in self._leaving for sink in value.producer.scope.sinks)
        return stays or any(use.kind == OUTPUT for use in self._new_uses.get(value, ()))

    def _only_use(self, value: Value) -> Node | None:
        """The node that reads a value, if there is just one and it does so once."""
        uses = list(islice(self._uses(value), 2))
        return uses[0] if len(uses) == 1 and uses[0].inputs.count(value) == 1 else None

    def _producer(self, value: Value) -> Node:
        return self._producers.get(value, value.producer)

    def _uses(self, value: Value) -> Iterator[Node]:
        yield from (use for use in value.uses if use not in self._leaving)
        yield from self._new_uses.get(value, ())


def _bytes(value: Value) -> int | None:
    shape = value.type.static_shape
    return None if shape is None or value.dtype is None else math.prod(shape) * value.dtype.itemsize
