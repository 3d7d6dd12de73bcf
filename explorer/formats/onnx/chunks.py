"""The bytes of a model in chunks. Built as one message, every weight would be copied three times over."""

from collections.abc import Iterable

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, TensorProto

from explorer.formats.onnx.external import is_packed
from explorer.formats.onnx.tensors import TYPE_CODES, fill_tensor
from explorer.ir import Node

Chunk = bytes | memoryview


def model_chunks(model: onnx.ModelProto, initializers: Iterable[Node]) -> list[Chunk]:
    """What protobuf would write for `model` with these constants added to its graph. It takes `model` apart."""
    graph_tail = _cut_after(model.graph, GraphProto.INITIALIZER_FIELD_NUMBER)
    graph: list[Chunk] = [model.graph.SerializeToString()]
    for node in initializers:
        graph += _field(GraphProto.INITIALIZER_FIELD_NUMBER, _tensor_chunks(node))
    model.ClearField("graph")
    tail = _cut_after(model, ModelProto.GRAPH_FIELD_NUMBER)
    return [model.SerializeToString(), *_field(ModelProto.GRAPH_FIELD_NUMBER, [*graph, graph_tail]), tail]


def _tensor_chunks(node: Node) -> list[Chunk]:
    if node.source is not None:
        return [node.source.SerializeToString()]
    array, message = node.output.array, TensorProto(name=node.output.name)
    code = TYPE_CODES[array.dtype]
    if code == TensorProto.STRING or is_packed(code):
        fill_tensor(message, array)
        return [message.SerializeToString()]
    message.data_type = code
    message.dims.extend(array.shape)
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
    return [message.SerializeToString(), *_field(TensorProto.RAW_DATA_FIELD_NUMBER, [data])]


def _cut_after(message: Message, number: int) -> bytes:
    """Serialise the fields that come after `number`, and remove them from `message`."""
    tail = type(message)(**{field.name: value for field, value in message.ListFields() if field.number > number})
    for field, _ in tail.ListFields():
        message.ClearField(field.name)
    return tail.SerializeToString()


def _field(number: int, chunks: list[Chunk]) -> list[Chunk]:
    """A tag, the length as a varint, and the contents."""
    header, length = [number << 3 | 2], sum(map(len, chunks))
    while length > 0x7F:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return [bytes([*header, length]), *chunks]
