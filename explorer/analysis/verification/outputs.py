"""The whole graph at the cursor against the original: its outputs and, where those cannot tell, what is inside."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.activations import Activations
from explorer.analysis.verification.claims import is_defined
from explorer.analysis.verification.excerpt import is_stored, upstream
from explorer.analysis.verification.program import CannotRun, refusal_text
from explorer.analysis.verification.rounding import FLOAT32, Difference, Precision, difference
from explorer.formats.onnx.writer import ModelWriter
from explorer.ir import INPUT, Graph, Node, Value, in_order, is_float
from explorer.ops import dialect_of
from explorer.ops.onnx.runtime import RuntimeRefusal, run_model

_NUDGES = (1, 2)
_NEAR_ZERO = 1e-4
_NAMES_AT_ONCE = 32


class Inside(NamedTuple):
    """How many telling inner tensors agree, up to the first that does not."""

    count: int
    diverging: Value | None = None
    difference: Difference | None = None


class WholeModel:
    """`graph` must stand at the cursor whenever this is asked anything."""

    def __init__(self, original: Activations, graph: Graph) -> None:
        self._original = original
        self._graph = graph
        self._current = Activations(graph, original.feeds)
        self._nudged = [Activations(original.graph, original.feeds, nudged=seed) for seed in _NUDGES]
        self._precision = Precision.of(original.graph.values.values()).accumulated()

    def compare_output(self, slot: int) -> Difference:
        """Raises `CannotRun` where there is nothing to compare."""
        old, new = self._original.graph.main.outputs[slot], self._graph.main.outputs[slot]
        expected = self._expected(old)
        try:
            actual = self._current[new.name] if self._saved_results is None else self._saved_results[slot]
        except CannotRun as failure:
            if failure.is_unsupported:
                raise
            return Difference(None, None, f"can no longer be computed. {failure}")
        return self._difference(old, expected, actual)

    def flatness(self, slot: int) -> str:
        """Words for an output that would look the same after most mistakes, if it is one."""
        value = self._original.graph.main.outputs[slot]
        return _flatness(self._original[value.name]) if self._behind(value)[1] else ""

    def random_op(self, slot: int) -> Node | None:
        dialect = dialect_of(self._original.graph)
        return next(filter(dialect.is_random, self._behind(self._original.graph.main.outputs[slot])[0]), None)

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

    def _expected(self, value: Value) -> Any:
        dialect = dialect_of(self._original.graph)
        try:
            expected = self._original[value.name]
        except CannotRun:
            nodes = (inner for node in self._behind(value)[0] for inner in _with_inner(node))
            if custom := next((node for node in nodes if node.domain and not is_defined(dialect, node)), None):
                cause = f"it depends on the custom op {custom}, and no runtime here knows what that computes"
                raise CannotRun(cause, is_unsupported=True) from None
            raise
        if random := next(filter(dialect.is_random, self._behind(value)[0]), None):
            # Only ONNX's random ops can be given a seed.
            redrawn = (each[value.name] for each in self._redrawn)
            if self._graph.format != "onnx" or any(difference(expected, e, FLOAT32).error != 0 for e in redrawn):
                raise CannotRun(f"{random} draws random numbers that reach it", is_unsupported=True)
        return expected

    @cached_property
    def _redrawn(self) -> list[Activations]:
        return [Activations(self._original.graph, self._original.feeds, noise=noise) for noise in (1, 2)]

    def _behind(self, value: Value) -> tuple[list[Node], list[Value]]:
        return upstream([value], lambda each: None if each.producer.kind == INPUT else each.producer)

    @cached_property
    def _saved_results(self) -> list[Any] | None:
        """From the very file that `save` would write, where the runtime takes the original file in one piece."""
        if self._graph.format == "onnx" and ModelWriter(self._graph).needs_external_data:
            return None
        try:
            return self._run_file(self._graph)
        except RuntimeRefusal as refusal:
            with suppress(RuntimeRefusal):
                self._run_file(self._original.graph)
                raise CannotRun(refusal_text(self._graph, refusal), is_unsupported=refusal.is_unsupported) from None
        return None

    def _run_file(self, graph: Graph) -> list[Any]:
        feeds = self._original.feeds
        if graph.format == "onnx":
            return run_model(ModelWriter(graph).model(), feeds)
        from explorer.ops.tflite.runtime import Session, region_model

        ops = [node for node in in_order(graph.main.nodes) if node.is_op]
        session = Session(region_model(graph, ops, graph.main.inputs, graph.main.outputs))
        return session.run([feeds[value.name] for value in graph.main.inputs])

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
        return difference(expected, actual, precision, nudged, is_quantized=value.type.quantization is not None)


def _with_inner(node: Node) -> Iterator[Node]:
    yield node
    for body in node.bodies:
        yield from body.walk()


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
