"""Running an excerpt in the runtime of its format."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from explorer.analysis.verification import onnx_runner
from explorer.errors import Decline
from explorer.ir import CONSTANT, Graph, Value
from explorer.ops.onnx.runtime import RuntimeRefusal

_PREAMBLE = re.compile(r"Non-zero status code returned while running .*? Status Message: |\w+\.(?:cc|h):\d+ \w+ ")

Arrays = Mapping[str, Any]
"""By the name of the value: an array, or a list or dict for an ONNX sequence or map."""


class CannotRun(Exception):
    """The message completes "not checked, because". `is_unsupported` says that other inputs would not help."""

    def __init__(self, cause: str, *, is_unsupported: bool) -> None:
        super().__init__(cause)
        self.is_unsupported = is_unsupported


class Program:
    """An excerpt, loaded on its first run. Random ops draw the numbers that `noise` and their names decide.

    The `widened` types are computed in float64, if the runtime can.
    """

    def __init__(self, part: Graph, noise: int = 0, widened: Collection[np.dtype] = ()) -> None:
        self._widened = widened
        self.part = part
        self.inputs = part.main.inputs
        self._noise = noise
        self._outputs = part.main.outputs
        self._given = {v for v in self._outputs if v.producer.kind == CONSTANT and v.is_constant}.union(self.inputs)
        self._computed = [value for value in self._outputs if value not in self._given]
        self._runner: Callable[[Arrays], list[Any]] | None = None

    @property
    def has_stand_ins(self) -> bool:
        """Whether float32 was used for a type that the runtime has no kernel for."""
        return isinstance(self._runner, onnx_runner.Runner) and self._runner.has_stand_ins

    def run(self, arrays: Arrays) -> dict[str, Any]:
        given = (value for value in self._outputs if value in self._given)
        results = {value.name: value.array if value.is_constant else arrays[value.name] for value in given}
        if self._computed:
            try:
                self._runner = self._runner or self._load()
                computed = self._runner({value.name: arrays[value.name] for value in self.inputs})
            except RuntimeRefusal as refusal:
                raise _refused(self.part, refusal) from None
            except Decline as decline:
                raise CannotRun(decline.reason, is_unsupported=True) from None
            results.update(zip((value.name for value in self._computed), computed, strict=True))
        return results

    def _load(self) -> Callable[[Arrays], list[Any]]:
        if self.part.format == "onnx":
            return onnx_runner.Runner(self.part, self._computed, self._noise, self._widened)
        return _in_litert(self.part, self._computed)


def run_as_saved(graph: Graph, feeds: Arrays) -> list[Any]:
    """The outputs of a whole model, run in one piece. The model is the very one that `save` would write."""
    try:
        if graph.format != "onnx":
            from explorer.ops.tflite import runtime

            return runtime.run_as_saved(graph, [feeds[value.name] for value in graph.main.inputs])
        return onnx_runner.run_as_saved(graph, feeds)
    except RuntimeRefusal as refusal:
        raise _refused(graph, refusal) from None


def _in_litert(graph: Graph, outputs: Sequence[Value]) -> Callable[[Arrays], list[Any]]:
    from explorer.formats.tflite.tensors import new_tensor
    from explorer.ops.tflite.runtime import Session, region_model

    inputs = graph.main.inputs
    for value in inputs:
        if value.source is None:  # An excerpt may start at a value that a step made, which the file does not declare.
            value.source = new_tensor(value.name, value.type, graph.source.schema)
    session = Session(region_model(graph, graph.main.nodes, inputs, outputs))
    return lambda arrays: session.run([arrays[value.name] for value in inputs])


def _refused(graph: Graph, refusal: RuntimeRefusal) -> CannotRun:
    runtime = "onnxruntime" if graph.format == "onnx" else "LiteRT"
    return CannotRun(f"{runtime} says: {_PREAMBLE.sub('', str(refusal))}", is_unsupported=refusal.is_unsupported)
