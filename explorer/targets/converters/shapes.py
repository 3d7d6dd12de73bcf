"""Ops that read a shape, fill one, or give their data another."""

import numpy as np

from explorer.ir import Node, Patch, is_float
from explorer.ops import families
from explorer.ops.operands import contents
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.tflite.in_place import require_no_overwrite
from explorer.rewrite import Decline, Match, Sketch, Value
from explorer.targets.converters.base import RoutineConverter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import lengths_of, shape_of


class ConvertTranspose(RoutineConverter):
    """Transpose is TRANSPOSE, which takes its order as an operand."""

    pattern = onnx_op("Transpose", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        return lite.transposed(m.x, m.dialect.permutation(m.root))

    def example(self, g: Sketch) -> str:
        return g.Transpose(g.input(2, 3, 4), perm=[0, 2, 1])


class ConvertReshape(RoutineConverter):
    """Reshape, Flatten, Squeeze, Unsqueeze and Identity are a RESHAPE to the shape of their result.

    One length may stay open. Where LiteRT would write in place over numbers that are still needed, the result is
    copied by a CONCATENATION of one part.
    """

    pattern = onnx_op(families.RESHAPES | {"Identity"}, "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        y = lite.reshaped(m.x, shape_of(m.root.output))
        if y is m.x:
            return _copied(lite, y) if m.root.output.is_output else y
        view = y.producer.rewired(y.producer.inputs, m.root.outputs)
        try:
            require_no_overwrite(m.dialect.graph, Patch((m.root,), (view,)))
        except Decline:
            return _copied(lite, y)
        return y

    def example(self, g: Sketch) -> str:
        return g.Flatten(g.input(2, 3, 4))


def _copied(lite: LiteBuilder, value: Value) -> Value:
    if value.rank == 0:
        return lite.op("RESHAPE", value, lite.indices([], "shape"), name="copy")
    return lite.op("CONCATENATION", value, name="copy", axis=0)


class ConvertShape(RoutineConverter):
    """Shape is SHAPE, and a STRIDED_SLICE where it takes only some axes."""

    pattern = onnx_op("Shape", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        part = slice(m.root.attributes.get("start"), m.root.attributes.get("end"))
        shape = lite.op("SHAPE", m.x, out_type="INT64")
        return shape if shape_of(m.x)[part] == m.x.shape else lite.sliced(shape, [part])

    def example(self, g: Sketch) -> str:
        return g.Shape(g.input("batch", 3))


class ConvertFilling(RoutineConverter):
    """Expand, Tile, ConstantOfShape and Range are BROADCAST_TO, TILE, FILL and RANGE.

    BROADCAST_TO takes the shape of the result, where Expand may leave a 1 for a length of its data.
    """

    pattern = onnx_op(["Expand", "Tile", "ConstantOfShape", "Range"])

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        node = m.root
        match node.kind:
            case "Expand":
                return lite.op("BROADCAST_TO", node.inputs[0], _whole_target(m, lite))
            case "ConstantOfShape":
                fill = node.attributes["value"].array.reshape(()) if "value" in node.attributes else np.float32(0)
                return lite.op("FILL", node.inputs[0], lite.constant(fill, None, "fill"))
            case "Range":
                _require_exact_count(node)
                return lite.op("RANGE", *map(lite.scalar, node.inputs))
        return lite.op("TILE", *node.inputs)

    def example(self, g: Sketch) -> str:
        return g.Expand(g.input(2, 1), [1, 4])


def _require_exact_count(node: Node) -> None:
    start, _, step = node.inputs
    counts_from_zero = start.is_constant and step.is_constant and (start.array.item(), step.array.item()) == (0, 1)
    if is_float(start.dtype) and not counts_from_zero:
        raise Decline(
            f"{node} counts in floats, and runtimes round the number of its elements differently.", blame=node
        )


def _whole_target(m: Match, lite: LiteBuilder) -> Value:
    (data, target), result = m.root.inputs, m.root.output
    if result.type.static_shape is not None:
        return lite.indices(lengths_of(result), "shape")
    asked, shape = contents(target) or (), shape_of(result)
    if len(asked) != len(shape):
        raise Decline(
            f"{target} does not have a length for each axis of {result}.", blame=target, remedy=FIX_INPUT_SHAPES
        )
    own = (1,) * (len(shape) - len(shape_of(data))) + shape_of(data)
    if all(length in (1, wanted) for length, wanted in zip(own, asked, strict=True)):
        return target
    lengths = lite.op("SHAPE", lite.reshaped(data, own), out_type="INT64")
    is_one = lite.op("EQUAL", lengths, lite.constant(1, np.int64, "one"))
    return lite.op("SELECT_V2", is_one, target, lengths, name="shape")
