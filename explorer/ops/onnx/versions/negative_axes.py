"""Below opset 11, axes and indices are counted only from the front."""

import numpy as np

from explorer.ops.onnx.versions.call import Call, known_elements, rules
from explorer.ops.onnx.versions.moves import LATE_REDUCTIONS, SOFTMAXES


def _axes_from_the_front(call: Call) -> None:
    attributes = call.attributes
    if attributes.get("axis", 0) < 0:
        attributes["axis"] += call.rank()
    if min(attributes.get("axes") or (0,)) < 0:
        rank = call.rank() + (len(attributes["axes"]) if call.kind == "Unsqueeze" else 0)
        attributes["axes"] = tuple(axis % rank for axis in attributes["axes"])


def _slice_axes_from_the_front(call: Call) -> None:
    axes = known_elements(call.inputs[3]) if call.input(3) else None
    if axes and min(axes) < 0:
        call.give(3, np.mod(axes, call.rank()), call.dtype(3), "axes")


def _indices_from_the_front(call: Call) -> None:
    indices, shape = call.inputs[1], call.data.shape
    length = shape[call.attributes.get("axis", 0)] if shape else None
    if indices.is_constant and isinstance(length, int) and (indices.array < 0).any():
        call.give(1, np.where(indices.array < 0, indices.array + length, indices.array), call.dtype(1), "indices")


def _scan_axes(call: Call) -> None:
    if any(axis < 0 for name in ("scan_input_axes", "scan_output_axes") for axis in call.attributes.get(name, ())):
        raise call.refusal("has no negative axes")


NEGATIVE_AXES = rules(
    (f"ArgMax ArgMin Compress Concat Flatten Split Squeeze Unsqueeze {SOFTMAXES}", 11, _axes_from_the_front),
    (f"ReduceSum {LATE_REDUCTIONS}", 11, _axes_from_the_front),
    ("Gather", 11, _indices_from_the_front),
    ("Scan", 11, _scan_axes),
    ("Slice", 11, _slice_axes_from_the_front),
)
