import math
from typing import Any

import numpy as np
from onnx import TensorProto

from explorer.ir import INPUT, shape_text
from explorer.ops.permutations import is_identity
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.passes.attention import masks
from explorer.passes.attention.scores import SCORES, key_order, scale, softcap
from explorer.passes.attention.shapes import NAME_LENGTHS, lengths, require_kernel, require_same, shape_of
from explorer.rewrite import Builder, Const, Decline, Match, Pass, Sketch, Value, check, op

_BIASED = op.Add(op.Add(SCORES, "bias"), "second_bias") | op.Add(SCORES, "bias") | SCORES
_MASKED = (
    op.Where("keep", _BIASED, Const("fill"), name="hide")
    | op.Where("drop", Const("fill"), _BIASED, name="hide")
    | _BIASED
)
_SOFTMAX = op.Softmax(_MASKED, name="softmax")
_IN_FLOAT32 = op.Softmax(op.Cast(_MASKED, to=TensorProto.FLOAT, name="widen"), name="softmax")
_WEIGHTS = op.Where(op.IsNaN(_SOFTMAX), 0.0, _SOFTMAX, name="guard") | _SOFTMAX | op.Cast(_IN_FLOAT32)


def _scores_text(m: Match) -> str:
    scores = "Q @ Kᵀ" if m.once(scale) == 1 else f"Q @ Kᵀ × {m.once(scale):.4g}"
    return f"cap({scores})" if m.cap else scores


def _softmax_text(m: Match, scores: str) -> str:
    return f"softmax({scores} + mask)" if m.bias or m.fill else f"softmax({scores})"


class FuseAttention(Pass):
    """Averaging values by how well each query matches their keys is one Attention.

        softmax(Q @ Kᵀ × s + mask) @ V = Attention(Q, K, V, mask, scale=s)

    The scale may stand on Q, on K, on both or on their product. The mask is added, or a Where hides scores with it. A
    guard that turns Softmax's NaN into 0 goes too, since Attention gives zeros for a query that sees no key. So does a
    soft cap on the scores, c × tanh(scores / c).
    """

    pattern = op.MatMul(_WEIGHTS, "v")
    example_opset = 23

    @check("The model's opset has the op")
    def has_op(self, m: Match) -> None:
        require_kernel(m, "Attention", m.q)
        if m.v.dtype != m.q.dtype:
            raise Decline(
                f"{m.q} is {m.q.dtype} and {m.v} is {m.v.dtype}, and Attention gives the type of Q.", blame=m.v
            )

    @check("Softmax runs over the keys")
    def is_over_keys(self, m: Match) -> None:
        if (axis := m.dialect.attribute(m.softmax, "axis")) not in (-1, len(shape_of(m.softmax.output)) - 1):
            raise Decline(f"{m.softmax} runs along axis {axis}, and the keys lie along the last.", blame=m.softmax)

    @check("The scale is one positive number")
    def has_scale(self, m: Match) -> str:
        size = shape_of(m.q, 3, 4)[-1]
        is_usual = isinstance(size, int) and math.isclose(m.once(scale) ** 2 * size, 1, rel_tol=1e-3)
        return f"It is {m.once(scale):.4g}{f', which is 1/√{size}' if is_usual else ''}."

    @check("Q, K and V have the same batch, and a head each or one for all")
    def has_matching_shapes(self, m: Match) -> None:
        order, rank = m.once(key_order), m.q.rank
        shape_of(m.v, rank)
        require_same(m, "their batch", m.q, m.k, 0, order[0])
        require_same(m, "their batch", m.q, m.v, 0)
        if rank == 4:
            require_same(m, "their number of heads", m.v, m.k, 1, order[1])
            if m.v.shape[1] != 1:
                require_same(m, "their number of heads", m.q, m.v, 1)

    @check("The mask adds no queries or keys of its own")
    def has_fitting_mask(self, m: Match) -> None:
        if mask := m.second_bias or m.bias or masks.condition(m):
            self.has_matching_shapes(m)
            wanted, seen = (*m.q.shape[:-1], m.k.shape[m.once(key_order)[-2]]), shape_of(m.softmax.output)
            if not m.once(lengths).same(seen, wanted):
                is_certain = len(seen) > len(wanted) or m.softmax.output.type.static_shape
                raise Decline(
                    f"{mask} {shape_text(mask.shape)} {'widens' if is_certain else 'is not known to fit'} the scores "
                    f"{shape_text(wanted)}. An Add or a Where can broadcast those, and Attention cannot.",
                    blame=mask,
                    remedy="" if is_certain else NAME_LENGTHS,
                )

    @check("There is at least one key")
    def has_keys(self, m: Match) -> None:
        """Only a cache is expected to be empty, and that comes straight from the caller."""
        count = shape_of(m.v, 3, 4)[-2]
        if 0 in (*shape_of(m.q), *m.v.shape) or (m.v.producer.kind == INPUT and not m.once(lengths).is_positive(count)):
            reason = f"{m.v} {shape_text(m.v.shape)} or {m.q} may be empty, which onnxruntime's Attention refuses."
            raise Decline(reason, blame=m.v, remedy=FIX_INPUT_SHAPES)

    @check("Hidden keys stay below all others")
    def keeps_keys_hidden(self, m: Match) -> None:
        masks.require_scores_above_fill(m)

    @check("A query that sees no key gets the same result")
    def keeps_empty_rows(self, m: Match) -> str:
        return masks.require_same_empty_rows(m)

    def rewrite(self, m: Match, out: Builder) -> Value:
        order = m.once(key_order)
        k = m.k if is_identity(order) else out.op("Transpose", m.k, perm=order, name="keys")
        options: dict[str, Any] = {"scale": m.once(scale)}
        if m.cap:
            options["softcap"] = softcap(m)
        if m.widen:
            options["softmax_precision"] = TensorProto.FLOAT
        if m.q.rank == 3:
            options |= {"q_num_heads": 1, "kv_num_heads": 1}
        return out.op("Attention", m.q, k, m.v, masks.attention_mask(m, out), **options)

    def describe(self, m: Match) -> str:
        formula = f"{_softmax_text(m, _scores_text(m))} @ V"
        return f"The {len(m.nodes)} ops around {m.softmax} spell out {formula}, which is one Attention."

    def terms(self, m: Match) -> dict[str, Value]:
        added = [each for each in (masks.condition(m), m.second_bias, m.bias) if each]
        return {
            **dict(zip(("Q", "K", "V", "mask", "bias", "second bias"), (m.q, m.k, m.v, *added), strict=False)),
            f"S = {_scores_text(m)}": (m.cap or m.scale_scores or m.product).output,
            f"P = {_softmax_text(m, 'S')}": m.root.inputs[0],
            "P @ V": m.root.output,
        }

    def example(self, g: Sketch) -> str:
        q, k, v = (g.input(1, 2, 3, 4, name=name) for name in "QKV")
        scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), g.constant(0.5, name="s"))
        return g.MatMul(g.Softmax(g.Add(scores, g.constant(np.triu(np.full((3, 3), -np.inf, "f"), 1), name="mask"))), v)
