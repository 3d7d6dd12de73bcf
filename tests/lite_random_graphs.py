"""Judges what the pipelines make of a seeded random TFLite graph, in LiteRT as users run it."""

import numpy as np

import explorer
from explorer.ops.runtime import RuntimeRefusal
from explorer.ops.tflite.runtime import LiteSession
from tests import lite_support
from tests.lite_random_nets import RandomNet, SharingNet, TypedNet, UnrankedNet


def check(seed):
    """Three pipelines keep the numbers, and declare what LiteRT finds. Returns the passes that fired."""
    maker, fired = (RandomNet, TypedNet, SharingNet, UnrankedNet, RandomNet)[seed % 5](seed), set()
    data = maker.build()
    usual, *others = [lite_support.seeded_inputs(data, shape=shape) for shape in maker.input_shapes]
    trials = [usual, *(inputs for inputs in others if _takes(data, inputs))]
    names = [each.name for each in explorer.load(data, "simplify").passes]
    some = maker.random.permutation(names)[: len(names) // 2].tolist()  # What one pass leaves, the next often hides.
    for passes in ("simplify", "lower", some):
        ex = explorer.load(data, passes).run()
        assert all(verdict.status == "declined" for verdict in ex.declined())
        result = lite_support.saved(ex)
        for inputs in trials:
            _assert_same_numbers(data, result, inputs, 30 if maker.has_float16() else 0.1)
        if not others:
            _assert_true_shapes(result)
        _assert_true_options(result)
        fired |= {step.pass_name for step in ex.steps}
    return fired


def _takes(data, inputs):
    """Through the product's own process, since LiteRT can crash on a size that a model was not made for."""
    try:
        return bool(LiteSession(data).run(inputs))
    except RuntimeRefusal:
        return False


def _assert_same_numbers(data, result, inputs, slack):
    """A clamp can leave a small result of large terms, so the room for rounding follows the sensitivity too."""
    expected = lite_support.run(data, inputs, preserves=True)
    is_overwritten = lite_support.plain(expected) != lite_support.plain(lite_support.run(data, inputs))
    actual = lite_support.run(result, inputs, preserves=is_overwritten)  # No rewrite has to mend the original.
    nudged = [np.asarray(x * x.dtype.type(1.001)) if x.dtype.kind == "f" else x for x in inputs]
    for got, wanted, near in zip(actual, expected, lite_support.run(data, nudged, preserves=True), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind != "f":
            np.testing.assert_array_equal(got, wanted)
            continue
        finite = np.isfinite(wanted) & np.isfinite(near)
        got, wanted, near = (each[finite].astype(np.float64) for each in (got, wanted, near))
        room = 1e-3 * np.abs(wanted).max(initial=1) + np.abs(near - wanted).max(initial=0)
        assert np.abs(got - wanted).max(initial=0) <= room * slack


def _assert_true_shapes(data):
    actual = {each["index"]: each["shape"].tolist() for each in lite_support.interpreter(data).get_tensor_details()}
    for index, tensor in enumerate(lite_support.parsed(data).subgraphs[0].tensors):
        assert tensor.shape.tolist() == actual[index], tensor.name


def _assert_true_options(data):
    main = lite_support.parsed(data).subgraphs[0]
    for name, op in zip(lite_support.op_types(data), main.operators or (), strict=True):
        if name == "CAST":
            types = [main.tensors[index].type for index in (*op.inputs, *op.outputs)]
            assert [op.builtinOptions.inDataType, op.builtinOptions.outDataType] == types
