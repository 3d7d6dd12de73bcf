from explorer.passes.arithmetic import shifted
from explorer.passes.fusion.into_layer import ShiftBeforeLayer
from explorer.rewrite import Linear, Sketch


class FuseAddConv(ShiftBeforeLayer):
    """A shift of a layer's input raises each output channel by a fixed amount, which the bias can hold.

        W ⊛ (x + t) + b = W ⊛ x + (b[o] + Σ W[o, i] × t[i])

    That holds only if every window is full. Padded zeros are never shifted, so the border would differ.
    """

    pattern = Linear("layer", shifted("x", name="map"))

    def example(self, g: Sketch) -> str:
        y = g.Add(g.input(1, 2, 4, 4), g.constant([[[1.0]], [[-0.5]]], name="t"))
        return g.Conv(y, g.weight(3, 2, 1, 1, name="W"), g.weight(3, name="b"))
