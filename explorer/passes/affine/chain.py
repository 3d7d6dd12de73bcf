"""What the passes share that merge a run of constant arithmetic."""

import math

import numpy as np

from explorer.ir import shape_text
from explorer.ops import cancellation, rounding
from explorer.ops.affine import Affine, constant_operand, elementwise_affine
from explorer.passes.base import SharedChecks
from explorer.passes.growth import require_small_growth
from explorer.passes.runtime_fusions import KEEPS_KERNELS, require_kernels_kept
from explorer.rewrite import Builder, Decline, Match, Value, check
from explorer.wording import listed


def affine_ops(m: Match) -> list[tuple[Affine, Value]]:
    """Each op's map and constant, first op first."""
    found, data = [], m.x
    for node in reversed(m.nodes):
        found.append((elementwise_affine(node, data), constant_operand(node, data)))
        data = node.output
    return found


def growth(m: Match) -> str:
    constants = [constant for _, constant in m.once(affine_ops)]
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
        for affine, _ in m.once(affine_ops):
            total = total.then(affine)
    return total


def formulas(m: Match) -> tuple[str, str]:
    """The merged scale and shift, in terms of the constants a, b and c."""
    scale, shift, data = "1", "", m.x
    for node, label in zip(reversed(m.nodes), "abc", strict=False):
        whole_shift = f"({shift})" if " " in shift or shift.startswith("−") else shift
        if node.kind in ("Mul", "Div"):
            factor = f"{'×' if node.kind == 'Mul' else '/'} {label}"
            scale, shift = f"{scale} {factor}".replace("1 × ", ""), shift and f"{whole_shift} {factor}"
        elif node.kind == "Add":
            shift = f"{shift} + {label}" if shift else label
        elif node.inputs[0] is data:
            shift = f"{shift} − {label}" if shift else f"−{label}"
        else:
            scale, shift = f"−{scale}".removeprefix("−−"), f"{label} − {whole_shift}" if shift else label
        data = node.output
    return f"s = {scale}", f"t = {shift}"


class Chain(SharedChecks):
    needs = ("x",)  # The input of the first op.

    @check("The constants are floats that merge into a small one")
    def stays_small(self, m: Match) -> str:
        return m.once(growth)

    @check("Rounding keeps the effect of each constant")
    def loses_nothing(self, m: Match) -> None:
        scale, shift, _ = m.once(merged)
        like = m.once(affine_ops)[0][1]
        dtype = m.dialect.stored_dtype(like)
        for part, what in ((scale, "The merged scale"), (shift, "The merged shift")):
            if part is not None:
                rounding.require_fit(rounding.rounded(part, dtype), part, what, like)
        if scale is not None:
            rounding.require_digits(scale, dtype, "The merged scale", like)
        so_far, first = None, like
        for affine, constant in m.once(affine_ops):
            if so_far is None:
                so_far, first = affine.shift, constant
            elif affine.shift is None:
                so_far = so_far * affine.scale
                cancellation.require_small_shift(so_far, f"The shift {first}, scaled by {constant},", first)
            else:
                so_far = so_far if affine.scale is None else so_far * affine.scale
                _require_both_shifts(m, so_far, affine.shift, first, constant)
                so_far = so_far + affine.shift

    @check(KEEPS_KERNELS)
    def keeps_kernels(self, m: Match) -> None:
        require_kernels_kept(m, leaves_constant=True)

    def constant(self, m: Match, out: Builder, array: np.ndarray | None, formula: str, kinds: str) -> Value:
        """The merged constant, shown as a change to that of the first op of these kinds."""
        pairs = zip(reversed(m.nodes), m.once(affine_ops), strict=True)
        like = next(constant for node, (_, constant) in pairs if node.kind in kinds.split())
        operands = {label: constant.array for label, (_, constant) in zip("abc", m.once(affine_ops), strict=False)}
        return out.constant(np.asarray(array), like=like, formula=formula, operands=operands)


def _require_both_shifts(m: Match, earlier: np.ndarray, later: np.ndarray, first: Value, last: Value) -> None:
    earlier, later = np.broadcast_arrays(earlier, later)
    is_undone = (np.abs(earlier) >= cancellation.LARGE_SHIFT) & (np.abs(earlier + later) < np.abs(earlier) / 2)
    if is_undone.any():
        size = abs(earlier[is_undone][0])
        reason = f"Adding {first} ({size:g}) and taking it away again rounds {m.x}, which may be the purpose."
        raise Decline(reason, blame=first)
    dtype = m.dialect.stored_dtype(first)
    is_guard = cancellation.must_avoid_zero(m.root.output)
    most_lost = cancellation.last_digits(dtype) if is_guard else cancellation.half_the_digits(dtype)
    cancellation.require_kept(earlier, later, dtype, str(last), last, most_lost=most_lost)
