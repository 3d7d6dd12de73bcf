from typing import Any

from explorer.ir import is_float, shape_text
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op

_TRANSPOSED = op.Transpose("x", name="transpose", where=lambda node, dialect: dialect.permutation(node) == (1, 0))


class FuseTransposeGemm(Pass):
    """Gemm can read either factor transposed, so it needs no Transpose before it.

    Gemm(aᵀ, b) = Gemm(a, b, transA=1)
    """

    pattern = op(["Gemm", "MatMul"], _TRANSPOSED, "") | op(["Gemm", "MatMul"], "", _TRANSPOSED)

    @check("The product can be a Gemm")
    def can_be_gemm(self, m: Match) -> None:
        if m.root.kind == "Gemm":
            return
        for factor in m.root.inputs:
            if factor.rank != 2 or not is_float(factor.dtype):
                seen = f"{factor.dtype} of shape {shape_text(factor.shape)}"
                raise Decline(f"Gemm takes only matrices of floats, and {factor} is {seen}.", blame=factor)

    def rewrite(self, m: Match, out: Builder) -> Value:
        inputs = list(m.root.inputs)
        flags: dict[str, Any] = {}
        for slot, flag in enumerate(("transA", "transB")):
            if inputs[slot] is m.transpose.output:
                inputs[slot], flags[flag] = m.x, int(not m.root.attributes.get(flag))
        return out.update(m.root, *inputs, **flags) if m.root.kind == "Gemm" else out.op("Gemm", *inputs, **flags)

    def describe(self, m: Match) -> str:
        return f"As a Gemm, {m.root} can read {m.x} transposed without {m.transpose}."

    def example(self, g: Sketch) -> str:
        return g.Gemm(g.Transpose(g.input(4, 2), perm=[1, 0]), g.weight(4, 3, name="W"), g.weight(3, name="b"))
