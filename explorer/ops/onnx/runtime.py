"""Running an ONNX model in onnxruntime, exactly as written."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx

_UNSUPPORTED = re.compile(
    r"NOT_IMPLEMENTED|not a registered|No Op registered|opset|Unsupported|not supported|numpy|Invalid tensor data type",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S*onnxruntime\S*\.(?:cc|h):\d+ (?:[^(]*\(.*?\)(?: const)? )?"
)


class RuntimeRefusal(Exception):
    """The runtime would not load or run a model. `is_unsupported` tells its own gaps from faults of the model."""

    def __init__(self, error: Exception) -> None:
        said = " ".join(str(error).split())
        super().__init__(_NOISE.sub("", said)[:300])
        self.is_unsupported = bool(_UNSUPPORTED.search(said))


class Session:
    """A loaded model, with the runtime's own graph optimisations off."""

    def __init__(self, model: onnx.ModelProto | Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # Starting a thread pool takes longer than most of these runs.
        source = model if isinstance(model, Path) else model.SerializeToString()
        try:
            self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # Its errors share no base class.
            raise RuntimeRefusal(error) from None

    def run(self, inputs: Mapping[str, np.ndarray]) -> list[Any]:
        try:
            return self._session.run(None, dict(inputs))
        except Exception as error:
            raise RuntimeRefusal(error) from None


def run_model(model: onnx.ModelProto | Path, inputs: Mapping[str, np.ndarray]) -> list[Any]:
    return Session(model).run(inputs)
