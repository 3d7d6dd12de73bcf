"""Constant data: immutable, read on demand, and recomputed when memory is short."""

from __future__ import annotations

import hashlib
import math
import mmap
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from explorer.ir.types import ValueType

MEMORY_BUDGET = 256 * 2**20
"""Bytes of large tensors that stay in memory. The rest are read again, or recomputed from their formula."""

_TINY_BYTES = 512
"""Shapes, axes and scalars are asked for again and again, so they stay once fetched."""
SMALL_BYTES = 64 * 2**10
LONGEST_RECOMPUTATION = 40
END_LENGTH = 32
_shared_type = lru_cache(maxsize=4096)(ValueType)


@dataclass(slots=True, eq=False)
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
    """An array that is fetched or computed when first needed. `source` is the message it was read from.

    `depth` counts the reads of a file and the computations that a fetch takes. Without `fetch`, a subclass has `_read`.
    """

    __slots__ = (
        "__weakref__",
        "_digest",
        "_fetch",
        "_held",
        "depth",
        "derivation",
        "dtype",
        "shape",
        "size",
        "source",
        "type",
    )

    def __init__(
        self,
        dtype: np.dtype,
        shape: tuple[int, ...],
        fetch: Callable[[], np.ndarray] | None,
        source: Any = None,
        depth: int = 0,
    ) -> None:
        self.type = _shared_type(dtype, shape)
        self.dtype = dtype
        self.shape: tuple[int, ...] = self.type.shape  # type: ignore[assignment]
        self.size = math.prod(shape)
        self.source = source
        self.depth = depth
        self.derivation: Derivation | None = None
        self._fetch = fetch
        self._held: np.ndarray | None = None
        self._digest: bytes | None = None

    @staticmethod
    def of(array: np.ndarray, derivation: Derivation | None = None) -> Tensor:
        """A tensor that holds on to `array`, which nobody may change afterwards."""
        tensor = Tensor(array.dtype, array.shape, None)
        tensor.derivation, tensor._held = derivation, _read_only(array)
        return tensor

    @staticmethod
    def derived(array: np.ndarray, recompute: Callable[[], np.ndarray], derivation: Derivation) -> Tensor:
        """A tensor that may let go of `array`, since `recompute` makes it again."""
        if array.nbytes <= SMALL_BYTES:
            return Tensor.of(array, derivation)
        sources = [derivation.before, *derivation.operands.values()]
        depth = 1 + max((source.depth for source in sources if source), default=0)
        if depth > LONGEST_RECOMPUTATION:
            return Tensor.of(array.copy() if _is_mapped(array) else array, derivation)
        tensor = Tensor(array.dtype, array.shape, recompute, depth=depth)
        tensor.derivation = derivation
        _recent.hold(tensor, _read_only(array))
        return tensor

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def array(self) -> np.ndarray:
        array = self._held
        if array is None:
            array = _read_only(self._read())
            if array.nbytes <= _TINY_BYTES:
                self._held = array
            elif self.depth:
                _recent.hold(self, array)
        return array

    def peek(self) -> np.ndarray:
        """`array`, for a single use: it is not kept in memory afterwards."""
        array = self._held
        return self._read() if array is None else array

    def _read(self) -> np.ndarray:
        assert self._fetch
        return self._fetch()

    @property
    def first(self) -> Any:
        return (self.array.flat if self.nbytes <= SMALL_BYTES else self.ends)[0]

    @property
    def ends(self) -> np.ndarray:
        """The first and the last few numbers. A large tensor gives them without reading or computing the rest."""
        return ends_of(self.array)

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


def ends_of(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array.flat[:END_LENGTH], array.flat[-END_LENGTH:]])


def _is_mapped(array: np.ndarray) -> bool:
    """A view of a mapped file must not be kept, since it changes when the file does."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)


def _read_only(array: np.ndarray) -> np.ndarray:
    array = np.asarray(array)
    array.setflags(write=False)
    return array


class _RecentArrays:
    """The newest large arrays that took work to get, up to the memory budget. It keeps no model alive."""

    def __init__(self) -> None:
        self._sizes: OrderedDict[weakref.ref[Tensor], int] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def hold(self, tensor: Tensor, array: np.ndarray) -> None:
        if _is_mapped(array):
            return
        with self._lock:
            if (key := weakref.ref(tensor)) not in self._sizes:
                self._sizes[key] = tensor.nbytes
                self._bytes += tensor.nbytes
            tensor._held = array
            while self._bytes > MEMORY_BUDGET and len(self._sizes) > 1:
                key, size = self._sizes.popitem(last=False)
                self._bytes -= size
                if oldest := key():
                    oldest._held = None


_recent = _RecentArrays()
