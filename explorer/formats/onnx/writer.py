"""A graph as an ONNX model. Whatever no rewrite touched is copied from the message that it was read from."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import onnx
from google.protobuf.message import Message
from onnx import AttributeProto, NodeProto, SparseTensorProto, TensorProto, helper, numpy_helper

from explorer.formats.onnx import donors, references
from explorer.formats.onnx.attributes import attribute_message, still_describes
from explorer.formats.onnx.external import is_packed, stored_tensors
from explorer.formats.onnx.functions import key_of
from explorer.formats.onnx.lowered import FIRST_IR_WITH_FUNCTIONS, LOWERED_POOL, LOWERED_POOL_KIND, pool_function
from explorer.formats.onnx.raw_data import LARGE_BYTES, TensorBytes, blocks, joined, new_ticket, spliced_in
from explorer.formats.onnx.reader import FIRST_IR_WITH_DEFAULTS, OnnxSource, imported_opsets, standard_domain
from explorer.formats.onnx.tensors import TYPE_CODES, read_type
from explorer.ir import CONSTANT, Graph, Node, Scope, Tensor, in_order
from explorer.ir.types import dim_text
from explorer.limits import MAX_MESSAGE_BYTES

_SMALLEST_EXTERNAL_BYTES = 1024
_MOST_INLINE_BYTES = MAX_MESSAGE_BYTES - 128 * 2**20
_REBUILT_FIELDS = {
    "node",
    "initializer",
    "sparse_initializer",
    "input",
    "output",
    "value_info",
    "quantization_annotation",
}
_FIRST_OPSET_WITH_ANY_CONSTANT = 9
_BODY_TYPES = (AttributeProto.GRAPH, AttributeProto.GRAPHS)


class ModelWriter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._source: OnnxSource = graph.source
        self._defer_weights = False
        self.deferred: list[tuple[TensorProto, Tensor]] = []
        """Messages left without their data, for the caller to store outside the model."""
        self._made: dict[bytes, TensorBytes] = {}

    @property
    def needs_external_data(self) -> bool:
        if self._source.folder and self._source.folder.files:
            return True
        return self._graph.weight_bytes > _MOST_INLINE_BYTES

    def model(self) -> onnx.ModelProto:
        return self.filled(self.hollow_model())

    def hollow_model(self, *, defer_weights: bool = False) -> onnx.ModelProto:
        """Its large tensors hold tickets, so it goes through `filled` or `encoded` before anyone else sees it."""
        original, model = self._source.model, onnx.ModelProto()
        if not self._graph.patches_applied:
            model.CopyFrom(original)
            return model
        self._defer_weights = defer_weights
        _copy_fields(original, model, skip={"graph"})
        self.write_scope(self._graph.main, model.graph)
        self.write_header(model)
        references.drop_stale_training_info(self._graph, original, model)
        return model

    def filled(self, hollow: onnx.ModelProto) -> onnx.ModelProto:
        raw_data = {**self._source.raw_data, **self._made}
        for tensor in stored_tensors(hollow) if raw_data else ():
            if data := raw_data.get(tensor.raw_data):
                tensor.raw_data = joined(blocks([data]))
        return hollow

    def encoded(self, hollow: onnx.ModelProto) -> Iterator[bytes | memoryview]:
        """The bytes of the filled model, which is never in memory all at once."""
        return blocks(spliced_in(hollow, {**self._source.raw_data, **self._made}))

    def write_header(self, model: onnx.ModelProto) -> None:
        """Bring the versions and functions of `model` in line with the ops now in the graph."""
        opsets = self._graph.opsets
        if model.functions:
            self._drop_spent_functions(model)
        # Raising the version, rather than listing new weights as inputs, keeps them constant for every runtime.
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_DEFAULTS)
        for entry in (*model.opset_import, *(entry for each in model.functions for entry in each.opset_import)):
            if not standard_domain(entry.domain) and opsets.get("") != self._original_opset:
                entry.version = opsets[""]
                model.ir_version = max(model.ir_version, helper.find_min_ir_version_for([entry], ignore_unknown=True))
        if self._source.donor:
            donors.write_header(self._source, model)
        defined = {(function.domain, function.name) for function in model.functions}
        if self._graph.by_kind[LOWERED_POOL_KIND] and LOWERED_POOL not in defined:
            model.functions.append(pool_function(opsets[""]))
            model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)
        imported = {standard_domain(entry.domain) for entry in model.opset_import}
        for domain in sorted({node.domain for node in self._graph.ops.values()} - imported):
            if domain or domain in opsets:
                model.opset_import.add(domain=domain, version=opsets.get(domain, 1))

    def _drop_spent_functions(self, model: onnx.ModelProto) -> None:
        """Those whose last call went. One that was never called stays, unless it would now mean something else."""
        functions = self._source.functions
        called = functions.reached_from(model.graph.node)
        is_converted = self._graph.opsets.get("") != self._original_opset
        spent = functions.reached_from(self._source.model.graph.node).keys() - called.keys()
        idle = [each for each in model.functions if key_of(each) not in spent and key_of(each) not in called]
        kept = set(called)
        for function in () if is_converted else idle:
            kept |= {key_of(function), *functions.reached_from(function.node)}
        for index in reversed(range(len(model.functions))):
            if key_of(model.functions[index]) not in kept:
                del model.functions[index]

    @cached_property
    def _original_opset(self) -> int | None:
        return imported_opsets(self._source.model).get("")

    def write_scope(self, scope: Scope, message: onnx.GraphProto) -> None:
        source: onnx.GraphProto = scope.source
        _copy_fields(source, message, skip=_REBUILT_FIELDS)
        for value in scope.inputs:
            self._write_input(value.producer, message)
        for node in in_order(scope.nodes):
            if node.kind == CONSTANT:
                self.write_constant(node, message)
            elif node.is_op:
                self.write_op(node, message.node.add())
        for value, declared in zip(scope.outputs, source.output, strict=True):
            _copy_named(declared, message.output.add(), value.name)
        for declared in source.value_info:
            kept = self._graph.values.get(declared.name)
            if kept and kept.producer.scope is scope and not kept.type.contradicts(read_type(declared.type)):
                message.value_info.append(declared)
        references.separate_node_names(message, source)
        references.write_quantization_annotations(self._graph, scope, message)

    def _write_input(self, node: Node, message: onnx.GraphProto) -> None:
        declared = message.input.add()
        _copy_named(node.output.source, declared, node.output.name)
        if "shape" in node.attributes:
            lengths = [
                dim if isinstance(dim, int) else dim_text(dim).strip("?") or None for dim in node.output.shape or ()
            ]
            declared.type.CopyFrom(helper.make_tensor_type_proto(declared.type.tensor_type.elem_type, lengths))
        if node.source is not None:
            self._write_stored(node, message)

    def write_constant(self, node: Node, message: onnx.GraphProto) -> None:
        if node.source is not None:
            self._write_stored(node, message)
            return
        value, tensor = node.output, node.output.tensor
        if value.is_output and self._graph.opsets.get("", 0) >= _FIRST_OPSET_WITH_ANY_CONSTANT:
            # Not every runtime accepts an initializer as an output.
            holder = message.node.add(op_type="Constant", output=[value.name])
            self._fill(holder.attribute.add(name="value", type=AttributeProto.TENSOR).t, tensor)
        else:
            self._fill(message.initializer.add(name=value.name), tensor)

    def _fill(self, stored: TensorProto, tensor: Tensor) -> None:
        code = stored.data_type = TYPE_CODES[tensor.dtype]
        stored.dims.extend(tensor.shape)
        if self._defer_weights and tensor.nbytes >= _SMALLEST_EXTERNAL_BYTES and code != TensorProto.STRING:
            self.deferred.append((stored, tensor))
        elif code == TensorProto.STRING or is_packed(code):
            stored.ClearField("dims")
            stored.MergeFrom(numpy_helper.from_array(tensor.array))
        elif tensor.nbytes < LARGE_BYTES:
            stored.raw_data = tensor.array.tobytes()
        else:
            stored.raw_data = ticket = new_ticket()
            self._made[ticket] = TensorBytes(tensor)

    def _write_stored(self, node: Node, message: onnx.GraphProto) -> None:
        source, name = node.source, node.output.name
        if isinstance(source, TensorProto):
            _copy_named(source, message.initializer.add(), name)
        elif isinstance(source, SparseTensorProto):
            message.sparse_initializer.append(source)
            message.sparse_initializer[-1].values.name = name
        else:
            copy = message.node.add()
            copy.CopyFrom(source)
            copy.output[0] = name
            references.update_sharding(copy, source, is_same_op=True)

    def write_op(self, node: Node, message: NodeProto) -> None:
        fill_node(node, message)
        if node.bodies:
            for attribute in message.attribute:
                held = node.attributes[attribute.name]
                if attribute.type == AttributeProto.GRAPH:
                    self.write_scope(held, attribute.g)
                elif attribute.type == AttributeProto.GRAPHS:
                    for body in held:
                        self.write_scope(body, attribute.graphs.add())


def node_message(node: Node) -> NodeProto:
    """A message for `node`, bodies aside. It may be the file's own, so do not change it."""
    if node.verbatim:
        return node.source
    message = NodeProto()
    fill_node(node, message)
    return message


def fill_node(node: Node, message: NodeProto) -> None:
    if node.verbatim:
        message.CopyFrom(node.source)
        return
    known = {}
    if node.source is None:
        message.name, message.op_type = node.name, node.op_type
        if node.domain:
            message.domain = node.domain
    else:
        _copy_fields(node.source, message, skip={"input", "output", "attribute"})
        message.op_type = node.op_type
        known = {attribute.name: attribute for attribute in node.source.attribute[:]}
    message.input.extend([value.name for value in node.inputs])
    message.output.extend([value.name for value in node.outputs])
    if node.source is not None:
        references.update_sharding(message, node.source, is_same_op=node.lineage is None)
    for name, value in node.attributes.items():
        original = known.get(name)
        if original is not None and original.type in _BODY_TYPES:
            _copy_fields(original, message.attribute.add(), skip={"g", "graphs"})
        elif original is not None and still_describes(original, value):
            message.attribute.add().CopyFrom(original)
        else:
            message.attribute.append(attribute_message(name, value))


def _copy_named(source: Any, target: Any, name: str) -> None:
    target.CopyFrom(source)
    target.name = name


def _copy_fields(source: Message, target: Message, skip: Iterable[str]) -> None:
    for field, value in source.ListFields():
        if field.name in skip:
            continue
        if isinstance(value, str):
            setattr(target, field.name, value)
        elif isinstance(value, Message):
            getattr(target, field.name).CopyFrom(value)
        elif isinstance(value, bytes) and field.type == field.TYPE_STRING:  # Text that is not UTF-8.
            setattr(target, field.name, value.decode(errors="replace"))
        elif isinstance(value, bytes | int | float):
            setattr(target, field.name, value)
        else:
            getattr(target, field.name).extend(value)
