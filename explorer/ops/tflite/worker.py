"""The process in which LiteRT runs. It is started as a script, and imports nothing of ours so as to start quickly."""

import faulthandler
import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def invoked(model: bytes, inputs: list[np.ndarray], *, shares_memory: bool, has_delegate: bool) -> Any:
    """An interpreter that has run once on these inputs."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.AUTO if has_delegate else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=model, experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=not shares_memory
    )
    slots = interpreter.get_input_details()
    if len(slots) != len(inputs):
        raise ValueError(f"The model takes {len(slots)} inputs, not {len(inputs)}.")
    for slot, array in zip(slots, inputs, strict=True):
        if tuple(slot["shape"]) != array.shape:
            interpreter.resize_tensor_input(slot["index"], np.array(array.shape, np.int32))
    interpreter.allocate_tensors()
    invoke(interpreter, slots, inputs)
    return interpreter


def invoke(interpreter: Any, slots: list[dict[str, Any]], inputs: list[np.ndarray]) -> None:
    for slot, array in zip(slots, inputs, strict=True):
        if array.size:
            interpreter.set_tensor(slot["index"], array)
    interpreter.invoke()


def seconds_for(model: bytes, inputs: list[np.ndarray], has_delegate: bool, runs: int) -> float:
    interpreter = invoked(model, inputs, shares_memory=True, has_delegate=has_delegate)
    slots = interpreter.get_input_details()
    clock = time.perf_counter if sys.platform == "win32" else time.thread_time  # As for onnxruntime.
    start = clock()
    for _ in range(runs):
        invoke(interpreter, slots, inputs)
    return clock() - start


def run(model: bytes, inputs: list[np.ndarray], shares_memory: bool) -> list[np.ndarray]:
    interpreter = invoked(model, inputs, shares_memory=shares_memory, has_delegate=False)
    return [
        np.asarray(interpreter.get_tensor(slot["index"]))
        if slot["shape"].all()
        else np.empty(slot["shape"], slot["dtype"])
        for slot in interpreter.get_output_details()
    ]


def limit_memory() -> None:
    """A corrupt shape must end in a refusal, and not leave the whole machine short of memory."""
    if sys.platform == "linux":
        import resource

        most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        limits = [most, *(each for each in resource.getrlimit(resource.RLIMIT_DATA) if each >= 0)]
        resource.setrlimit(resource.RLIMIT_DATA, (min(limits), min(limits)))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a kernel prints must stay out of the answers.
    limit_memory()
    jobs: dict[str, Callable[..., object]] = {"run": run, "seconds_for": seconds_for}
    while True:
        job, arguments, seconds = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = jobs[job](*arguments)
        except Exception as error:  # Its errors share no base class.
            answer = str(error) or f"LiteRT failed with a {type(error).__name__}."
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del arguments, answer


if __name__ == "__main__":
    serve()
