"""Running a subgraph in the runtime of its format."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.ir import CONSTANT, Graph
from explorer.ops import dialect_of
from explorer.ops.runtime import Arrays, MissingKernel, Runtime, RuntimeRefusal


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


class Program:
    """A subgraph, loaded in its `Runtime` on its first run."""

    def __init__(self, part: Graph, noise: int = 0, widened: Collection[np.dtype] = ()) -> None:
        self._widened = widened
        self.part = part
        self.inputs = part.main.inputs
        self._noise = noise
        self._outputs = part.main.outputs
        self._given = {v for v in self._outputs if v.producer.kind == CONSTANT and v.is_constant}.union(self.inputs)
        self._computed = [value for value in self._outputs if value not in self._given]
        self._runtime: Runtime | None = None

    @property
    def has_stand_ins(self) -> bool:
        return self._runtime is not None and self._runtime.has_stand_ins

    def run(self, arrays: Arrays) -> dict[str, Any]:
        given = (value for value in self._outputs if value in self._given)
        results = {value.name: value.array if value.is_constant else arrays[value.name] for value in given}
        if self._computed:
            try:
                if self._runtime is None:
                    self._runtime = dialect_of(self.part).runtime(self.part, self._computed, self._noise, self._widened)
                computed = self._runtime.run({value.name: arrays[value.name] for value in self.inputs})
            except RuntimeRefusal as refusal:
                raise _refused(self.part, refusal) from None
            except Decline as decline:
                raise CannotRun(decline.reason, is_unsupported=True) from None
            results.update(zip((value.name for value in self._computed), computed, strict=True))
        return results


def run_as_saved(graph: Graph, feeds: Arrays) -> list[Any]:
    try:
        return dialect_of(graph).runtime.load_as_saved(graph)(feeds)
    except RuntimeRefusal as refusal:
        raise _refused(graph, refusal) from None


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
