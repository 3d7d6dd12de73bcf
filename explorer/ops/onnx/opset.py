"""Moves a model to another opset, touching only the nodes whose spelling changes."""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from onnx import helper, numpy_helper, version_converter

from explorer.errors import ExplorerError, ModelError
from explorer.formats.onnx.reader import read_model
from explorer.formats.onnx.tensors import type_message
from explorer.formats.onnx.writer import node_message
from explorer.ir import ABSENT, INPUT, OUTPUT, Graph, Node, Patch, Value, in_order
from explorer.ir.node import Lineage
from explorer.ops.onnx.dialect import NEWEST_OPSET, OLDEST_OPSET, find_schema
from explorer.ops.onnx.inference import known_array
from explorer.wording import counted, first_line

_SAME_WITH_BODIES_SINCE = {"If": 1, "Loop": 1, "Scan": 9, "SequenceMap": 17}


def convert_opset(graph: Graph, opset: int) -> tuple[Patch, str] | None:
    if graph.format != "onnx":
        raise ExplorerError("Only ONNX models have an opset.")
    if not isinstance(opset, int) or not OLDEST_OPSET <= opset <= NEWEST_OPSET:
        raise ExplorerError(f"The opset has to be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset!r}.")
    current = graph.opsets.get("", opset)
    if current == opset:
        return None
    _require_convertible_functions(graph, current, opset)
    removed, added = [], []
    converter = _Converter(graph, current, opset)
    for node in sorted(graph.ops.values(), key=Node.position):
        if not node.domain and (nodes := converter.respelled(node)):
            removed.append(node)
            added += nodes
    patch = Patch(tuple(removed), tuple(added), opsets=(graph.opsets, {**graph.opsets, "": opset}))
    return (
        patch,
        f"Converted the model from opset {current} to {opset}, which respells {counted(len(removed), 'node')}.",
    )


def _has_changed(op_type: str, current: int, opset: int) -> bool:
    old, new = (find_schema(op_type, "", version) for version in (current, opset))
    return old is None or new is None or old.since_version != new.since_version


def _require_convertible_functions(graph: Graph, current: int, opset: int) -> None:
    for function in graph.source.model.functions:
        for node in function.node:
            if not node.domain and _has_changed(node.op_type, current, opset):
                raise ModelError(
                    f"The model cannot be converted to opset {opset}: its function {function.name} uses "
                    f"{node.op_type}, which differs there. Inline its functions first, with onnx.inliner."
                )


class _Converter:
    """ONNX's own converter, given one node at a time, so that it never sees weights, bodies or custom ops."""

    def __init__(self, graph: Graph, current: int, opset: int) -> None:
        self._graph = graph
        self._current = current
        self._opset = opset
        self._names: set[str] = set()

    def respelled(self, node: Node) -> list[Node]:
        """The nodes that take the place of `node`, or none if it can stay."""
        if not _has_changed(node.op_type, self._current, self._opset):
            return []
        if node.bodies and min(self._current, self._opset) >= _SAME_WITH_BODIES_SINCE.get(node.kind, NEWEST_OPSET):
            return []
        if node.bodies:
            raise ModelError(f"{node} cannot be converted from opset {self._current} to {self._opset}: it has a body.")
        original = self._alone(node)
        try:
            converted = version_converter.convert_version(original, self._opset)
        except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
            cause = first_line(error).rpartition("failed: ")[2]
            raise ModelError(
                f"{node} cannot be converted from opset {self._current} to {self._opset}: {cause}"
            ) from None
        if [_spelling(each) for each in converted.graph.node] == [_spelling(original.graph.node[0])]:
            return []
        return list(self._adopted(node, read_model(converted, "", None)))

    def _alone(self, node: Node) -> onnx.ModelProto:
        graph = onnx.GraphProto(name="node", node=[node_message(node)])
        for value in dict.fromkeys(value for value in node.inputs if value is not ABSENT):
            if (array := known_array(value, node.kind)) is not None:
                graph.initializer.append(numpy_helper.from_array(array, value.name))
            graph.input.append(_described(value))
        graph.output.extend(_described(value) for value in node.outputs if value is not ABSENT)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self._current)], ir_version=7)

    def _adopted(self, node: Node, converted: Graph) -> Iterator[Node]:
        values = {value.name: value for value in (*node.inputs, *node.outputs, ABSENT)}
        lineage = Lineage("convert_opset", (node,), 0)
        parts = [n for n in in_order(converted.main.nodes) if n.kind not in (INPUT, OUTPUT)]
        main = next((n for n in parts if n.kind == node.kind), parts[-1])
        for part in parts:
            for value in part.outputs:
                if value.name not in values:
                    values[value.name] = Value(self._name(f"{node.name}_{part.op_type.lower()}"), value.type)
            inputs, outputs = (tuple(values[v.name] for v in side) for side in (part.inputs, part.outputs))
            name = (
                node.name
                if part is main
                else self._name(f"{node.name}_{part.op_type}")
                if part.is_op
                else outputs[0].name
            )
            yield Node(
                *(part.op_type, part.kind, name, inputs, outputs, node.scope, node.order, part.attributes),
                tensor=part.tensor,
                lineage=lineage,
            )

    def _name(self, stem: str) -> str:
        while stem in self._names or self._graph.is_name_taken(stem):
            stem += "_"
        self._names.add(stem)
        return stem


def _described(value: Value) -> onnx.ValueInfoProto:
    return helper.make_value_info(value.name, type_message(value.dtype, value.shape, value.type.opaque))


def _spelling(message: onnx.NodeProto) -> tuple[object, ...]:
    attributes = {each.name: helper.get_attribute_value(each) for each in message.attribute}
    return message.op_type, list(message.input), list(message.output), attributes
