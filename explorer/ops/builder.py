"""What a pass builds its replacement with. Nothing built here touches the graph."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from explorer.ir import ABSENT, OUTPUT, Derivation, Node, Scope, Tensor, Value, ValueType, is_float
from explorer.ops import families, rounding
from explorer.ops.draft import Draft, without_trailing_gaps
from explorer.ops.rescaling import rescaled
from explorer.ops.tflite.fused_activations import ACTIVATION

if TYPE_CHECKING:
    from explorer.ops.dialect import Dialect

_type_of = attrgetter("type")
_FUSED_SUFFIX = re.compile(r"_fused(_\d+)*$")
_SIGNS = {"Add": "+", "Sub": "−", "Mul": "×", "Div": "/"}


class Builder:
    """Collects the nodes of one rewrite. New names derive from the matched node's, and shapes are inferred."""

    def __init__(self, dialect: Dialect, root: Node, names: set[str] | None = None) -> None:
        self._dialect = dialect
        self.draft = Draft(dialect, root, names)

    def op(self, kind: str, *inputs: Value | npt.ArrayLike | None, name: str = "", **attributes: Any) -> Value:
        """Add an op, written as ONNX writes it today, and return its result.

        It is spelled as the model's format and opset need, and the match is declined if they have no such op.
        A Python number among the inputs becomes a constant of the data's type. `name` is a suffix for the new name.
        A vendor's op, as "domain.Name", is added just as it is written.
        """
        return self._emit(kind, inputs, attributes, name, 1)

    def op_with_outputs(
        self, count: int, kind: str, /, *inputs: Value | npt.ArrayLike | None, name: str = "", **attributes: Any
    ) -> list[Value]:
        """Add an op as `op` does, with `count` results, and return them all."""
        if count < 1:
            raise ValueError(f"An op has at least one result, not {count}")
        first = self._emit(kind, inputs, attributes, name, count)
        return list(first.producer.outputs) if count > 1 else [first]

    def declare(self, value: Value, *, like: Value) -> Value:
        """Say that a result of a vendor's op, added here, has the dtype and shape of another value. Returns it."""
        if value.producer not in self.draft.nodes or not value.producer.domain:
            raise ValueError(f"{value} is not the result of a vendor's op that this rewrite adds")
        value.type = ValueType(like.dtype, like.shape)
        return value

    def _emit(self, kind: str, inputs: Sequence[Any], attributes: dict[str, Any], name: str, outputs: int) -> Value:
        data = inputs[1:] if kind == "Where" else inputs
        dtype = next((each.dtype for each in data if isinstance(each, Value)), None)
        numbers = (int, float) if kind in families.ELEMENTWISE else (float,)
        values = [self._operand(np.array(each, dtype) if type(each) in numbers else each) for each in inputs]
        return self._dialect.emit(self, kind, values, attributes, name or kind.rpartition(".")[2].lower(), outputs)

    def update(self, node: Node, *inputs: Value | None, **attributes: Any) -> Value:
        """Add a copy of `node` with other inputs or attributes, under the same name. `None` drops an attribute."""
        root, merged = self.draft.root, node.attributes
        if attributes:
            merged = {key: value for key, value in {**merged, **attributes}.items() if value is not None}
        results = [
            value if value is ABSENT else Value(self._fused_name(value.name), source=value.source)
            for value in node.outputs
        ]
        values = without_trailing_gaps([each or ABSENT for each in inputs]) or node.inputs
        copy = Node(
            *(node.op_type, node.kind, node.name, values, tuple(results), root.scope, root.order, merged),
            *(node.domain, None, node.bodies, node.source),
        )
        self.draft.updated[copy] = node
        is_same_layer = node.kind in families.CONVOLUTIONS and attributes.keys() <= {ACTIVATION}
        if is_same_layer and list(map(_type_of, values[:2])) == list(map(_type_of, node.inputs[:2])):
            return self.draft.add(copy, list(map(_type_of, node.outputs))).output
        return self.draft.add(copy).output

    def constant(
        self,
        array: npt.ArrayLike,
        *,
        like: Value | None = None,
        formula: str = "",
        operands: Mapping[str, npt.ArrayLike | None] | None = None,
        name: str = "",
    ) -> Value:
        """Add a constant. With `like`, it takes that value's type, and is shown as a change to its numbers.

        `operands` are shown beside it, by the names that the `formula` gives them.
        """
        data = np.array(array)
        before = like.producer.tensor if like else None
        if like and like.dtype is not None:
            dtype = self._dialect.stored_dtype(like)
            exact, data = data, rounding.rounded(data, dtype) if is_float(dtype) else data.astype(dtype)
            if is_float(dtype):
                rounding.require_fit(data, exact.astype(np.float64), "The new constant", like)
        shown = {label: Tensor.of(np.array(each)) for label, each in (operands or {}).items() if each is not None}
        tensor = Tensor.of(data, Derivation(formula, before, shown) if formula or before else None)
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
        self.draft.replacements[node] = values

    def inline(self, body: Scope) -> list[Value]:
        """Move the nodes of a body that has no inputs out to where the match is, and return its outputs."""
        self.draft.inlined.update({node: None for node in body.nodes if node.kind != OUTPUT})
        return body.outputs

    def rescaled(self, like: Value, derivation: Derivation, name: str = "") -> Value:
        """Add the constant `before * scale + shift`, stored as `like` is."""
        return self._store(rescaled(derivation, self._dialect.stored_dtype(like), name or like, like), like, name)

    def _store(self, tensor: Tensor, like: Value | None, suffix: str) -> Value:
        if like and like.is_constant and not suffix:
            name = self._fused_name(like.name)
        else:
            name = self.draft.name(f"{self.draft.root.name}_{suffix or 'const'}")
        return self._dialect.store(self, tensor, name, like)

    def _operand(self, operand: Value | npt.ArrayLike | None) -> Value:
        if isinstance(operand, Value):
            return operand
        if operand is None:
            return ABSENT
        return self.constant(operand)

    def _fused_name(self, name: str) -> str:
        return self.draft.name(f"{_FUSED_SUFFIX.sub('', name) if '_fused' in name else name}_fused")
