import math

import numpy as np

from explorer.ir import Derivation, Tensor, shape_text
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.passes.growth import require_small_growth
from explorer.passes.recognition.norms import ends_before, is_learned
from explorer.rewrite import Builder, Const, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.rewrite.pattern import Pattern

_MOST_ROWS = 1
"""Measured in onnxruntime by tests/benchmarks/fusion_speed.py."""


def _is_projection(node: Node, _: object) -> bool:
    return node.inputs[1].rank == 2


def _has_no_bias(node: Node, _: object) -> bool:
    return _is_projection(node, _) and ends_before("Add", node)


def _projection(name: str) -> Pattern:
    weight, bias = Const(f"w_{name}"), Const(f"b_{name}")
    biased = op.Add(op.MatMul("x", weight, where=_is_projection), bias, name=name, where=is_learned)
    return biased | op.MatMul("x", weight, name=name, where=_has_no_bias)


def _side_by_side(weights: list[Value], out: Builder) -> Value:
    parts = {label: weight.tensor for label, weight in zip("ABC", weights, strict=True)}

    def joined() -> np.ndarray:
        return np.concatenate([part.array for part in parts.values()], axis=1)

    tensor = Tensor.derived(joined(), joined, Derivation("W = A ‖ B ‖ C", None, parts))
    return out.draft.literal(tensor, out.draft.name(f"{weights[0]}_joined"))


class JoinProjections(Pass):
    """Three layers that read one value, as those for Q, K and V do, are one wider layer and a Split.

        x @ A + a, x @ B + b, x @ C + c = split(x @ (A ‖ B ‖ C) + (a ‖ b ‖ c))

    That saves two Adds and costs a copy, so it pays only with biases, in a decoder that takes one token at a time.
    """

    pattern = _projection("q") & _projection("k") & _projection("v")

    @check("There are so few rows that joining pays")
    def pays(self, m: Match) -> None:
        rows = (m.x.type.static_shape or (0, 0))[:-1]
        if not 0 < math.prod(rows) <= _MOST_ROWS:
            raise Decline(
                f"{m.x} has shape {shape_text(m.x.shape)}. With more than one row, the copy that Split makes costs "
                "onnxruntime more than the joined product saves.",
                blame=m.x,
                remedy="" if m.x.type.static_shape else FIX_INPUT_SHAPES,
            )

    @check("Joining saves an Add")
    def saves_an_add(self, m: Match) -> None:
        if sum(bool(bias) for bias in (m.b_q, m.b_k, m.b_v)) < 2:
            reason = f"At most one of {m.q}, {m.k} and {m.v} adds a bias, so the Split would cost more than is saved."
            raise Decline(reason, blame=m.q)

    @check("Shared weights are small enough to copy")
    def stays_small(self, m: Match) -> str:
        weights = [m.w_q, m.w_k, m.w_v]
        return require_small_growth(m, sum(each.tensor.nbytes for each in weights), weights, "The joined weight")

    def rewrite(self, m: Match, out: Builder) -> Value:
        weights, biases = [m.w_q, m.w_k, m.w_v], [m.b_q, m.b_k, m.b_v]
        widths = [weight.shape[1] for weight in weights]
        parts = [bias.array if bias else np.zeros(width) for bias, width in zip(biases, widths, strict=True)]
        bias = out.constant(np.concatenate(parts).astype(m.w_q.dtype), formula="a ‖ b ‖ c", name="bias")
        y = out.op("Add", out.op("MatMul", m.x, _side_by_side(weights, out), name="joined"), bias)
        q, k, v = out.op_with_outputs(3, "Split", y, widths, axis=m.x.rank - 1)
        out.replace(m.k, k)
        out.replace(m.v, v)
        return q

    def describe(self, m: Match) -> str:
        return f"{m.q}, {m.k} and {m.v} all project {m.x}, so one wider product and a Split do."

    def example(self, g: Sketch) -> list[str]:
        x = g.input(1, 1, 4)
        return [g.Add(g.MatMul(x, g.weight(4, 2, name=name)), g.weight(2, name=name.lower())) for name in "ABC"]
