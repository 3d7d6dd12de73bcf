"""The function bodies by which ONNX defines an op, built in the place of one node."""

from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.defs import OpSchema

from explorer.errors import Decline
from explorer.formats.onnx.attributes import attribute_message, read_attribute
from explorer.formats.onnx.tensors import DTYPES, TYPE_CODES, Storage, type_message
from explorer.ir import ABSENT, Node, Tensor, Value
from explorer.ops import families
from explorer.ops.builder import Builder
from explorer.ops.onnx.schemas import Schema, history
from explorer.ops.onnx.versions.call import Call, known_elements
from explorer.ops.onnx.versions.respelling import respell
from explorer.ops.operands import MAX_CONTENTS
from explorer.ops.shapes import FIX_INPUT_SHAPES

_CONSTANT_TYPES = {"value_int": np.int64, "value_ints": np.int64, "value_float": np.float32, "value_floats": np.float32}


def _is_defined(schema: OpSchema) -> bool:
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


@cache
def defined_ops() -> frozenset[str]:
    schemas = (each for each in onnx.defs.get_all_schemas() if not each.domain and _is_defined(each))
    return frozenset(schema.name for schema in schemas) - families.RANDOM


def expand(node: Node, out: Builder) -> list[Value | None]:
    """The value for each result of `node`."""
    opset = out.draft.dialect.graph.opsets[""]
    schema = _defining_schema(node.op_type, opset)
    call = Call(node.kind, list(node.inputs), dict(node.attributes), node.outputs, opset, opset, out)
    call.target = max(schema.since_version, opset)
    if respell(call):
        reason = f"ONNX defines {node.op_type} from opset {call.target} on, where it means something else than {node}."
        raise Decline(reason, blame=node, remedy=f"Load it with opset={call.target}.")
    body, attributes = _body(call, schema.in_onnx, node, opset), {**schema.defaults, **call.attributes}
    values = dict(zip(body.input, call.inputs, strict=False))
    for inner in body.node:
        inputs = [values.get(name, ABSENT) for name in inner.input]
        values.update(zip(inner.output, _built(out, inner, inputs, _bound(inner, attributes, node)), strict=True))
    return [values.get(name) for name in body.output[: len(node.outputs)]]


def _defining_schema(op_type: str, opset: int) -> Schema:
    """The op's own, or else the next one that has a function."""
    defined = [schema for schema in history(op_type) if _is_defined(schema.in_onnx)]
    return next((schema for schema in defined if schema.since_version <= opset), defined[-1])


def _body(call: Call, schema: Any, node: Node, opset: int) -> onnx.FunctionProto:
    def fitting(versions: list[int]) -> int:
        return max((each for each in versions if each <= opset), default=min(versions))

    if schema.has_function:
        return onnx.FunctionProto.FromString(
            schema.get_function_with_opset_version(fitting(schema.function_opset_versions))
        )
    for value in call.inputs:
        if value is not ABSENT and (value.dtype is None or value.shape is None):
            reason = f"ONNX's definition of {node.op_type} depends on the type and rank of {value}, which are unknown."
            raise Decline(reason, blame=value, remedy=FIX_INPUT_SHAPES)
    message = helper.make_node(call.kind, [each.name for each in call.inputs], [each.name for each in node.outputs])
    message.attribute.extend(attribute_message(*each) for each in call.attributes.items())
    types = [onnx.TypeProto() if each is ABSENT else type_message(each.dtype, each.shape) for each in call.inputs]
    body = schema.get_context_dependent_function_with_opset_version(
        fitting(schema.context_dependent_function_opset_versions),
        message.SerializeToString(),
        [each.SerializeToString() for each in types],
    )
    if not body:
        raise Decline(f"ONNX has no definition of {node.op_type} for the inputs and attributes of {node}.", blame=node)
    return onnx.FunctionProto.FromString(body)


def _bound(inner: onnx.NodeProto, given: dict[str, Any], node: Node) -> dict[str, Any]:
    """The attributes of an op in the body, of which some refer to those that the function is `given`."""
    if any(each.type == onnx.AttributeProto.GRAPH for each in inner.attribute):
        raise Decline(f"ONNX defines {node.op_type} with control flow ({inner.op_type}), which is no help.", blame=node)
    bound = {
        each.name: given.get(each.ref_attr_name) if each.ref_attr_name else read_attribute(each, Storage(), node.name)
        for each in inner.attribute
    }
    return {name: setting for name, setting in bound.items() if setting is not None}


def _built(out: Builder, inner: onnx.NodeProto, inputs: list[Value], attributes: dict[str, Any]) -> list[Value]:
    kind, name = inner.op_type, inner.output[0].lower()
    if kind == "Constant":
        ((form, held),) = attributes.items()
        array = held.array if isinstance(held, Tensor) else np.array(held, _CONSTANT_TYPES[form])
        return [out.constant(array, name=name)]
    if kind == "CastLike" and (dtype := inputs[1].dtype) is not None:
        kind, inputs, attributes = "Cast", inputs[:1], {"to": TYPE_CODES[dtype]}
    if kind == "Identity" or (
        kind == "Cast" and inputs[0].dtype is not None and inputs[0].dtype == DTYPES[attributes["to"]]
    ):
        return inputs
    results = out.op_with_outputs(len(inner.output), kind, *inputs, name=name, **attributes)
    return [_stored_if_known(out, each, name) for each in results]


def _stored_if_known(out: Builder, value: Value, name: str) -> Value:
    """Bodies compute their own axes, shapes and factors. Larger constants are left to `fold_constants`."""
    node, shape = value.producer, value.type.static_shape
    if shape is None or not node.is_op or np.prod(shape) > MAX_CONTENTS:
        return value
    if (elements := known_elements(value)) is not None:
        return out.constant(np.array(elements, value.dtype).reshape(shape), name=name)
    if all(each is ABSENT or each.is_constant for each in node.inputs):
        arrays = out.draft.dialect.evaluate(node, [None if each is ABSENT else each.array for each in node.inputs])
        return out.constant(np.asarray(arrays[node.outputs.index(value)]), name=name)
    return value
