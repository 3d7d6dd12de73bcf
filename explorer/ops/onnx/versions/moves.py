"""Changes that one table describes in both directions."""

import numpy as np

from explorer.ops.onnx.versions.call import Call

SOFTMAXES = "Softmax LogSoftmax Hardmax"
PLAIN_REDUCTIONS = "ReduceMean ReduceMax ReduceMin ReduceProd"
"""Besides ReduceSum, which changed sooner, those that do nothing to an element before or after they reduce."""
LATE_REDUCTIONS = f"{PLAIN_REDUCTIONS} ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare"

MOVED_TO_INPUTS: dict[str, tuple[str, ...]] = {
    "Reshape": ("shape",),
    "Slice": ("starts", "ends", "axes"),
    "Pad": ("pads",),
    "Split": ("split",),
    **dict.fromkeys(f"Squeeze Unsqueeze ReduceSum {LATE_REDUCTIONS}".split(), ("axes",)),
}
"""Lists of integers that were attributes and became the op's inputs, from the second on."""

IMPLIED: dict[tuple[str, int], dict[str, object]] = {
    ("RoiAlign", 16): {"coordinate_transformation_mode": "output_half_pixel"},
    ("Resize", 11): {"coordinate_transformation_mode": "asymmetric"},
    ("HammingWindow", 29): {"alpha": float(np.float32(25 / 46)), "beta": float(np.float32(21 / 46))},
}
"""What an op did before it gained these attributes, where that is not their default."""

WITHOUT_EFFECT = frozenset({"consumed_inputs", "output_sequence", "broadcast", "saturate", "round_mode"})
"""Attributes that can go where an opset lacks them. The last two concern only types that such an opset lacks too."""


def to_inputs(call: Call) -> None:
    for slot, name in enumerate(MOVED_TO_INPUTS[call.kind], start=1):
        integers = call.attributes.pop(name, None)
        if integers or (integers is not None and name not in ("axes", "split")):  # For these two, empty is left out.
            call.give(slot, integers, np.int64, name)


def to_attributes(call: Call) -> None:
    for slot, name in enumerate(MOVED_TO_INPUTS[call.kind], start=1):
        if integers := call.constant(slot, name):
            call.attributes[name] = integers
    del call.inputs[1:]
