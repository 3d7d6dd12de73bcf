from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Const, Linear, Match, Sketch, check, op


class FuseConvAdd(AfterLayer):
    """Adding a constant to each of a layer's output channels is the same as adding it to the bias.

        (W ⊛ x + b)[o] + t[o] = W ⊛ x + (b[o] + t[o])

    Subtraction works either way round. MatMul, which has no bias to add to, is left to fuse_matmul_add.
    """

    pattern = (
        op.Add(Linear("layer", where=lambda node, _: node.kind != "MatMul"), Const("shift"))
        | op.Sub(Linear("layer"), Const("shift"))
        | op.Sub(Const("shift"), Linear("layer"))
    )

    @check("The layer can take a bias")
    def has_bias_slot(self, m: Match) -> None:
        m.layer.require_bias_slot()

    def example(self, g: Sketch) -> str:
        y = g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
        return g.Add(y, g.constant([[[1.0]], [[0.5]], [[-2.0]]], name="t"))
