"""What the passes share that merge a run of constant arithmetic. The pattern names the run's input `x`."""

from __future__ import annotations

import math

import numpy as np

from explorer.ir import shape_text
from explorer.ops import rounding
from explorer.ops.affine import Affine, constant_operand, elementwise_affine
from explorer.passes.growth import require_small_growth
from explorer.rewrite import Builder, Decline, Match, Pass, Value, check
from explorer.wording import listed

_ROUNDING_SHIFT = 512
"""Adding and then subtracting a number this large is a way to round, not a slip."""
_MOST_LOST = 2**-6


def links(m: Match) -> list[tuple[Affine, Value]]:
    """Each op's map and constant, first op first."""
    found, data = [], m.x
    for node in reversed(m.nodes):
        found.append((elementwise_affine(node, data), constant_operand(node, data)))
        data = node.output
    return found


def growth(m: Match) -> str:
    constants = [constant for _, constant in m.once(links)]
    try:
        shape = np.broadcast_shapes(*(each.tensor.shape for each in constants))
    except ValueError:
        raise Decline(
            f"The shapes of {listed(constants)} do not broadcast, so these ops cannot run.", blame=m.root
        ) from None
    size = math.prod(shape) * constants[0].tensor.dtype.itemsize
    return require_small_growth(m, size, constants, f"A merged constant of shape {shape_text(shape)}")


def merged(m: Match) -> Affine:
    m.once(growth)
    total = Affine(None, None)
    with np.errstate(all="ignore"):
        for affine, _ in m.once(links):
            total = total.then(affine)
    return total


class Chain(Pass):
    @check("The constants are floats that merge into a small one")
    def stays_small(self, m: Match) -> str:
        return m.once(growth)

    @check("Rounding keeps the effect of each constant")
    def loses_nothing(self, m: Match) -> None:
        scale, shift, _ = m.once(merged)
        like = m.once(links)[0][1]
        dtype = m.dialect.stored_dtype(like)
        if scale is not None:
            rounding.require_fit(rounding.rounded(scale, dtype), scale, "The merged scale", like, is_factor=True)
        shifts = [(_peak(affine.shift), constant) for affine, constant in m.once(links) if affine.shift is not None]
        if shift is None or len(shifts) < 2:
            return
        rounding.require_fit(rounding.rounded(shift, dtype), shift, "The merged shift", like, is_factor=False)
        (first, large), (last, small) = shifts[0], shifts[-1]
        if first >= _ROUNDING_SHIFT and _peak(shift) < first / 2:
            reason = f"Adding {large} ({first:g}) and taking it away again rounds {m.x}, which may be the purpose."
            raise Decline(reason, blame=large)
        if last and _peak(rounding.rounded(shift, dtype).astype(np.float64) - shift) > _MOST_LOST * last:
            reason = f"{small} ({last:g}) would be lost beside {large} in {dtype}, and it may guard against a zero."
            raise Decline(reason, blame=small)

    def constant(self, m: Match, out: Builder, array: np.ndarray | None, formula: str, kinds: str) -> Value:
        """The merged constant, shown as a change to that of the first op of these kinds."""
        pairs = zip(reversed(m.nodes), m.once(links), strict=True)
        like = next(constant for node, (_, constant) in pairs if node.kind in kinds.split())
        return out.constant(np.asarray(array), like=like, formula=formula)


def _peak(array: np.ndarray) -> float:
    return float(np.abs(array).max(initial=0))
