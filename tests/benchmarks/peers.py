"""Nodes left, error, time and memory on real models, beside other optimisers. Arguments: the models, if not all."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.isolated import measured

TOOLS = ("explorer", "onnxsim", "onnxslim", "onnxscript", "onnxruntime")
ROUNDS = 3


def optimiser(tool):
    """A function from one path to another, with the imports done."""
    import onnx

    if tool == "explorer":
        import explorer

        return lambda source, target: explorer.load(source).run().save(target)
    if tool == "onnxsim":
        import onnxsim

        return lambda source, target: onnx.save(onnxsim.simplify(onnx.load(source))[0], target)
    if tool == "onnxslim":
        import onnxslim

        return lambda source, target: onnx.save(onnxslim.slim(onnx.load(source)), target)
    if tool == "onnxscript":
        import onnxscript.optimizer

        return lambda source, target: onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), target)
    import onnxruntime

    def basic_level(source, target):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.log_severity_level = target, 4
        onnxruntime.InferenceSession(source, options)

    return basic_level


def seconds(tool, source, target):
    optimise = optimiser(tool)
    Path(target).unlink(missing_ok=True)
    start = time.perf_counter()
    optimise(source, target)
    return time.perf_counter() - start


def op_count(graph):
    bodies = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(op_count, bodies))


def quality(name, path):
    """Ops left, and the largest change in an output as a share of that output's largest number."""
    import numpy as np
    import onnx

    from tests import real_models, support

    model, inputs = onnx.load(path), real_models.inputs(name)
    pairs = zip(support.run(model, inputs), support.run(real_models.path(name), inputs), strict=True)
    error = max(float(np.abs(got - wanted).max() / np.abs(wanted).max()) for got, wanted in pairs)
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return f"{op_count(model.graph)} (invalid)"
    return f"{op_count(model.graph)} ({error:.0e})" if error else f"{op_count(model.graph)} (0)"


def main(names):
    import onnx

    from tests import real_models

    left, costs = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for name in names or real_models.NAMES:
            source, targets = real_models.path(name), {tool: Path(folder, f"{tool}.onnx") for tool in TOOLS}
            rounds = [[measured("peers", "seconds", t, source, targets[t]) for t in TOOLS] for _ in range(ROUNDS)]
            costs[name] = [min(runs) for runs in zip(*rounds, strict=True)]
            left[name] = [op_count(onnx.load(source).graph), *(quality(name, targets[tool]) for tool in TOOLS)]
    _table(["Model", "Original", *TOOLS], [[name, *row] for name, row in left.items()])
    rows = [[name, *(f"{time:.2f} s, {memory:.0f} MiB" for time, memory in row)] for name, row in costs.items()]
    ratios = [
        ", ".join(
            f"{statistics.geometric_mean(r[0][part] / r[tool][part] for r in costs.values()):.2f}×" for part in (0, 1)
        )
        for tool in range(1, len(TOOLS))
    ]
    _table(["Model", *TOOLS], [*rows, ["Ours over theirs", "", *ratios]])


def _table(header, rows):
    print(*(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
