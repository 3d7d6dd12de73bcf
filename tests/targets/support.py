"""Judging a conversion with onnxruntime and LiteRT alone."""

import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import explorer
from tests.lite_support import OP_NAMES
from tests.support import assert_close, run, seeded_inputs

KERNELS = (OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
"""As users run a model, with XNNPACK, and as a device without it does."""


def saved_bytes(ex, suffix="tflite"):
    with tempfile.TemporaryDirectory() as folder:
        return ex.save(Path(folder) / f"model.{suffix}").read_bytes()


def turned(array, channels_last):
    return np.ascontiguousarray(array.transpose(0, 2, 3, 1)) if channels_last and array.ndim == 4 else array


def in_litert(content, feeds, names, kernels=KERNELS[0]):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels, num_threads=1)
    results = interpreter.get_signature_runner()(**feeds)
    return [np.asarray(results[name]) for name in names]


def assert_same_in_litert(ex, model, feeds, *, channels_last=False, tolerance=None):
    expected = [turned(array, channels_last) for array in run(model, feeds)]
    given = {name: turned(array, channels_last) for name, array in feeds.items()}
    content, names = saved_bytes(ex), [value.name for value in model.graph.output]
    for kernels in KERNELS:
        assert_close(in_litert(content, given, names, kernels), expected, tolerance, floor=2e-6)


def converted(model, *, inputs=None, channels_last=False, without=(), **options):
    """The explorer at the end of a conversion, once the saved file has proved equal to the ONNX model."""
    target = explorer.Target("tflite", channels_last=channels_last, without=without)
    ex = explorer.load(model, target=target, **options).run()
    assert not ex.unsupported(), ex.unsupported()[0].reason
    assert_same_in_litert(ex, model, inputs or seeded_inputs(model), channels_last=channels_last)
    return ex


def versions(ex):
    """Each op of the saved file, with the version that it declares."""
    codes = schema.ModelT.InitFromPackedBuf(saved_bytes(ex)).operatorCodes
    return {OP_NAMES[code.builtinCode]: code.version for code in codes}


def op_types(ex):
    return [node.op_type for node in ex.nodes]


def reason_left(model, target="tflite", **options):
    verdicts = explorer.load(model, target=target, **options).run().unsupported()
    assert verdicts, "Nothing is left"
    assert {verdict.status for verdict in verdicts} == {"declined"}
    return " ".join(verdict.reason for verdict in verdicts)
