"""An ONNX model as a graph. Every node and tensor keeps the message that it came from."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from sys import intern
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import AttributeProto

from explorer.errors import ModelError
from explorer.formats.names import UniqueNames
from explorer.formats.onnx.attributes import PLAIN, read_attribute
from explorer.formats.onnx.external import DataFolder, raw_size, stored_tensors
from explorer.formats.onnx.functions import Functions
from explorer.formats.onnx.raw_data import RawData
from explorer.formats.onnx.tensors import DTYPES, Storage, read_sparse_tensor, read_tensor, read_type
from explorer.ir import ABSENT, CONSTANT, INPUT, OUTPUT, Graph, Node, Scope, Tensor, Value, topological
from explorer.ir.node import NO_ATTRIBUTES
from explorer.limits import MAX_NESTING, MAX_NODES

FIRST_IR_WITH_DEFAULTS = 4
"""Before this IR version every initializer is listed as an input, and is constant all the same."""

_LITERAL_TYPES = {"value_float": np.float32, "value_int": np.int64, "value_string": object}


class OnnxSource(NamedTuple):
    model: onnx.ModelProto
    raw_data: RawData
    """What has been cut out of the model's tensors."""
    folder: DataFolder | None
    functions: Functions
    donor: onnx.ModelProto | None = None
    """The header of a second model, whose ops a comparison copies into this one."""


def read_model(model: onnx.ModelProto, raw_data: RawData, name: str, folder: DataFolder | None) -> Graph:
    if not model.HasField("graph") or model.ir_version < 1:
        raise ModelError("It holds no ONNX graph, so it is truncated or is not an ONNX, TFLite or Circle model.")
    if not model.opset_import and model.ir_version >= 3:
        raise ModelError("It does not say which opset it uses, so it is truncated or was not exported in full.")
    reader = _Reader(model, Storage(raw_data, folder))
    main = reader.read_scope(model.graph, "main", {}, depth=0)
    if folder and model.functions:
        for tensor in stored_tensors(onnx.ModelProto(functions=model.functions)):
            if tensor.data_location == onnx.TensorProto.EXTERNAL and tensor.data_type in DTYPES:
                folder.locate(tensor, raw_size(tensor))
    source = OnnxSource(model, raw_data, folder, Functions(model))
    return Graph(name, "onnx", [main], _numbered(main, source.functions), imported_opsets(model), source)


def read_function_body(body: onnx.GraphProto, call: Node, source: OnnxSource) -> tuple[list[Node], list[Value]]:
    """The nodes of an instantiated function, to stand where `call` does, and its results. New bodies are left empty."""
    holder = onnx.ModelProto(ir_version=source.model.ir_version, graph=body)
    reader = _Reader(holder, Storage(source.raw_data, source.folder))
    operands = {value.name: value for value in call.inputs if value is not ABSENT}
    scope = reader.read_scope(body, body.name, operands, depth=len(list(call.scope.enclosing())) - 1)
    (sink,) = (node for node in scope.nodes if node.kind == OUTPUT)
    del scope.nodes[sink]
    nodes = _numbered(scope, source.functions)
    # They fill the room that was left before the call, unless a step has since moved an operand into it.
    earliest = max([value.producer.order for value in operands.values() if value.producer.is_op], default=0)
    shift = call.order - nodes[-1].order if nodes else 0
    for node in nodes:
        node.order = max(node.order + shift, earliest)
        node.scope.nodes.clear()
        if node.scope is scope:
            node.scope = call.scope
    return nodes, list(sink.inputs)


def imported_opsets(model: onnx.ModelProto) -> dict[str, int]:
    """The model's, and those of domains that only its functions use."""
    entries = [*(entry for function in model.functions for entry in function.opset_import), *model.opset_import]
    return {standard_domain(_text(entry.domain)): entry.version for entry in entries}


def standard_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def kind_of(op_type: str, domain: str) -> str:
    return f"{domain}.{op_type}" if domain or op_type.startswith("<") else op_type


def _numbered(scope: Scope, functions: Functions) -> list[Node]:
    """Number the nodes in an order in which they can run, with room before a call for the ops that it stands for."""
    nodes, order = list(_in_running_order(scope)), 0
    for node in nodes:
        if node.domain and (function := functions.called_by(node.source)):
            order += min(functions.size(function) or 0, MAX_NODES)
        node.order, order = order, order + 1
    return nodes


def _in_running_order(scope: Scope) -> Iterator[Node]:
    """A body comes before its owner."""
    for node in topological(list(scope.nodes)):
        for body in node.bodies:
            yield from _in_running_order(body)
        yield node


def _text(name: str | bytes) -> str:
    if isinstance(name, bytes):
        raise ModelError(f"The name {name!r} is not UTF-8, so the file is corrupt.")
    return name


class _Reader:
    def __init__(self, model: onnx.ModelProto, storage: Storage) -> None:
        self._storage = storage
        self._inputs_override = model.ir_version >= FIRST_IR_WITH_DEFAULTS
        self._value_names = UniqueNames()
        self._node_names = UniqueNames(node.name for node in model.graph.node[:MAX_NODES])
        self._node_count = 0
        self._has_renamed = False

    def read_scope(self, message: onnx.GraphProto, name: str, outer: Mapping[str, Value], depth: int) -> Scope:
        self._node_count += len(message.node)
        if self._node_count > MAX_NODES:
            raise ModelError(f"It has more than {MAX_NODES:,} nodes, which is the limit.")
        if depth > MAX_NESTING:
            raise ModelError(f"Its subgraphs are nested more than {MAX_NESTING} deep, which is the limit.")
        scope = Scope(name, message)
        own: dict[str, Value] = {}
        self._read_inputs_and_initializers(message, scope, own)
        # Outputs come first, because a file need not list its nodes in order.
        results = [(node, tuple([self._define(name, own) for name in node.output[:]])) for node in message.node[:]]
        for info in message.value_info[:] + message.output[:]:
            if (value := own.get(info.name)) and value.source is None:
                value.source = info
        visible = ChainMap(own, outer) if outer else own  # type: ignore[arg-type]
        for node, outputs in results:
            _add(self._read_node(node, outputs, scope, visible, depth))
        outputs = _looked_up([info.name for info in message.output], visible, "The outputs of graph", name)
        if ABSENT in outputs:
            raise ModelError(f"An output of graph {name} has no name.")
        _add(Node("Output", OUTPUT, "outputs", outputs, (), scope, 0))
        return scope

    def _define(self, name: str, own: dict[str, Value]) -> Value:
        if not name:
            return ABSENT
        if name in own:
            raise ModelError(f"The value {name} is defined twice.")
        value = own[name] = Value(self._value_names.claim(_text(name)))
        self._has_renamed |= value.name != name
        return value

    def _read_inputs_and_initializers(self, message: onnx.GraphProto, scope: Scope, own: dict[str, Value]) -> None:
        stored: dict[str, tuple[Any, Tensor | None]] = {}
        for dense in message.initializer[:]:
            name = dense.name
            stored[name] = dense, read_tensor(dense, self._storage, name)
        for sparse in message.sparse_initializer:
            stored[sparse.values.name] = sparse, read_sparse_tensor(sparse, self._storage, sparse.values.name)
        if "" in stored or not all(info.name for info in message.input):
            raise ModelError("An input or an initializer has no name.")

        for info in message.input:
            if info.name in stored and not self._inputs_override:
                continue
            value = self._define(info.name, own)
            value.source, value.type = info, read_type(info.type).with_symbols(value.serial)
            source, default = stored.pop(info.name, (None, None))
            attributes = NO_ATTRIBUTES if source is None else {"default": default}
            _add(Node("Input", INPUT, value.name, (), (value,), scope, 0, attributes, source=source, verbatim=True))
        for name, (source, tensor) in stored.items():
            _add(_constant(self._define(name, own), tensor, scope, source, name))

    def _read_node(
        self,
        message: onnx.NodeProto,
        outputs: tuple[Value, ...],
        scope: Scope,
        visible: Mapping[str, Value],
        depth: int,
    ) -> Node:
        op_type, domain = intern(_text(message.op_type)), message.domain and standard_domain(_text(message.domain))
        if op_type == "Constant" and not domain and len(outputs) == 1 and outputs[0] is not ABSENT:
            name = message.output[0]
            return _constant(outputs[0], self._read_literal(message, name), scope, message, name)
        name = _text(message.name)
        name = self._node_names.claim(name) if name else self._node_names.numbered(op_type)
        input_names = message.input[:]
        inputs = _looked_up(input_names, visible, op_type, name)

        attributes: dict[str, Any] = {}
        bodies: list[Scope] = []
        for attribute in message.attribute[:]:
            key, kind = intern(_text(attribute.name)), attribute.type
            if read_plain := PLAIN.get(kind):
                attributes[key] = read_plain(attribute)
            elif kind == AttributeProto.GRAPH:
                attributes[key] = self.read_scope(attribute.g, key, visible, depth + 1)
                bodies.append(attributes[key])
            elif kind == AttributeProto.GRAPHS:
                attributes[key] = tuple(self.read_scope(body, key, visible, depth + 1) for body in attribute.graphs)
                bodies.extend(attributes[key])
            else:
                attributes[key] = read_attribute(attribute, self._storage, f"{key} of {name}")
        if not outputs:
            raise ModelError(f"{op_type} {name} has no outputs.")
        is_renamed = self._has_renamed and [v.name for v in inputs + outputs] != [*input_names, *message.output]
        return Node(
            *(op_type, kind_of(op_type, domain), name, inputs, outputs, scope, 0, attributes or NO_ATTRIBUTES, domain),
            *(None, tuple(bodies), message, not (is_renamed or bodies)),
        )

    def _read_literal(self, message: onnx.NodeProto, name: str) -> Tensor | None:
        if len(attributes := message.attribute[:]) != 1:
            raise ModelError(f"The Constant node for {name} does not hold exactly one value.")
        attribute = attributes[0]
        literal = read_attribute(attribute, self._storage, name)
        if isinstance(literal, Tensor):
            return literal
        dtype = _LITERAL_TYPES.get(_text(attribute.name).removesuffix("s"))
        try:
            return Tensor.of(np.array(literal, dtype)) if dtype else None
        except (TypeError, ValueError, OverflowError):
            raise ModelError(f"The Constant node for {name} holds no valid {attribute.name}.") from None


def _constant(value: Value, tensor: Tensor | None, scope: Scope, source: Any, name_in_file: str) -> Node:
    if tensor:
        value.type = tensor.type
    verbatim = value.name == name_in_file
    return Node(
        "Constant", CONSTANT, value.name, (), (value,), scope, 0, NO_ATTRIBUTES, "", tensor, (), source, verbatim
    )


def _add(node: Node) -> None:
    node.scope.nodes[node] = None
    for value in node.outputs:
        if value is not ABSENT:
            value.producer = node


def _looked_up(names: list[str], visible: Mapping[str, Value], *reader: str) -> tuple[Value, ...]:
    try:
        return tuple([visible[name] if name else ABSENT for name in names])
    except KeyError as error:
        missing = f"{' '.join(reader)}: the value {error.args[0]} is undefined"
        raise ModelError(f"{missing}. No input, initializer or node gives it.") from None
