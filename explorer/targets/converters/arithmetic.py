"""Elementwise ops of several operands, and Cast. Both formats broadcast as numpy does."""

from functools import reduce

import numpy as np

from explorer.formats.onnx.tensors import DTYPES
from explorer.ir import is_float
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import RoutineConverter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.converters.gathering import is_position
from explorer.targets.converters.infinities import with_masks_restored

_TWINS = {
    "Add": "ADD",
    "And": "LOGICAL_AND",
    "Equal": "EQUAL",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
    "Max": "MAXIMUM",
    "Min": "MINIMUM",
    "Mul": "MUL",
    "Or": "LOGICAL_OR",
    "PRelu": "PRELU",
    "Sub": "SUB",
    "Sum": "ADD",
    "Xor": "NOT_EQUAL",
}


class ConvertArithmetic(RoutineConverter):
    """Sums, products, comparisons, logic and Where have twins that work in any layout.

        Max(a, b, c) = MAXIMUM(MAXIMUM(a, b), c)
        IsNaN(x) = NOT_EQUAL(x, x)

    LiteRT's ADD makes −∞ finite, so after adding a mask that may hold it, a SELECT_V2 puts it back.
    """

    pattern = onnx_op([*_TWINS, "Where", "IsNaN"])

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        match m.root.kind:
            case "Where":
                return lite.op("SELECT_V2", *m.root.inputs)
            case "IsNaN":
                return lite.op("NOT_EQUAL", *m.root.inputs * 2)
        y = reduce(lambda a, b: lite.op(_TWINS[m.root.kind], a, b), m.root.inputs)
        return with_masks_restored(lite, m.root, y) if m.root.kind in ("Add", "Sum", "Sub", "Mul") else y

    def example(self, g: Sketch) -> str:
        return g.Add(g.input(2, 3), g.input(3, name="y"))


class ConvertDivision(RoutineConverter):
    """Div is DIV, which also rounds integers toward 0, and Mod is FLOOR_MOD.

        Reciprocal(x) = DIV(1, x)

    DIV has no kernel for int64. Positions from TopK or ArgMax fit int32, and are divided as that.
    """

    pattern = onnx_op(["Div", "Mod", "Reciprocal"], "a")

    @check("A remainder has the sign of the divisor")
    def is_floored(self, m: Match) -> None:
        if m.root.attributes.get("fmod") and not is_position(m.a):
            raise Decline(f"{m.root} gives the sign of the dividend, and FLOOR_MOD that of the divisor.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        if m.root.kind == "Reciprocal":
            return lite.op("DIV", lite.constant(1, m.a.dtype, "one"), m.a)
        b = m.root.inputs[1]
        is_count = b.is_constant and not is_float(b.dtype) and bool(((b.array > 0) & (b.array < 2**31)).all())
        if m.root.kind == "Mod":
            if m.root.attributes.get("fmod") and not is_count:
                raise Decline(f"{m.root} divides by {b}, which may be negative.", blame=b)
            return lite.op("FLOOR_MOD", m.a, b)
        if m.a.dtype == np.int64 and is_count and is_position(m.a):
            return lite.cast(lite.op("DIV", lite.cast(m.a, np.int32), lite.indices(b.array, "divisor")), np.int64)
        return with_masks_restored(lite, m.root, lite.op("DIV", m.a, b))

    def example(self, g: Sketch) -> str:
        return g.Div(g.input(2, 3), g.input(3, name="y"))


class ConvertPower(RoutineConverter):
    """Pow is POW, with an exponent of the type of its base. A square has a kernel of its own.

    x² = SQUARE(x)
    """

    pattern = onnx_op("Pow", "x", "exponent")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        if m.exponent.is_constant and m.exponent.rank <= m.x.rank and m.exponent.array.ravel().tolist() == [2]:
            return lite.op("SQUARE", m.x)
        return lite.op("POW", m.x, lite.cast(m.exponent, m.x.dtype))

    def example(self, g: Sketch) -> str:
        return g.Pow(g.input(2, 3), 2.0)


class ConvertCast(RoutineConverter):
    """Cast is CAST, which also cuts a float's fraction off and takes any number but 0 for true."""

    pattern = onnx_op("Cast", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        if (dtype := DTYPES.get(m.root.attributes["to"])) is None:
            raise Decline(f"{m.root} casts to a type that is unknown here.", blame=m.root)
        return lite.cast(m.x, dtype)

    def example(self, g: Sketch) -> str:
        return g.Cast(g.input(2, 3, dtype="int32"), to=1)
