import ml_dtypes
import numpy as np

from explorer.ir import is_float
from explorer.ops.grids import grid_of
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


class CancelQuantizers(Pass):
    """Quantising what was just dequantised, with the same scale and zero point, gives the same integers back.

        round(((q − z) × s) / s) + z = q

    The other way round they do not cancel, since quantising rounds.
    """

    pattern = op(["QuantizeLinear", "QUANTIZE"], op(["DequantizeLinear", "DEQUANTIZE"], "q", name="first", shared=True))
    accepts_quantized = True

    @check("Both have the same integer type")
    def has_one_type(self, m: Match) -> None:
        before, after = m.q.dtype, m.root.output.dtype
        if before is None or after is None or before != after or before.kind not in "iu":
            raise Decline(f"{m.first} reads {m.q.type} and {m.root} gives {m.root.output.type}.", blame=m.root)

    @check("Both have the same scale and zero point")
    def has_one_grid(self, m: Match) -> None:
        before, after = grid_of(m.first, m.q), grid_of(m.root, m.root.output)
        for what, old, new in zip(("scale", "zero point", "axis or block size"), before, after, strict=True):
            if not np.array_equal(old, new):
                seen = f", {old} and {new}" if np.size(old) == np.size(new) == 1 else ""
                raise Decline(
                    f"{m.first} and {m.root} differ in their {what}{seen}, so the integers change.", blame=m.root
                )

    @check("The floats in between tell all the integers apart")
    def is_exact(self, m: Match) -> None:
        scale, levels = grid_of(m.first, m.q).scale, 256.0**m.q.dtype.itemsize
        if m.root.attributes.get("precision"):
            raise Decline(f"{m.root} divides at a precision of its own, which may round.", blame=m.root)
        for dtype in (scale.dtype, grid_of(m.root, m.root.output).scale.dtype, m.first.output.dtype):
            if not is_float(dtype) or levels * float(ml_dtypes.finfo(dtype).eps) >= 0.5:
                raise Decline(f"{dtype} has too few digits to hold every {m.q.dtype} times a scale.", blame=m.first)
            limits, size = ml_dtypes.finfo(dtype), np.abs(scale.astype(np.float64))
            if not np.all((float(limits.tiny) <= size) & (size * levels <= float(limits.max))):
                raise Decline(f"With the scale of {m.first}, the numbers leave the range of {dtype}.", blame=m.first)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.q

    def describe(self, m: Match) -> str:
        return f"{m.root} gives back the very integers that {m.first} reads."

    def example(self, g: Sketch) -> str:
        grid = g.constant(0.05, name="s"), g.constant(np.int8(3), name="z")
        rounded = g.DequantizeLinear(g.QuantizeLinear(g.input(2, 3), *grid), *grid)
        return g.DequantizeLinear(g.QuantizeLinear(rounded, *grid), *grid)
