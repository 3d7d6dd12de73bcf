"""Computing the result of one ONNX node.

Neither onnxruntime nor ONNX's reference evaluator is right on every op, so beyond our own kernels a result
counts only if they agree, or if just one of them implements the op.
"""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from explorer.errors import Decline
from explorer.formats.onnx.tensors import DTYPES
from explorer.formats.onnx.writer import node_message
from explorer.ir import ABSENT, Node, is_float
from explorer.ops import families, kernels
from explorer.ops.onnx.runtime import run_model
from explorer.ops.runtime import RuntimeRefusal
from explorer.wording import first_line

_MOST_ELEMENTS_FOR_REFERENCE = 100_000
"""The reference evaluator loops in Python, so larger inputs go without its second opinion."""
_MORE_EXACT_IN_REFERENCE = frozenset({"DFT", "STFT", "Attention"})
_SUMMING = families.LINEAR | {"Einsum", "DFT", "STFT", "ReduceSum", "ReduceMean"}


def evaluate(node: Node, inputs: Sequence[np.ndarray | None], since_opset: int) -> list[np.ndarray | None]:
    try:
        with np.errstate(all="ignore"):
            result = _own_result(node, inputs, since_opset)
    except (ValueError, IndexError, TypeError, KeyError, ZeroDivisionError, OverflowError) as error:
        raise Decline(f"Its operands do not fit together: {first_line(error)}.", blame=node) from None
    if result is not NotImplemented:
        return [np.asarray(result)]
    results = iter(_agreed_results(node, _single_node_model(node, inputs, since_opset), inputs))
    return [None if value is ABSENT else next(results) for value in node.outputs]


def _own_result(node: Node, inputs: Sequence[np.ndarray | None], since_opset: int) -> np.ndarray:
    first = inputs[0] if inputs else None
    if node.kind == "Cast" and first is not None:
        return kernels.cast(first, DTYPES[node.attributes["to"]])
    if node.kind == "CastLike" and first is not None and inputs[1] is not None:
        return kernels.cast(first, inputs[1].dtype)
    if node.kind == "LogSoftmax" and first is not None and first.size and since_opset >= 13:
        return _log_softmax(first, node.attributes.get("axis", -1))
    if node.kind == "Mod" and first is not None and inputs[1] is not None and first.dtype.kind in "iu":
        kernels.require_safe_division(first, inputs[1])
    kernel = kernels.KERNELS.get(node.kind)
    return kernel(node.attributes, *inputs) if kernel else NotImplemented


def _log_softmax(array: np.ndarray, axis: int) -> np.ndarray:
    """Both runtimes round a log-probability near zero to zero."""
    shifted = array.astype(np.float64) - array.max(axis, keepdims=True).astype(np.float64)
    return (shifted - np.logaddexp.reduce(shifted, axis, keepdims=True)).astype(array.dtype)


def _single_node_model(node: Node, inputs: Sequence[np.ndarray | None], opset: int) -> onnx.ModelProto:
    """The op's own oldest opset is used, since runtimes lag behind the newest."""
    arrays = {value.name: array for value, array in zip(node.inputs, inputs, strict=True) if array is not None}
    outputs = [onnx.ValueInfoProto(name=value.name) for value in node.outputs if value is not ABSENT]
    initializers = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    graph = helper.make_graph([node_message(node)], "fold", [], outputs, initializers)
    opsets = [helper.make_opsetid(node.domain, opset if node.domain else max(opset, 7))]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _agreed_results(node: Node, model: onnx.ModelProto, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray]:
    is_large = sum(array.size for array in inputs if array is not None) > _MOST_ELEMENTS_FOR_REFERENCE
    try:
        results = run_model(model, {})
    except RuntimeRefusal as refusal:
        reference = _reference_results(model) if refusal.is_unsupported and not _misleads_reference(node) else None
        if reference is None:
            raise Decline(f"No runtime can compute it: {refusal}", blame=node) from None
        return _tensors_only(node, reference)
    results = _tensors_only(node, results)
    reference = None if is_large or _misleads_reference(node) else _reference_results(model)
    if reference is not None and not all(map(partial(_agree, node), results, reference)):
        raise Decline(f"onnxruntime and ONNX's reference evaluator disagree on the result of {node}.", blame=node)
    if reference is not None and node.kind in _MORE_EXACT_IN_REFERENCE:
        return [np.asarray(exact, each.dtype) for each, exact in zip(results, reference, strict=True)]
    return results


def _misleads_reference(node: Node) -> bool:
    return node.kind == "ConvTranspose" and node.attributes.get("group", 1) > 1


def _reference_results(model: onnx.ModelProto) -> list[np.ndarray] | None:
    from onnx.reference import ReferenceEvaluator

    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            results: Any = ReferenceEvaluator(model).run(None, {})
            return list(results)
    except Exception:  # It raises every kind of error for what it does not implement.
        return None


def _tensors_only(node: Node, results: Sequence[object]) -> list[np.ndarray]:
    if not all(isinstance(result, np.ndarray | np.generic) for result in results):
        raise Decline(f"{node} gives a sequence or an optional, and only tensors can be stored.", blame=node)
    arrays = [np.asarray(result) for result in results]
    return [array.astype(object) if array.dtype.kind == "U" else array for array in arrays]


def _agree(node: Node, ours: np.ndarray, theirs: np.ndarray) -> bool:
    theirs = np.asarray(theirs)
    if ours.shape != theirs.shape:
        return False
    if ours.dtype.kind in "biuO":
        return bool(ours.tolist() == theirs.tolist())  # numpy would compare mixed types as floats.
    a, b = ours.astype(np.complex128), theirs.astype(np.complex128)
    tolerance = max(4 * float(ml_dtypes.finfo(ours.dtype).eps), 1e-4) if is_float(ours.dtype) else 0
    sizes = np.abs(a[np.isfinite(a)])
    # An element near zero is the difference of larger terms. A mask of −1e9 elsewhere says nothing about their size.
    floor = min(float(sizes.max(initial=0)), 1.0)
    if node.kind in _SUMMING and sizes.size:
        floor = max(floor, float(np.quantile(sizes, 0.25)))
    return bool(np.allclose(a, b, rtol=tolerance, atol=tolerance * floor / 10, equal_nan=True))
