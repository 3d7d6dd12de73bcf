from explorer.ops import families
from explorer.passes.arithmetic import example_batch_norm, scaled
from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Sketch
from explorer.rewrite.pattern import LayerOp


class FuseNormMul(AfterLayer):
    """BatchNorm and LayerNorm end in a scale and a shift of their own, which take up a Mul or Div that follows.

    (x̂ × γ + β) × s = x̂ × (γ × s) + β × s
    """

    pattern = scaled(LayerOp(families.NORMS, "", name="layer"))

    def example(self, g: Sketch) -> str:
        return g.Mul(example_batch_norm(g, g.input(1, 2, 4, 4), 2), g.constant([[[2.0]], [[0.5]]], name="s"))
