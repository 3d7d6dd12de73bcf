"""Run as a script, with a tool's name and two paths. Each tool runs as its own documentation has it."""

import sys
from importlib import import_module

import onnx


def by_onnxruntime(source: str, target: str) -> None:
    """At the basic level, as the higher ones write ops and layouts that suit one machine only."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = target, 3
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def optimised(tool: str, model: onnx.ModelProto) -> onnx.ModelProto:
    if tool == "onnxsim":
        return import_module("onnxsim").simplify(model)[0]
    if tool == "onnxslim":
        return import_module("onnxslim").slim(model)
    return import_module("onnxscript.optimizer").optimize(model)


if __name__ == "__main__":
    tool, source, target = sys.argv[1:]
    if tool == "onnxruntime":
        by_onnxruntime(source, target)
    else:
        onnx.save(optimised(tool, onnx.load(source)), target)
