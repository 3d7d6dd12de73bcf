"""Which ops and values are alike by their structure, whatever they are called."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from explorer.ir import ABSENT, CONSTANT, Node, Scope, Tensor, Value, in_order
from explorer.ops import Dialect, families


def signature(dialect: Dialect, node: Node) -> Hashable:
    """All that decides what an op does with its inputs, its bodies aside."""
    settings = tuple(sorted((name, hashable(held)) for name, held in dialect.settings(node).items()))
    results = tuple(dialect.declared_form(value) for value in node.outputs)
    return node.domain, node.op_type, settings, results


def operands(node: Node) -> tuple[Value, ...]:
    inputs = node.inputs
    while inputs and inputs[-1] is ABSENT:
        inputs = inputs[:-1]
    return inputs


def results(node: Node) -> list[Value]:
    return [value for value in node.outputs if value is not ABSENT]


def is_literal(value: Value) -> bool:
    return value.producer.kind == CONSTANT


def content(constant: Value) -> Hashable:
    """Equal for constants that hold the same. One that cannot be read goes by its name."""
    tensor = constant.producer.tensor
    held = hashable(tensor) if tensor else (constant.name, constant.dtype, constant.shape)
    return held, constant.type.quantization


def hashable(held: Any) -> Hashable:
    if isinstance(held, Tensor):
        return held.dtype, held.shape, held.digest
    if isinstance(held, tuple | list):
        return tuple(map(hashable, held))
    if isinstance(held, Scope):
        return "a body"
    return held if isinstance(held, Hashable) and held == held else repr(held)


class ValueNumbering:
    """Gives one number to the values of a graph that are computed alike from the same values."""

    def __init__(self, dialect: Dialect) -> None:
        self._numbers: dict[Value, Hashable] = {ABSENT: None}
        self._members: defaultdict[Hashable, list[Value]] = defaultdict(list)
        self._ops: defaultdict[Hashable, list[Node]] = defaultdict(list)
        for node in in_order(dialect.graph.ops.values()):
            alike = self._ops[key_of(signature(dialect, node), node, self.number)]
            alike.append(node)
            is_repeatable = dialect.is_pure(node) and not dialect.is_random(node) and not node.bodies
            for value, twin in zip(node.outputs, alike[0].outputs, strict=True):
                if value is not ABSENT:
                    self._numbers[value] = twin if is_repeatable and twin is not ABSENT else value
                    if node.kind == "Identity" and node.inputs:
                        self._numbers[value] = self.number(node.inputs[0])
                    self._members[self._numbers[value]].append(value)

    def number(self, value: Value) -> Hashable:
        if value not in self._numbers:
            self._numbers[value] = content(value) if is_literal(value) else value
            self._members[self._numbers[value]].append(value)
        return self._numbers[value]

    def equals(self, value: Value) -> list[Value]:
        return self._members[self.number(value)]

    def ops_with(self, key: Hashable) -> list[Node]:
        return self._ops.get(key, [])


def key_of(op_signature: Hashable, node: Node, number: Callable[[Value], Hashable]) -> Hashable:
    numbers = tuple(map(number, operands(node)))
    return op_signature, frozenset(numbers) if node.kind in families.COMMUTATIVE and len(numbers) == 2 else numbers
