"""The ways in which exporters spell `clip(α × x + β, 0, 1)`, alone or as a gate on another value."""

from explorer.ops.rounding import is_close
from explorer.passes.recognition.spelled_out import number
from explorer.rewrite import Const, Decline, Match, op
from explorer.rewrite.pattern import Pattern


def _rescaled(data: Pattern | str) -> Pattern:
    return op.Div(data, Const("divisor")) | op.Mul(data, Const("factor"))


_CLIPPED = op(["Clip", "Relu6"], op.Add("x", Const("offset")), name="clip") | op.Add(
    "x", Const("offset"), name="clip", where=lambda node, dialect: dialect.activation(node) == "RELU6"
)
_SLOPED = op.Mul("x", Const("slope"))

RAMP = _rescaled(_CLIPPED) | op.Clip(op.Add(_SLOPED, Const("offset")), name="clip")


def gated(value: str) -> Pattern:
    """`value × ramp`, with the ramp's last scale moved past the product."""
    return _rescaled(op.Mul(value, _CLIPPED)) | op.Mul(_rescaled(value), _CLIPPED)


def alpha_and_beta(m: Match) -> tuple[float, float]:
    low, high = m.dialect.clip_range(m.clip) if m.clip.kind == "Clip" else (0.0, 6.0)
    scale = number(m, m.factor) if m.factor else 1.0
    if m.divisor:
        divisor = number(m, m.divisor)
        scale = 1 / divisor if divisor else float("inf")
    if low != 0 or high <= 0 or not is_close(high * scale, 1, m.dialect.stored_dtype(m.offset)):
        raise Decline(
            f"With {m.clip} the result runs from {low * scale:.7g} to {high * scale:.7g}, and a hard sigmoid runs "
            "from 0 to 1.",
            blame=m.clip,
        )
    return (number(m, m.slope) if m.slope else 1) / high, number(m, m.offset) / high
