"""The bytes of a flatbuffer as tables. It checks every offset, and does work in proportion to the file's size."""

import struct
from typing import Any

import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite.schema import SCALARS, Field, Layout, Schema, Table
from explorer.limits import MAX_NODES

_UINT32, _INT32, _UINT16 = SCALARS["Uint32"], SCALARS["Int32"], SCALARS["Uint16"]
_MOST_TABLES_IN_A_LIST = 4 * MAX_NODES
_MOST_SHARING = 8
"""Parts of a file may be pointed at more than once, but not so often that it unfolds to many times its size."""


class Decoder:
    """`end` is how far into the file the parts read so far reach."""

    def __init__(self, data: memoryview, schema: Schema) -> None:
        self.end = 0
        self._data = data
        self._bytes = np.frombuffer(data, np.uint8)
        self._schema = schema
        self._budget = _MOST_SHARING * len(data) + 2**16
        self._vtables: dict[tuple[int, Layout], tuple[int, list[tuple[Field, int]]]] = {}

    def root(self, layout: str) -> Table:
        return self._table(self._scalar(0, _UINT32, "an offset"), self._schema.layout(layout))

    def numbers(self, start: int, count: int, dtype: str, what: str) -> np.ndarray:
        number_type = np.dtype(dtype)
        size = count * number_type.itemsize
        self._claim(start, size, what)
        return self._bytes[start : start + size].view(number_type)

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

    def _scalar(self, at: int, scalar: struct.Struct, what: str) -> Any:
        if at < 0 or at + scalar.size > self.end:
            self._claim(at, scalar.size, what)
        return scalar.unpack_from(self._data, at)[0]

    def _table(self, at: int, layout: Layout) -> Table:
        what, data = f"a table ({layout.name})", self._data
        key = at - self._scalar(at, _INT32, what), layout
        size, places = self._vtables.get(key) or self._vtables.setdefault(key, self._vtable(*key))
        self._claim(at, size, what)
        fields: dict[str, Any] = {}
        for field, offset in places:
            name, _, form, of, _ = field
            if form == "scalar":
                fields[name] = SCALARS[of].unpack_from(data, at + offset)[0]
                continue
            target = at + offset + _UINT32.unpack_from(data, at + offset)[0]
            if form != "union":
                fields[name] = self._pointed_at(target, field)
            elif member := fields.get(f"{name}_type"):
                fields[name] = self._table(target, self._schema.layout(self._schema.names(of).get(member, str(member))))
        return Table(layout, fields)

    def _vtable(self, at: int, layout: Layout) -> tuple[int, list[tuple[Field, int]]]:
        """The size of a table, and where in it each field lies."""
        what = f"the index of a table ({layout.name})"
        entries = self.numbers(at, max(self._scalar(at, _UINT16, what) // 2, 2), "uint16", what).tolist()
        size, places = entries[1], []
        for slot, offset in enumerate(entries[2:]):
            if not offset:
                continue
            field = layout.by_slot.get(slot)
            width = 1 if field is None else SCALARS[field.of].size if field.form == "scalar" else _UINT32.size
            if offset < 4 or offset + width > size:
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
        count = self._scalar(at, _UINT32, what)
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
