"""The whole graph at the cursor against the original: its outputs and, where those cannot tell, what is inside."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.activation_cache import Activations, float_types
from explorer.analysis.verification.nudging import NUDGES
from explorer.analysis.verification.obstacles import custom_cause, first_custom, first_random
from explorer.analysis.verification.program import CannotRun, NoKernel, SavedModel
from explorer.analysis.verification.subgraph import is_stored
from explorer.analysis.verification.tolerance import FLOAT32, Difference, Precision, Reruns, difference
from explorer.analysis.verification.traits import jumps
from explorer.ir import INPUT, Graph, Node, Value, in_order, is_float
from explorer.ir.order import reads
from explorer.ops import dialect_of

_NEAR_ZERO = 1e-4
_NAMES_AT_ONCE = 32
_MOST_NUDGES = 4
_FEWEST_FOR_TWO_DRAWS = 64


class Inside(NamedTuple):
    """How many telling inner tensors agree, up to the first that does not."""

    agreeing: int
    diverging: Value | None = None
    difference: Difference | None = None


class WholeModel:
    """`graph` must stand at the cursor whenever this is asked anything."""

    def __init__(
        self, original: Activations, old_run: list[Any] | CannotRun, graph: Graph, *, steps_agree: bool
    ) -> None:
        self._original = original
        self._dialect = dialect_of(original.graph)
        self._graph = graph
        self._steps_agree = steps_agree
        self._old_outputs, self._new_outputs = original.graph.main.outputs, graph.main.outputs
        self._current = Activations(graph, original.feeds)
        self._nudged = [Activations(original.graph, original.feeds, nudge=nudge) for nudge in NUDGES[:_MOST_NUDGES]]
        floats = float_types(original.graph)
        self._in_float64 = [Activations(each, original.feeds, widened=floats) for each in (original.graph, graph)]
        self._precision = Precision.of(original.graph.values.values()).accumulated()
        self._old_run = old_run

    @property
    def refusal(self) -> CannotRun | None:
        """Why the runtime does not take the original in one piece. It is then run a few ops at a time."""
        return self._old_run if isinstance(self._old_run, CannotRun) else None

    @property
    def breakage(self) -> CannotRun | None:
        """Why the runtime no longer takes a model that it ran, unless that is for an op or opset unknown to it."""
        if self.refusal or not isinstance(failure := self._new_run, CannotRun):
            return None
        return failure if isinstance(failure, NoKernel) or not failure.is_unsupported else None

    def runs(self, graph: Graph) -> bool:
        """Whether `graph`, which may stand at any step, runs in one piece."""
        return not isinstance(SavedModel(graph).attempt(self._original.feeds), CannotRun)

    def compare_output(self, slot: int) -> Difference:
        """Raises `CannotRun` where there is nothing to compare."""
        old, new = self._old_outputs[slot], self._new_outputs[slot]
        expected = self._expected(slot)
        if (random := self.random_op(slot)) and self._is_noisy(old):
            raise CannotRun(f"{random} draws random numbers that reach it", is_unsupported=True)
        try:
            actual = self._current[new.name] if self.refusal else _result(self._new_run, slot)
        except CannotRun as failure:
            if failure.is_unsupported:
                raise
            return Difference(None, None, f"can no longer be computed. {failure}")
        return self._difference(old, expected, actual)

    def flatness(self, slot: int) -> str:
        """Words for an output that would look the same after most mistakes, if it is one."""
        return _flatness(self._expected(slot)) if self._old_outputs[slot] in self._from_inputs else ""

    def amplifies(self, first_diverging: Value) -> bool:
        """In 16 bits, rounding that each step is allowed can overflow, or be all that a cancellation leaves."""
        return self._steps_agree and self._precision.is_half and is_float(first_diverging.dtype)

    def hidden_tip(self, name: str) -> Node | None:
        """An op before this output that jumps on float16, which onnxruntime rounds only where a tensor is looked at."""

        def tips(node: Node) -> Node | None:
            return node if jumps(node) and any(value.dtype == np.float16 for value in node.inputs) else None

        return _downstream(self._graph, tips).get(self._graph.values[name]) if self._steps_agree else None

    def hidden_overflow(self, name: str) -> Node | None:
        """An op before this output whose result is too large for float16, which onnxruntime may carry in float32."""

        def overflows(node: Node) -> Node | None:
            is_half = node.is_op and node.tensor is None and node.output.dtype == np.float16
            return node if is_half and is_infinite(node.output) and not any(map(is_infinite, node.inputs)) else None

        def is_infinite(value: Value) -> bool:
            array = self._original.computed(value.name) if value.dtype == np.float16 else None
            return isinstance(array, np.ndarray) and bool(np.isinf(array).any())

        graph = self._original.graph
        return _downstream(graph, overflows).get(graph.values[name]) if self._steps_agree else None

    def random_op(self, slot: int) -> Node | None:
        return self._from_random_ops.get(self._old_outputs[slot])

    @cached_property
    def _from_inputs(self) -> dict[Value, Node]:
        return _downstream(self._original.graph, lambda node: node if node.kind == INPUT else None)

    @cached_property
    def _from_random_ops(self) -> dict[Value, Node]:
        return _downstream(self._original.graph, lambda node: first_random(self._dialect, [node]))

    @cached_property
    def _from_custom_ops(self) -> dict[Value, Node]:
        return _downstream(self._original.graph, lambda node: first_custom(self._dialect, [node]))

    def inside(self, advance: Callable[[], None]) -> Inside:
        count = 0
        for value, expected, actual in self._shared_tensors():
            advance()
            found = self._difference(self._original.graph.values[value.name], expected, actual)
            if found.mismatch:
                return Inside(count, value, found)
            count += not found.is_swamped and not _flatness(expected)
        return Inside(count)

    def differs_in(self, graph: Graph, name: str) -> bool:
        """Whether a tensor of the original has other numbers in `graph`, which may stand at any step."""
        try:
            actual = Activations(graph, self._original.feeds)[name]
        except CannotRun as failure:
            return not failure.is_unsupported
        return bool(self._difference(self._original.graph.values[name], self._original[name], actual).mismatch)

    def _expected(self, slot: int) -> Any:
        if not self.refusal:
            return _result(self._old_run, slot)
        value = self._old_outputs[slot]
        try:
            return self._original[value.name]
        except CannotRun:
            if custom := self._from_custom_ops.get(value):
                raise CannotRun(custom_cause(custom), is_unsupported=True) from None
            raise

    def _is_noisy(self, value: Value) -> bool:
        """Only random ops that can be given a seed can be shown not to matter."""
        if not self._dialect.runtime.seeds_random_ops:
            return True
        drawn = self._original[value.name]
        # A few coin flips may well come out alike twice, so a small output gets many draws.
        draws = self._redrawn[: None if getattr(drawn, "size", 0) < _FEWEST_FOR_TWO_DRAWS else 1]
        return any(difference(drawn, each[value.name], FLOAT32).error != 0 for each in draws)

    @cached_property
    def _redrawn(self) -> list[Activations]:
        graph, feeds, programs = self._original.graph, self._original.feeds, self._original.programs
        return [Activations(graph, feeds, noise=noise, programs=programs) for noise in range(1, 17)]

    @cached_property
    def _new_run(self) -> list[Any] | CannotRun:
        return SavedModel(self._graph).attempt(self._original.feeds)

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
        old_in_float64, new_in_float64 = self._in_float64
        reruns = Reruns(
            lambda: (activations.computed(value.name) for activations in self._nudged),
            lambda: old_in_float64.computed(value.name),
            lambda: new_in_float64.computed(value.name) if self._steps_agree else None,
        )
        dtypes = {getattr(each, "dtype", None) for each in (expected, actual)}
        precision = max(self._precision, FLOAT32.accumulated()) if np.dtype(np.float32) in dtypes else self._precision
        if self._steps_agree and any(map(is_float, dtypes)):
            # In an ill-conditioned model each rounding error grows somewhere else, as when two scores nearly tie.
            precision = precision._replace(drift_from="the tensor")
        return difference(expected, actual, precision, reruns, is_quantized=value.type.quantization is not None)


def _result(run: list[Any] | CannotRun, slot: int) -> Any:
    if isinstance(run, CannotRun):
        raise run.with_traceback(None)
    return run[slot]


def _downstream(graph: Graph, source_in: Callable[[Node], Node | None]) -> dict[Value, Node]:
    """Each value that depends on a source, with one such source."""
    found: dict[Value, Node] = {}
    for node in in_order(graph.main.nodes):
        if source := next((found[value] for value in reads(node) if value in found), None) or source_in(node):
            found.update(dict.fromkeys(node.outputs, source))
    return found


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
