"""Comparing two models in onnxruntime, element by element.

Each element has a tolerance of its own: how far it moves in the original when every operand of every arithmetic op
is off by a few units in the last place. So a large neighbour excuses nothing.
"""

import functools
import itertools

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper

from tests.random_graphs.runtime import Refused, graphs_in, runner, without_custom_ops

_ARITHMETIC = {
    *("Add", "Sub", "Mul", "Div", "Conv", "ConvTranspose", "MatMul", "Gemm", "Einsum", "ReduceMean", "ReduceSum"),
    *("BatchNormalization", "LayerNormalization", "AveragePool", "GlobalAveragePool", "Softmax", "Tanh", "Sigmoid"),
    *("HardSwish", "HardSigmoid", "Erf", "Greater", "RNN", "GRU", "LSTM"),
}
_JITTER = {onnx.TensorProto.FLOAT16: 2 * 2.0**-10, onnx.TensorProto.FLOAT: 8 * 2.0**-23, onnx.TensorProto.DOUBLE: 2e-7}
"""Attributes such as epsilon are float32, in a float64 model too."""
_PHASES = np.random.default_rng(0).uniform(50, 500, 24).astype(np.float32)
_MARGIN = 4


def mismatch(case, model):
    """How `model` differs from the case's original, or None."""
    try:
        rewritten = runner(model)
        results = [rewritten(feed) for feed in case.feeds]
    except Refused as refusal:
        return f"the runtime refuses it: {refusal}"
    return outputs_mismatch(case, results)


def outputs_mismatch(case, results, floor=0):
    """The same for the outputs on each feed, from whatever runtime. A difference up to `floor` is none."""
    original = runner(case.model)
    jittered = functools.cache(lambda: runner(_jittered(case)))
    for number, (feed, outputs) in enumerate(zip(case.feeds, results, strict=True)):
        for slot, (got, wanted) in enumerate(zip(outputs, original(feed), strict=True)):
            place = f"feed {number}, output {slot}"
            if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
                return f"{place} is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
            if (wrong := _beyond(got, wanted, [])).any():
                wrong = _beyond(got, wanted, [jittered()(feed | {"phase": np.array(each)})[slot] for each in _PHASES])
            if floor and wanted.dtype.kind == "f":
                wrong &= ~np.isclose(got, wanted, rtol=0, atol=floor)
            if wrong.any():
                return f"{place} has {got[wrong][0]} for {wanted[wrong][0]}, in {wrong.sum()} of {wrong.size} elements"
    return None


def _beyond(got, wanted, samples):
    with np.errstate(all="ignore"):
        exact = wanted.astype(np.longdouble)
        spread = np.max([np.abs(each - exact) for each in (wanted, *samples) if each.shape == wanted.shape], axis=0)
        tolerance = _MARGIN * spread
        if wanted.dtype.kind == "f":
            info = np.finfo(wanted.dtype)
            tolerance = tolerance + _MARGIN * (info.eps * np.abs(exact) + info.smallest_subnormal)
        return np.asarray(np.isfinite(tolerance) & ~(np.abs(got - exact) <= tolerance))


def _jittered(case):
    """The original, with noise that follows from one more input. The runtime has no random op at the newest opsets."""
    model = without_custom_ops(case.model)
    if model.functions:
        model = inliner.inline_local_functions(model)
    types = {}
    for graph in graphs_in(onnx.shape_inference.infer_shapes(model).graph):
        infos = (*graph.input, *graph.value_info, *graph.output)
        types |= {each.name: each.type.tensor_type.elem_type for each in infos}
        types |= {each.name: each.data_type for each in graph.initializer}
    serial = itertools.count()
    for graph in reversed(list(graphs_in(model.graph))):
        for index, node in reversed(list(enumerate(graph.node))):
            for slot, name in enumerate(node.input):
                if _is_rounded(node, types.get(name)) and name not in case.exact:
                    noise = _noise(name, types[name], next(serial))
                    node.input[slot] = noise[-1].output[0]
                    for each in reversed(noise):
                        graph.node.insert(index, each)
    model.graph.input.append(helper.make_tensor_value_info("phase", onnx.TensorProto.FLOAT, []))
    return model


def _is_rounded(node, code):
    """onnxruntime computes float16 in float32, and may skip the rounding before a Cast."""
    if node.op_type in ("Cast", "CastLike"):
        return code == onnx.TensorProto.FLOAT16
    return node.op_type in _ARITHMETIC and code in _JITTER


def _noise(name, code, serial):
    """Nodes for `x × (1 + jitter × sin(phase × (log |x| + offset)))`."""
    nodes = []

    def op(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"noise{serial}_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def number(value):
        return op("Constant", value=numpy_helper.from_array(np.array(value, np.float32)))

    size = op("Log", op("Add", op("Abs", op("Cast", name, to=onnx.TensorProto.FLOAT)), number(1e-37)))
    wave = op("Sin", op("Mul", op("Add", size, number(100 + serial**1.3)), "phase"))
    op("Mul", name, op("Cast", op("Add", op("Mul", wave, number(_JITTER[code])), number(1)), to=code))
    return nodes
