"""Constant data: immutable, read on demand, and recomputed when memory is short."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from explorer.ir.types import ValueType

MEMORY_BUDGET = 256 * 2**20
"""Bytes of large derived tensors that stay in memory. The rest are recomputed from their formula."""

_TINY_BYTES = 512
"""Shapes, axes and scalars are asked for again and again, so they stay once fetched."""
_SMALL_BYTES = 64 * 2**10
_LONGEST_RECOMPUTATION = 40
_shared_type = lru_cache(maxsize=4096)(ValueType)


@dataclass(frozen=True, slots=True, eq=False)
class Derivation:
    """How a tensor was made.

    Where it is `before * scale + shift`, element by element, those arrays broadcast against it.
    `axes` has a letter for each axis, and `channel_axis` is the one that output channels run along.
    """

    formula: str
    before: Tensor | None = None
    operands: Mapping[str, Tensor] = field(default_factory=dict)
    scale: np.ndarray | None = None
    shift: np.ndarray | None = None
    axes: str = ""
    channel_axis: int | None = None


class Tensor:
    """An array that is fetched or computed when first needed. `source` is the message it was read from."""

    __slots__ = ("_depth", "_digest", "_fetch", "_held", "derivation", "dtype", "shape", "size", "source")

    def __init__(
        self, dtype: np.dtype, shape: tuple[int, ...], fetch: Callable[[], np.ndarray], source: Any = None
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self.size = math.prod(shape)
        self.source = source
        self.derivation: Derivation | None = None
        self._fetch = fetch
        self._held: np.ndarray | None = None
        self._digest: bytes | None = None
        self._depth = 0

    @classmethod
    def of(cls, array: np.ndarray, derivation: Derivation | None = None) -> Tensor:
        """A tensor that holds on to `array`, which nobody may change afterwards."""
        tensor = cls(array.dtype, array.shape, _never_needed)
        tensor.derivation, tensor._held = derivation, _read_only(array)
        return tensor

    @classmethod
    def derived(cls, array: np.ndarray, recompute: Callable[[], np.ndarray], derivation: Derivation) -> Tensor:
        """A tensor that may let go of `array`, since `recompute` makes it again."""
        if array.nbytes <= _SMALL_BYTES:
            return cls.of(array, derivation)
        sources = [derivation.before, *derivation.operands.values()]
        depth = 1 + max((source._depth for source in sources if source), default=0)
        if depth > _LONGEST_RECOMPUTATION:
            return cls.of(array, derivation)
        tensor = cls(array.dtype, array.shape, recompute)
        tensor.derivation, tensor._depth = derivation, depth
        _recent.hold(tensor, _read_only(array))
        return tensor

    @property
    def type(self) -> ValueType:
        return _shared_type(self.dtype, self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def array(self) -> np.ndarray:
        array = self._held
        if array is None:
            array = _read_only(self._fetch())
            if array.nbytes <= _TINY_BYTES:
                self._held = array
            elif self._depth:
                _recent.hold(self, array)
        return array

    @property
    def digest(self) -> bytes:
        """Equal for tensors of one type and shape exactly when their bits are equal."""
        if self._digest is None:
            array = self.array
            if array.dtype.kind == "O":
                self._digest = hashlib.sha256(repr(array.tolist()).encode()).digest()
            elif array.nbytes <= 256:
                self._digest = array.tobytes()
            else:
                self._digest = hashlib.sha256(np.ascontiguousarray(array).view(np.uint8).data).digest()
        return self._digest

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def _never_needed() -> np.ndarray:
    raise AssertionError("A tensor that holds on to its array never fetches it")


def _read_only(array: np.ndarray) -> np.ndarray:
    array = np.asarray(array)
    array.setflags(write=False)
    return array


class _RecentArrays:
    """The newest large derived arrays, up to the memory budget."""

    def __init__(self) -> None:
        self._tensors: OrderedDict[Tensor, None] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def hold(self, tensor: Tensor, array: np.ndarray) -> None:
        with self._lock:
            if tensor not in self._tensors:
                self._tensors[tensor] = None
                self._bytes += tensor.nbytes
            tensor._held = array
            while self._bytes > MEMORY_BUDGET and len(self._tensors) > 1:
                oldest, _ = self._tensors.popitem(last=False)
                oldest._held = None
                self._bytes -= oldest.nbytes


_recent = _RecentArrays()
