"""Running an ONNX model in onnxruntime, exactly as written."""

import re
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from explorer.ops.runtime import MissingKernel, RuntimeRefusal

_UNSUPPORTED = re.compile(
    r"NOT_IMPLEMENTED|not a registered|No Op registered|opset|Unsupported|not supported|numpy|Invalid tensor data type",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S*onnxruntime\S*\.(?:cc|h):\d+ (?:[^(]*\(.*?\)(?: const)? )?"
)
_PREAMBLE = re.compile(r"Non-zero status code returned while running .*? Status Message: |\w+\.(?:cc|h):\d+ \w+ ")
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time
"""Processor time leaves out what other programs take, but Windows counts it in steps of 16 ms."""


class OnnxSession:
    """A loaded model, with the runtime's own graph optimisations off unless they are asked for.

    Only one that `is_timed` has an arena. That pays over many runs, but costs each new session fresh pages, and stays
    for as long as any result does.
    """

    def __init__(
        self, model: onnx.ModelProto | bytes | Path, *, is_optimized: bool = False, is_timed: bool = False
    ) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        if not is_optimized:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = options.enable_mem_pattern = is_timed
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # Starting a thread pool takes longer than most of these runs.
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        try:
            self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # Its errors share no base class.
            raise refusal(error) from None

    def run(self, inputs: Mapping[str, np.ndarray]) -> list[Any]:
        # A weight lies wherever its file has it, and the kernels count on numbers that are aligned.
        aligned = {name: each.copy() if _is_unaligned(each) else each for name, each in inputs.items()}
        try:
            return self._session.run(None, aligned)
        except Exception as error:
            raise refusal(error) from None

    def seconds_for(self, inputs: Mapping[str, np.ndarray], runs: int) -> float:
        start = _clock()
        for _ in range(runs):
            self.run(inputs)
        return _clock() - start


def _is_unaligned(array: object) -> bool:
    return isinstance(array, np.ndarray) and not array.flags.aligned


def run_model(model: onnx.ModelProto | Path, inputs: Mapping[str, np.ndarray]) -> list[Any]:
    return OnnxSession(model).run(inputs)


def refusal(error: Exception) -> RuntimeRefusal:
    said = " ".join(str(error).split())
    kind = MissingKernel if "Could not find an implementation" in said else RuntimeRefusal
    return kind(_PREAMBLE.sub("", _NOISE.sub("", said)), is_unsupported=bool(_UNSUPPORTED.search(said)))
