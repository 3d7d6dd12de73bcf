"""What a pass builds its replacement with. Nothing built here touches the graph."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from explorer.ir import ABSENT, CONSTANT, OUTPUT, Derivation, Node, Scope, Tensor, Value, ValueType, is_float
from explorer.ops import families, rounding

if TYPE_CHECKING:
    from explorer.ops.dialect import Dialect

_FUSED_SUFFIX = re.compile(r"_fused(_\d+)*$")
_SIGNS = {"Add": "+", "Sub": "−", "Mul": "×", "Div": "/"}


class Builder:
    """Collects the nodes of one rewrite. New names derive from the matched node's, and shapes are inferred."""

    def __init__(self, dialect: Dialect, root: Node, names: set[str] | None = None) -> None:
        """Builders whose nodes go into one patch share the set of `names` that they have given out."""
        self._dialect = dialect
        self._root = root
        self._names = set() if names is None else names
        self._nodes: list[Node] = []
        self._replacements: dict[Node, Sequence[Value | None]] = {}
        self._updated: dict[Node, Node] = {}
        self._inlined: dict[Node, None] = {}

    def op(self, kind: str, *inputs: Value | npt.ArrayLike | None, name: str = "", **attributes: Any) -> Value:
        """Add an op, written as ONNX writes it today, and return its result.

        It is spelled as the model's format and opset need, and the match is declined if they have no such op.
        A Python number among the inputs becomes a constant of the data's type. `name` is a suffix for the new name.
        """
        dtype = next((each.dtype for each in inputs[kind == "Where" :] if isinstance(each, Value)), None)
        numbers = (int, float) if kind in families.ELEMENTWISE else (float,)
        values = [self._operand(np.array(each, dtype) if type(each) in numbers else each) for each in inputs]
        return self._dialect.emit(self, kind, values, attributes, name or kind.lower())

    def update(self, node: Node, *inputs: Value | None, **attributes: Any) -> Value:
        """Add a copy of `node` with other inputs or attributes, under the same name. `None` drops an attribute."""
        merged = {key: value for key, value in {**node.attributes, **attributes}.items() if value is not None}
        outputs = tuple(
            value if value is ABSENT else Value(self._fused_name(value.name), source=value.source)
            for value in node.outputs
        )
        values = without_trailing_gaps([each or ABSENT for each in inputs]) or node.inputs
        copy = Node(
            *(node.op_type, node.kind, node.name, values, outputs, self._root.scope, self._root.order, merged),
            *(node.domain, None, node.bodies, node.source),
        )
        self._updated[copy] = node
        is_same_layer = node.kind in families.CONVOLUTIONS and not attributes
        if is_same_layer and [value.type for value in values[:2]] == [value.type for value in node.inputs[:2]]:
            return self._add(copy, [value.type for value in node.outputs]).output
        return self._add(copy).output

    def constant(self, array: npt.ArrayLike, *, like: Value | None = None, formula: str = "", name: str = "") -> Value:
        """Add a constant. With `like`, it takes that value's type, and is shown as a change to its numbers."""
        data = np.array(array)
        before = like.producer.tensor if like else None
        if like and like.dtype is not None:
            dtype = self._dialect.stored_dtype(like)
            exact, data = data, rounding.rounded(data, dtype) if is_float(dtype) else data.astype(dtype)
            if is_float(dtype):
                rounding.require_fit(data, exact.astype(np.float64), "The new constant", like)
        tensor = Tensor.of(data, Derivation(formula, before) if formula or before else None)
        return self._store(tensor, like, name)

    def stored_dtype(self, like: Value) -> np.dtype:
        """The type in which a constant made `like` this one is stored."""
        return self._dialect.stored_dtype(like)

    def folded(self, node: Node, results: Sequence[np.ndarray | None]) -> list[Value | None]:
        """Add the `results` of a node whose inputs are constant, shown with those inputs as their operands."""
        tensors = [None if value is ABSENT else value.tensor for value in node.inputs]
        labels = "abcdefgh" if len(tensors) <= 8 else [f"x{slot}" for slot in range(len(tensors))]
        operands = {label: tensor for label, tensor in zip(labels, tensors, strict=False) if tensor}
        sign = _SIGNS.get(node.kind) if len(operands) == 2 else None
        formula = f"a {sign} b" if sign else f"{node.op_type}({', '.join(operands)})"
        if activation := self._dialect.activation(node):
            formula = f"{activation}({formula})"
        evaluate = self._dialect.evaluate

        def stored(slot: int, array: np.ndarray) -> Value:
            def recompute() -> np.ndarray:
                return np.asarray(evaluate(node, [tensor.array if tensor else None for tensor in tensors])[slot])

            tensor = Tensor.derived(array, recompute, Derivation(f"y = {formula}", None, operands))
            return self._dialect.store_result(self, tensor, node.outputs[slot].name, node)

        return [None if array is None else stored(slot, array) for slot, array in enumerate(results)]

    def replace(self, node: Node, *values: Value | None) -> None:
        """Besides the matched node, remove `node` too, and have its readers read `values` instead."""
        self._replacements[node] = values

    def inline(self, body: Scope) -> list[Value]:
        """Move the nodes of a body that has no inputs out to where the match is, and return its outputs."""
        self._inlined.update({node: None for node in body.nodes if node.kind != OUTPUT})
        return body.outputs

    def _rescaled(self, like: Value, derivation: Derivation, name: str = "") -> Value:
        """Add the constant `before * scale + shift`, stored as `like` is."""
        before, scale, shift = derivation.before, derivation.scale, derivation.shift
        assert before is not None
        dtype = self._dialect.stored_dtype(like)

        def compute() -> np.ndarray:
            return rounding.scaled(before.array, scale, shift, dtype)

        result = compute()
        if not rounding.is_finite(result):
            exact = rounding.scaled(before.array, scale, shift, np.dtype(np.float64))
            rounding.require_fit(result, exact, f"The fused {name or like}", like)
        return self._store(Tensor.derived(result, compute, derivation), like, name)

    def _store(self, tensor: Tensor, like: Value | None, suffix: str) -> Value:
        if like and like.is_constant and not suffix:
            name = self._fused_name(like.name)
        else:
            name = self._name(f"{self._root.name}_{suffix or 'const'}")
        return self._dialect.store(self, tensor, name, like)

    def _literal(self, tensor: Tensor, name: str) -> Value:
        """Add exactly this tensor, under a name that is already free."""
        value = Value(name, ValueType(tensor.dtype, tensor.shape))
        value.producer = Node(
            "Constant", CONSTANT, name, (), (value,), self._root.scope, self._root.order, tensor=tensor
        )
        self._nodes.append(value.producer)
        return value

    def _node(
        self,
        op_type: str,
        kind: str,
        inputs: Sequence[Value],
        attributes: Mapping[str, Any],
        suffix: str,
        domain: str = "",
    ) -> Node:
        """Add exactly this op, with one output. Dialects emit through it."""
        root = self._root
        name = self._name(f"{root.name}_{suffix}")
        stem = f"{root.output.name}_{suffix}"
        result = Value(name if root.name == root.output.name else self._name(stem))
        values = without_trailing_gaps(inputs)
        return self._add(Node(op_type, kind, name, values, (result,), root.scope, root.order, attributes, domain))

    def _add(self, node: Node, types: Sequence[ValueType] = ()) -> Node:
        for value, inferred in zip(node.outputs, types or self._dialect.infer(node), strict=True):
            if value is not ABSENT:
                value.producer, value.type = node, inferred.with_symbols(value.serial)
        self._nodes.append(node)
        return node

    def _needed_for(self, results: Iterable[Value]) -> list[Node]:
        """The nodes built here that these values come from, in the order that they run."""
        wanted, needed = set(results) - {ABSENT}, []
        for node in reversed(self._nodes):
            if not wanted.isdisjoint(node.outputs):
                needed.append(node)
                wanted.update(value for value in node.inputs if value is not ABSENT)
        return needed[::-1]

    def _operand(self, operand: Value | npt.ArrayLike | None) -> Value:
        if isinstance(operand, Value):
            return operand
        if operand is None:
            return ABSENT
        return self.constant(operand)

    def _fused_name(self, name: str) -> str:
        return self._name(f"{_FUSED_SUFFIX.sub('', name)}_fused")

    def _name(self, stem: str) -> str:
        """Numbering starts from the node's own place, so that the sharers of one weight never queue for a name."""
        taken = self._dialect.graph.is_name_taken
        name = stem
        for attempt in itertools.count(1):
            if name not in self._names and not taken(name):
                break
            name = f"{stem}_{attempt + 1}" if attempt < 3 else f"{stem}_{self._root.order}_{attempt}"
        self._names.add(name)
        return name


def without_trailing_gaps(values: Sequence[Value]) -> tuple[Value, ...]:
    while values and values[-1] is ABSENT:
        values = values[:-1]
    return tuple(values)
