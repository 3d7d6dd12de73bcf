import math
from collections.abc import Mapping
from typing import Any

from explorer.ir import is_float
from explorer.ops import families
from explorer.ops.windows import Padding
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op

_NEVER_NEGATIVE = frozenset({"Relu", "Relu6", "Sigmoid", "HardSigmoid"})


def _is_never_negative(m: Match) -> bool:
    if m.x.dtype is not None and m.x.dtype.kind == "u" and not m.x.type.quantization:
        return True
    if m.x.producer.kind == "Abs":
        return is_float(m.x.dtype)  # The smallest integer has no positive counterpart, and stays as it is.
    return m.x.producer.kind in _NEVER_NEGATIVE or m.dialect.activation(m.x.producer) in ("RELU", "RELU6")


def padding(m: Match) -> Padding:
    return m.dialect.padding(m.pad)


def attributes(m: Match) -> Mapping[str, Any]:
    return m.dialect.padded_attributes(m.root, m.x, m.once(padding))


class FusePad(Pass):
    """A convolution or a pool can pad its own input, so the Pad before it is not needed.

        Conv(Pad(x, p), pads=q) = Conv(x, pads=p + q)

    Convolutions and averages pad with zeros. A max pool ignores its padding, as if it were −∞. What a SAME
    `auto_pad` adds is worked out, and becomes q.
    """

    pattern = op(families.CONVOLUTIONS | families.POOLS, op.Pad("x", name="pad"))
    accepts_quantized = True
    keeps_activation = True

    @check("Pad adds the value that the op would pad with")
    def has_right_fill(self, m: Match) -> None:
        _, _, mode, fill = m.once(padding)
        if mode != "constant":
            raise Decline(f"{m.pad} pads in {mode} mode, and {m.root} can only pad with a constant.", blame=m.pad)
        if m.root.kind not in ("MaxPool", "MAX_POOL_2D"):
            if fill != 0:
                raise Decline(f"{m.pad} pads with {fill:g}, and {m.root} pads with zeros.", blame=m.pad)
        elif fill != -math.inf and not (fill <= 0 and _is_never_negative(m)):
            added = "zeros" if fill == 0 else f"the value {fill:g}"
            reason = f"{m.pad} adds {added}, which can win the maximum, while {m.root} ignores its own padding."
            raise Decline(reason, blame=m.pad)

    @check("Pad only adds, and only along the axes that the window slides on")
    def is_spatial(self, m: Match) -> None:
        before, after, _, _ = m.once(padding)
        if min(before + after, default=0) < 0:
            raise Decline(f"{m.pad} has a negative amount, which crops, and {m.root} cannot.", blame=m.pad)
        for axis in range(len(before)):
            if (before[axis] or after[axis]) and axis not in m.dialect.spatial_axes(len(before)):
                raise Decline(f"{m.pad} pads axis {axis}, which is the batch or the channels.", blame=m.pad)

    @check("The op can express the whole padding")
    def can_pad(self, m: Match) -> None:
        m.once(attributes)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.update(m.root, m.x, *m.root.inputs[1:], **m.once(attributes))

    def describe(self, m: Match) -> str:
        return f"{m.root} can do the padding of {m.pad} itself."

    def example(self, g: Sketch) -> str:
        padded = g.Pad(g.input(1, 2, 4, 4), g.constant([0, 0, 1, 1, 0, 0, 1, 1], name="pads"))
        return g.Conv(padded, g.weight(3, 2, 3, 3, name="W"))
