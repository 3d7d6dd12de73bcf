"""Activations, and the other functions of one number."""

import math

from explorer.ops.permutations import inverse
from explorer.ops.tflite.fused_activations import CLAMPS
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import Converter, RoutineConverter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import axis_of, lengths_of, shape_of

_SAME_NAMES = "Abs Ceil Cos Elu Exp Floor Gelu Log Neg Relu Round Sign Sin Sqrt Tanh"
_UNARY = {kind: kind.upper() for kind in _SAME_NAMES.split()}
_UNARY |= {"HardSwish": "HARD_SWISH", "LeakyRelu": "LEAKY_RELU", "Not": "LOGICAL_NOT", "Sigmoid": "LOGISTIC"}


class ConvertUnary(RoutineConverter):
    """A function of single numbers has a twin that works in any layout.

    Sigmoid(x) = LOGISTIC(x)
    """

    pattern = onnx_op(_UNARY, "x")

    @check("The twin has the same constants")
    def has_same_constants(self, m: Match) -> None:
        if m.root.kind == "Elu" and (alpha := m.root.attributes.get("alpha", 1)) != 1:
            raise Decline(f"{m.root} has α = {alpha:g}, and ELU has 1.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        match m.root.kind:
            case "Gelu":
                return lite.op("GELU", m.x, approximate=m.root.attributes.get("approximate") == "tanh")
            case "LeakyRelu":
                return lite.op("LEAKY_RELU", m.x, alpha=m.root.attributes.get("alpha", 0.01))
        return lite.op(_UNARY[m.root.kind], m.x)

    def example(self, g: Sketch) -> str:
        return g.Sigmoid(g.input(1, 8))


def _clamp(m: Match) -> str:
    low, high = m.dialect.clip_range(m.root)
    for op_type, bounds in CLAMPS.items():
        if bounds == (low, high):
            return op_type
    raise Decline(f"{m.root} keeps [{low:g}, {high:g}], which is the range of no RELU.", blame=m.root)


class ConvertClip(RoutineConverter):
    """A Clip to [0, ∞], [0, 6], [−1, 1] or [0, 1] is one of TFLite's RELUs. Any other is decomposed first.

    Clip(x, 0, 6) = RELU6(x)
    """

    pattern = onnx_op("Clip", "x")

    @check("A RELU has its range")
    def has_twin(self, m: Match) -> str:
        return f"It is {_clamp(m)}."

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        return lite.op(_clamp(m), m.x)

    def example(self, g: Sketch) -> str:
        return g.Clip(g.input(1, 8), 0.0, 6.0)


class ConvertSoftmax(Converter):
    """TFLite's SOFTMAX and LOG_SOFTMAX work along the last axis, so any other is transposed there and back.

        Softmax(x, axis=1) = toNCHW(SOFTMAX(toNHWC(x)))

    Before opset 13 the op takes in every axis from the named one on, and a RESHAPE joins those.
    """

    pattern = onnx_op(["Softmax", "LogSoftmax"], "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        def along_last(x: Value) -> Value:
            return lite.op("SOFTMAX", x, beta=1.0) if m.root.kind == "Softmax" else lite.op("LOG_SOFTMAX", x)

        shape, joins_axes = shape_of(m.x), m.dialect.graph.opsets[""] < 13
        axis = axis_of(m.x, m.root.attributes.get("axis", 1 if joins_axes else -1))
        if joins_axes and any(length != 1 for length in shape[axis + 1 :]):
            row = math.prod(lengths_of(m.x, range(axis, len(shape))))
            return lite.reshaped(along_last(lite.reshaped(m.x, (*shape[:axis], row))), shape)
        order = axis_last(m.x, axis)
        return lite.transposed(along_last(lite.transposed(m.x, order, "axis_last")), inverse(order), "axis_back")

    def example(self, g: Sketch) -> str:
        return g.Softmax(g.input(1, 3, 4, 4), axis=1)


def axis_last(value: Value, axis: int) -> tuple[int, ...]:
    return *(each for each in range(len(shape_of(value))) if each != axis), axis
