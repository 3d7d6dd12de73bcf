"""Weights times a scale, plus a shift. Large ones are computed only when somebody looks at them or saves them."""

from __future__ import annotations

import math
from functools import lru_cache, partial

import numpy as np

from explorer.ir import Derivation, Tensor
from explorer.ir.tensor import LONGEST_RECOMPUTATION, SMALL_BYTES, ends_of
from explorer.ops import rounding

_SURELY_FINITE = float(np.finfo(np.float32).max) / 2
"""Leaves room for the rounding of every step on the way."""


def rescaled(derivation: Derivation, dtype: np.dtype, name: object, blame: object) -> Tensor:
    """`before * scale + shift` in `dtype`. Declines unless every number of it is finite."""
    before, scale = derivation.before, derivation.scale
    assert before is not None
    if scale is not None and derivation.shift is None and _is_worth_putting_off(before, scale, dtype):
        own_peak = before.most if isinstance(before, _Product) else rounding.peak(before.peek())
        if (most := own_peak * rounding.peak(scale)) < _SURELY_FINITE:
            return _Product(before, scale, most, derivation)
    result = _computed(derivation, dtype)
    if not rounding.is_finite(result):
        rounding.require_fit(result, _computed(derivation, np.dtype(np.float64)), f"The fused {name}", blame)
    return Tensor.derived(result, partial(_computed, derivation, dtype), derivation)


def _is_worth_putting_off(before: Tensor, scale: np.ndarray, dtype: np.dtype) -> bool:
    return (
        before.nbytes > SMALL_BYTES
        and before.dtype == dtype == np.float32
        and before.depth < LONGEST_RECOMPUTATION
        and np.broadcast_shapes(before.shape, scale.shape) == before.shape
    )


def _computed(derivation: Derivation, dtype: np.dtype) -> np.ndarray:
    assert derivation.before is not None
    return rounding.scaled(derivation.before.peek(), derivation.scale, derivation.shift, dtype)


class _Product(Tensor):
    """No number of it is larger than `most`, which shows that it is finite without computing it."""

    __slots__ = ("_before", "_scale", "most")

    def __init__(self, before: Tensor, scale: np.ndarray, most: float, derivation: Derivation) -> None:
        super().__init__(before.dtype, before.shape, None, depth=before.depth + 1)
        self._before, self._scale, self.most, self.derivation = before, scale, most, derivation

    def _read(self) -> np.ndarray:
        return rounding.scaled(self._before.peek(), self._scale, None, self.dtype)

    @property
    def ends(self) -> np.ndarray:
        factors = self._scale.take(_places_at_ends(self._scale.shape, self.shape))
        return rounding.scaled(self._before.ends, factors, None, self.dtype)


@lru_cache(maxsize=1024)
def _places_at_ends(shape: tuple[int, ...], broadcast: tuple[int, ...]) -> np.ndarray:
    """Which elements of an array are at its `ends` once it is broadcast."""
    return ends_of(np.broadcast_to(np.arange(math.prod(shape)).reshape(shape), broadcast))
