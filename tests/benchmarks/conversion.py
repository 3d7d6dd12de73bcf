"""ONNX to TFLite: `conversion` for the published models, and `conversion N` for N random graphs."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnx

import explorer
from tests import real_models
from tests.benchmarks.isolated import measured
from tests.lite_support import OP_NAMES, parsed
from tests.support import run
from tests.targets.random_conversions import converts
from tests.targets.support import in_litert, turned

MODELS = ("ppocr_det", "ppocr_cls", "orientation", "densenet121", "minilm")


def seconds_to_convert(name, result):
    """Of this process's CPU, to load, convert and save."""
    path, shapes = real_models.path(name), {key: array.shape for key, array in real_models.inputs(name).items()}
    target, start = explorer.Target("tflite", channels_last=True), time.process_time()
    explorer.load(path, target=target, input_shapes=shapes).run().save(result)
    return time.process_time() - start


def report(name, result):
    seconds, memory = min(measured("conversion", "seconds_to_convert", name, result) for _ in range(3))
    model, feeds, content = onnx.load(real_models.path(name)), real_models.inputs(name), result.read_bytes()
    given, names = {key: turned(array, True) for key, array in feeds.items()}, [out.name for out in model.graph.output]
    pairs = zip(in_litert(content, given, names), run(model, feeds), strict=True)
    error = max(np.abs(got - turned(wanted, True)).max() / np.abs(wanted).max() for got, wanted in pairs)
    assert error < 1e-3
    file = parsed(content)
    ops = Counter(OP_NAMES[file.operatorCodes[op.opcodeIndex].builtinCode] for op in file.subgraphs[0].operators)
    print(f"| {name} | {ops.total()} | {ops['TRANSPOSE']} | {seconds:.2f} s, {memory:.0f} MiB | {error:.0e} |")


if __name__ == "__main__":
    if sys.argv[1:]:
        count = int(sys.argv[1])
        print(f"{sum(map(converts, range(count)))} of {count} graphs were converted whole, and none wrongly.")
    else:
        with tempfile.TemporaryDirectory() as folder:
            for name in MODELS:
                report(name, Path(folder) / "result.tflite")
