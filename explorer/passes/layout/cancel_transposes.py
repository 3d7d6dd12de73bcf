from explorer.ops.permutations import composed, is_identity
from explorer.rewrite import Builder, Match, Pass, Sketch, Value, check, op


def combined(m: Match) -> tuple[int, ...]:
    return composed(m.dialect.permutation(m.first), m.dialect.permutation(m.root))


class CancelTransposes(Pass):
    """Two transposes in a row are one, and none at all if the second undoes the first.

    transpose(transpose(x, p), q) = transpose(x, r),  where r[i] = p[q[i]]
    """

    pattern = op.Transpose(op.Transpose("x", name="first", shared=True))
    accepts_quantized = True

    @check("Both permutations are known")
    def knows_permutations(self, m: Match) -> str:
        return f"Together they give {list(m.once(combined))}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        order = m.once(combined)
        return m.x if is_identity(order) else out.op("Transpose", m.x, perm=order, name="merged")

    def describe(self, m: Match) -> str:
        if is_identity(m.once(combined)):
            return f"{m.root} undoes {m.first}, so neither is needed."
        return f"{m.first} and {m.root} are one Transpose, by {list(m.once(combined))}."

    def example(self, g: Sketch) -> str:
        nchw = g.Transpose(g.Relu(g.input(1, 4, 4, 3)), perm=[0, 3, 1, 2], name="to_nchw")
        return g.Sigmoid(g.Transpose(nchw, perm=[0, 2, 3, 1], name="to_nhwc"))
