"""How alike two activations are."""

import math
from typing import Any

import numpy as np

from explorer.analysis.verification.tolerance import Precision, difference
from explorer.ir import Value, is_float

SAMPLED = 2048
_MASKED = 1e4
"""Beyond this a number is taken for a mask, which float16 copies cut down to this size."""
_ROUGHLY = 0.02
_MOST_IN_A_SHAPE = 64


def is_bookkeeping(value: Value) -> bool:
    """Whether a value is a shape, an index or a flag. Unrelated ones are often equal by chance."""
    return value.dtype is not None and value.dtype.kind in "bi" and value.dtype.itemsize != 2 and value.rank in (0, 1)


def is_distinctive(array: Any) -> bool:
    """Whether another array would hardly hold the same by chance."""
    if not isinstance(array, np.ndarray) or not array.size:
        return False
    if not is_float(array.dtype):
        return array.dtype.kind in "biu" and array.size > _MOST_IN_A_SHAPE and array.min() != array.max()
    first = array.flat[0]
    if array.size == 1:
        return bool(np.isfinite(first)) and first != round(float(first))
    return bool(((array != first) & (array == array)).any())


def distance(expected: Any, actual: Any, most: int = SAMPLED) -> float:
    """The size of the difference beside that of `expected`, both as root mean squares over `most` elements."""
    if not isinstance(expected, np.ndarray) or np.shape(actual) != expected.shape or expected.dtype.kind in "OUc":
        return math.inf
    if actual.dtype.kind in "OUc":
        return math.inf
    places = np.arange(most) * 2654435761 % expected.size if expected.size > most else slice(None)
    want, got = (np.nan_to_num(each.flat[places].astype(np.float64), nan=-_MASKED) for each in (expected, actual))
    want, got = np.clip(want, -1e30, 1e30), np.clip(got, -1e30, 1e30)
    telling = ~((want <= -_MASKED) & (got <= -_MASKED)) & ~((want == 1e30) & (got == 1e30))
    gap, size = (float(np.linalg.norm(each[telling])) for each in (want - got, want))
    return gap / size if size else math.inf if gap else 0.0


def agree(expected: Any, actual: Any, precision: Precision) -> bool:
    if isinstance(expected, np.ndarray) and isinstance(actual, np.ndarray):
        is_far = expected.size > SAMPLED and distance(expected, actual) > _ROUGHLY
        if is_far or expected.dtype != actual.dtype:
            return False
    return not difference(expected, actual, precision).mismatch


def real_numbers(array: Any, value: Value) -> Any:
    """What a quantised TFLite tensor stands for."""
    if not value.type.quantization or len(value.type.quantization.scale) != 1:
        return array
    (scale,), zero_points, _ = value.type.quantization
    return (array.astype(np.float32) - sum(zero_points)) * np.float32(scale)


def stored_as(array: Any, dtype: np.dtype | None, value: Value) -> Any:
    """Real numbers as `value` would hold them."""
    if dtype is None or not isinstance(array, np.ndarray) or array.dtype == dtype:
        return array
    if value.type.quantization and dtype.kind in "iu":
        scale, zero_points, _ = value.type.quantization
        array = np.clip(np.rint(array / scale[0]) + zero_points[0], np.iinfo(dtype).min, np.iinfo(dtype).max)
    with np.errstate(all="ignore"):
        return array.astype(dtype)
