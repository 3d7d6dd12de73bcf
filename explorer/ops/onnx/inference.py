"""The types of a node's outputs, from those of its inputs. Large tensors are never read.

Declared shapes go stale when people edit a model's inputs, and often hold only for the input that it was traced with.
So one counts only for an unknown op whose inputs have fixed shapes.
"""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from explorer.errors import Decline
from explorer.formats.onnx.tensors import read_type, type_message
from explorer.formats.onnx.writer import node_message
from explorer.ir import ABSENT, UNKNOWN, Node, Shape, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.contents import infer_contents
from explorer.ops.onnx.agreement import believed
from explorer.ops.onnx.bodies import result_types
from explorer.ops.onnx.schemas import Schema
from explorer.ops.onnx.shape_rules import RULES, split_types
from explorer.ops.onnx.signature import fault

_MALFORMED = (ValueError, IndexError, KeyError, TypeError, AttributeError, ArithmeticError, Decline)
_REFUSED = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, *_MALFORMED)
_SIZED_BY_FLOATS = frozenset({"Resize", "Upsample", "Range", "OneHot"})
_FLOATS = frozenset(map(np.dtype, (np.float16, np.float32)))
_MOST_ELEMENTS_READ = 1024
_DATA_RANKS = {"Gemm": 2, "RNN": 3, "GRU": 3, "LSTM": 3}


class Inference:
    def __init__(self, opsets: Mapping[str, int]) -> None:
        self._imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        self._remembered: dict[Hashable, list[ValueType]] = {}

    def types(self, node: Node, schema: Schema | None) -> Sequence[ValueType]:
        try:
            rule = RULES.get(node.kind) if len(node.outputs) == 1 and (schema or node.domain) else None
            result = rule(node) if rule else None
            if result and result.shape is not None and result.dtype in _FLOATS:  # As for most ops of most models.
                return [result]
            types = [result] if result else self._general(node, schema)
            if len(types) == 1 and schema and (elements := infer_contents(node, types[0])) is not None:
                return [ValueType(types[0].dtype, types[0].shape, elements)]
        except _MALFORMED:
            types = [UNKNOWN] * len(node.outputs)
        if all(each.shape is not None for each in types):
            return types
        trusts_shape = schema is None and all(v is ABSENT or v.type.static_shape is not None for v in node.inputs)
        return [_declared(each, v, trusts_shape) for each, v in zip(types, node.outputs, strict=True)]

    def _general(self, node: Node, schema: Schema | None) -> list[ValueType]:
        if node.bodies:
            return result_types(node)
        if schema is None or any(v.dtype is None and not v.type.opaque for v in node.inputs if v.name):
            return [UNKNOWN] * len(node.outputs)
        if node.kind == "Split" and (parts := split_types(node)):
            return parts
        data = [known_array(value, node.kind) for value in node.inputs]
        key = (
            node.kind,
            tuple(node.attributes.items()),
            tuple([(value.type.dtype, value.type.shape, value.type.opaque) for value in node.inputs]),
            tuple([None if array is None else array.tobytes() for array in data]),
            tuple([value is ABSENT for value in node.outputs]),
        )
        types = self._remembered.get(key)
        if types is None:
            types = self._remembered[key] = self._ask_onnx(node, schema, data)
        return [
            each if each.shape is None else ValueType(each.dtype, believed(node, slot, each.shape))
            for slot, each in enumerate(types)
        ]

    def _ask_onnx(self, node: Node, schema: Schema, data: list[np.ndarray | None]) -> list[ValueType]:
        if fault(node, schema):  # ONNX's inference can crash the process on these.
            return [UNKNOWN] * len(node.outputs)
        known = {
            value.name: type_message(value.dtype, _operand_shape(node, slot), value.type.opaque)
            for slot, value in enumerate(node.inputs)
            if value is not ABSENT
        }
        tensors = {v.name: numpy_helper.from_array(a) for v, a in zip(node.inputs, data, strict=True) if a is not None}
        try:
            messages = onnx.shape_inference.infer_node_outputs(
                schema.in_onnx, node_message(node), known, tensors, opset_imports=self._imports
            )
        except _REFUSED:
            return [UNKNOWN] * len(node.outputs)
        symbols = {dim: dim for value in node.inputs for dim in value.shape or ()}  # ONNX hands back only their text.
        types = []
        for value in node.outputs:
            found = read_type(messages[value.name], label_suffix="") if value.name in messages else UNKNOWN
            if found.shape:
                # Any other symbol came out of a sequence's type, where it holds for no element in particular.
                shape = tuple(dim if isinstance(dim, int) else symbols.get(dim, ANY_LENGTH) for dim in found.shape)
                found = ValueType(found.dtype, shape)
            types.append(found)
        return types


def _operand_shape(node: Node, slot: int) -> Shape | None:
    """An operand of unknown rank has, in any run that succeeds, the rank that the op demands."""
    shape, attributes = node.inputs[slot].shape, node.attributes
    if shape is not None or slot > 0:
        return shape
    rank = _DATA_RANKS.get(node.kind)
    if node.kind in ("Conv", "ConvTranspose"):
        rank = node.inputs[1].rank
    elif node.kind in families.POOLS:
        rank = len(attributes["kernel_shape"]) + 2
    elif node.kind == "Transpose":
        rank = len(attributes.get("perm", ()))
    return (ANY_LENGTH,) * rank if rank else None


def known_array(value: Value, kind: str) -> np.ndarray | None:
    """The numbers of an operand, if they are known and could decide a shape."""
    tensor, elements = value.producer.tensor, value.type.contents
    if tensor:
        matters = tensor.dtype.kind == "i" or kind in _SIZED_BY_FLOATS
        return tensor.array if matters and len(tensor.shape) <= 1 and tensor.size <= _MOST_ELEMENTS_READ else None
    if elements is not None and all(isinstance(each, int) for each in elements):
        return np.array(elements, value.dtype).reshape(value.type.static_shape or ())
    return None


def _declared(inferred: ValueType, value: Value, trusts_shape: bool) -> ValueType:
    if value.source is None or inferred.opaque or inferred.shape is not None:
        return inferred
    declared = read_type(value.source.type)
    shape = declared.shape if trusts_shape else None
    return declared._replace(shape=shape) if inferred.dtype is None else ValueType(inferred.dtype, shape)
