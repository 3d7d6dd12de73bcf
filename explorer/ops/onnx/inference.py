"""The types of a node's outputs, from those of its inputs. Large tensors are never read.

Declared shapes go stale when people edit a model's inputs. So a declared rank is used only where none can be
inferred, and declared lengths only for an unknown op whose inputs have fixed shapes.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from explorer.errors import Decline
from explorer.formats.onnx.tensors import read_type, type_message
from explorer.formats.onnx.writer import node_message
from explorer.ir import ABSENT, UNKNOWN, Node, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.onnx.contents import infer_contents
from explorer.ops.onnx.shape_rules import RULES
from explorer.ops.onnx.signature import fault

_MALFORMED = (ValueError, IndexError, KeyError, TypeError, AttributeError, ArithmeticError, Decline)
_REFUSED = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, *_MALFORMED)
_SIZED_BY_FLOATS = frozenset({"Resize", "Upsample", "Range", "OneHot"})
_MOST_ELEMENTS_READ = 1024


class Inference:
    def __init__(self, opsets: Mapping[str, int]) -> None:
        self._imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        self._remembered: dict[Hashable, list[ValueType]] = {}

    def types(self, node: Node, schema: onnx.defs.OpSchema | None) -> Sequence[ValueType]:
        try:
            rule = RULES.get(node.kind) if len(node.outputs) == 1 and (schema or node.domain) else None
            result = rule(node) if rule else None
            types = [result] if result else self._general(node, schema)
            if len(types) == 1 and schema and (elements := infer_contents(node, types[0])) is not None:
                return [ValueType(types[0].dtype, types[0].shape, elements)]
        except _MALFORMED:
            types = [UNKNOWN] * len(node.outputs)
        if all(each.shape is not None for each in types):
            return types
        trusts_lengths = schema is None and all(v is ABSENT or v.type.static_shape is not None for v in node.inputs)
        return [_declared(each, v, trusts_lengths) for each, v in zip(types, node.outputs, strict=True)]

    def _general(self, node: Node, schema: onnx.defs.OpSchema | None) -> list[ValueType]:
        if node.kind == "If":
            branches = (node.attributes[name].outputs for name in ("then_branch", "else_branch"))
            return [_either(a.type, b.type) for _, a, b in zip(node.outputs, *branches, strict=True)]
        if node.kind == "Loop":
            results = node.attributes["body"].outputs[1:]
            return [ValueType(result.dtype) for _, result in zip(node.outputs, results, strict=True)]
        if schema is None or node.bodies or any(v.dtype is None and not v.type.opaque for v in node.inputs if v.name):
            return [UNKNOWN] * len(node.outputs)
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
        return types

    def _ask_onnx(self, node: Node, schema: onnx.defs.OpSchema, data: list[np.ndarray | None]) -> list[ValueType]:
        if fault(node, schema):  # ONNX's inference can crash the process on these.
            return [UNKNOWN] * len(node.outputs)
        known = {v.name: type_message(v.dtype, v.shape, v.type.opaque) for v in node.inputs if v is not ABSENT}
        tensors = {v.name: numpy_helper.from_array(a) for v, a in zip(node.inputs, data, strict=True) if a is not None}
        try:
            messages = onnx.shape_inference.infer_node_outputs(
                schema, node_message(node), known, tensors, opset_imports=self._imports
            )
        except _REFUSED:
            return [UNKNOWN] * len(node.outputs)
        symbols = {dim for value in node.inputs for dim in value.shape or ()} - {ANY_LENGTH}
        types = []
        for value in node.outputs:
            found = read_type(messages[value.name], label_suffix="") if value.name in messages else UNKNOWN
            if found.shape:
                # Any other symbol came out of a sequence's type, where it holds for no element in particular.
                shape = tuple(dim if isinstance(dim, int) or dim in symbols else ANY_LENGTH for dim in found.shape)
                found = ValueType(
                    found.dtype, shape[:2] + (ANY_LENGTH,) * (len(shape) - 2) if _is_disputed(node) else shape
                )
            types.append(found)
        return types


def _is_disputed(node: Node) -> bool:
    """Whether ONNX's inference and the runtimes may count the windows of this pool differently."""
    attributes = node.attributes
    if node.kind not in families.POOLS and node.kind != "LpPool":
        return False
    if attributes.get("auto_pad", "").startswith("SAME"):
        return max(attributes.get("dilations", (1,))) > 1
    kernels = attributes["kernel_shape"]
    strides, pads = attributes.get("strides", (1,) * len(kernels)), attributes.get("pads", (0,) * 2 * len(kernels))
    starts_in_padding = (
        stride + pad > kernel for kernel, stride, pad in zip(kernels, strides, pads[len(kernels) :], strict=True)
    )
    return bool(attributes.get("ceil_mode")) and any(starts_in_padding)


def known_array(value: Value, kind: str) -> np.ndarray | None:
    """The numbers of an operand, if they are known and could decide a shape."""
    tensor, elements = value.producer.tensor, value.type.contents
    if tensor:
        matters = tensor.dtype.kind == "i" or kind in _SIZED_BY_FLOATS
        return tensor.array if matters and len(tensor.shape) <= 1 and tensor.size <= _MOST_ELEMENTS_READ else None
    if elements is not None and all(isinstance(each, int) for each in elements):
        return np.array(elements, value.dtype).reshape(value.type.static_shape or ())
    return None


def _either(a: ValueType, b: ValueType) -> ValueType:
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return ValueType(a.dtype, opaque=a.opaque if a.opaque == b.opaque else None)
    return ValueType(a.dtype, tuple(x if x == y else ANY_LENGTH for x, y in zip(a.shape, b.shape, strict=True)))


def _declared(inferred: ValueType, value: Value, trusts_lengths: bool) -> ValueType:
    if value.source is None or inferred.opaque or inferred.shape is not None:
        return inferred
    declared = read_type(value.source.type)
    if declared.shape and not trusts_lengths:
        declared = declared._replace(shape=(ANY_LENGTH,) * len(declared.shape))
    return declared if inferred.dtype is None else ValueType(inferred.dtype, declared.shape)
