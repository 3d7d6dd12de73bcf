from explorer.passes.fusion.into_layer import BeforeLayer
from explorer.rewrite import Const, Linear, Sketch, op


class FuseMulConv(BeforeLayer):
    """Scaling a layer's input per channel is the same as scaling the weights that read each channel.

        W ⊛ (x[i] × s[i]) + b = (W[o, i] × s[i]) ⊛ x + b

    The bias stays as it is. Padding does no harm, since a scaled zero is still zero. In a layer with groups, `i`
    counts within a group, and a step's formula gives the channel, such as `s[2 × ⌊o/2⌋ + i]`.
    """

    pattern = Linear("layer", op.Mul("x", Const("scale"), name="map"))

    def example(self, g: Sketch) -> str:
        y = g.Mul(g.input(1, 2, 4, 4), g.constant([[[2.0]], [[0.5]]], name="s"))
        return g.Conv(y, g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
