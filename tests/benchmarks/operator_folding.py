"""fold_constants on ONNX's own operator tests, with their inputs made constant."""

import sys
import warnings
from collections import Counter, defaultdict

import numpy as np
import onnx
from onnx import numpy_helper

import explorer
from tests.support import saved


def plain_cases():
    """The tests of one node whose inputs and outputs are all tensors of numpy's own numeric types."""
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        cases = collect_testcases()
    for case in cases:
        inputs, outputs = ([_array(each) for each in side] for side in case.data_sets[0])
        is_plain = all(
            each is not None and each.dtype.kind in "biuf" and each.dtype.isbuiltin == 1 for each in inputs + outputs
        )
        if is_plain and len(case.model.graph.node) == 1:
            yield case, inputs, outputs


def _array(data):
    if isinstance(data, onnx.TensorProto):
        return numpy_helper.to_array(data)
    return np.asarray(data) if isinstance(data, np.ndarray | np.generic) else None


def outcome(case, inputs, expected):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.ir_version = max(model.ir_version, 4)
    graph = model.graph
    graph.initializer.extend(
        numpy_helper.from_array(a, value.name) for value, a in zip(graph.input, inputs, strict=True)
    )
    del graph.input[:]
    ex = explorer.load(model, "fold_constants").run()
    if ex.nodes:
        return "declined", next((verdict.cause for verdict in ex.declined()), "It is an If")
    graph = saved(ex).graph
    results = {tensor.name: tensor for tensor in graph.initializer}
    results |= {node.output[0]: node.attribute[0].t for node in graph.node}
    for value, wanted in zip(graph.output, expected, strict=True):
        got = numpy_helper.to_array(results[value.name])
        is_alike = (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if not is_alike or not np.allclose(got, wanted, case.rtol, case.atol, equal_nan=True):
            return "wrong", f"{got.ravel()[:4]} for {wanted.ravel()[:4]}"
    return "folded", ""


def main():
    warnings.simplefilter("error", explorer.BrokenPassWarning)
    counts, details = Counter(), defaultdict(list)
    for case, inputs, outputs in plain_cases():
        try:
            status, detail = outcome(case, inputs, outputs)
        except Exception as error:
            status, detail = "crashed", repr(error)[:200]
        counts[status] += 1
        details[status, detail].append(case.name.removeprefix("test_"))
    for (status, detail), names in sorted(details.items()):
        if status != "folded":
            print(f"{status}: {detail} ({len(names)}): {', '.join(names)}\n")
    print(", ".join(f"{counts[each]} {each}" for each in ("folded", "declined", "wrong", "crashed")), end="; ")
    print(f"{counts['folded'] / counts.total():.1%} of {counts.total()} fold")
    return counts["wrong"] + counts["crashed"] > 0


if __name__ == "__main__":
    sys.exit(main())
