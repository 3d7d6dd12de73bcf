"""TFLite's average pool inside an ONNX model, defined there as a function so that the model still runs."""

import onnx
from onnx import AttributeProto, helper

LOWERED_POOL = ("tfl", "AVERAGE_POOL_2D")
LOWERED_POOL_KIND = ".".join(LOWERED_POOL)
FIRST_IR_WITH_FUNCTIONS = 8

_FORWARDED = {
    "kernel_shape": ("filter", AttributeProto.INTS),
    "strides": ("stride", AttributeProto.INTS),
    "auto_pad": ("auto_pad", AttributeProto.STRING),
    "pads": ("pads", AttributeProto.INTS),
}


def pool_function(opset: int) -> onnx.FunctionProto:
    """A function cannot branch on a string, so each call spells its `padding` again as `auto_pad` or `pads`."""
    pool = helper.make_node("AveragePool", ["nchw"], ["pooled"])
    pool.attribute.extend(
        AttributeProto(name=name, ref_attr_name=forwarded, type=kind) for name, (forwarded, kind) in _FORWARDED.items()
    )
    body = [
        helper.make_node("Transpose", ["x"], ["nchw"], perm=[0, 3, 1, 2]),
        pool,
        helper.make_node("Transpose", ["pooled"], ["y"], perm=[0, 2, 3, 1]),
    ]
    attributes = ["padding", "fused_activation_function", *(forwarded for forwarded, _ in _FORWARDED.values())]
    return helper.make_function(*LOWERED_POOL, ["x"], ["y"], body, [helper.make_opsetid("", opset)], attributes)
