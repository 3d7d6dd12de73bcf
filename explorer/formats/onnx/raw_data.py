"""Keeps the bytes of large initializers away from protobuf, which copies them to parse, to read and to write them.

They are cut out of the file's bytes before it is parsed, and spliced back in when it is written.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from onnx import GraphProto, ModelProto, TensorProto

Chunk = bytes | bytearray | memoryview
RawData = Mapping[int, memoryview]
"""By the place of its initializer in the main graph."""

LARGE_BYTES = 4096
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_INITIALIZER_TAG = bytes([GraphProto.INITIALIZER_FIELD_NUMBER << 3 | _LENGTH_DELIMITED])


class HollowTensor(NamedTuple):
    """An initializer whose `raw_data` is empty, and the bytes that belong there."""

    message: TensorProto
    data: memoryview


def cut_out(model: memoryview) -> tuple[bytes | memoryview, RawData]:
    """Where the bytes are not laid out as a model's, nothing is cut, and protobuf has the last word on them."""
    found: dict[int, memoryview] = {}

    def emptied(place: int, tensor: memoryview) -> list[Chunk] | None:
        def take(data: memoryview) -> list[Chunk]:
            found[place] = data
            return []

        return _replacing(tensor, TensorProto.RAW_DATA_FIELD_NUMBER, take) if len(tensor) >= LARGE_BYTES else None

    try:
        rest = _replacing_initializers(model, emptied)
    except LookupError:
        return model, {}
    return b"".join(rest) if found else model, found


def spliced_in(model: ModelProto, raw_data: RawData) -> list[Chunk]:
    """The reverse of `cut_out`."""

    def filled(place: int, tensor: memoryview) -> list[Chunk] | None:
        return _filled(tensor, raw_data[place]) if place in raw_data else None

    return _replacing_initializers(memoryview(model.SerializeToString()), filled)


class Initializers:
    """Serialised one by one. In the model's message, every weight would be copied three times over."""

    def __init__(self) -> None:
        self._chunks: list[Chunk] = []
        self._small = bytearray()

    def add(self, tensor: TensorProto | HollowTensor) -> None:
        if isinstance(tensor, HollowTensor):
            parts = _filled(memoryview(tensor.message.SerializeToString()), tensor.data)
            self._chunks += [self._small + _INITIALIZER_TAG + _varint(sum(map(len, parts))), *parts]
            self._small = bytearray()
        else:
            contents = tensor.SerializeToString()
            self._small += _INITIALIZER_TAG + _varint(len(contents)) + contents

    def joined_to(self, model: ModelProto) -> list[Chunk]:
        """The model with these after its own initializers. An empty one, which `model` gains, marks the place."""

        def in_graph(graph: memoryview) -> list[Chunk]:
            *_, (length_at, _, end) = _fields(graph, GraphProto.INITIALIZER_FIELD_NUMBER)
            return [graph[: length_at - len(_INITIALIZER_TAG)], *self._chunks, self._small, graph[end:]]

        model.graph.initializer.add()
        return _replacing(memoryview(model.SerializeToString()), ModelProto.GRAPH_FIELD_NUMBER, in_graph)


def _filled(hollow: memoryview, data: memoryview) -> list[Chunk]:
    return _replacing(hollow, TensorProto.RAW_DATA_FIELD_NUMBER, lambda _: [data])


def _replacing_initializers(model: memoryview, replace: Callable[[int, memoryview], list[Chunk] | None]) -> list[Chunk]:
    places = itertools.count()

    def in_graph(graph: memoryview) -> list[Chunk]:
        return _replacing(graph, GraphProto.INITIALIZER_FIELD_NUMBER, lambda tensor: replace(next(places), tensor))

    return _replacing(model, ModelProto.GRAPH_FIELD_NUMBER, in_graph)


def _replacing(message: memoryview, number: int, replace: Callable[[memoryview], list[Chunk] | None]) -> list[Chunk]:
    """The message with other contents in each field of this number, unless `replace` gives None for it."""
    chunks: list[Chunk] = []
    copied = 0
    for length_at, start, end in _fields(message, number):
        if (contents := replace(message[start:end])) is not None:
            chunks += [message[copied:length_at], _varint(sum(map(len, contents))), *contents]
            copied = end
    return [*chunks, message[copied:]]


def _fields(message: memoryview, number: int) -> Iterator[tuple[int, int, int]]:
    """Where the length of each such field stands, and where its contents start and end."""
    wanted, at, size = number << 3 | _LENGTH_DELIMITED, 0, len(message)
    while at < size:
        tag, length_at = _read_varint(message, at)
        if tag & 7 == _LENGTH_DELIMITED:
            length, start = _read_varint(message, length_at)
            at = start + length
        else:
            at = _read_varint(message, length_at)[1] if tag & 7 == _VARINT else length_at + _FIXED_WIDTHS[tag & 7]
        if at > size:
            raise IndexError("A field reaches past the end of its message")
        if tag == wanted:
            yield length_at, start, at


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """The number, and the place after it."""
    if (number := data[at]) < 0x80:
        return number, at + 1
    number = 0
    for count, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise IndexError("A number has no end")


@lru_cache(maxsize=1024)
def _varint(number: int) -> bytes:
    digits = []
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
