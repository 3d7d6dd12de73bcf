"""Turns what would end the process inside onnxruntime into an error that it reports."""

from collections.abc import Iterator

import onnx
from onnx import helper

from explorer.ir import Graph

_GUARDED = ("Resize", "Upsample")


def may_need_guards(graph: Graph) -> bool:
    """An op of another domain may call a function that does."""
    return any(node.op_type in _GUARDED or node.domain for node in graph.ops.values())


def guarded(model: onnx.ModelProto) -> onnx.ModelProto:
    """Edits the model, which computes the same as before."""
    for holder in (model.graph, *model.functions):
        for scope in list(_scopes(holder)):
            for place, node in reversed(list(enumerate(scope.node))):
                if node.op_type in _GUARDED and not node.domain and (guard := _guard_rank(node)):
                    scope.node.insert(place, guard)
    return model


def _scopes(scope: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.GraphProto | onnx.FunctionProto]:
    yield scope
    for attribute in (each for node in scope.node for each in node.attribute if each.HasField("g")):
        yield from _scopes(attribute.g)


def _guard_rank(resize: onnx.NodeProto) -> onnx.NodeProto | None:
    """The runtime reads past the end of constant scales that are fewer than the axes. Computed ones it counts."""
    checked = f"{''.join(resize.output)} (checked operand)"
    listed = next((each.floats for each in resize.attribute if each.name == "scales"), None)
    slot, has_sizes = 0 if listed else min(len(resize.input) - 1, 2), any(resize.input[3:])
    if has_sizes or slot < 0 or not resize.input[slot]:
        return None
    operand, resize.input[slot] = resize.input[slot], checked
    if listed:
        return helper.make_node("Transpose", [operand], [checked], perm=range(len(listed)))
    return helper.make_node("Identity", [operand], [checked])
