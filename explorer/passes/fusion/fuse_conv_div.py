from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Const, Linear, Sketch, op


class FuseConvDiv(AfterLayer):
    """Dividing a layer's output per channel is the same as dividing its weights and bias.

    (W ⊛ x + b)[o] / d[o] = (W[o] / d[o]) ⊛ x + b[o] / d[o]
    """

    pattern = op.Div(Linear("layer"), Const("divisor"))

    def example(self, g: Sketch) -> str:
        y = g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
        return g.Div(y, g.constant(4.0, name="d"))
