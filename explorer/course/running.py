"""Running and timing an ONNX model in onnxruntime."""

import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.ops.onnx.runtime import refusal
from explorer.wording import counted

Model = onnx.ModelProto | Explorer

_TIMING_SECONDS = 1.0
_FEWEST_ROUNDS = 5


def run(model: Model, *inputs: npt.ArrayLike) -> np.ndarray:
    """The first output of a model, or of an explorer's graph at the cursor, with the runtime's own rewrites off."""
    return _prepared(model, inputs, optimize=False)()[0]


def timings(models: Mapping[str, Model], *inputs: npt.ArrayLike, optimize: bool = False) -> dict[str, float]:
    """The milliseconds of each model's best run on one thread. They take turns, so that a busy moment slows all alike.

    With `optimize`, onnxruntime first applies its own rewrites, as it does by default.
    """
    runs = {label: _prepared(model, inputs, optimize) for label, model in models.items()}
    times: dict[str, list[float]] = {label: [] for label in runs}
    deadline = time.perf_counter() + _TIMING_SECONDS
    while any(len(each) < _FEWEST_ROUNDS or time.perf_counter() < deadline for each in times.values()):
        for label, run_once in runs.items():
            start = time.perf_counter()
            run_once()
            times[label].append(time.perf_counter() - start)
    return {label: 1000 * min(each) for label, each in times.items()}


def _prepared(model: Model, inputs: Sequence[npt.ArrayLike], optimize: bool) -> Callable[[], list[Any]]:
    import onnxruntime

    proto = _proto(model)
    defaults = {each.name for each in proto.graph.initializer}
    slots = [each for each in proto.graph.input if each.name not in defaults]
    if len(slots) != len(inputs):
        raise ExplorerError(f"The model takes {counted(len(slots), 'input')}, and was given {len(inputs)}.")
    feeds = {
        slot.name: np.asarray(given, onnx.helper.tensor_dtype_to_np_dtype(slot.type.tensor_type.elem_type))
        for slot, given in zip(slots, inputs, strict=True)
    }
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            proto.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=0
        )
        session.run(None, feeds)
    except Exception as error:  # Its errors share no base class.
        raise ExplorerError(f"onnxruntime cannot run this model. {refusal(error)}") from None
    return lambda: session.run(None, feeds)


def _proto(model: Model) -> onnx.ModelProto:
    if isinstance(model, onnx.ModelProto):
        return model
    if not isinstance(model, Explorer) or model.timeline.graph.format != "onnx":
        raise ExplorerError("Give an ONNX model, such as g.model(y), or an explorer of one.")
    with tempfile.TemporaryDirectory() as folder:
        return onnx.load(model.save(Path(folder, "model.onnx")))
