"""What a file holds around its flatbuffer: data kept outside it, and the zip of files that metadata names."""

import copy
import io
import zipfile
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite import bytecode, metadata
from explorer.formats.tflite.bytecode import BYTECODE
from explorer.formats.tflite.decoding import Decoder
from explorer.formats.tflite.encoding import ALIGNMENT, encode
from explorer.formats.tflite.schema import Schema, Table

_OUTSIDE = {
    "Buffer": ("data", "offset", "size"),
    "Operator": ("custom_options", "large_custom_options_offset", "large_custom_options_size"),
}
"""The tables whose bytes may lie behind the flatbuffer, with the fields for the bytes, their offset and their size."""

_PLACED = 2
"""Offsets below this mean that the bytes are inside the flatbuffer."""
_MOST_BYTES_INSIDE = 15 * 2**27
"""A flatbuffer ends at 2 GiB, and its tables need room too."""


class Appendix(NamedTuple):
    """The bytes that follow the model. Of a zip they hold the members, and its directory is written anew."""

    data: bytes = b""
    members: list[zipfile.ZipInfo] | None = None
    comment: bytes = b""


def unpack(data: memoryview, schema: Schema) -> tuple[Table, Appendix]:
    """Bytes that lie outside the flatbuffer are put where the others are, and their offset stays as a mark."""
    decoder = Decoder(data, schema)
    model = decoder.root("Model")
    for table in _holders(model):
        content, offset, size = _OUTSIDE[table.layout.name]
        if table[offset] >= _PLACED:
            table.fields[content] = decoder.numbers(table[offset], table[size], "uint8", "data behind the flatbuffer")
    bytecode.attach(model, decoder)
    metadata.mark_compressed(model)
    return model, _read_appendix(bytes(data[decoder.end :]))


def pack(model: Table, schema: Schema, file: BinaryIO, appendix: Appendix | None = None) -> None:
    outside = {table: 0 for table in _holders(model) if table[_OUTSIDE[table.layout.name][1]] >= _PLACED}
    programs = {code.place: code for table in _holders(model) if (code := table.fields.get(BYTECODE))}
    program_starts = dict.fromkeys(programs, 0)
    if sum(len(buffer["data"]) for buffer in model["buffers"] if buffer not in outside) > _MOST_BYTES_INSIDE:
        outside |= {buffer: 0 for buffer in model["buffers"] if len(buffer["data"])}

    def placed(table: Table) -> Table:
        if code := table.fields.get(BYTECODE):
            return bytecode.pointing_at(table, program_starts[code.place])
        if table not in outside:
            return table
        content, offset, size = _OUTSIDE[table.layout.name]
        return table.changed(**{content: None, offset: outside[table], size: len(table[content])})

    head = encode(_with_holders(model, placed), schema)
    behind: list[tuple[int, np.ndarray]] = []
    end = len(head)
    for place, code in programs.items():
        program_starts[place] = end + -end % code.alignment
        behind.append((program_starts[place], code.data))
        end = program_starts[place] + len(code.data)
    for table in outside:
        outside[table] = end + -end % ALIGNMENT
        behind.append((outside[table], _bytes_of(table)))
        end = outside[table] + len(_bytes_of(table))
    if behind:  # Offsets have a fixed width, so filling them in leaves the flatbuffer as long as it is.
        head = encode(_with_holders(model, placed), schema)
    file.write(head)
    for start, data in behind:
        file.write(bytes(start - file.tell()))
        file.write(data.data)
    if appendix:
        _write_appendix(appendix, file)


def _bytes_of(table: Table) -> np.ndarray:
    return table[_OUTSIDE[table.layout.name][0]]


def _holders(model: Table) -> list[Table]:
    return [*model["buffers"], *(operator for graph in model["subgraphs"] for operator in graph["operators"])]


def _with_holders(model: Table, change: Callable[[Table], Table]) -> Table:
    graphs = [
        graph.changed(operators=list(map(change, graph["operators"]))) if graph["operators"] else graph
        for graph in model["subgraphs"]
    ]
    return model.changed(buffers=list(map(change, model["buffers"])), subgraphs=graphs)


def _read_appendix(tail: bytes) -> Appendix:
    if not tail.strip(b"\0"):
        return Appendix()
    try:
        archive = zipfile.ZipFile(io.BytesIO(tail))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        if tail.lstrip(b"\0").startswith(b"PK"):
            raise ModelError("The zip of files at its end is truncated or corrupt.") from None
        return Appendix(tail)
    if not all(0 <= member.header_offset < archive.start_dir for member in archive.infolist()):
        raise ModelError("The zip of files at its end is corrupt: its directory points outside it.")
    start = min((member.header_offset for member in archive.infolist()), default=archive.start_dir)
    start = 0 if tail[:start].strip(b"\0") else start
    for member in archive.infolist():
        member.header_offset -= start
    return Appendix(tail[start : archive.start_dir], archive.infolist(), archive.comment)


def _write_appendix(appendix: Appendix, file: BinaryIO) -> None:
    """A zip's directory counts from the start of the whole file, so it moves when the model changes size."""
    start = file.tell()
    file.write(appendix.data)
    if appendix.members is not None:
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = appendix.comment
            for member in map(copy.copy, appendix.members):
                member.header_offset += start
                archive.filelist.append(member)
