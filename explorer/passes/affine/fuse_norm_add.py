from explorer.ops import families
from explorer.passes.arithmetic import example_batch_norm, shifted
from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Sketch
from explorer.rewrite.pattern import LayerOp


class FuseNormAdd(AfterLayer):
    """BatchNorm and LayerNorm end in a shift of their own, which takes up an Add or Sub that follows.

    (x̂ × γ + β) + t = x̂ × γ + (β + t)
    """

    pattern = shifted(LayerOp(families.NORMS, "", name="layer"))

    def example(self, g: Sketch) -> str:
        return g.Add(example_batch_norm(g, g.input(1, 2, 4, 4), 2), g.constant([[[1.0]], [[-0.5]]], name="t"))
