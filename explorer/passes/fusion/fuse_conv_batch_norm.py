from explorer.passes.arithmetic import batch_norm, example_batch_norm
from explorer.passes.fusion.into_layer import AfterLayer
from explorer.rewrite import Linear, Match, Sketch, check


class FuseConvBatchNorm(AfterLayer):
    """At inference BatchNorm only scales and shifts each channel, so it moves into the layer before it.

    BatchNorm(y) = y × s + t,  where s = γ / √(σ² + ε) and t = β − μ × s
    W′[o] = W[o] × s[o],  b′[o] = b[o] × s[o] + t[o]
    """

    pattern = batch_norm(Linear("layer"))

    @check("The layer can take a bias")
    def has_bias_slot(self, m: Match) -> None:
        m.layer.require_bias_slot()

    def example(self, g: Sketch) -> str:
        return example_batch_norm(g, g.Conv(g.input(1, 2, 4, 4), g.weight(3, 2, 1, 1, name="W")), 3)
