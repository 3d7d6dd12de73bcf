from explorer.ir import is_float, shape_text
from explorer.ops.shapes import broadcast
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


class FuseMatmulAdd(Pass):
    """The product of two matrices and the sum that follows it are one Gemm.

    a @ b + c = Gemm(a, b, c)
    """

    pattern = op.Add(op(["MatMul", "Gemm"], "a", "b", name="product", where=lambda node, _: not node.input(2)), "c")

    @check("Both factors are matrices of floats")
    def has_matrices(self, m: Match) -> None:
        for factor in (m.a, m.b):
            if factor.rank != 2:
                reason = f"Gemm takes only matrices, and {factor} has shape {shape_text(factor.shape)}."
                raise Decline(reason, blame=factor)
            if not is_float(factor.dtype):
                raise Decline(f"{factor} is {factor.dtype}, and runtimes have Gemm only for floats.", blame=factor)

    @check("The sum has the shape of the product")
    def keeps_shape(self, m: Match) -> None:
        shape = m.product.output.shape
        has_fixed_lengths = m.c.shape is not None and shape is not None and len(m.c.shape) <= len(shape)
        if not has_fixed_lengths or broadcast([shape, m.c.shape]) != shape:
            raise Decline(
                f"{m.c} has shape {shape_text(m.c.shape)}, so adding it may widen the product, which has shape "
                f"{shape_text(shape)}.",
                blame=m.c,
            )

    def rewrite(self, m: Match, out: Builder) -> Value:
        if m.product.kind == "Gemm":
            return out.update(m.product, m.a, m.b, m.c, beta=None)
        return out.op("Gemm", m.a, m.b, m.c)

    def describe(self, m: Match) -> str:
        return f"{m.product} and {m.root} are one Gemm, with {m.c} as its bias."

    def example(self, g: Sketch) -> str:
        return g.Add(g.MatMul(g.input(2, 4), g.weight(4, 3, name="W")), g.weight(3, name="b"))
