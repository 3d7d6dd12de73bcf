"""The ways to spell Q @ Kᵀ × s, with the scale and the layout of K that each comes to."""

import math

import numpy as np

from explorer.ir import shape_text
from explorer.ops.permutations import Permutation, composed
from explorer.passes.attention.shapes import NAME_LENGTHS, lengths, shape_of
from explorer.passes.fusion.scalar_factor import has_scalar
from explorer.rewrite import Const, Decline, Match, op
from explorer.rewrite.pattern import Op, Pattern


def _scaled(data: Pattern | str, name: str) -> Op:
    return op(["Mul", "Div"], data, Const(f"{name}_factor"), name=name, where=has_scalar)


_KEYS = _scaled("k", "scale_k").optional()
_KEYS_TRANSPOSED = (
    op.Reshape(op.Transpose(op.Reshape(_KEYS, name="stack"), perm=(0, 2, 1)), name="unstack")
    | op.Transpose(_KEYS, name="transpose")
    | "k"
)
_PRODUCT = op.MatMul(
    _scaled("q", "scale_q").optional(), _scaled(_KEYS_TRANSPOSED, "scale_kt").optional(), name="product"
)
_SCALED = _scaled(_PRODUCT, "scale_scores").optional()
SCORES = _scaled(op.Tanh(_SCALED), "cap") | _SCALED


def _factor(m: Match, name: str) -> float:
    node, factor = getattr(m, name), getattr(m, f"{name}_factor")
    if not node:
        return 1.0
    if factor.tensor.size != 1 or any(value.rank != node.output.rank for value in node.inputs if value is not factor):
        raise Decline(f"{factor} has shape {shape_text(factor.shape)}, so {node} does more than scale.", blame=node)
    number = float(factor.array.item())
    if node.kind == "Mul":
        return number
    return 1 / number if number else math.inf


def softcap(m: Match) -> float:
    """The c of c × tanh(scores / c), or 1 where there is none."""
    return _positive(m, _factor(m, "cap"), "capped at")


def scale(m: Match) -> float:
    factors = (_factor(m, name) for name in ("scale_q", "scale_k", "scale_kt", "scale_scores"))
    return _positive(m, math.prod(factors) * softcap(m), "scaled by")


def _positive(m: Match, number: float, verb: str) -> float:
    if not float(np.finfo(np.float32).tiny) <= number <= float(np.finfo(np.float32).max):
        reason = f"The scores are {verb} {number:g}, and Attention takes only a positive float32 for that."
        raise Decline(reason, blame=m.product)
    return number


def key_order(m: Match) -> Permutation:
    """The Transpose that lays `k` out as Attention reads it, with a row for each key."""
    rank = len(shape_of(m.q, 3, 4))
    shape, swap = shape_of(m.k, rank), (*range(rank - 2), rank - 1, rank - 2)
    if not m.unstack:
        return composed(m.dialect.permutation(m.transpose), swap) if m.transpose else swap
    same, turned = m.once(lengths).same, tuple(shape[axis] for axis in swap)
    if not (same(shape_of(m.stack.output)[1:], shape[-2:]) and same(shape_of(m.unstack.output), turned)):
        reason = f"{m.stack} and {m.unstack} are not known just to swap the last two axes of {m.k}."
        raise Decline(reason, blame=m.stack, remedy="" if m.k.type.static_shape else NAME_LENGTHS)
    return tuple(range(rank))
