from explorer.passes.fusion.into_layer import BeforeLayer
from explorer.rewrite import Const, Linear, Sketch, op


class FuseDivConv(BeforeLayer):
    """Dividing a layer's input per channel is the same as dividing the weights that read each channel.

    W ⊛ (x[i] / d[i]) + b = (W[o, i] / d[i]) ⊛ x + b
    """

    pattern = Linear("layer", op.Div("x", Const("divisor"), name="map"))

    def example(self, g: Sketch) -> str:
        y = g.Div(g.input(1, 2, 4, 4), g.constant(255.0, name="d"))
        return g.Conv(y, g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
