"""New weights are computed in float64 and rounded once, and only if their type can hold them."""

from functools import cache

import ml_dtypes
import numpy as np

from explorer.errors import Decline
from explorer.ir import is_float

_WIDEN = "Fuse in float32 and convert the model afterwards."
_FEW_NUMBERS = 4096
"""Up to here, a call of numpy costs more than the arithmetic in it."""


@np.errstate(all="ignore")
def scaled(array: np.ndarray, scale: np.ndarray | None, shift: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    """`array * scale + shift` in `dtype`."""
    if array.size > _FEW_NUMBERS and shift is None and scale is not None and dtype == array.dtype == np.float32:
        narrow = scale.astype(np.float32)
        if not np.count_nonzero(narrow != scale):  # A float32 product is already the exact one, rounded once.
            return array * narrow
        result = np.empty(np.broadcast(array, scale).shape, dtype)
        return np.multiply(array, scale, out=result, dtype=np.float64, casting="same_kind")
    wide = array.astype(np.float64)
    wide = wide if scale is None else wide * scale
    return np.asarray(wide if shift is None else wide + shift).astype(dtype)


def rounded(wide: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return scaled(wide, None, None, dtype)


def is_finite(array: np.ndarray) -> bool:
    return np.count_nonzero(np.isfinite(array)) == array.size


def peak(array: np.ndarray) -> float:
    """The largest magnitude, or NaN if there is one."""
    if array.size <= _FEW_NUMBERS:
        return float(np.maximum.reduce(np.abs(array), None, initial=0))
    return float(np.maximum(array.max(initial=0), -array.min(initial=0)))


def is_normal(number: float, dtype: np.dtype) -> bool:
    """Whether it is large enough for `dtype` to keep all its digits."""
    return abs(number) >= _smallest_normal(dtype)


@cache
def _smallest_normal(dtype: np.dtype) -> float:
    return float(ml_dtypes.finfo(dtype).tiny)


@cache
def epsilon(dtype: np.dtype) -> float:
    return float(ml_dtypes.finfo(dtype).eps)


def _remedy(dtype: np.dtype) -> str:
    return _WIDEN if dtype.itemsize < 4 else ""


def require_fit(result: np.ndarray, exact: np.ndarray, what: str, blame: object) -> None:
    """Decline if rounding `exact` to `result` overflowed."""
    if not is_finite(exact):
        raise Decline(f"{what} would hold NaN or infinity, and every number must stay finite.", blame=blame)
    if not is_finite(result):
        end = float(ml_dtypes.finfo(result.dtype).max)
        reason = f"{what} would reach {peak(exact):.4g} and overflow {result.dtype}, which ends at {end:.5g}."
        raise Decline(reason, blame=blame, remedy=_remedy(result.dtype))


def require_digits(exact: np.ndarray, dtype: np.dtype, what: str, blame: object, summed: tuple[int, ...] = ()) -> None:
    """Decline if a factor is among the numbers too small for `dtype` to hold.

    Each is judged alone, or against the largest along the `summed` axes, beside which a tiny one does not count.
    """
    with np.errstate(all="ignore"):
        error = np.asarray(np.abs(rounded(exact, dtype).astype(np.float64) - exact).max(summed, initial=0))
    size = np.asarray(np.abs(exact).max(summed, initial=0))
    is_lost = np.isfinite(error) & (error > 2 * epsilon(dtype) * size)
    if is_lost.any():
        reason = f"{what} would fall to {size[is_lost][0]:.3g} and underflow {dtype}, losing its digits."
        raise Decline(reason, blame=blame, remedy=_remedy(dtype))


def require_range(factor: float, dtype: np.dtype | None, what: str, blame: object) -> None:
    """Decline if activations that become `factor` times as large might leave the range of their type.

    Nothing is known of their size, and float16 has no room to spare. It may shrink as far as attention's 1/√d asks.
    """
    least, most = (2**-4, 1.0) if dtype == np.float16 else (2**-32, 2.0**32)
    if factor and not least <= abs(factor) <= most:
        fate = "overflow" if abs(factor) > most else "underflow"
        reason = f"{what} would become {abs(factor):.4g} times as large, and might then {fate} {dtype}."
        raise Decline(reason, blame=blame, remedy=_WIDEN if dtype == np.float16 else "")


def is_close(number: float, wanted: float, dtype: np.dtype | None) -> bool:
    """Whether a stored number is `wanted`, give or take the rounding of its type or of six printed digits."""
    unit = epsilon(np.dtype(dtype if is_float(dtype) else np.float32))
    return abs(number - wanted) <= max(unit, 3e-6) * abs(wanted)
