"""What is known about a value before the model runs."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple, cast

import numpy as np

Dim = int | str
"""A length, or a symbol for one that is known only at run time.

Equal symbols are equal lengths. A symbol reads `label?identity`: the label is the file's name for the
dimension, if any, and proves nothing, since exporters give one name to unrelated dimensions.
`ops/symbols.py` does arithmetic on them.
"""

Shape = tuple[Dim, ...]
ANY_LENGTH = "?"
"""A length with no identity yet. `ValueType.with_symbols` gives it one."""

_FLOATS = frozenset({"float16", "bfloat16", "float32", "float64"})


class Quantization(NamedTuple):
    """`real = (stored - zero_point) * scale`, with one pair for the tensor or one for each slice along `axis`."""

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]
    axis: int = 0


class ValueType(NamedTuple):
    """`None` means unknown.

    `contents` holds the elements of a small integer tensor as far as they are known, which is how shapes are
    followed through Shape, Gather and Concat. `opaque` is the format's own type for what is not a tensor.
    """

    dtype: np.dtype | None = None
    shape: Shape | None = None
    contents: tuple[Dim | None, ...] | None = None
    quantization: Quantization | None = None
    opaque: bytes | None = None

    @property
    def static_shape(self) -> tuple[int, ...] | None:
        """The shape, if every length is known."""
        for dim in self.shape or ():
            if not isinstance(dim, int):
                return None
        return cast("tuple[int, ...] | None", self.shape)

    def with_symbols(self, identity: int) -> ValueType:
        """Give each length that lacks an identity one of its own."""
        for dim in self.shape or ():
            if isinstance(dim, str) and dim[-1] == ANY_LENGTH:
                break
        else:
            return self
        shape = tuple(
            f"{dim}{identity}.{axis}" if isinstance(dim, str) and dim[-1] == ANY_LENGTH else dim
            for axis, dim in enumerate(self.shape or ())
        )
        return ValueType(self.dtype, shape, *self[2:])

    def contradicts(self, other: ValueType) -> bool:
        if self.dtype is not None and other.dtype is not None and self.dtype != other.dtype:
            return True
        if self.shape is None or other.shape is None or self.shape == other.shape:
            return False
        return len(self.shape) != len(other.shape) or any(
            isinstance(a, int) and isinstance(b, int) and a != b for a, b in zip(self.shape, other.shape, strict=True)
        )

    def __str__(self) -> str:
        dtype = "?" if self.dtype is None else _dtype_text(self.dtype)
        return dtype if self.shape is None else f"{dtype}{shape_text(self.shape)}"


UNKNOWN = ValueType()


@cache
def _dtype_text(dtype: np.dtype) -> str:
    return "string" if dtype.kind == "O" else dtype.name


def is_float(dtype: np.dtype | None) -> bool:
    """Whether arithmetic is done in this type. The 8-bit and smaller floats only store quantised numbers."""
    return dtype is not None and dtype.type.__name__ in _FLOATS


def dim_text(dim: Dim | None) -> str:
    if isinstance(dim, str):
        return "?" if dim.startswith("(") else dim.partition("?")[0] or "?"
    return "?" if dim is None else str(dim)


def shape_text(shape: tuple[Dim | None, ...] | None) -> str:
    return "unknown" if shape is None else f"[{', '.join(map(dim_text, shape))}]"
