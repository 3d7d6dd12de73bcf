"""The whole graph at the cursor against the original: its outputs and, where those cannot tell, what is inside."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.activations import Activations
from explorer.analysis.verification.excerpt import is_stored, upstream
from explorer.analysis.verification.nudging import ATTEMPTS
from explorer.analysis.verification.obstacles import custom_cause, first_custom, first_random
from explorer.analysis.verification.program import CannotRun, run_as_saved
from explorer.analysis.verification.rounding import FLOAT32, Difference, Precision, difference
from explorer.ir import INPUT, Graph, Node, Value, in_order, is_float
from explorer.ops import dialect_of

_NEAR_ZERO = 1e-4
_NAMES_AT_ONCE = 32
_FEWEST_FOR_TWO_DRAWS = 64


class Inside(NamedTuple):
    """How many telling inner tensors agree, up to the first that does not."""

    agreeing: int
    diverging: Value | None = None
    difference: Difference | None = None


class WholeModel:
    """`graph` must stand at the cursor whenever this is asked anything."""

    def __init__(
        self, original: Activations, original_outputs: list[Any] | None, graph: Graph, *, steps_agree: bool
    ) -> None:
        self._original = original
        self._original_outputs = original_outputs
        self._dialect = dialect_of(original.graph)
        self._graph = graph
        self._steps_agree = steps_agree
        self._current = Activations(graph, original.feeds)
        self._nudged = [Activations(original.graph, original.feeds, nudged=attempt) for attempt in ATTEMPTS]
        self._precision = Precision.of(original.graph.values.values()).accumulated()

    def compare_output(self, slot: int) -> Difference:
        """Raises `CannotRun` where there is nothing to compare."""
        old, new = self._original.graph.main.outputs[slot], self._graph.main.outputs[slot]
        expected = self._expected(slot)
        if (random := self.random_op(slot)) and self._is_noisy(old):
            raise CannotRun(f"{random} draws random numbers that reach it", is_unsupported=True)
        try:
            actual = self._current[new.name] if self._saved_outputs is None else self._saved_outputs[slot]
        except CannotRun as failure:
            if failure.is_unsupported:
                raise
            return Difference(None, None, f"can no longer be computed. {failure}")
        return self._difference(old, expected, actual)

    def flatness(self, slot: int) -> str:
        """Words for an output that would look the same after most mistakes, if it is one."""
        value = self._original.graph.main.outputs[slot]
        return _flatness(self._expected(slot)) if self._behind(value)[1] else ""

    def random_op(self, slot: int) -> Node | None:
        return first_random(self._dialect, self._behind(self._original.graph.main.outputs[slot])[0])

    def inside(self, advance: Callable[[], None]) -> Inside:
        count = 0
        for value, expected, actual in self._shared_tensors():
            advance()
            found = self._difference(self._original.graph.values[value.name], expected, actual)
            if found.mismatch:
                return Inside(count, value, found)
            count += not found.is_drowned and not _flatness(expected)
        return Inside(count)

    def differs_in(self, graph: Graph, name: str) -> bool:
        """Whether a tensor of the original has other numbers in `graph`, which may stand at any step."""
        try:
            actual = Activations(graph, self._original.feeds)[name]
        except CannotRun as failure:
            return not failure.is_unsupported
        return bool(self._difference(self._original.graph.values[name], self._original[name], actual).mismatch)

    def _expected(self, slot: int) -> Any:
        if self._original_outputs is not None:
            return self._original_outputs[slot]
        value = self._original.graph.main.outputs[slot]
        try:
            return self._original[value.name]
        except CannotRun:
            if custom := first_custom(self._dialect, self._behind(value)[0]):
                raise CannotRun(custom_cause(custom), is_unsupported=True) from None
            raise

    def _is_noisy(self, value: Value) -> bool:
        """Only ONNX's random ops can be given a seed, and so be shown not to matter."""
        if self._graph.format != "onnx":
            return True
        drawn = self._original[value.name]
        # A few coin flips may well come out alike twice, so a small output gets many draws.
        draws = self._redrawn[: None if getattr(drawn, "size", 0) < _FEWEST_FOR_TWO_DRAWS else 1]
        return any(difference(drawn, each[value.name], FLOAT32).error != 0 for each in draws)

    @cached_property
    def _redrawn(self) -> list[Activations]:
        return [Activations(self._original.graph, self._original.feeds, noise=noise) for noise in range(1, 17)]

    def _behind(self, value: Value) -> tuple[list[Node], list[Value]]:
        return upstream([value], lambda each: None if each.producer.kind == INPUT else each.producer)

    @cached_property
    def _saved_outputs(self) -> list[Any] | None:
        return None if self._original_outputs is None else run_as_saved(self._graph, self._original.feeds)

    def _shared_tensors(self) -> Iterator[tuple[Value, Any, Any]]:
        known = self._original.graph.values
        made = (value for node in in_order(self._graph.main.nodes) if node.is_op for value in node.outputs)
        values = [value for value in made if value.name in known and value.uses and not is_stored(value)]
        for start in range(0, len(values), _NAMES_AT_ONCE):
            some = values[start : start + _NAMES_AT_ONCE]
            for activations in (self._original, self._current):
                with suppress(CannotRun):  # Asking for many at once only saves time.
                    activations.get(value.name for value in some)
            for value in some:
                with suppress(CannotRun):
                    yield value, self._original[value.name], self._current[value.name]

    def _difference(self, value: Value, expected: Any, actual: Any) -> Difference:
        def nudged() -> list[Any]:
            try:
                return [activations[value.name] for activations in self._nudged]
            except CannotRun:
                return []

        dtypes = {getattr(each, "dtype", None) for each in (expected, actual)}
        precision = max(self._precision, FLOAT32.accumulated()) if np.dtype(np.float32) in dtypes else self._precision
        precision = precision._replace(drifts_anywhere=self._steps_agree)
        return difference(expected, actual, precision, nudged, is_quantized=value.type.quantization is not None)


def _flatness(array: Any) -> str:
    if not isinstance(array, np.ndarray) or array.dtype.kind in "OU":
        return ""
    if not array.size:
        return "empty"
    if is_float(array.dtype):
        finite = np.abs(array[np.isfinite(array)].astype(np.float64))
        if not finite.size:
            return "NaN or infinite"
        if 0 < finite.max() < _NEAR_ZERO:
            return "near zero"
    return "constant" if (array == array.flat[0]).all() and (array.size > 1 or not array.any()) else ""
