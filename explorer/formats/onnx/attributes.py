"""ONNX attributes as plain Python values, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import AttributeProto, helper, numpy_helper

from explorer.formats.onnx.tensors import Storage, read_sparse_tensor, read_tensor
from explorer.ir import Tensor

PLAIN = {
    AttributeProto.INT: lambda message: message.i,
    AttributeProto.FLOAT: lambda message: message.f,
    AttributeProto.INTS: lambda message: tuple(message.ints[:]),
    AttributeProto.FLOATS: lambda message: tuple(message.floats[:]),
    AttributeProto.STRING: lambda message: message.s.decode(errors="backslashreplace"),
    AttributeProto.STRINGS: lambda message: tuple(s.decode(errors="backslashreplace") for s in message.strings),
}
"""How to read each type that is plain data. A slice of a repeated field is far quicker than iterating over it."""


@dataclass(frozen=True)
class Opaque:
    """An attribute that no pass looks into, such as a type. It is written back as it was read."""

    serialized: bytes

    def __repr__(self) -> str:
        return f"<{len(self.serialized)} bytes>"


def read_attribute(message: AttributeProto, storage: Storage, owner: str) -> Any:
    kind = message.type
    if kind in PLAIN:
        return PLAIN[kind](message)
    tensor = None
    if kind == AttributeProto.TENSOR:
        tensor = read_tensor(message.t, storage, owner)
    elif kind == AttributeProto.SPARSE_TENSOR:
        tensor = read_sparse_tensor(message.sparse_tensor, storage, owner)
    return tensor or Opaque(message.SerializeToString())


def still_describes(message: AttributeProto, value: Any) -> bool:
    """Whether the attribute as it was read can be written for `value`."""
    if message.type in PLAIN:
        return PLAIN[message.type](message) == value
    return isinstance(value, Opaque) or (isinstance(value, Tensor) and value.source is not None)


def attribute_message(name: str, value: Any) -> AttributeProto:
    if isinstance(value, Opaque):
        return AttributeProto.FromString(value.serialized)
    if isinstance(value, Tensor):
        value = value.array
    if isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    return helper.make_attribute(name, value, attr_type=AttributeProto.INTS if value == () else None)
