"""Writing an op in the words of the model's own opset."""

from typing import Any

import numpy as np

from explorer.errors import Decline, ExplorerError
from explorer.formats.onnx.lowered import LOWERED_POOL, LOWERED_POOL_KIND
from explorer.ir import Value
from explorer.ops.builder import Builder
from explorer.ops.onnx.schemas import Schema, find_schema, history, refused_type
from explorer.ops.onnx.signature import fault, typed
from explorer.ops.onnx.versions.call import Call
from explorer.ops.onnx.versions.respelling import respell
from explorer.ops.windows import Slide

SPELLED_WITH = {"Relu6": "Clip", "BatchMatMul": "MatMul", "AVERAGE_POOL_2D": "AveragePool"}
"""Ops that ONNX lacks, each with the ONNX op that does its work."""


def spell(
    out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, opset: int, outputs: int = 1
) -> Value:
    if kind == "Relu6":
        bounds = [
            out.constant(np.array(bound, inputs[0].dtype), name=label) for label, bound in (("min", 0), ("max", 6))
        ]
        return out.op("Clip", inputs[0], *bounds, name=name)
    if kind == "BatchMatMul":
        operands = [
            _swap_last_axes(out, value, flag) if attributes[flag] else value
            for value, flag in zip(inputs, ("adj_x", "adj_y"), strict=True)
        ]
        return out.op("MatMul", *operands)
    if kind == "AVERAGE_POOL_2D":
        attributes = {**attributes, "fused_activation_function": "NONE", **_same_padding(inputs[0], attributes)}
        return out.draft.node(kind, LOWERED_POOL_KIND, inputs, attributes, name, LOWERED_POOL[0]).output
    return _respelled(out, kind, inputs, attributes, name, opset, outputs)


def spell_custom(
    out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int
) -> Value:
    """A vendor's op goes in just as it is written."""
    domain, _, op_type = kind.rpartition(".")
    return out.draft.node(op_type, kind, inputs, _plain(attributes), name, domain, outputs).output


def _plain(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list | range) else value for key, value in attributes.items()}


def _respelled(
    out: Builder, kind: str, inputs: list[Value], given: dict[str, Any], name: str, opset: int, outputs: int
) -> Value:
    written_for = _newest_fitting_opset(kind, inputs, given, opset)
    call = Call(kind, list(inputs), typed(_plain(given), _schema(kind, written_for)), (), written_for, opset, out)
    try:
        if result := respell(call):
            if outputs > 1:
                raise call.refusal(f"cannot give {outputs} results")
            return result
    except Decline as decline:
        raise Decline(decline.reason, remedy=f"Load it with opset={call.opset + 1}.") from None
    schema = _schema(kind, opset)
    if outputs > schema.max_output:
        raise call.refusal(f"cannot give {outputs} results")
    node = out.draft.node(kind, kind, call.inputs, call.attributes, name, outputs=outputs)
    if flaw := fault(node, schema):
        if opset < written_for and not fault(node, _schema(kind, written_for)):
            raise call.refusal(flaw)
        raise ExplorerError(f"At opset {opset}, {kind} {flaw}.")
    if dtype := refused_type(schema, [value.type for value in node.inputs], [node.output.type]):
        raise call.refusal(f"does not work with {dtype}")
    return node.output


def _newest_fitting_opset(kind: str, inputs: list[Value], attributes: dict[str, Any], opset: int) -> int:
    """Today's, unless the op is written in a way that ONNX has since given up, such as with `axes=`."""
    if kind == "Resize" and len(inputs) == 2 and opset == 10:  # The second input has not been the scales since.
        return opset
    for schema in history(kind):
        fits = attributes.keys() <= schema.defaults.keys() and schema.min_input <= len(inputs) <= schema.max_input
        if schema.since_version > opset and fits and not schema.is_deprecated:
            return schema.since_version
    return opset


def _schema(kind: str, opset: int) -> Schema:
    schema = find_schema(kind, "", opset)
    assert schema is not None
    return schema


def _swap_last_axes(out: Builder, value: Value, name: str) -> Value:
    if value.rank is None or value.rank < 2:
        raise Decline(f"{name} needs a Transpose of {value}, and its rank is unknown.", blame=value)
    return out.op("Transpose", value, perm=(*range(value.rank - 2), value.rank - 1, value.rank - 2), name=name)


def _same_padding(data: Value, attributes: dict[str, Any]) -> dict[str, Any]:
    """SAME for the pool inside our function. Amounts are spelled out where known, as no runtime misreads those."""
    if attributes["padding"] != "SAME":
        return {}
    sizes = [size for size in (data.shape or ())[1:3] if isinstance(size, int)]
    if len(sizes) < 2:
        return {"auto_pad": "SAME_UPPER"}
    slides = [Slide(*axis).same() for axis in zip(sizes, attributes["filter"], attributes["stride"], strict=True)]
    return {"pads": (*(slide.before for slide in slides), *(slide.after for slide in slides))}
