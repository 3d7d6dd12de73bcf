"""The process in which LiteRT runs. It is started as a script, and imports nothing of ours so as to start quickly."""

import faulthandler
import os
import pickle
import sys

import numpy as np


def run(model: bytes, inputs: list[np.ndarray], shares_memory: bool) -> list[np.ndarray]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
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
    for slot, array in zip(slots, inputs, strict=True):
        if array.size:
            interpreter.set_tensor(slot["index"], array)
    interpreter.invoke()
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
    while True:
        model, inputs, shares_memory, seconds = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        answer: list[np.ndarray] | str
        try:
            answer = run(model, inputs, shares_memory)
        except Exception as error:  # Its errors share no base class.
            answer = str(error) or f"LiteRT failed with a {type(error).__name__}."
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del model, inputs, answer


if __name__ == "__main__":
    serve()
