"""Keeps the bytes of large tensors away from protobuf, which copies them to parse, to read and to write them.

They are cut out before a file is parsed, and a short ticket takes their place in `raw_data`. It goes wherever its
message is copied, and is exchanged for the bytes when a model is written.
"""

import io
import itertools
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from mmap import mmap

import numpy as np
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto

from explorer.formats.onnx.source_file import FileRange
from explorer.ir import Tensor

LARGE_BYTES = 4096
_TICKET_START = secrets.token_bytes(16)
TICKET_BYTES = len(_TICKET_START) + 8
_ticket_numbers = itertools.count()

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_MOST_DEPTH = 100
"""protobuf refuses deeper messages."""
_WAYS_TO_TENSORS: dict[tuple[object, int], object] = {
    (ModelProto, ModelProto.GRAPH_FIELD_NUMBER): GraphProto,
    (GraphProto, GraphProto.INITIALIZER_FIELD_NUMBER): TensorProto,
    (GraphProto, GraphProto.NODE_FIELD_NUMBER): NodeProto,
    (NodeProto, NodeProto.ATTRIBUTE_FIELD_NUMBER): AttributeProto,
    (AttributeProto, AttributeProto.G_FIELD_NUMBER): GraphProto,
    ("Constant", NodeProto.ATTRIBUTE_FIELD_NUMBER): "value",
    ("value", AttributeProto.T_FIELD_NUMBER): TensorProto,
}
"""What a field of a message holds. Other ops keep their tensors, since ONNX reads those to infer and to evaluate."""
_IS_CONSTANT = NodeProto(op_type="Constant").SerializeToString()


@dataclass(frozen=True, slots=True)
class TensorBytes:
    """Those of a tensor that a step made. It is computed only when its turn to be written comes."""

    tensor: Tensor

    def __len__(self) -> int:
        return self.tensor.nbytes

    def blocks(self) -> Iterator[memoryview]:
        yield np.ascontiguousarray(self.tensor.peek()).reshape(-1).view(np.uint8).data


Stored = memoryview | FileRange
RawData = Mapping[bytes, Stored]
"""By their tickets."""
Chunk = bytes | Stored | TensorBytes
_Encoded = bytes | memoryview | mmap


def new_ticket() -> bytes:
    return _TICKET_START + next(_ticket_numbers).to_bytes(8)


def cut_out(model: memoryview | mmap, stored_at: Callable[[int, int], Stored]) -> tuple[bytes, RawData]:
    """Where the bytes are not laid out as a model's, nothing is cut, and protobuf has the last word on them."""
    found: dict[bytes, Stored] = {}

    def hollowed(kind: object, start: int, end: int, depth: int) -> list[Chunk]:
        if kind is NodeProto and _is_constant(model, start, end):
            kind = "Constant"

        def contents(number: int, start: int, end: int) -> list[Chunk] | None:
            if kind is TensorProto and number == TensorProto.RAW_DATA_FIELD_NUMBER:
                found[ticket := new_ticket()] = stored_at(start, end)
                return [ticket]
            inner = _WAYS_TO_TENSORS.get((kind, number))
            return hollowed(inner, start, end, depth + 1) if inner and depth < _MOST_DEPTH else None

        return _replacing(model, start, end, LARGE_BYTES, contents)

    try:
        return b"".join(blocks(hollowed(ModelProto, 0, len(model), 0))), found
    except LookupError:
        return bytes(model), {}


def _is_constant(model: _Encoded, start: int, end: int) -> bool:
    fields = _fields(model, start, end, len("Constant"))
    return any(
        number == NodeProto.OP_TYPE_FIELD_NUMBER and model[length_at - 1 : end] == _IS_CONSTANT
        for number, length_at, _, end in fields
    )


def spliced_in(model: ModelProto, raw_data: Mapping[bytes, Stored | TensorBytes]) -> list[Chunk]:
    """The reverse of `cut_out`. A field that holds a ticket and more is a message, so no schema is needed."""
    encoded = model.SerializeToString()

    def contents(_: int, start: int, end: int) -> list[Chunk] | None:
        if encoded.find(_TICKET_START, start, end) < 0:
            return None
        if end - start == TICKET_BYTES:
            return [raw_data[encoded[start:end]]]
        return _replacing(encoded, start, end, TICKET_BYTES, contents)

    return contents(0, 0, len(encoded)) or [encoded]


def blocks(chunks: Iterable[Chunk]) -> Iterator[bytes | memoryview]:
    for chunk in chunks:
        if isinstance(chunk, bytes | memoryview):
            yield chunk
        else:
            yield from chunk.blocks()


def joined(parts: Iterable[bytes | memoryview]) -> bytes:
    """`bytes.join` would hold all parts at once, and so need twice the memory."""
    buffer = io.BytesIO()
    buffer.writelines(parts)
    return buffer.getvalue()


def _replacing(
    encoded: _Encoded, start: int, end: int, least: int, contents: Callable[[int, int, int], list[Chunk] | None]
) -> list[Chunk]:
    """The message with other contents in its fields of at least `least` bytes, unless `contents` gives None."""
    chunks: list[Chunk] = []
    copied = start
    for number, length_at, field_start, field_end in _fields(encoded, start, end, least):
        if (parts := contents(number, field_start, field_end)) is not None:
            chunks += [encoded[copied:length_at], _varint(sum(map(len, parts))), *parts]
            copied = field_end
    chunks.append(encoded[copied:end])
    return chunks


def _fields(encoded: _Encoded, at: int, end: int, least: int) -> Iterator[tuple[int, int, int, int]]:
    """The number of each field of that length or more, where its length stands, and where it starts and ends."""
    while at < end:
        tag, length_at = _read_varint(encoded, at)
        if tag & 7 == _LENGTH_DELIMITED:
            length, start = _read_varint(encoded, length_at)
            at = start + length
            if length >= least and at <= end:
                yield tag >> 3, length_at, start, at
        else:
            at = _read_varint(encoded, length_at)[1] if tag & 7 == _VARINT else length_at + _FIXED_WIDTHS[tag & 7]
    if at > end:
        raise IndexError("A field reaches past the end of its message")


def _read_varint(encoded: _Encoded, at: int) -> tuple[int, int]:
    """The number, and the place after it."""
    number = byte = encoded[at]
    shift = 0
    while byte > 0x7F:
        at, shift = at + 1, shift + 7
        if shift > 63:
            raise IndexError("A number has no end")
        byte = encoded[at]
        number += (byte - 1) << shift  # The 1 takes back the bit that said that this byte would follow.
    return number, at + 1


def _varint(number: int) -> bytes:
    digits = []
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
