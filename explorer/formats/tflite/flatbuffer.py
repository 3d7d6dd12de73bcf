"""Bytes to tables and back. Reading checks every offset, and does work in proportion to the file's size."""

import struct
from typing import Any

import flatbuffers
import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite.schema import IDENTIFIERS, Field, Layout, Schema, Table
from explorer.limits import MAX_NODES

ALIGNMENT = 16
"""Kernels read weights where they lie in the file, and the schema promises them this alignment."""

_SCALAR_NAMES = ("Bool", "Int8", "Uint8", "Int16", "Uint16", "Int32", "Uint32", "Int64", "Uint64", "Float32", "Float64")
_SCALARS = {name: struct.Struct(f"<{code}") for name, code in zip(_SCALAR_NAMES, "?bBhHiIqQfd", strict=True)}
_MOST_TABLES_IN_A_LIST = 4 * MAX_NODES
_MOST_SHARING = 8
"""Parts of a file may be pointed at more than once, but not so often that it unfolds to many times its size."""


class Decoder:
    """`end` is how far into the file the parts read so far reach."""

    def __init__(self, data: memoryview, schema: Schema) -> None:
        self.end = 0
        self._data = data
        self._schema = schema
        self._budget = _MOST_SHARING * len(data) + 2**16
        self._vtables: dict[tuple[int, Layout], tuple[int, list[tuple[Field, int]]]] = {}

    def root(self, layout: str) -> Table:
        return self._table(self._follow(0), self._schema.layout(layout))

    def numbers(self, start: int, count: int, dtype: str, what: str) -> np.ndarray:
        self._claim(start, count * np.dtype(dtype).itemsize, what)
        return np.frombuffer(self._data, dtype, count, start)

    def _claim(self, start: int, size: int, what: str) -> None:
        end = start + size
        if start < 0 or end > self.end:
            if start < 0 or end > len(self._data):
                raise ModelError(
                    f"It is truncated or corrupt: {what} should lie at bytes {start:,} to {end:,}, and the file has "
                    f"{len(self._data):,}."
                )
            self.end = end
        self._budget -= size
        if self._budget < 0:
            raise ModelError("It is corrupt: its tables point at the same bytes over and over.")

    def _scalar(self, at: int, kind: str, what: str) -> Any:
        scalar = _SCALARS[kind]
        self._claim(at, scalar.size, what)
        return scalar.unpack_from(self._data, at)[0]

    def _follow(self, at: int) -> int:
        return at + self._scalar(at, "Uint32", "an offset")

    def _table(self, at: int, layout: Layout) -> Table:
        what = f"a table ({layout.name})"
        key = at - self._scalar(at, "Int32", what), layout
        size, places = self._vtables.get(key) or self._vtables.setdefault(key, self._vtable(*key))
        self._claim(at, size, what)
        fields: dict[str, Any] = {}
        for field, offset in places:
            if field.form == "scalar":
                fields[field.name] = _SCALARS[field.of].unpack_from(self._data, at + offset)[0]
            elif field.form != "union":
                fields[field.name] = self._pointed_at(self._follow(at + offset), field)
            elif member := fields.get(f"{field.name}_type"):
                name = self._schema.names(field.of).get(member, str(member))
                fields[field.name] = self._table(self._follow(at + offset), self._schema.layout(name))
        return Table(layout, fields)

    def _vtable(self, at: int, layout: Layout) -> tuple[int, list[tuple[Field, int]]]:
        """The size of a table, and where in it each field lies."""
        what = f"the index of a table ({layout.name})"
        entries = self.numbers(at, max(self._scalar(at, "Uint16", what) // 2, 2), "uint16", what).tolist()
        size, places = entries[1], []
        for slot, offset in enumerate(entries[2:]):
            if not offset:
                continue
            field = layout.by_slot.get(slot)
            if offset < 4 or offset + (_SCALARS[field.of].size if field and field.form == "scalar" else 1) > size:
                raise ModelError(f"It is corrupt: field {slot} of a table ({layout.name}) lies outside that table.")
            if field is None:
                part = f"options of type {layout.name}" if layout.name.isdigit() else f"field {slot} of {layout.name}"
                raise ModelError(
                    f"It has {part}, which the installed schema lacks and saving would lose. It comes from a newer "
                    f"schema, or is corrupt. Try `pip install --upgrade {self._schema.package}`."
                )
            places.append((field, offset))
        return size, places

    def _pointed_at(self, at: int, field: Field) -> Any:
        if field.form == "table":
            return self._table(at, self._schema.layout(field.of))
        what = f"a list ({field.name})"
        count = self._scalar(at, "Uint32", what)
        if field.form == "string":
            self._claim(at + 4, count + 1, what)
            return bytes(self._data[at + 4 : at + 4 + count])
        if field.form == "numbers":
            return self.numbers(at + 4, count, field.of, what)
        self._claim(at + 4, 4 * count, what)
        limit = MAX_NODES if field.name == "operators" else _MOST_TABLES_IN_A_LIST
        if count > limit:
            raise ModelError(f"It has more than {limit:,} {field.name}, which is the limit.")
        layout = self._schema.layout(field.of)
        offsets = struct.unpack_from(f"<{count}I", self._data, at + 4)
        return [self._table(at + 4 + 4 * index + offset, layout) for index, offset in enumerate(offsets)]


def encode(root: Table, schema: Schema) -> memoryview:
    """Tables and union members are matched by name, so those of one schema can be written in the other."""
    weights = sum(len(buffer["data"]) + 4 * ALIGNMENT for buffer in root.fields.get("buffers", ()))
    builder = flatbuffers.Builder(weights + weights // 16 + 2**16)
    builder.ForceDefaults(True)
    builder.Finish(_write_table(builder, root, schema), IDENTIFIERS[schema.format])
    return memoryview(builder.Bytes)[builder.Head() :]


def _write_table(builder: flatbuffers.Builder, table: Table, schema: Schema) -> int:
    layout = schema.layout(table.layout.name)
    scalars: dict[str, Any] = {}
    offsets: dict[int, int] = {}
    for name, own in table.layout.by_name.items():  # In slot order, so a union's type is set before its member.
        if name not in table.fields:
            continue
        content, field = table.fields[name], layout.by_name.get(name)
        if field is None:
            if content != own.default:
                raise ModelError(f"The {schema.format} schema has no {name}.")
        elif field.form == "scalar":
            scalars[name] = content
        else:
            if field.form == "union":
                scalars[f"{name}_type"] = _member_number(content, field, schema)
            offsets[field.slot] = _write_content(builder, content, field, schema)
    builder.StartObject(layout.slot_count)
    for slot, offset in offsets.items():
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    for name, number in scalars.items():
        field = layout.by_name[name]
        getattr(builder, f"Prepend{field.of}Slot")(field.slot, number, field.default)
    return builder.EndObject()


def _member_number(member: Table, union: Field, schema: Schema) -> int:
    name = member.layout.name
    if name.isdigit():
        return int(name)
    if name not in schema.numbers(union.of):
        raise ModelError(f"The {schema.format} schema has no {name}.")
    return schema.numbers(union.of)[name]


def _write_content(builder: flatbuffers.Builder, content: Any, field: Field, schema: Schema) -> int:
    if field.form == "string":
        return builder.CreateString(content)
    if field.form == "numbers":
        numbers = np.asarray(content, field.of)
        if field.of == "uint8":
            builder.Prep(ALIGNMENT, numbers.size)
        return builder.CreateNumpyVector(numbers)
    if field.form != "tables":
        return _write_table(builder, content, schema)
    members = [_write_table(builder, each, schema) for each in content]
    builder.StartVector(4, len(members), 4)
    for member in reversed(members):
        builder.PrependUOffsetTRelative(member)
    return builder.EndVector()
