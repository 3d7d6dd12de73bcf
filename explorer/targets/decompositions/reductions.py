"""Pools and reductions in plainer reductions."""

import ml_dtypes

from explorer.ops.operands import integers
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, op
from explorer.targets.decompositions.base import Decomposition, OfFloats, shape_of

_REDUCTIONS = {"GlobalAveragePool": "ReduceMean", "GlobalMaxPool": "ReduceMax"}


class DecomposeGlobalPool(Decomposition):
    """A global pool is a reduction over all axes after the channels.

    GlobalAveragePool(x) = ReduceMean(x, axes=[2, 3])
    """

    pattern = op(_REDUCTIONS, "x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        axes = list(range(2, len(shape_of(m.x))))
        return out.op(_REDUCTIONS[m.root.kind], m.x, axes) if axes else m.x

    def describe(self, m: Match) -> str:
        return f"{m.root} is a {_REDUCTIONS[m.root.kind]} over the spatial axes."

    def example(self, g: Sketch) -> str:
        return g.GlobalAveragePool(g.input(1, 3, 4, 4))


class DecomposeLogSumExp(OfFloats):
    """The largest number is taken out first, so that no exponential overflows. It is held finite for a row of −∞.

    ReduceLogSumExp(x) = log(Σ exp(x − m)) + m,  where m = max(x)
    """

    pattern = op.ReduceLogSumExp("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        axes = list(integers(m.root, 1, "axes"))
        if not axes and m.root.attributes.get("noop_with_empty_axes"):
            raise Decline(f"{m.root} reduces no axis.", blame=m.root)
        axes = axes or list(range(len(shape_of(m.x))))
        largest = float(ml_dtypes.finfo(m.x.dtype).max)
        peak = out.op("Clip", out.op("ReduceMax", m.x, axes), -largest, largest, name="peak")
        total = out.op("ReduceSum", out.op("Exp", out.op("Sub", m.x, peak)), axes)
        y = out.op("Add", out.op("Log", total), peak)
        return y if m.root.attributes.get("keepdims", 1) else out.op("Squeeze", y, axes)

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out, with its largest number taken out first."

    def example(self, g: Sketch) -> str:
        return g.ReduceLogSumExp(g.input(2, 4), [1])
