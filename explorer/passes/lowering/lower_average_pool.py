from explorer.ops.onnx.pools import PoolPlan, plan_pool
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op
from explorer.rewrite.definition import Phase


def plan(m: Match) -> PoolPlan:
    return plan_pool(m.root)


class LowerAveragePool(Pass):
    """ONNX's AveragePool is TFLite's AVERAGE_POOL_2D between two changes of layout.

        AveragePool(x) = toNCHW(AVERAGE_POOL_2D(toNHWC(x)))

    TFLite pads only as SAME or VALID. SAME is right exactly when it gives the same windows and the same divisors.
    Any other padding becomes a Pad, a VALID pool, and a Mul by `window size / cells that count`.
    """

    pattern = op.AveragePool("x")
    phase = Phase.DECOMPOSE

    @check("The pool is two-dimensional")
    def is_2d(self, m: Match) -> None:
        if (rank := len(m.root.attributes.get("kernel_shape", ()))) != 2:
            raise Decline(f"{m.root} is a {rank}-D pool, and AVERAGE_POOL_2D has a height and a width.", blame=m.root)

    @check("The window has no dilation")
    def is_dense(self, m: Match) -> None:
        if max(dilations := m.root.attributes.get("dilations", (1,))) > 1:
            raise Decline(f"{m.root} has dilations {list(dilations)}, and AVERAGE_POOL_2D has none.", blame=m.root)

    @check("The padding can be chosen")
    def has_padding(self, m: Match) -> str:
        return m.once(plan).reason

    def rewrite(self, m: Match, out: Builder) -> Value:
        padding, before, after, correction, _ = m.once(plan)
        window, stride = m.root.attributes["kernel_shape"], m.root.attributes.get("strides", (1, 1))
        y = out.op("Transpose", m.x, perm=(0, 2, 3, 1), name="to_nhwc")
        if any(before + after):
            y = out.op("Pad", y, [0, *before, 0, 0, *after, 0])
        y = out.op("AVERAGE_POOL_2D", y, filter=window, stride=stride, padding=padding, name="pool")
        if correction is not None:
            formula = "m[h,w] = window size / cells that count"
            factors = out.constant(correction[None, :, :, None], like=y, formula=formula, name="correction")
            y = out.op("Mul", y, factors, name="divisor")
        return out.op("Transpose", y, perm=(0, 3, 1, 2), name="to_nchw")

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes AVERAGE_POOL_2D in NHWC. {m.once(plan).reason}"

    def example(self, g: Sketch) -> str:
        return g.AveragePool(g.input(1, 2, 5, 5), kernel_shape=[3, 3], pads=[1, 1, 1, 1], name="pool")
