"""What a dialect's runtime does for verification and for timing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from explorer.ir import Graph, Value

Arrays = Mapping[str, Any]
"""By the name of the value: an array, or a list or dict for an ONNX sequence or map."""

Stopwatch = Callable[[int], float]
"""Runs a model so many times on one thread, and gives the seconds that this took."""


class RuntimeRefusal(Exception):
    """The runtime would not load or run a model. `is_unsupported` tells its own gaps from faults of the model."""

    def __init__(self, said: str, *, is_unsupported: bool) -> None:
        super().__init__(" ".join(said.split())[:300])
        self.is_unsupported = is_unsupported


class MissingKernel(RuntimeRefusal):
    """The runtime knows an op, but not at this opset or for these types."""


class Runtime(Protocol):
    """The class stands for a runtime, and an instance for a subgraph that is loaded in it.

    Random ops draw the numbers that `noise` and their names decide, if the runtime `seeds_random_ops`.
    The `widened` types are computed in float64, if it can.
    """

    title: str
    seeds_random_ops: bool
    has_stand_ins: bool
    """Whether float32 was used for a type that the runtime has no kernel for."""

    def __init__(self, part: Graph, outputs: Sequence[Value], noise: int, widened: Collection[np.dtype]) -> None: ...

    def run(self, arrays: Arrays) -> list[Any]: ...

    @staticmethod
    def load_as_saved(graph: Graph) -> Callable[[Arrays], list[Any]]:
        """A function that runs the very model that `save` would write, in one piece as users run it."""

    @staticmethod
    def stopwatch(graph: Graph, feeds: Arrays, *, is_optimized: bool) -> Stopwatch:
        """For the model that `save` would write, with or without the runtime's own optimisations."""


class StandaloneRuntime(Runtime, Protocol):
    """A runtime with a file format of its own."""

    suffix: str
    script: str
    """The source of `run_<suffix>(path, inputs)`, which gives a `standalone` model's output with only the runtime."""

    @staticmethod
    def standalone(part: Graph, inputs: Sequence[Value], arrays: Arrays) -> bytes:
        """A subgraph as a file of its own that takes these inputs, with all that is known of them declared."""
