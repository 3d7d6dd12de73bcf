"""An op on its way from one opset to another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from onnx import TensorProto

from explorer.errors import Decline
from explorer.ir import ABSENT, Value
from explorer.ops.builder import Builder
from explorer.ops.operands import contents


@dataclass(slots=True)
class Call:
    """The op means what it does at `opset`, and has to mean that at `target`.

    `outputs` are those of the node that is being converted. An op that a pass adds has none yet.
    """

    kind: str
    inputs: list[Value]
    attributes: dict[str, Any]
    outputs: tuple[Value, ...]
    opset: int
    target: int
    out: Builder

    @property
    def data(self) -> Value:
        return self.inputs[0]

    def input(self, slot: int) -> Value | None:
        return self.inputs[slot] if slot < len(self.inputs) and self.inputs[slot] is not ABSENT else None

    def give(self, slot: int, array: npt.ArrayLike, dtype: npt.DTypeLike, role: str) -> None:
        """Make a new constant the input in this slot."""
        self.inputs += [ABSENT] * (slot + 1 - len(self.inputs))
        with np.errstate(over="ignore"):  # A bound beyond float16 is none.
            self.inputs[slot] = self.out.constant(np.array(array, dtype), name=role)

    def rank(self, slot: int = 0) -> int:
        value = self.inputs[slot]
        if value.rank is None:
            raise self.refusal(f"needs the rank of {value}, which is unknown")
        return value.rank

    def dtype(self, slot: int = 0) -> np.dtype:
        value = self.inputs[slot]
        if value.dtype is None:
            raise self.refusal(f"needs the type of {value}, which is unknown")
        return value.dtype

    def constant(self, slot: int, role: str) -> tuple[Any, ...]:
        """The elements of an input, or none if it is left out."""
        value = self.input(slot)
        elements = () if value is None else known_elements(value)
        if elements is None:
            raise self.refusal(f"needs its {role} to be constant, and {value} is not")
        return elements

    def drop_unread_outputs(self) -> None:
        """Keep only the first output."""
        if read := next((value for value in self.outputs[1:] if value.uses), None):
            raise self.refusal(f"cannot give its further output {read} as it is")
        self.outputs = self.outputs[:1]

    def refusal(self, predicate: str) -> Decline:
        return Decline(f"At opset {self.target}, {self.kind} {predicate}.")


Rule = Callable[[Call], Value | None]
"""Takes an op across one change: by editing the call, or by returning the result of other ops in its place."""
Rules = dict[tuple[str, int], Rule]
"""By the op, and the opset that changed it."""


def rules(*entries: tuple[str, int, Rule]) -> Rules:
    return {(kind, opset): rule for kinds, opset, rule in entries for kind in kinds.split()}


def known_elements(value: Value) -> tuple[Any, ...] | None:
    if value.is_constant:
        return tuple(value.array.ravel().tolist())
    elements = contents(value)
    return elements if elements is not None and all(isinstance(each, int) for each in elements) else None


def is_last_in_effect(value: Value, axis: int) -> bool:
    """Whether no axis after this one is longer than 1."""
    return axis == -1 or (value.shape is not None and all(length == 1 for length in value.shape[axis + 1 :]))


def reshaped_like(call: Call, value: Value, like: Value) -> Value:
    out, shape = call.out, like.type.static_shape
    if shape and all(shape):
        return out.op("Reshape", value, out.constant(np.array(shape, np.int64), name="shape"))
    return reshaped_exactly(call, value, out.op("Shape", like))


def reshaped_exactly(call: Call, value: Value, shape: Value) -> Value:
    """A 0 in `shape` is a length of 0. Without allowzero it copies the input's length, so that is made 0 first."""
    out = call.out
    if call.target >= 14:
        return out.op("Reshape", value, shape, allowzero=1)
    zeros_and_ones = out.op("Cast", out.op("Cast", shape, to=TensorProto.BOOL), to=TensorProto.INT64)
    return out.op("Reshape", out.op("Expand", out.op("Reshape", value, [-1], name="flat"), zeros_and_ones), shape)
