"""Running a TFLite model in LiteRT, exactly as written.

LiteRT trusts a model: a corrupt one can crash it, or keep it busy for ever. So it runs in a process of its own,
which starts on first use and serves every later run.
"""

import atexit
import os
import pickle
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from explorer.formats.tflite.tensors import new_tensor
from explorer.ir import Graph, Value
from explorer.limits import MAX_LITERT_SECONDS
from explorer.ops.runtime import Arrays, RuntimeRefusal, Stopwatch
from explorer.ops.tflite.region import region_model, saved_model

_UNSUPPORTED = re.compile(
    r"unresolved custom op|Didn't find op|not (currently )?supported|unsupported|only supports?|not implemented|"
    r"did not finish|Select TensorFlow op|Op builtin_code out of range",
    re.IGNORECASE,
)
_NOISE = re.compile(r"\S+\.(?:cc|h)(?::\d+)? |See instructions: \S+ |Node number \d+ \(\w+\) failed to \w+\.")
_SCRIPT = """\
def run_tflite(path, inputs):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    slots = {slot["index"]: inputs[slot["name"]] for slot in interpreter.get_input_details()}
    for index, array in slots.items():
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in slots.items():
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
"""


class LiteSession:
    """A model for LiteRT's own kernels, without delegates. Each run starts from the state that the file holds.

    Unless `shares_memory` is set, every tensor has memory of its own, so the result is what the ops mean.
    """

    def __init__(self, model: bytes, *, shares_memory: bool = False) -> None:
        self._model = model
        self._shares_memory = shares_memory

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Inputs and outputs are in the order of the first subgraph's. An input is resized to the array given."""
        return _in_worker("run", self._model, [np.asarray(array) for array in inputs], self._shares_memory)


class LiteRuntime:
    title = "LiteRT"
    suffix = "tflite"
    script = _SCRIPT
    seeds_random_ops = False
    has_stand_ins = False

    def __init__(self, part: Graph, outputs: Sequence[Value], noise: int, widened: Collection[np.dtype]) -> None:
        self._inputs = part.main.inputs
        self._session = LiteSession(_model_of(part, outputs))

    def run(self, arrays: Arrays) -> list[Any]:
        return self._session.run([arrays[value.name] for value in self._inputs])

    @staticmethod
    def load_as_saved(graph: Graph) -> Callable[[Arrays], list[Any]]:
        """Here LiteRT lets ops write over their inputs."""
        session = LiteSession(saved_model(graph), shares_memory=True)
        return lambda feeds: session.run([feeds[value.name] for value in graph.main.inputs])

    @staticmethod
    def stopwatch(graph: Graph, feeds: Arrays, *, is_optimized: bool) -> Stopwatch:
        """LiteRT's own optimisation is the XNNPACK delegate."""
        arrays = [np.asarray(feeds[value.name]) for value in graph.main.inputs]
        return partial(_in_worker, "seconds_for", saved_model(graph), arrays, is_optimized)

    @staticmethod
    def standalone(part: Graph, inputs: Sequence[Value], arrays: Arrays) -> bytes:
        """Its tensors are written afresh, under the names that the arrays have. It takes only what it reads."""
        if part.destination:
            return region_model(part, part.main.nodes, part.main.inputs, part.main.outputs)
        part.main.source = part.main.source._replace(
            places={value: place for value, place in part.main.source.places.items() if value.name not in arrays}
        )
        return _model_of(part, part.main.outputs)


def _model_of(part: Graph, outputs: Sequence[Value]) -> bytes:
    inputs = part.main.inputs
    for value in inputs:
        if value.source is None:  # A subgraph may start at a value that a step made, which the file lacks.
            value.source = new_tensor(value.name, value.type, part.source.schema)
    return region_model(part, part.main.nodes, inputs, outputs)


def _in_worker(job: str, *arguments: object) -> Any:
    answer = _worker.ask((job, arguments, MAX_LITERT_SECONDS))
    if isinstance(answer, str):
        raise RuntimeRefusal(_NOISE.sub("", answer).strip() or answer, is_unsupported=bool(_UNSUPPORTED.search(answer)))
    return answer


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._parent = os.getpid()

    def ask(self, request: object) -> Any:
        """The outputs, or the words of a refusal."""
        with self._lock:
            process, start = self._started(), time.monotonic()
            assert process.stdin and process.stdout
            try:
                pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                if time.monotonic() - start >= MAX_LITERT_SECONDS:
                    return f"LiteRT did not finish within {MAX_LITERT_SECONDS} seconds."
                return "LiteRT crashed on this model, so it is corrupt or does not fit these inputs."
            except BaseException:  # After an interrupt, the next answer would belong to this request.
                self.stop()
                raise

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and self._parent == os.getpid():
            process.kill()
            with suppress(OSError), process:
                pass

    def _started(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._parent != os.getpid() or self._process.poll() is not None:
            self.stop()
            self._parent = os.getpid()
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
            )
        return self._process


_worker = _Worker()
atexit.register(_worker.stop)
