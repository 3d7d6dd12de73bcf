"""When regrouping sums changes more than their last digits.

Data may cancel a shift exactly: `1 − mask` is zero. What is added next is then the whole result, and keeps all its
digits. Regrouped, it would keep only those that fit beside the shift. Every element is judged on its own.
"""

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node, Value
from explorer.ops import families, rounding

LARGE_SHIFT = 512
"""From here on, the rounding of a shift shows in activations of ordinary size."""
_LAST_PLACES = 8
_SINGULAR_AT_ZERO = frozenset({"Log", "Sqrt", "Reciprocal", "Pow", "RSQRT"})
_KEEPING_NUMBERS = families.RESHAPES | {"Transpose", "Identity", "Cast"}


def must_avoid_zero(value: Value, reach: int = 3) -> bool:
    """Whether a logarithm, a root or a division reads `value`, so that a tiny shift in it may be a guard."""
    return any(
        (reader.kind in _SINGULAR_AT_ZERO and not _is_plain_power(reader))
        or (reader.kind == "Div" and reader.input(1) is value)
        or (reach > 0 and reader.kind in _KEEPING_NUMBERS and must_avoid_zero(reader.output, reach - 1))
        for reader in value.uses
    )


def _is_plain_power(node: Node) -> bool:
    return node.kind == "Pow" and node.inputs[1].is_constant and bool((node.inputs[1].array >= 1).all())


def require_small_shift(shift: np.ndarray, what: str, blame: object) -> None:
    """For a shift that would be multiplied apart from the data that it cancels."""
    if (size := rounding.peak(shift)) >= LARGE_SHIFT and np.isfinite(size):
        raise Decline(
            f"{what} reaches {size:.4g}. Where the data cancels it, the result is exact now, and would then be "
            "the rounding error of two large numbers.",
            blame=blame,
        )


def require_kept(
    earlier: np.ndarray, later: np.ndarray, dtype: np.dtype, what: str, blame: object, *, most_lost: float
) -> None:
    """Decline if storing `earlier + later` loses more than that share of `later`, or digits beside a large shift."""
    if most_lost == np.inf and rounding.peak(earlier) < LARGE_SHIFT:
        return
    earlier, later = np.broadcast_arrays(earlier, later)
    with np.errstate(all="ignore"):
        error = np.abs((rounding.rounded(earlier + later, dtype).astype(np.float64) - earlier) - later)
        allowed = np.where(np.abs(earlier) >= LARGE_SHIFT, last_digits(dtype), most_lost) * np.abs(later)
    is_lost = (later != 0) & np.isfinite(error) & (error > allowed)
    if is_lost.any():
        raise Decline(
            f"{what} holds {later[is_lost][0]:.4g}, which would be lost in part or whole beside a shift of "
            f"{earlier[is_lost][0]:.4g} in {dtype}. Where the data cancels that shift it is all that is left, as a "
            "guard against a zero or a bias beside a mask is.",
            blame=blame,
        )


def last_digits(dtype: np.dtype) -> float:
    return _LAST_PLACES * rounding.epsilon(dtype)


def half_the_digits(dtype: np.dtype) -> float:
    return rounding.epsilon(dtype) ** 0.5
