"""Matrix products."""

from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import Converter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import lengths_of, shape_of


class ConvertMatmul(Converter):
    """A product with a constant matrix is FULLY_CONNECTED, whose weight is transposed. Any other is BATCH_MATMUL.

    x @ W = FULLY_CONNECTED(x, Wᵀ)
    """

    pattern = onnx_op("MatMul", "a", "b")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        a = m.a if m.a.rank > 1 else lite.reshaped(m.a, (1, *shape_of(m.a)))
        b = m.b if m.b.rank > 1 else lite.reshaped(m.b, (*shape_of(m.b), 1))
        if b.is_constant and b.rank == 2:
            weight = lite.transposed(b, (1, 0), axes="oi")
            y = lite.op("FULLY_CONNECTED", a, weight, name="dense", keep_num_dims=a.rank != 2)
        else:
            y = lite.op("BATCH_MATMUL", a, b, name="product")
        *batch, rows, columns = shape_of(y)
        return lite.reshaped(y, [*batch, *[rows] * (m.a.rank > 1), *[columns] * (m.b.rank > 1)])

    def example(self, g: Sketch) -> str:
        return g.MatMul(g.input(2, 3), g.weight(3, 4))


class ConvertGemm(Converter):
    """A Gemm with a constant weight and a bias for each output is FULLY_CONNECTED.

        Gemm(x, W, b) = FULLY_CONNECTED(x, Wᵀ, b)

    Any other Gemm is decomposed first.
    """

    pattern = onnx_op("Gemm", "x", "weight")

    @check("It is a plain layer")
    def is_layer(self, m: Match) -> None:
        given, bias = m.root.attributes, m.root.input(2)
        if not m.weight.is_constant or given.get("transA") or (given.get("alpha", 1), given.get("beta", 1)) != (1, 1):
            raise Decline(f"{m.root} scales or transposes its data, or has no constant weight.", blame=m.root)
        units = lengths_of(m.weight)[0 if given.get("transB") else 1]
        if bias and bias.shape not in ((units,), (1, units)):
            raise Decline(f"{bias} is not one number for each of the {units} outputs.", blame=bias)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        weight = m.weight if m.root.attributes.get("transB") else lite.transposed(m.weight, (1, 0), axes="oi")
        bias = m.root.input(2)
        return lite.op("FULLY_CONNECTED", m.x, weight, bias and lite.reshaped(bias, shape_of(bias)[-1:]), name="dense")

    def example(self, g: Sketch) -> str:
        return g.Gemm(g.input(2, 3), g.weight(3, 4), g.weight(4, name="b"))
