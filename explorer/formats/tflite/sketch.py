"""Small float32 TFLite models, written in a few lines. A value is the index of its tensor."""

import io
from typing import Any

import numpy as np
import numpy.typing as npt
from flatbuffers import flexbuffers

from explorer.formats.tflite import container, operators, tensors
from explorer.formats.tflite.schema import SCHEMA_VERSION, Table, schema_of
from explorer.ir import Tensor, ValueType

_FLOAT = np.dtype(np.float32)
_HALF_DEQUANTIZE_VERSION = 3


class LiteSketch:
    def __init__(self, name: str) -> None:
        self._name = name.encode()
        self._schema = schema_of("tflite")
        self._random = np.random.default_rng(0)
        self._buffers = [self._schema.table("Buffer")]
        self._codes: dict[str, Table] = {}
        self._tensors: list[Table] = []
        self._operators: list[Table] = []
        self._inputs: list[int] = []

    def input(self, *shape: int, name: str = "x") -> int:
        self._inputs.append(self._tensor(name, ValueType(_FLOAT, shape)))
        return self._inputs[-1]

    def constant(self, numbers: npt.ArrayLike, name: str, dtype: npt.DTypeLike = _FLOAT) -> int:
        """A float16 one is widened by a DEQUANTIZE, as the converter has it."""
        array = np.array(numbers, dtype)
        is_half = array.dtype == np.float16
        self._buffers.append(tensors.buffer_of(Tensor.of(array), self._schema))
        stored = self._tensor(f"{name}_half" if is_half else name, ValueType(array.dtype, array.shape))
        self._tensors[stored].fields["buffer"] = len(self._buffers) - 1
        return self.op("DEQUANTIZE", stored, name=name) if is_half else stored

    def weight(
        self, *shape: int, name: str, between: tuple[float, float] = (-0.5, 0.5), dtype: npt.DTypeLike = _FLOAT
    ) -> int:
        return self.constant(self._random.uniform(*between, shape), name, dtype)

    def op(self, op_type: str, *inputs: int, name: str, shape: tuple[int, ...] = (), **options: Any) -> int:
        """The result has the shape of the first input unless another is given. Any unknown op is a custom one."""
        schema = self._schema
        if op_type in schema.numbers("BuiltinOperator"):
            code = operators.new_code(op_type, _HALF_DEQUANTIZE_VERSION if op_type == "DEQUANTIZE" else 1, schema)
            fields: dict[str, Any] = operators.options_fields(op_type, options, None, schema)
        else:
            code = operators.new_code("CUSTOM", 1, schema).changed(custom_code=op_type.encode())
            fields = {"custom_options": np.frombuffer(flexbuffers.Dumps(options), np.uint8)}
        self._codes.setdefault(op_type, code)
        result = self._tensor(name, ValueType(_FLOAT, shape or tensors.declared_shape(self._tensors[inputs[0]])))
        number = list(self._codes).index(op_type)
        self._operators.append(schema.table("Operator", opcode_index=number, inputs=inputs, outputs=[result], **fields))
        return result

    def model(self, *outputs: int) -> bytes:
        table, file = self._schema.table, io.BytesIO()
        parts = {"tensors": self._tensors, "operators": self._operators, "inputs": self._inputs, "outputs": outputs}
        lists = {"operator_codes": list(self._codes.values()), "buffers": self._buffers}
        subgraphs = [table("SubGraph", name=self._name, **parts)]
        container.pack(table("Model", version=SCHEMA_VERSION, subgraphs=subgraphs, **lists), self._schema, file)
        return file.getvalue()

    def _tensor(self, name: str, kind: ValueType) -> int:
        self._tensors.append(tensors.new_tensor(name, kind, self._schema))
        return len(self._tensors) - 1
