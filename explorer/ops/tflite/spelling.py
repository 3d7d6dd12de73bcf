"""Writing an op, given as ONNX writes it, in TFLite's words."""

import math
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.formats.tflite import operators
from explorer.formats.tflite.schema import schema_of
from explorer.ir import ABSENT, Value, shape_text
from explorer.ops import families
from explorer.ops.builder import Builder
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.tflite.fused_activations import CLAMPS
from explorer.ops.tflite.validity import require_known
from explorer.wording import listed

OP_TYPES = {kind: op_type for op_type, kind in reversed(operators.KINDS.items()) if kind not in ("Cast", "Shape")}
OP_TYPES |= {"Identity": "RESHAPE", "MatMul": "BATCH_MATMUL"}
OP_TYPES |= {op_type: op_type for op_type in ("RSQRT", "SQUARE", "SQUARED_DIFFERENCE")}
"""The op that spells each kind that a pass can ask for."""


def spell(out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str) -> Value:
    op_type, (data, *rest) = OP_TYPES[kind], inputs
    match kind:
        case "Identity":
            return _copy(out, data, name)
        case "Clip":
            op_type, rest = _clamp(*rest), []
        case "Transpose" if "perm" not in attributes and data.rank is None:
            raise Decline(f"The rank of {data} is unknown.", blame=data)
        case "Transpose":
            rest = [_indices(out, attributes.pop("perm", range(data.rank or 0)[::-1]), "perm")]
        case "Reshape":
            rest = [_indices(out, _target(data, rest[0].array.tolist(), attributes.pop("allowzero", 0)), "shape")]
        case "Squeeze":
            attributes, rest = {"squeeze_dims": tuple(rest[0].array.tolist()) if rest else ()}, []
        case "Unsqueeze" if rest[0].tensor.size != 1:
            return out.op("Reshape", data, _expanded(data, rest[0].array.tolist()), name=name)
        case "Unsqueeze":
            rest = [_indices(out, rest[0].array, "axis")]
        case "Pad":
            op_type, rest = (
                "PADV2" if rest[1:] else "PAD",
                [_indices(out, rest[0].array.reshape(2, -1).T, "pads"), *rest[1:]],
            )
        case "Gelu":
            attributes = {"approximate": attributes.get("approximate") == "tanh"}
        case "LeakyRelu":
            attributes = {"alpha": 0.01} | attributes
    result = add_op(out, op_type, [data, *rest], attributes, name)
    require_known(result.producer)
    return result


def add_op(
    out: Builder, op_type: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int = 1
) -> Value:
    defaults = operators.default_attributes(op_type, schema_of(out.draft.dialect.graph.saved_format))
    if unknown := attributes.keys() - defaults.keys() - {"squeeze_dims"}:
        raise Decline(f"{op_type} has no option {listed(sorted(unknown), 'or')}.")
    node = out.draft.node(op_type, operators.kind_of(op_type, ""), inputs, defaults | attributes, name, outputs=outputs)
    is_resolved = out.draft.root.kind in families.CUSTOM_BATCH_MATMULS and op_type == "BATCH_MATMUL"
    if is_resolved and node.output.type.contradicts(out.draft.root.output.type):
        node.output.type = node.output.type._replace(shape=None)  # What the file declares stays, right or wrong.
    return node.output


def _indices(out: Builder, numbers: Any, name: str) -> Value:
    wide = np.array(numbers, np.int64)
    if np.abs(wide).max(initial=0) >= 2**31:
        raise Decline(f"The {name} {wide.tolist()} does not fit the 32 bits that the op takes.")
    return out.constant(wide.astype(np.int32), name=name)


def _clamp(low: Value = ABSENT, high: Value = ABSENT) -> str:
    bounds = tuple(
        far if value is ABSENT else value.array.item() for value, far in ((low, -math.inf), (high, math.inf))
    )
    op_type = next((op_type for op_type, limits in CLAMPS.items() if limits == bounds), None)
    if op_type is None:
        raise Decline(f"No op of this format clips to the range from {bounds[0]:g} to {bounds[1]:g}.")
    return op_type


def _target(data: Value, target: list[int], allows_zero: int) -> list[int]:
    """RESHAPE has ONNX's -1, but not its 0 that copies a length."""
    source = dict(enumerate(data.shape or ()))
    copied = [source.get(axis) if n == 0 and not allows_zero else n for axis, n in enumerate(target)]
    lengths = [dim if isinstance(dim, int) else -1 for dim in copied]
    if lengths.count(-1) > 1:
        raise Decline(
            f"The shape {shape_text(tuple('?' if n < 0 else n for n in lengths))} has {lengths.count(-1)} lengths that "
            "are known only at run time, and a constant for RESHAPE can leave only one open.",
            remedy=FIX_INPUT_SHAPES,
        )
    return lengths


def _expanded(data: Value, axes: list[int]) -> list[int]:
    """EXPAND_DIMS adds only one axis, so this is the target for a RESHAPE that adds several."""
    if data.shape is None:
        raise Decline(f"The rank of {data} is unknown.", blame=data)
    lengths = [dim if isinstance(dim, int) else -1 for dim in data.shape]
    for axis in sorted(axis % (len(lengths) + len(axes)) for axis in axes):
        lengths.insert(axis, 1)
    return lengths


def _copy(out: Builder, value: Value, name: str) -> Value:
    """There is no identity op. A RESHAPE that changes nothing does as well, unless it only replaces another."""
    root = out.draft.root
    is_no_gain = root.kind in families.RESHAPES and (value in root.inputs or value.producer.kind in families.RESHAPES)
    if is_no_gain or value.shape is None:
        raise Decline(
            f"{root.output} is a graph output, and {value} has to keep its own name, so an op must stay between them.",
            blame=root.output,
        )
    return out.op("Reshape", value, [0] * len(value.shape), name=name)
