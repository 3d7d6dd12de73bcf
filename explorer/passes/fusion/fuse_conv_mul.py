from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Const, Linear, Sketch, op


class FuseConvMul(AfterLayer):
    """Scaling a layer's output per channel is the same as scaling its weights and bias.

        (W ⊛ x + b)[o] × s[o] = (W[o] × s[o]) ⊛ x + b[o] × s[o]

    The layer is a convolution of any kind, or fully connected.
    """

    # AfterLayer checks that the weights are constant and cheap to copy, and that the scale runs along the channels.
    pattern = op.Mul(Linear("layer"), Const("scale"))

    def example(self, g: Sketch) -> str:
        y = g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
        return g.Mul(y, g.constant([[[2.0]], [[0.5]], [[-1.0]]], name="s"))
