"""`opset=` on ONNX's own operator tests: to each opset that defines the op differently, and back from there."""

import sys
from collections import Counter

import numpy as np
import onnx
from onnx import numpy_helper

import explorer
from explorer.ops import families
from explorer.ops.onnx.schemas import NEWEST_OPSET, OLDEST_OPSET, history
from tests.benchmarks.operator_folding import plain_cases
from tests.support import run, saved


def with_constant_operands(case, inputs):
    """Every input but the first is stored in the model, as exporters have it."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    graph = model.graph
    arrays = {value.name: array for value, array in zip(graph.input, inputs, strict=True)}
    graph.initializer.extend(numpy_helper.from_array(arrays.pop(value.name), value.name) for value in graph.input[1:])
    del graph.input[1:]
    return model, arrays


def results(model, feeds):
    """None where onnxruntime has no kernel for the op, or does not know the opset."""
    try:
        return run(model, feeds)
    except Exception:
        return None


def is_valid(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def outcome(model, opset, feeds, expected):
    try:
        converted = saved(explorer.load(model, [], opset=opset).run())
    except explorer.ModelError:
        return "refused", None
    if not is_valid(converted) and is_valid(model):
        return "invalid", None
    actual = results(converted, feeds)
    if actual is None:
        return "not run", converted
    for got, wanted in zip(actual, expected, strict=True):
        tolerance = 1e-2 if wanted.dtype == np.float16 else 1e-4
        is_alike = (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if not is_alike or not np.allclose(got, wanted, tolerance, tolerance, equal_nan=True):
            return "wrong", None
    return "same", converted


def outcomes():
    for case, inputs, stated in plain_cases():
        node, own = case.model.graph.node[0], case.model.opset_import[0].version
        if node.domain or node.op_type in families.RANDOM or "training_dropout" in case.name:
            continue
        model, feeds = with_constant_operands(case, inputs)
        expected = results(model, feeds) or stated
        versions = {schema.since_version - 1 for schema in history(node.op_type)} | {NEWEST_OPSET}
        for opset in sorted(each for each in versions - {own} if each >= OLDEST_OPSET):
            status, converted = outcome(model, opset, feeds, expected)
            yield case.name, own, opset, status
            if converted and opset < own:
                yield case.name, opset, own, outcome(converted, own, feeds, expected)[0]


def main():
    found = list(outcomes())
    faults = [each for each in found if each[-1] in ("wrong", "invalid")]
    for name, source, target, status in faults:
        print(f"{status}: {name}, from {source} to {target}")
    print(dict(Counter(status for *_, status in found)))
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
