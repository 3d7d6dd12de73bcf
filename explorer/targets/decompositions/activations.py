"""Activations in arithmetic and clamps."""

from explorer.rewrite import Builder, Decline, Match, Sketch, Value, op
from explorer.targets.decompositions.base import Decomposition, OfFloats


class DecomposeHardSigmoid(OfFloats):
    """HardSigmoid is a line that is clipped. A layer before it can then take the line into its weights.

    HardSigmoid(x) = Clip(α × x + β, 0, 1)
    """

    pattern = op.HardSigmoid("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        alpha, beta = m.root.attributes.get("alpha", 0.2), m.root.attributes.get("beta", 0.5)
        return out.op("Clip", out.op("Add", out.op("Mul", m.x, alpha), beta), 0.0, 1.0)

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out as Clip(α × x + β, 0, 1)."

    def example(self, g: Sketch) -> str:
        return g.HardSigmoid(g.input(1, 8))


class DecomposeClip(Decomposition):
    """A clamp is a maximum with its lower bound, and a minimum with its upper one.

    Clip(x, low, high) = Min(Max(x, low), high)
    Relu(x) = Max(x, 0)
    """

    pattern = op(["Clip", "Relu", "Relu6"], "x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        if m.x.dtype is None:
            raise Decline(f"The type of {m.x} is unknown, and the bounds need it.", blame=m.x)
        y = m.x
        for kind, bound in zip(("Max", "Min"), _bounds(m), strict=True):
            y = y if bound is None else out.op(kind, y, bound)
        return y

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out as a comparison with each of its bounds."

    def example(self, g: Sketch) -> str:
        return g.Clip(g.input(1, 8), -1.0, 2.0)


def _bounds(m: Match) -> list[Value | float | None]:
    if m.root.kind != "Clip":
        return [0, 6 if m.root.kind == "Relu6" else None]
    if len(m.root.inputs) > 1:
        return [m.root.input(1), m.root.input(2)]
    return [None if abs(bound) == float("inf") else bound for bound in m.dialect.clip_range(m.root)]


class DecomposeSoftplus(OfFloats):
    """Softplus in a form whose exponential cannot overflow, as that of ONNX's own definition does.

    log(1 + eˣ) = Relu(x) + log(1 + exp(−|x|))
    """

    pattern = op.Softplus("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        small = out.op("Exp", out.op("Neg", out.op("Abs", m.x)))
        return out.op("Add", out.op("Relu", m.x), out.op("Log", out.op("Add", small, 1.0)), name="sum")

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out as Relu(x) + log(1 + exp(−|x|))."

    def example(self, g: Sketch) -> str:
        return g.Softplus(g.input(1, 8))
