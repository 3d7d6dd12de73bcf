"""Ops that sum up, or search along, an axis."""

import numpy as np

from explorer.ir import is_float
from explorer.ops.permutations import inverse
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.activations import axis_last
from explorer.targets.converters.base import Converter, RoutineConverter, known, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import axis_of, shape_of

_REDUCTIONS = {
    "GlobalAveragePool": "MEAN",
    "GlobalMaxPool": "REDUCE_MAX",
    "ReduceMax": "REDUCE_MAX",
    "ReduceMean": "MEAN",
    "ReduceMin": "REDUCE_MIN",
    "ReduceProd": "REDUCE_PROD",
    "ReduceSum": "SUM",
}


class ConvertReduction(RoutineConverter):
    """A reduction is told its axes, so it needs no transpose. A global pool is one too.

    GlobalAveragePool(x) = MEAN(x, [2, 3])
    """

    pattern = onnx_op(_REDUCTIONS, "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        given = m.root.attributes
        axes = sorted({axis_of(m.x, axis) for axis in known(m.root, 1, "axes")})
        if not axes and not given.get("noop_with_empty_axes"):
            axes = list(range(2 if m.root.kind.startswith("Global") else 0, m.x.rank))
        if not axes:
            return m.x
        return lite.op(
            _REDUCTIONS[m.root.kind], m.x, lite.indices(axes, "axes"), keep_dims=bool(given.get("keepdims", 1))
        )

    def example(self, g: Sketch) -> str:
        return g.GlobalAveragePool(g.input(1, 3, 4, 4))


class ConvertArgExtreme(Converter):
    """ArgMax and ArgMin are ARG_MAX and ARG_MIN. Those drop the axis, and a RESHAPE puts it back."""

    pattern = onnx_op(["ArgMax", "ArgMin"], "x")

    @check("The first of equal numbers wins")
    def takes_first(self, m: Match) -> None:
        if m.root.attributes.get("select_last_index"):
            raise Decline(f"{m.root} gives the last of equal numbers, and TFLite the first.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        op_type = "ARG_MAX" if m.root.kind == "ArgMax" else "ARG_MIN"
        axis = axis_of(m.x, m.root.attributes.get("axis", 0))
        y = lite.op(op_type, m.x, lite.indices(axis, "axis"), output_type="INT64")
        shape = shape_of(y)
        return lite.reshaped(y, (*shape[:axis], 1, *shape[axis:])) if m.root.attributes.get("keepdims", 1) else y

    def example(self, g: Sketch) -> str:
        return g.ArgMax(g.input(2, 5), axis=1, keepdims=0)


class ConvertTopK(Converter):
    """TopK is TOPK_V2 along the last axis, with its positions widened to int64. The smallest are the largest of −x."""

    pattern = onnx_op("TopK", "x")

    @check("The order of its results is defined")
    def is_sorted(self, m: Match) -> None:
        if not m.root.attributes.get("sorted", 1):
            raise Decline(f"{m.root} leaves the order to the runtime, and TOPK_V2 sorts.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> list[Value]:
        def signed(value: Value) -> Value:
            if m.root.attributes.get("largest", 1):
                return value
            if not is_float(value.dtype):
                raise Decline(f"{m.root} picks the smallest integers, and not each has a negative.", blame=m.root)
            return lite.op("NEG", value)

        count = m.root.attributes.get("k") or known(m.root, 1, "count")[0]
        order = axis_last(m.x, axis_of(m.x, m.root.attributes.get("axis", -1)))
        rows = signed(lite.transposed(m.x, order, "axis_last"))
        values, positions = lite.op("TOPK_V2", rows, lite.indices(count, "k"), outputs=2).producer.outputs
        results = signed(values), lite.cast(positions, np.int64)
        return [lite.transposed(each, inverse(order), "axis_back") for each in results]

    def example(self, g: Sketch) -> list[str]:
        return g.TopK(g.input(2, 5), [3], outputs=2)


class ConvertCumSum(Converter):
    """CumSum is CUMSUM, with the same two flags."""

    pattern = onnx_op("CumSum", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        axis = lite.indices(axis_of(m.x, known(m.root, 1, "axis")[0]), "axis")
        exclusive, reverse = (bool(m.root.attributes.get(name)) for name in ("exclusive", "reverse"))
        return lite.op("CUMSUM", m.x, axis, exclusive=exclusive, reverse=reverse)

    def example(self, g: Sketch) -> str:
        return g.CumSum(g.input(2, 5), 1)
