"""New weights are computed in float64 and rounded once, and only if their type can hold them."""

from __future__ import annotations

import ml_dtypes
import numpy as np

from explorer.errors import Decline
from explorer.ir import is_float

_WIDEN = "Fuse in float32 and convert the model afterwards."


def scaled(array: np.ndarray, scale: np.ndarray | None, shift: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    """`array * scale + shift` in `dtype`."""
    with np.errstate(all="ignore"):
        if shift is None and scale is not None and dtype == array.dtype == np.float32:
            narrow = scale.astype(np.float32)
            if (narrow == scale).all():  # A float32 product is already the exact one, rounded once.
                return np.asarray(array * narrow)
            result = np.empty(np.broadcast_shapes(array.shape, scale.shape), dtype)
            return np.multiply(array, scale, out=result, dtype=np.float64, casting="same_kind")
        wide = array.astype(np.float64)
        wide = wide if scale is None else wide * scale
        return np.asarray(wide if shift is None else wide + shift).astype(dtype)


def rounded(wide: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return scaled(wide, None, None, dtype)


def is_finite(array: np.ndarray) -> bool:
    return bool(np.isfinite(array).all())


def require_fit(result: np.ndarray, exact: np.ndarray, what: str, blame: object, *, is_factor: bool) -> None:
    """Decline if rounding `exact` to `result` overflowed, or lost a factor among the numbers too small to hold."""
    info = ml_dtypes.finfo(result.dtype)
    remedy = _WIDEN if result.dtype.itemsize < 4 else ""
    if not is_finite(exact):
        raise Decline(f"{what} would hold NaN or infinity, and every number must stay finite.", blame=blame)
    peak = float(np.abs(exact).max(initial=0))
    if not is_finite(result):
        reason = f"{what} would reach {peak:.4g} and overflow {result.dtype}, which ends at {float(info.max):.5g}."
        raise Decline(reason, blame=blame, remedy=remedy)
    if is_factor and np.abs(result.astype(np.float64) - exact).max(initial=0) > 2 * float(info.eps) * peak:
        reason = f"{what} would be at most {peak:.3g} and underflow {result.dtype}, losing most of its digits."
        raise Decline(reason, blame=blame, remedy=remedy)


def is_close(number: float, wanted: float, dtype: np.dtype | None) -> bool:
    """Whether a stored number is `wanted`, give or take the rounding of its type or of six printed digits."""
    epsilon = float(ml_dtypes.finfo(dtype if is_float(dtype) else np.float32).eps)
    return abs(number - wanted) <= max(epsilon, 3e-6) * abs(wanted)
