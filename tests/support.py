"""Judging a rewrite with onnxruntime alone, so that no mistake of ours can vouch for another."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import explorer


def run(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options, enable_fallback=0).run(None, inputs)


def seeded_inputs(model, open_length=5, seed=0):
    random, stored = np.random.default_rng(seed), {tensor.name for tensor in model.graph.initializer}
    inputs = {}
    for value in model.graph.input:
        if value.name not in stored:
            tensor = value.type.tensor_type
            shape = [dim.dim_value if dim.HasField("dim_value") else open_length for dim in tensor.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            numbers = random.integers(0, 2, shape) if dtype.kind in "biu" else random.normal(0, 2, shape)
            inputs[value.name] = np.asarray(numbers).astype(dtype)
    return inputs


def sketched(build, **options):
    """The model whose output, or outputs, `build(g)` returns."""
    g = explorer.Sketch(**options)
    outputs = build(g)
    return g.model(*([outputs] if isinstance(outputs, str) else outputs))


def saved(ex):
    with tempfile.TemporaryDirectory() as folder:
        return onnx.load(ex.save(Path(folder) / "model.onnx"))


def op_counts(ex):
    return Counter(node.op_type for node in ex.nodes)


def assert_close(actual, expected, tolerance=None, floor=1e-7):
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            relative = tolerance or (2e-2 if wanted.dtype == np.float16 else 2e-5)
            size = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
            np.testing.assert_allclose(got, wanted, rtol=0, atol=relative * size + floor)
        else:
            np.testing.assert_array_equal(got, wanted)


def rewritten(model, passes="simplify", *, inputs=None, tolerance=None, floor=1e-7, **options):
    """The explorer at the end of its run, once the saved result has proved valid and equal to the original."""
    ex = explorer.load(model, passes, **options).run()
    result = saved(ex)
    onnx.checker.check_model(result, full_check=True)
    assert [value.name for value in result.graph.output] == [value.name for value in model.graph.output]
    inputs = seeded_inputs(model) if inputs is None else inputs
    assert_close(run(result, inputs), run(model, inputs), tolerance, floor)
    return ex


def reason_declined(model, pass_name, **options):
    """Why a pass leaves a model untouched."""
    ex = explorer.load(model, pass_name, **options).run()
    assert not ex.steps, ex.steps[0].summary
    verdicts = ex.declined()
    assert verdicts, "The pass has no match here at all"
    assert {verdict.status for verdict in verdicts} == {"declined"}
    return " ".join(verdict.reason for verdict in verdicts)
