from explorer.passes.fusion.scalar_factor import has_scalar
from explorer.passes.recognition.spelled_out import SpelledOut, number
from explorer.rewrite import Builder, Const, Decline, Match, Sketch, Value, check, op

_ONLY_OPSET_THAT_RUNS = 24


def alpha(m: Match) -> float:
    return number(m, m.alpha) if m.alpha else 1.0


class FuseSwish(SpelledOut):
    """A value gated by its own sigmoid is one Swish, which is called SiLU where α is 1.

    x × sigmoid(α × x) = Swish(x, α)
    """

    pattern = op.Mul("x", op.Sigmoid(op.Mul("x", Const("alpha"), where=has_scalar).optional()))
    op_type = "Swish"
    example_opset = _ONLY_OPSET_THAT_RUNS

    @check("onnxruntime runs Swish at this opset")
    def can_run(self, m: Match) -> None:
        if (opset := m.dialect.graph.opsets.get("", 0)) > _ONLY_OPSET_THAT_RUNS:
            reason = f"onnxruntime 1.32 cannot load a Swish at opset {opset}, though ONNX has one."
            raise Decline(reason, blame=m.root, remedy=f"Load it with opset={_ONLY_OPSET_THAT_RUNS}.")

    @check("It gates no feature map of a convolutional network")
    def stays_fast(self, m: Match) -> None:
        """Beside the large products of a transformer the loss is too small to show."""
        if (m.x.rank or 0) >= 4 and m.dialect.graph.by_kind.get("Conv"):
            raise Decline(
                f"{m.x} is a feature map. onnxruntime runs x × sigmoid(x) as one kernel and a Swish as three, which "
                "makes a convolutional network slower.",
                blame=m.x,
            )

    @check("α is one number")
    def has_alpha(self, m: Match) -> str:
        return f"α is {m.once(alpha):.4g}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.op("Swish", m.x, alpha=m.once(alpha))

    def example(self, g: Sketch) -> str:
        x = g.input(1, 8)
        return g.Mul(x, g.Sigmoid(x))
