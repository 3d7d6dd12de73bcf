"""Tables as the bytes of a flatbuffer.

The library's builder makes a dozen calls for each field, which took most of the time to save a large graph. The
tests hold these bytes equal to its own.
"""

import struct
from typing import Any

import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite.schema import IDENTIFIERS, SCALARS, Field, Schema, Table

ALIGNMENT = 16
"""Kernels read weights where they lie in the file, and the schema promises them this alignment."""
_OFFSET = SCALARS["Uint32"]


def encode(root: Table, schema: Schema) -> bytes:
    """Tables and union members are matched by name, so those of one schema can be written in the other."""
    return _Encoder(schema).file(root)


class _Encoder:
    """Writes from back to front, since offsets point forward. A place is a distance from the end of the file."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._pieces: list[bytes | memoryview] = []
        self._place = 0
        self._widest_alignment = _OFFSET.size
        self._vtables: dict[tuple[int, ...], int] = {}

    def file(self, root: Table) -> bytes:
        target = self._table(root)
        self._align(2 * _OFFSET.size, self._widest_alignment)
        self._prepend(IDENTIFIERS[self._schema.format], 1)
        self._point_at(target)
        return b"".join(reversed(self._pieces))

    def _align(self, length: int, alignment: int) -> None:
        """Pad so that the next `length` bytes start on a multiple of `alignment`."""
        if alignment > self._widest_alignment:
            self._widest_alignment = alignment
        if padding := -(self._place + length) % alignment:
            self._pieces.append(bytes(padding))
            self._place += padding

    def _prepend(self, data: bytes | memoryview, alignment: int) -> int:
        if alignment > 1:
            self._align(len(data), alignment)
        self._pieces.append(data)
        self._place += len(data)
        return self._place

    def _point_at(self, target: int) -> int:
        place = self._place + -self._place % _OFFSET.size + _OFFSET.size
        return self._prepend(_OFFSET.pack(place - target), _OFFSET.size)

    def _table(self, table: Table) -> int:
        layout, held = self._schema.layout(table.layout.name), table.fields
        scalars: dict[str, Any] = {}
        targets: dict[int, int] = {}
        for name in table.layout.by_name:  # In slot order, so a union's type is set before its member.
            if name not in held:
                continue
            content, field = held[name], layout.by_name.get(name)
            if field is None:
                if content != table.layout.by_name[name].default:
                    raise ModelError(f"The {self._schema.format} schema has no {name}.")
            elif field.form == "scalar":
                scalars[name] = content
            else:
                if field.form == "union":
                    scalars[f"{name}_type"] = self._member_number(content, field)
                targets[field.slot] = self._content(content, field)
        end, places = self._place, [0] * layout.slot_count
        for slot, target in targets.items():
            places[slot] = self._point_at(target)
        for name, number in scalars.items():
            field = layout.by_name[name]
            places[field.slot] = self._prepend(SCALARS[field.of].pack(number), SCALARS[field.of].size)
        return self._head_of_table(places, end)

    def _head_of_table(self, places: list[int], end: int) -> int:
        """It leads to the vtable, which says where each field lies. Tables that are laid out alike share one."""
        while places and not places[-1]:
            places.pop()
        start = self._place + -self._place % _OFFSET.size + _OFFSET.size
        vtable = (2 * (len(places) + 2), start - end, *[place and start - place for place in places])
        shared = self._vtables.get(vtable)
        self._prepend(SCALARS["Int32"].pack(shared - start if shared else vtable[0]), _OFFSET.size)
        if not shared:
            self._vtables[vtable] = self._prepend(struct.pack(f"<{len(vtable)}H", *vtable), 1)
        return start

    def _member_number(self, member: Table, union: Field) -> int:
        name, numbers = member.layout.name, self._schema.numbers(union.of)
        if not name.isdigit() and name not in numbers:
            raise ModelError(f"The {self._schema.format} schema has no {name}.")
        return int(name) if name.isdigit() else numbers[name]

    def _content(self, content: Any, field: Field) -> int:
        if field.form == "string":
            self._prepend(content + b"\0", _OFFSET.size)
        elif field.form == "numbers":
            content = np.ascontiguousarray(content, field.of)
            if field.of == "uint8":
                self._prepend(content.data, ALIGNMENT)
            else:
                self._prepend(content.tobytes(), max(content.itemsize, _OFFSET.size))
        elif field.form == "tables":
            targets = [self._table(each) for each in content]
            self._align(0, _OFFSET.size)
            for target in reversed(targets):
                self._point_at(target)
        else:
            return self._table(content)
        return self._prepend(_OFFSET.pack(len(content)), 1)
