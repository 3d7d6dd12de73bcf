"""The layout of each table, learnt from the code that flatc generated for the installed schema.

That code checks no bounds and skips fields that it does not know, so files are read with these layouts instead.
The packages ship no .fbs or .bfbs file to read them from, and a table of our own would fall behind the installed
schema. So each generated writer tells its slot to a recorder, and each reader tells its type on an empty table.
"""

from __future__ import annotations

import importlib
import re
import struct
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

_MODULES = {"tflite": "ai_edge_litert.schema_py_generated", "circle": "circle_schema.v0_10.circle"}
_PACKAGES = {"tflite": "ai-edge-litert", "circle": "circle-schema"}
SCHEMA_VERSION = 3
"""What a TFLite model must say. Circle files say 0."""
IDENTIFIERS = {"tflite": b"TFL3", "circle": b"CIR0"}
_SCALAR_NAMES = ("Bool", "Int8", "Uint8", "Int16", "Uint16", "Int32", "Uint32", "Int64", "Uint64", "Float32", "Float64")
SCALARS = {name: struct.Struct(f"<{code}") for name, code in zip(_SCALAR_NAMES, "?bBhHiIqQfd", strict=True)}

_UNIONS = {"Details": "QuantizationDetails", "ArraySegments": "SparseIndexVector", "ArrayIndices": "SparseIndexVector"}
_CIRCLE_WORDS = {"adjoint_lhs": "adj_x", "adjoint_rhs": "adj_y"}
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_EMPTY_FIELDS = struct.pack("<I2H64HiI2Q", 136, 132, 8, *[4] * 64, 132, 4, 0, 0)
"""A flatbuffer whose root has 64 fields. All point at zeros, which read as an empty string, vector or table."""


class Field(NamedTuple):
    """`of` names the type of a scalar or of a vector's numbers, the table pointed to, or the union's enum."""

    name: str
    slot: int
    form: Literal["scalar", "string", "numbers", "table", "tables", "union"]
    of: str = ""
    default: Any = None


_RETIRED = {
    "SignatureDef": [Field("tag", 3, "string")],
    "ResizeBilinearOptions": [Field(*each, "scalar", "Int32", 0) for each in (("new_height", 0), ("new_width", 1))],
}
_RETIRED_IN = {"tflite": _RETIRED, "circle": _RETIRED | {"SubGraph": [Field("data_format", 5, "scalar", "Int8", 0)]}}
"""Deprecated fields, which older files still fill and for which flatc generates nothing."""

_COMPRESSION = {
    "CompressionMetadata": [
        Field("schema_version", 0, "scalar", "Uint32", 1),
        Field("subgraphs", 1, "tables", "CompressedSubgraph", ()),
    ],
    "CompressedSubgraph": [Field("lut_tensors", 0, "tables", "LutTensor", ())],
    "LutTensor": [
        Field("tensor", 0, "scalar", "Int32", 0),
        Field("value_buffer", 1, "scalar", "Uint32", 0),
        Field("index_bitwidth", 2, "scalar", "Uint8", 0),
    ],
}
"""The tables of TFLite Micro's COMPRESSION_METADATA, for which no installed package has code."""


class Layout:
    """The fields of one kind of table. A union's member that the schema lacks has its number for a name."""

    def __init__(self, schema: Schema, name: str, fields: list[Field]) -> None:
        self.schema = schema
        self.name = name
        self.by_name = {field.name: field for field in sorted(fields, key=lambda field: field.slot)}
        self.by_slot = {field.slot: field for field in fields}
        self.slot_count = max(self.by_slot, default=-1) + 1


class Table:
    """The fields that one table holds. Those that it leaves out read as their defaults."""

    __slots__ = ("fields", "layout")

    def __init__(self, layout: Layout, fields: dict[str, Any]) -> None:
        self.layout = layout
        self.fields = fields

    def __getitem__(self, name: str) -> Any:
        return self.fields[name] if name in self.fields else self.layout.by_name[name].default

    def changed(self, **changes: Any) -> Table:
        """A copy with other fields. `None` leaves one out."""
        fields = self.fields | changes
        for name, each in changes.items():
            if each is None:
                del fields[name]
        return Table(self.layout, fields)


class Schema:
    def __init__(self, format: str) -> None:
        self.format = format
        self.package = _PACKAGES[format]
        self._module = importlib.import_module(_MODULES[format])
        self._layouts = {name: Layout(self, name, fields) for name, fields in _COMPRESSION.items()}
        self.names, self.numbers = cache(self._names), cache(self._numbers)

    def table(self, layout: str, /, **fields: Any) -> Table:
        return Table(self.layout(layout), {name: each for name, each in fields.items() if each is not None})

    def _names(self, enum: str) -> dict[int, str]:
        return {number: name for name, number in self.numbers(enum).items()}

    def _numbers(self, enum: str) -> dict[str, int]:
        members = vars(getattr(self._home(enum), enum))
        return {name: number for name, number in members.items() if not name.startswith("_")}

    def layout(self, name: str) -> Layout:
        if name not in self._layouts:
            reader = None if name.isdigit() else getattr(self._home(name), name)
            words = [word for word in vars(reader) if hasattr(self._home(name), f"{name}Add{word}")] if reader else []
            fields = [self._field(name, word) for word in words] + _RETIRED_IN[self.format].get(name, [])
            self._layouts[name] = Layout(self, name, fields)
        return self._layouts[name]

    def _home(self, name: str) -> Any:
        """The module that defines a name: Circle has one for each."""
        return getattr(self._module, name) if self.format == "circle" else self._module

    def _field(self, table: str, word: str) -> Field:
        name = _WORD_START.sub("_", word).lower()
        name = _CIRCLE_WORDS.get(name, name)
        recorder = _SlotRecorder()
        getattr(self._home(table), f"{table}Add{word}")(recorder, 0)
        scalar, slot, default = recorder.seen
        if scalar != "UOffsetTRelative":
            return Field(name, slot, "scalar", scalar, bool(default) if scalar == "Bool" else default)
        reader = getattr(self._home(table), table).GetRootAs(_EMPTY_FIELDS)
        if hasattr(reader, f"{word}AsNumpy"):
            number_type = getattr(reader, f"{word}AsNumpy")().dtype.name
            return Field(name, slot, "numbers", number_type, np.empty(0, number_type))
        if hasattr(reader, f"{word}Length"):
            return Field(name, slot, "tables", type(getattr(reader, word)(0)).__name__, ())
        found = getattr(reader, word)()
        if isinstance(found, bytes):
            return Field(name, slot, "string")
        if hasattr(reader, f"{word}Type"):
            return Field(name, slot, "union", _UNIONS.get(word, word))
        return Field(name, slot, "table", type(found).__name__)


@cache
def schema_of(format: str) -> Schema:
    return Schema(format)


class _SlotRecorder:
    """Stands in for a flatbuffer builder, whose methods are named `Prepend<Type>Slot`."""

    seen: tuple[str, int, Any]

    def __getattr__(self, method: str) -> Any:
        def record(slot: int, _: Any, default: Any) -> None:
            self.seen = method.removeprefix("Prepend").removesuffix("Slot"), slot, default

        return record
