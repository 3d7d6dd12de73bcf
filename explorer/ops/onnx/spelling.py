"""Writing an op in the words of the model's own opset."""

from __future__ import annotations

from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.formats.onnx.lowered import LOWERED_POOL, LOWERED_POOL_KIND
from explorer.ir import ABSENT, Value
from explorer.ops.builder import Builder
from explorer.ops.onnx.operands import MOVED_TO_INPUTS
from explorer.ops.windows import Slide

SPELLED_WITH = {"Relu6": "Clip", "BatchMatMul": "MatMul", "AVERAGE_POOL_2D": "AveragePool"}
"""Ops that ONNX lacks, each with the ONNX op that does its work."""


def spell(out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, opset: int) -> Value:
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
        return out._node(kind, LOWERED_POOL_KIND, inputs, attributes, name, LOWERED_POOL[0]).output

    if kind == "Gemm" and len(inputs) < 3 and opset < 11:
        raise Decline(
            f"Gemm without a bias needs opset 11 and this model has {opset}.", remedy="Load it with opset=11."
        )

    first_opset, moved = MOVED_TO_INPUTS.get(kind, (0, ()))
    if opset < first_opset:
        given = {
            key: value.array.tolist() for key, value in zip(moved, inputs[1:], strict=False) if value is not ABSENT
        }
        inputs, attributes = inputs[:1], {**attributes, **given}
    plain = {key: tuple(value) if isinstance(value, list | range) else value for key, value in attributes.items()}
    return out._node(kind, kind, inputs, plain, name).output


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
