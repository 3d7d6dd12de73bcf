"""What becomes of the transposes that met no other."""

import math

import numpy as np

from explorer.formats.mixed import is_converted
from explorer.ir import Node, shape_text
from explorer.ops import Dialect, families
from explorer.rewrite import Builder, Const, Decline, Match, Sketch, Value, check, op
from explorer.rewrite.definition import Phase
from explorer.targets.converters.base import ForConversion
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import lengths_of, shape_of


class FuseTransposeDense(ForConversion):
    """A layer that reads a flattened image can have its columns in any order, so the image needs no transpose.

    FULLY_CONNECTED(flatten(toNCHW(x)), W) = FULLY_CONNECTED(flatten(x), W with its columns as HWC)
    """

    pattern = op("FULLY_CONNECTED", op(families.RESHAPES, op.Transpose("x", name="turn"), name="flat"), Const("weight"))
    phase = Phase.FINISH
    keeps_activation = True

    @check("Each row is one whole image")
    def has_whole_rows(self, m: Match) -> None:
        row = math.prod(lengths_of(m.x, range(1, len(shape_of(m.x)))))
        if m.dialect.permutation(m.turn)[0] != 0 or shape_of(m.flat.output)[-1:] != (row,):
            raise Decline(f"The rows of {m.flat.output} are not the items of the batch {m.x}.", blame=m.flat)
        if len(m.weight.uses) > 1:
            raise Decline(f"{m.weight} is shared, and would be stored in both orders.", blame=m.weight)

    def rewrite(self, m: Match, out: Builder) -> Value:
        image = lengths_of(m.x, range(1, m.x.rank))
        order = [axis - 1 for axis in m.dialect.permutation(m.turn)[1:]]
        columns = np.argsort(np.arange(math.prod(image)).reshape(image).transpose(order).ravel())
        formula = "W′ = W, with its columns in the order of the untransposed image"
        weight = out.constant(m.weight.array[:, columns], like=m.weight, formula=formula)
        return out.update(m.root, LiteBuilder(out).reshaped(m.x, shape_of(m.flat.output)), weight, m.root.input(2))

    def describe(self, m: Match) -> str:
        return f"{m.root} can read {m.x} in the order that it has, so {m.turn} is not needed."

    def example(self, g: Sketch) -> str:
        image = g.MaxPool(g.input(1, 2, 4, 4), kernel_shape=[2, 2], strides=[2, 2])
        return g.Gemm(g.Flatten(image), g.weight(3, 8), transB=1)


def _moves_no_number(node: Node, dialect: Dialect) -> bool:
    long_axes = [axis for axis in dialect.permutation(node) if shape_of(node.inputs[0])[axis] != 1]
    return is_converted(node) and long_axes == sorted(long_axes)


class TransposeToReshape(ForConversion):
    """A transpose that shifts only axes of length 1 moves no number, so it is a RESHAPE, which costs nothing.

    TRANSPOSE(x: [1, 1, 1, C], [0, 3, 1, 2]) = RESHAPE(x, [1, C, 1, 1])
    """

    pattern = op.Transpose("x", where=_moves_no_number)
    phase = Phase.FINISH

    def rewrite(self, m: Match, out: Builder) -> Value:
        return LiteBuilder(out).reshaped(m.x, shape_of(m.root.output))

    def describe(self, m: Match) -> str:
        return f"{m.root} moves no number, so a RESHAPE to {shape_text(m.root.output.shape)} does as well."

    def example(self, g: Sketch) -> str:
        return g.Conv(g.input(1, 2, 3, 3), g.weight(4, 2, 3, 3))
