import ml_dtypes
import numpy as np

from explorer.ops import cancellation, rounding
from explorer.ops.affine import channel_affine
from explorer.passes.arithmetic import scaled
from explorer.passes.fusion.into_layer import BeforeLayer, input_map
from explorer.rewrite import Builder, Const, Decline, Linear, Match, Sketch, Value, check, op


def early_shift(m: Match) -> np.ndarray:
    """`t / s`, shaped to broadcast along the channels."""
    channels = m.layer.input_channels.before_broadcasting()
    scale, shift = m.once(input_map).scale, channel_affine(m.add, m.map.output, channels.before_broadcasting()).shift
    assert scale is not None and shift is not None
    if not scale.all():
        raise Decline(f"The scale of {m.map} holds a zero, which no earlier shift can make up for.", blame=m.map)
    return _along_channels(m, shift / scale)


def _along_channels(m: Match, numbers: np.ndarray) -> np.ndarray:
    return numbers.reshape(-1, *[1] * (-1 - m.layer.input_channels.axis)) if numbers.size > 1 else numbers.reshape(())


class FuseMulAddConv(BeforeLayer):
    """A shift cannot enter a padded layer, but the scale before it still can, once the two change places.

    W ⊛ (x × s + t) = (W[o, i] × s[i]) ⊛ (x + t / s)
    """

    pattern = Linear("layer", op.Add(scaled("x", name="map"), Const("shift"), name="add"))

    @check("The shift can go before the scale")
    def can_change_places(self, m: Match) -> None:
        m.once(early_shift)

    @check("The moved shift stays in range")
    def stays_in_range(self, m: Match) -> None:
        shift, dtype, what = m.once(early_shift), m.dialect.stored_dtype(m.shift), f"{m.shift}, moved before the scale,"
        rounding.require_digits(shift, dtype, what, m.shift)
        cancellation.require_small_shift(m.shift.array, f"The shift {m.shift}", m.shift)
        if (size := rounding.peak(shift)) > float(ml_dtypes.finfo(dtype).max) ** 0.5:
            reason = f"{what} would reach {size:.4g}, so that the sum might overflow {dtype} or the weights underflow."
            raise Decline(reason, blame=m.shift)

    def rewrite(self, m: Match, out: Builder) -> Value:
        scale = _along_channels(m, np.asarray(m.once(input_map).scale))
        shift = out.constant(m.once(early_shift), like=m.shift, formula="t′ = t / s", operands={"s": scale})
        return m.layer.preceded_by(m.once(input_map), out.update(m.add, m.x, shift), out)

    def describe(self, m: Match) -> str:
        return f"With {m.add} moved in front of it, the scale of {m.map} goes into the weights of {m.layer}."

    def example(self, g: Sketch) -> str:
        y = g.Add(g.Mul(g.input(1, 2, 4, 4), g.constant(2.0, name="s")), g.constant(1.0, name="t"))
        return g.Conv(y, g.weight(3, 2, 3, 3, name="W"), pads=[1, 1, 1, 1])
