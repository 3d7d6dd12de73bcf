from explorer.passes.arithmetic import batch_norm, example_batch_norm
from explorer.passes.fusion.into_layer import ShiftBeforeLayer
from explorer.rewrite import Linear, Sketch


class FuseBatchNormConv(ShiftBeforeLayer):
    """BatchNorm before a layer without padding scales the weights per input channel, and adds to the bias.

    BatchNorm(x) = x × s + t,  where s = γ / √(σ² + ε) and t = β − μ × s
    W′[o, i] = W[o, i] × s[i],  b′[o] = b[o] + Σ W[o, i] × t[i]
    """

    pattern = Linear("layer", batch_norm("x", name="map"))

    def example(self, g: Sketch) -> str:
        return g.Conv(example_batch_norm(g, g.input(1, 2, 4, 4), 2), g.weight(3, 2, 1, 1, name="W"))
