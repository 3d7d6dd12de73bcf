"""Whether a model runs slower in onnxruntime after `simplify`, at its own opset and at those with transformer ops.

Arguments: names of published models, or ONNX files with their inputs in an .npz file beside them, as `torch_exports`
writes. A second copy of the original shows what noise alone does.
"""

import math
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime

import explorer
from tests import real_models, support

OPSETS = (None, 23, 24)
OWN_OPSET_ONLY = ("piper",)
"""onnxruntime 1.32 has no RandomNormalLike from opset 22."""
MOST_SLOWDOWN = 0.02
LOADS, SECONDS_A_LOAD = 5, 0.3
FEWEST_ROUNDS, MOST_ROUNDS = 5, 500


def session(model):
    """On one thread, whose processor time other programs disturb least."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options)


def seconds(runtime, inputs):
    start = time.thread_time()
    runtime.run(None, inputs)
    return time.thread_time() - start


def one_load(models, inputs, random):
    """Each model's median time as a share of the first one's. They take turns in a new order each round."""
    runtimes = {index: session(models[index]) for index in random.permutation(len(models))}
    warming = [seconds(runtime, inputs) for runtime in [*runtimes.values()] * 2]
    rounds = [
        {index: seconds(runtimes[index], inputs) for index in random.permutation(len(models))}
        for _ in range(np.clip(round(SECONDS_A_LOAD / min(warming)), FEWEST_ROUNDS, MOST_ROUNDS))
    ]
    rounds = [times for times in rounds if all(times.values())]  # On a virtual machine the clock can stand still.
    return [statistics.median(times[index] / times[0] for times in rounds) for index in range(1, len(models))]


def changes(original, results, inputs):
    """The change in time of each result, with two standard errors. Where weights land in memory varies by load."""
    random = np.random.default_rng(0)
    loads = [one_load([original, *results], inputs, random) for _ in range(LOADS)]
    return [
        (statistics.mean(ratios) - 1, 2 * statistics.stdev(ratios) / math.sqrt(LOADS))
        for ratios in zip(*loads, strict=True)
    ]


def source(name):
    if name in real_models.NAMES:
        return real_models.path(name), real_models.inputs(name)
    return Path(name), dict(np.load(Path(name).with_suffix(".npz")))


def main(names):
    slower = []
    print("| Model | Unchanged | Own opset |", *(f"Opset {opset} |" for opset in OPSETS[1:]))
    for name in names or real_models.NAMES:
        path, inputs = source(name)
        opsets = OPSETS[:1] if name in OWN_OPSET_ONLY else OPSETS
        results = [support.saved(explorer.load(path, opset=opset).run()).SerializeToString() for opset in opsets]
        measured = changes(path.read_bytes(), [path.read_bytes(), *results], inputs)
        print(f"| {path.stem} |", *(f"{change:+.1%} ± {noise:.1%} |" for change, noise in measured), flush=True)
        slower += [path.stem] * any(change - noise > MOST_SLOWDOWN for change, noise in measured[1:])
    if slower:
        sys.exit(f"More than {MOST_SLOWDOWN:.0%} slower: {', '.join(slower)}")


if __name__ == "__main__":
    main(sys.argv[1:])
