"""The activations of two models. The second computes from those of the first, so that no error piles up."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.seeding import seeded_array
from explorer.analysis.verification.tolerance import Precision
from explorer.comparison.signatures import results
from explorer.comparison.similarity import SAMPLED, agree, distance, real_numbers, stored_as
from explorer.ir import Graph, Value, in_order, is_float
from explorer.ops import families
from explorer.ops.runtime import Arrays

_FEW = 1024
_MOST_MADE_UP = 2**24


class Evidence:
    """`partners` maps values of the second graph to those of the first, and may grow.

    The first of `feeds` decides. A second is asked for only where two values may be equal by chance.
    """

    def __init__(self, first: Graph, second: Graph, feeds: Iterator[Arrays], partners: Mapping[Value, Value]) -> None:
        self._more = (_Runs(first, second, each, partners) for each in feeds)
        self._runs = list(islice(self._more, 1))
        self._precision = Precision.of(first.values.values()).accumulated()

    def forget(self) -> None:
        """What the second model computed from partners that have since been taken back."""
        for runs in self._runs:
            runs.forget()

    def close(self) -> None:
        """Let go of the activations. The first graph is about to move."""
        self._runs.clear()

    def old(self, value: Value) -> Any:
        """None if it cannot be computed."""
        return self._runs[0].old(value) if self._runs else None

    def new(self, value: Value) -> Any:
        """Once a value has a partner, these are the partner's numbers."""
        return self._runs[0].new(value) if self._runs else None

    def distance(self, old: Value, new: Value, most: int = SAMPLED) -> float:
        return distance(self.old(old), self.new(new), most)

    def agree(self, old: Value, new: Value) -> bool | None:
        return self._agree_in(self._runs[0], old, new) if self._runs else None

    def confirms(self, old: Value, new: Value) -> bool:
        """Whether two values that agree do so on other inputs too. Few or rearranged numbers often do not."""
        is_moved = not families.MOVEMENT.isdisjoint((old.producer.kind, new.producer.kind))
        if not is_moved and getattr(self.old(old), "size", 0) > _FEW:
            return True
        self._runs += islice(self._more, 2 - len(self._runs))
        return all(self._agree_in(runs, old, new) is not False for runs in self._runs[1:])

    def _agree_in(self, runs: "_Runs", old: Value, new: Value) -> bool | None:
        expected, actual = runs.old(old), runs.new(new)
        return None if expected is None or actual is None else agree(expected, actual, self._precision)


class _Runs:
    """Both graphs on one set of inputs."""

    def __init__(self, first: Graph, second: Graph, feeds: Arrays, partners: Mapping[Value, Value]) -> None:
        self._second = second
        self._partners = partners
        self._made_up: dict[Value, Any] = {}
        self._old = Activations(first, feeds, given=self._made_up)
        self.forget()
        self._make_up(first)

    def forget(self) -> None:
        self._new = Activations(self._second, {}, given=_Partners(self._partners, self._old))

    def old(self, value: Value) -> Any:
        array = self._old.computed(value.name)
        return None if array is None else real_numbers(array, value)

    def new(self, value: Value) -> Any:
        array = self._new.computed(value.name)
        return None if array is None else real_numbers(array, value)

    def _make_up(self, first: Graph) -> None:
        """Numbers for what no runtime computes, so that the ops after it can still be told apart."""
        unfed = [value for scope in first.scopes[1:] for value in scope.inputs]
        custom = [value for node in in_order(first.ops.values()) if node.domain for value in results(node)]
        random = np.random.default_rng(0)
        for value in (*unfed, *custom):
            if value in custom and self._old.computed(value.name) is not None:
                continue
            like = next((self.old(each) for each in value.producer.inputs[:1]), None)
            shape = value.type.static_shape if value.type.static_shape is not None else getattr(like, "shape", None)
            dtype = getattr(like, "dtype", None) if value.dtype is None else value.dtype
            is_data = is_float(dtype) or value.type.quantization
            if dtype is not None and is_data and shape is not None and np.prod(shape) <= _MOST_MADE_UP:
                self._made_up[value] = seeded_array(dtype, shape, 1, random)


class _Partners(Mapping[Value, Any]):
    def __init__(self, partners: Mapping[Value, Value], old: Activations) -> None:
        self._partners = partners
        self._old = old

    def __contains__(self, value: object) -> bool:
        return value in self._partners

    def __getitem__(self, value: Value) -> Any:
        partner = self._partners[value]
        array = self._old[partner.name]
        is_stored_alike = value.type.quantization == partner.type.quantization
        return stored_as(array if is_stored_alike else real_numbers(array, partner), value.dtype, value)

    def __iter__(self) -> Iterator[Value]:
        return iter(self._partners)

    def __len__(self) -> int:
        return len(self._partners)
