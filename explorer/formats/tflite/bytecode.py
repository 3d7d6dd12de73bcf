"""The code of a model that was compiled for an NPU. It lies behind the flatbuffer, where each DISPATCH_OP points."""

from typing import NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from explorer.errors import ModelError
from explorer.formats.tflite import operators
from explorer.formats.tflite.decoding import Decoder
from explorer.formats.tflite.encoding import ALIGNMENT
from explorer.formats.tflite.schema import Table

BYTECODE = "bytecode"
"""The field, which no schema has, in which an operator's table carries its `Bytecode`."""

_DISPATCH = "DISPATCH_OP", operators.CUSTOM
_LARGEST_PAGE = 2**16


class Bytecode(NamedTuple):
    """`start` is where the file that was read has it."""

    data: np.ndarray
    start: int

    @property
    def place(self) -> tuple[int, int]:
        return self.start, len(self.data)

    @property
    def alignment(self) -> int:
        """Some drivers map their code by the page, and only its old place tells what was asked for."""
        return min(max(self.start & -self.start, ALIGNMENT), _LARGEST_PAGE)


def attach(model: Table, decoder: Decoder) -> None:
    codes = {index for index, code in enumerate(model["operator_codes"]) if operators.op_type_of(code) == _DISPATCH}
    found: dict[tuple[int, int], Bytecode] = {}  # Several ops may share their code.
    for operator in (op for graph in model["subgraphs"] for op in graph["operators"] if op["opcode_index"] in codes):
        options = operators.custom_options(operator) or {}
        start, size = options.get("bytecode_offset"), options.get("bytecode_size")
        if not isinstance(start, int) or not isinstance(size, int) or operators.NESTED in options.values():
            raise ModelError("The options of a DISPATCH_OP are unreadable, so saving could not keep its NPU code.")
        if size > 0:
            if (start, size) not in found:
                found[start, size] = Bytecode(decoder.numbers(start, size, "uint8", "the code for the NPU"), start)
            operator.fields[BYTECODE] = found[start, size]


def pointing_at(operator: Table, start: int) -> Table:
    """Every number takes 64 bits, as LiteRT writes them, so the options are equally long for any `start`."""
    builder = flexbuffers.Builder(force_min_bit_width=flexbuffers.BitWidth.W64)
    with builder.Map():
        for key, content in ((operators.custom_options(operator) or {}) | {"bytecode_offset": start}).items():
            builder.Key(key)
            if key in ("bytecode_offset", "bytecode_size"):
                builder.UInt(content)
            else:
                builder.Add(content)
    options = np.frombuffer(bytes(builder.Finish()), np.uint8)
    return operator.changed(custom_options=options, large_custom_options_offset=None, large_custom_options_size=None)
