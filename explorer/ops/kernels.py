"""The ops that exporters leave constant most often, in numpy, as ONNX defines them.

Those that only move elements also work on arrays of symbols, which is how shapes are followed.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from explorer.errors import Decline

Attributes = Mapping[str, Any]
Kernel = Callable[..., Any]
"""Called with the node's attributes and then its inputs. `NotImplemented` leaves a case to a full runtime."""


def _listed(attributes: Attributes, name: str, operand: np.ndarray | None) -> list[int]:
    return list(attributes.get(name, ())) if operand is None else operand.ravel().tolist()


def _divide(_: Attributes, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind not in "iu":
        return a / b
    require_safe_division(a, b)
    return (a - np.fmod(a, b)) // b  # Runtimes truncate; numpy floors.


def require_safe_division(a: np.ndarray, b: np.ndarray) -> None:
    if not b.all():
        raise Decline("It divides integers by zero, which has no result.")
    if a.dtype.kind == "i" and ((a == np.iinfo(a.dtype).min) & (b == -1)).any():
        raise Decline("It divides the smallest integer by −1, which overflows.")


def cast(x: np.ndarray, dtype: np.dtype) -> Any:
    if x.dtype == dtype:
        return x
    if _only_stores(dtype):
        return _cast_exactly(x, dtype)
    if x.dtype.kind not in "biuf" or dtype.kind not in "biuf" or not (x.dtype.isbuiltin == dtype.isbuiltin == 1):
        return NotImplemented
    if x.dtype.kind == "f" and dtype.kind in "iu" and x.size:
        limits = np.iinfo(dtype)
        if not limits.min - 1 < float(x.min()) <= float(x.max()) < limits.max + 1:
            raise Decline(f"It casts numbers that {dtype} cannot hold, and each processor does that its own way.")
    return x.astype(dtype)


def _only_stores(dtype: np.dtype) -> bool:
    """The 8-bit floats, and all types of fewer bits."""
    return dtype.itemsize == 1 and dtype.isbuiltin != 1


def _cast_exactly(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if x.dtype.kind != "O":
        wide = x.astype(np.float64)
        result = wide.astype(dtype)
        if np.isfinite(wide).all() and np.array_equal(result.astype(np.float64), wide):
            return result
    raise Decline(f"It casts numbers that {dtype} cannot hold exactly, and runtimes round or wrap those differently.")


def _reshape(attributes: Attributes, x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    copies = not attributes.get("allowzero")
    return x.reshape([x.shape[axis] if copies and not length else length for axis, length in enumerate(shape.tolist())])


def _flatten(attributes: Attributes, x: np.ndarray) -> np.ndarray:
    axis = attributes.get("axis", 1)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _squeeze(attributes: Attributes, x: np.ndarray, axes: np.ndarray | None = None) -> Any:
    if axes is not None and not axes.size:
        return NotImplemented
    return x.squeeze(tuple(_listed(attributes, "axes", axes)) or None)


def clamped_slice(start: int, end: int, step: int, length: int) -> range:
    """The indices that ONNX's Slice takes. Python's own differs where a backward slice starts before the axis."""
    start, end = (bound + length if bound < 0 else bound for bound in (start, end))
    if step > 0:
        return range(min(max(start, 0), length), min(max(end, 0), length), step)
    return range(min(max(start, 0), length - 1), min(max(end, -1), length - 1), step)


def _slice(attributes: Attributes, x: np.ndarray, *operands: np.ndarray | None) -> Any:
    padded: Sequence[np.ndarray | None] = (*operands, None, None, None, None)
    starts, ends, axes, steps = map(_listed, [attributes] * 4, ("starts", "ends", "axes", "steps"), padded)
    for start, end, axis, step in zip(
        starts, ends, axes or range(len(starts)), steps or [1] * len(starts), strict=True
    ):
        if step < 0 and end >= 2**31 - 1:
            return NotImplemented  # onnxruntime reads this end as "all the way back".
        x = x.take(np.array(clamped_slice(start, end, step, x.shape[axis]), np.intp), axis)
    return x


def _fill(attributes: Attributes, shape: np.ndarray) -> np.ndarray:
    value = attributes["value"].array.reshape(()) if "value" in attributes else np.float32(0)
    return np.full(shape.tolist(), value)


def _range(_: Attributes, start: np.ndarray, limit: np.ndarray, delta: np.ndarray) -> Any:
    if start.dtype.kind != "i":
        return NotImplemented
    return np.arange(start.item(), limit.item(), delta.item(), dtype=start.dtype)


def _plain(function: Callable[..., Any]) -> Kernel:
    return lambda _, *inputs: function(*inputs)


MOVING_KERNELS: dict[str, Kernel] = {
    "Concat": lambda attributes, *parts: np.concatenate(parts, attributes["axis"]),
    "Expand": lambda _, x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist()))).copy(),
    "Flatten": _flatten,
    "Gather": lambda attributes, x, indices: np.asarray(x.take(indices, attributes.get("axis", 0)), x.dtype),
    "Identity": lambda _, x: x,
    "Reshape": _reshape,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Transpose": lambda attributes, x: x.transpose(attributes.get("perm")),
    "Unsqueeze": lambda attributes, x, axes=None: np.expand_dims(x, tuple(_listed(attributes, "axes", axes))),
}

KERNELS: dict[str, Kernel] = MOVING_KERNELS | {
    "Add": _plain(np.add),
    "ConstantOfShape": _fill,
    "Div": _divide,
    "Equal": _plain(np.equal),
    "Exp": _plain(np.exp),
    "Mul": _plain(np.multiply),
    "Neg": _plain(np.negative),
    "Not": _plain(np.logical_not),
    "Range": _range,
    "Reciprocal": _plain(np.reciprocal),
    "Sqrt": _plain(np.sqrt),
    "Sub": _plain(np.subtract),
    "Where": _plain(np.where),
}
