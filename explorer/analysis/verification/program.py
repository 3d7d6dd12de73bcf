"""Running a subgraph in the runtime of its format."""

from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.analysis.verification.recent import Recent
from explorer.analysis.verification.structure import identity, is_stateless, plain_weights, structure
from explorer.analysis.verification.subgraph import with_further_inputs
from explorer.errors import Decline
from explorer.ir import CONSTANT, Graph, Value
from explorer.ops import dialect_of
from explorer.ops.runtime import Arrays, MissingKernel, Runtime, RuntimeRefusal

_LARGEST_POOLED = 2**16
"""In bytes, of the weights that a runtime holds."""


class CannotRun(Exception):
    """The message completes "not checked, because". `is_unsupported` says that other inputs would not help."""

    def __init__(self, cause: str, *, is_unsupported: bool) -> None:
        super().__init__(cause)
        self.is_unsupported = is_unsupported


class Undefined(CannotRun):
    """The runtime takes these inputs, but what it gives for them is arbitrary."""


class NoKernel(CannotRun):
    """The runtime lacks a kernel for one of ONNX's own ops."""


class Swamped(CannotRun):
    """It runs, but rounding moves the result so far that an error would not show."""


class Loaded(NamedTuple):
    """A runtime, and the names under which it takes its inputs."""

    runtime: Runtime
    input_names: list[str]


RuntimePool = Recent[Loaded]
"""By the structure of their subgraphs. Loading a small one takes far longer than running it."""


class Program:
    """A subgraph, loaded in its `Runtime` on its first run unless the `pool` has one of the same structure.

    With a pool its plain weights are fed like inputs, so that all layers of one kind share a runtime.
    """

    def __init__(
        self, part: Graph, noise: int = 0, widened: Collection[np.dtype] = (), pool: RuntimePool | None = None
    ) -> None:
        self._widened = widened
        self.part = part
        self.inputs = part.main.inputs
        self._noise = noise
        self._pool = pool
        self._outputs = part.main.outputs
        self._given = {v for v in self._outputs if v.producer.kind == CONSTANT and v.is_constant}.union(self.inputs)
        self._computed = [value for value in self._outputs if value not in self._given]
        self._runtime: Runtime | None = None
        self._borrowed: Loaded | None = None

    @property
    def has_stand_ins(self) -> bool:
        return self._runtime is not None and self._runtime.has_stand_ins

    @property
    def weight_bytes(self) -> int:
        return _size(node.tensor for node in self.part.walk())

    @cached_property
    def structure(self) -> Hashable | None:
        return self._wiring and (self._wiring, *(identity(value.tensor) for value in self._fed))

    @cached_property
    def _fed(self) -> list[Value]:
        return plain_weights(self.part) if self._pool and is_stateless(self.part) else []

    @cached_property
    def _wiring(self) -> Hashable | None:
        return structure(self.part, self._fed)

    def run(self, arrays: Arrays) -> dict[str, Any]:
        given = (value for value in self._outputs if value in self._given)
        results = {value.name: value.array if value.is_constant else arrays[value.name] for value in given}
        if self._computed:
            try:
                computed = self._compute({value.name: arrays[value.name] for value in self.inputs})
            except RuntimeRefusal as refusal:
                raise _refused(self.part, refusal) from None
            except Decline as decline:
                raise CannotRun(decline.reason, is_unsupported=True) from None
            results.update(zip((value.name for value in self._computed), computed, strict=True))
        return results

    def _compute(self, inputs: Arrays) -> list[Any]:
        inputs = {**inputs, **{value.name: value.array for value in self._fed}}
        if self._runtime:
            return self._runtime.run(inputs)
        key = None if self._borrowed else self._key(inputs)
        if self._pool and key:
            self._borrowed = self._pool.find(key)
        if self._borrowed:
            with suppress(RuntimeRefusal):  # It speaks of another subgraph's names, so our own must say it again.
                return self._borrowed.runtime.run(dict(zip(self._borrowed.input_names, inputs.values(), strict=True)))
        part = with_further_inputs(self.part, self._fed, self._outputs) if self._fed else self.part
        outputs = [part.values[value.name] for value in self._computed]
        self._runtime = dialect_of(part).runtime(part, outputs, self._noise, self._widened)
        results = self._runtime.run(inputs)
        if self._pool and key and not self._runtime.has_stand_ins:
            self._pool.keep(key, Loaded(self._runtime, list(inputs)))
        return results

    def _key(self, inputs: Arrays) -> Hashable | None:
        """None where no runtime is shared."""
        if not self._pool or self._widened or not are_tensors(inputs):
            return None
        if self.weight_bytes - _size(value.tensor for value in self._fed) > _LARGEST_POOLED:
            return None
        return self._wiring and (self._wiring, *(each.dtype for each in inputs.values()))


def are_tensors(arrays: Arrays) -> bool:
    return all(isinstance(each, np.ndarray) for each in arrays.values())


class SavedModel:
    """A whole graph as `save` would write it, loaded on its first run."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._run: Callable[[Arrays], list[Any]] | None = None

    def attempt(self, feeds: Arrays) -> list[Any] | CannotRun:
        try:
            self._run = self._run or dialect_of(self._graph).runtime.load_as_saved(self._graph)
            return self._run(feeds)
        except RuntimeRefusal as refusal:
            self._run = None  # LiteRT may be left half resized.
            return _refused(self._graph, refusal)


def run_as_saved(graph: Graph, feeds: Arrays) -> list[Any]:
    results = SavedModel(graph).attempt(feeds)
    if isinstance(results, CannotRun):
        raise results
    return results


def input_screen(graph: Graph) -> Callable[[Arrays], CannotRun | None]:
    """What a whole model has against some inputs. It is loaded once, which makes trying many of them quick."""
    try:
        run = dialect_of(graph).runtime.load_as_saved(graph)
    except RuntimeRefusal:
        run = None

    def objection(feeds: Arrays) -> CannotRun | None:
        try:
            if run:
                run(feeds)
        except RuntimeRefusal as refusal:
            return None if refusal.is_unsupported else _refused(graph, refusal)
        return None

    return objection


def _refused(graph: Graph, refusal: RuntimeRefusal) -> CannotRun:
    kind = NoKernel if isinstance(refusal, MissingKernel) else CannotRun
    return kind(f"{dialect_of(graph).runtime.title} says: {refusal}", is_unsupported=refusal.is_unsupported)


def _size(arrays: Iterable[Any]) -> int:
    return sum(getattr(each, "nbytes", 0) for each in arrays)
