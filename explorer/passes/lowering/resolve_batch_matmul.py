from explorer.ops import families
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op
from explorer.rewrite.definition import Phase
from explorer.wording import counted


class ResolveBatchMatmul(Pass):
    """TensorFlow's custom op BatchMatMulV2 is a matrix product, which the format has built in.

        BatchMatMulV2(x, y, adj_x, adj_y) = (xᵀ if adj_x else x) @ (yᵀ if adj_y else y)

    ᵀ swaps the last two axes. ONNX needs a Transpose for that; TFLite's BATCH_MATMUL keeps the flags.
    """

    pattern = op(families.CUSTOM_BATCH_MATMULS)
    phase = Phase.DECOMPOSE

    @check("It has two inputs and one output")
    def has_two_operands(self, m: Match) -> None:
        inputs, outputs = ([value for value in side if value.name] for side in (m.root.inputs, m.root.outputs))
        if (len(inputs), len(m.root.inputs), len(outputs)) != (2, 2, 1):
            seen = f"{counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}"
            raise Decline(f"{m.root} has {seen}, and a matrix product has two and one.", blame=m.root)

    @check("Its options can be read")
    def has_flags(self, m: Match) -> str:
        return "adj_x is {}, adj_y is {}.".format(*m.dialect.adjoint_flags(m.root))

    @check("The numbers are real, and of one type")
    def is_real(self, m: Match) -> None:
        types = {value.dtype: value for value in m.root.inputs + m.root.outputs if value.dtype is not None}
        for dtype, value in types.items():
            if dtype.kind == "c":
                raise Decline(
                    f"{value} is {dtype}. A complex adjoint also conjugates, as no transpose does.", blame=value
                )
        if len(types) > 1:
            raise Decline(f"{m.root} mixes {' and '.join(map(str, types))}, as the built-in cannot.", blame=m.root)

    def rewrite(self, m: Match, out: Builder) -> Value:
        adj_x, adj_y = m.dialect.adjoint_flags(m.root)
        declared, product = m.root.output, out.op("BatchMatMul", *m.root.inputs, adj_x=adj_x, adj_y=adj_y)
        if declared.type.contradicts(product.type):
            raise Decline(
                f"{declared} is declared as {declared.type}, and the product is {product.type}.", blame=declared
            )
        return product

    def describe(self, m: Match) -> str:
        flagged = [name for name, flag in zip("xy", m.dialect.adjoint_flags(m.root), strict=True) if flag]
        swapped = f", with {' and '.join(flagged)} transposed" if flagged else ""
        return f"The custom op {m.root} is a plain matrix product{swapped}."

    def example(self, g: Sketch) -> str:
        x, y = g.input(2, 3, 4), g.input(2, 5, 4, name="y")
        product = g.op("BatchMatMulV2", x, y, domain="ai.onnx.converters.tensorflow", adj_y=1, name="product")
        return g.declare(product, 2, 3, 5)
