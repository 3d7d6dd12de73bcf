"""The size of every value for inputs of given shapes, although the graph itself leaves lengths open.

Each value has a stand-in with a concrete type, and the dialect infers on those. The graph is left as it is.
"""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from explorer.errors import Decline
from explorer.ir import ABSENT, CONSTANT, INPUT, Node, Tensor, Value, ValueType, in_order
from explorer.ops.dialect import Dialect

Findings = list[tuple[Value, Value | None, Value]]
"""Each value that became better known, with its stand-in before and after."""

_MOST_ELEMENTS_COMPUTED = 16
"""Enough for the shapes, pads and scales on which other lengths depend."""


class OpenLength(Exception):
    """The size of a value is known only when the model runs."""


class Sizes:
    def __init__(self, dialect: Dialect, input_shapes: Mapping[str, tuple[int, ...]]) -> None:
        self._dialect = dialect
        self._input_shapes = input_shapes
        self._stand_ins = {ABSENT: ABSENT}
        self._bytes: dict[Value, int | None] = {ABSENT: 0}
        for node in in_order(dialect.graph.main.nodes):
            self._study(node)

    def shape(self, value: Value) -> tuple[int, ...]:
        shape = self._stand_ins.get(value, ABSENT).type.static_shape
        if shape is None:
            raise OpenLength
        return shape

    def nbytes(self, value: Value) -> int:
        count = self._bytes.get(value)
        if count is None:
            raise OpenLength
        return count

    def learn(self, added: Iterable[Node]) -> Findings:
        """From the nodes that a step has just added, and from the readers of whatever they reveal."""
        main = self._dialect.graph.main
        findings = [each for node in added if node.scope is main for each in self._study(node)]
        waiting = _readers(findings)
        while waiting:
            node = min(waiting, key=Node.position)
            waiting.remove(node)
            news = self._study(node) if node.scope is main else []
            findings += news
            waiting |= _readers(news)
        return findings

    def redo(self, findings: Findings) -> None:
        for value, _, after in findings:
            self._set(value, after)

    def undo(self, findings: Findings) -> None:
        for value, before, _ in reversed(findings):
            if before is None:
                del self._stand_ins[value], self._bytes[value]
            else:
                self._set(value, before)

    def _set(self, value: Value, stand_in: Value) -> None:
        shape, dtype = stand_in.type.static_shape, stand_in.dtype
        self._stand_ins[value] = stand_in
        self._bytes[value] = None if shape is None or dtype is None else math.ceil(math.prod(shape) * _width(dtype))

    def _study(self, node: Node) -> Findings:
        findings: Findings = []
        for value, found in zip(node.outputs, self._results(node), strict=True):
            known = self._stand_ins.get(value)
            if value is not ABSENT and (known is None or _knowledge(found) > _knowledge(known)):
                findings.append((value, known, found))
                self._set(value, found)
        return findings

    def _results(self, node: Node) -> list[Value]:
        types = [value.type for value in node.outputs]
        if node.kind == INPUT:
            shape = self._input_shapes.get(node.output.name, node.output.shape)
            if default := node.attributes.get("default"):
                return [_stand_in(node.output, types[0]._replace(shape=default.shape), replace(node, tensor=default))]
            types = [types[0]._replace(shape=shape)]
        elif node.is_op and not node.tensor and not node.bodies and not all(map(_is_settled, types)):
            inputs = tuple(self._stand_ins.get(value, value) for value in node.inputs)
            concrete = node.rewired(inputs, node.outputs)
            pairs = zip(self._dialect.infer(concrete), types, strict=True)
            types = [found if own.static_shape in (None, found.static_shape) else own for found, own in pairs]
            if computed := self._computed(concrete, types):
                return [computed]
        return [_stand_in(value, each, node) for value, each in zip(node.outputs, types, strict=True)]

    def _computed(self, node: Node, types: list[ValueType]) -> Value | None:
        """A small result as a constant, where its operands are known and inference does not follow the op."""
        if len(types) > 1 or not _is_small(types[0]) or _has_contents(types[0]) or self._dialect.is_random(node):
            return None
        arrays = [_numbers(value) for value in node.inputs]
        if any(array is None and value is not ABSENT for array, value in zip(arrays, node.inputs, strict=True)):
            return None
        with suppress(Decline):
            self._dialect.require_known(node)
            if (array := self._dialect.evaluate(node, arrays)[0]) is not None:
                contents = tuple(array.ravel().tolist()) if array.dtype.kind == "i" else None
                constant = replace(node, kind=CONSTANT, inputs=(), tensor=Tensor.of(array))
                return _stand_in(node.output, ValueType(array.dtype, array.shape, contents), constant)
        return None


def _readers(findings: Findings) -> set[Node]:
    return {reader for value, before, _ in findings if before for reader in value.uses if reader.is_op}


def _stand_in(value: Value, type: ValueType, producer: Node) -> Value:
    stand_in = Value(value.name, type.with_symbols(value.serial), value.source)
    stand_in.producer = producer
    return stand_in


def _width(dtype: np.dtype) -> float:
    """numpy gives a whole byte to types that files and runtimes pack."""
    return 0.5 if dtype.name.startswith(("int4", "uint4", "float4")) else dtype.itemsize


def _is_small(type: ValueType) -> bool:
    shape = type.static_shape
    return shape is not None and len(shape) <= 2 and math.prod(shape) <= _MOST_ELEMENTS_COMPUTED


def _has_contents(type: ValueType) -> bool:
    return type.contents is not None and all(isinstance(each, int) for each in type.contents)


def _is_settled(type: ValueType) -> bool:
    return type.static_shape is not None and (_has_contents(type) or not _is_small(type))


def _knowledge(stand_in: Value) -> int:
    if stand_in.type.static_shape is None:
        return 0
    return 2 if _is_small(stand_in.type) and (stand_in.is_constant or _has_contents(stand_in.type)) else 1


def _numbers(stand_in: Value) -> np.ndarray | None:
    if not _is_small(stand_in.type):
        return None
    if _has_contents(stand_in.type):
        return np.array(stand_in.type.contents, stand_in.dtype).reshape(stand_in.type.static_shape or ())
    return stand_in.array if stand_in.is_constant else None
