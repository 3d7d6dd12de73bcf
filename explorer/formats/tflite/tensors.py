"""What a tensor table says about its type, and the numbers in its buffer."""

import math
from functools import lru_cache

import ml_dtypes
import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite.metadata import LOOKUP
from explorer.formats.tflite.schema import Schema, Table
from explorer.ir import Quantization, Shape, Tensor, ValueType, is_float, shape_text
from explorer.ir.types import ANY_LENGTH

_WHOLE_BYTES = (
    "FLOAT16 FLOAT32 FLOAT64 INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 BOOL COMPLEX64 COMPLEX128".split()  # noqa: SIM905
)
_PACKED_BITS = {"INT4": 4, "UINT4": 4, "INT2": 2}
DTYPES = {name: np.dtype(name.lower()) for name in _WHOLE_BYTES} | {"STRING": np.dtype(object)}
DTYPES |= {
    name: np.dtype(getattr(ml_dtypes, name.lower()))
    for name in ("BFLOAT16", "FLOAT8_E4M3FN", "FLOAT8_E5M2", *_PACKED_BITS)
}
TYPE_NAMES: dict[np.dtype | None, str] = {dtype: name for name, dtype in DTYPES.items()}
_OF_NUMBERS = DTYPES.keys() - {"STRING"}
_MAX_RANK = 32
_SCALE_TENSOR_FIELDS = ("scales", "zero_points")


def type_name(tensor: Table) -> str:
    return _name_of_type(tensor.layout.schema, tensor["type"])


def _name_of_type(schema: Schema, number: int) -> str:
    return schema.names("TensorType").get(number) or f"type {number}"


def tensor_name(tensor: Table) -> str:
    return (tensor["name"] or b"").decode(errors="backslashreplace")


def is_storable(dtype: np.dtype | None, schema: Schema) -> bool:
    """Whether a new constant of this type can be written."""
    name = TYPE_NAMES.get(dtype)
    return name in schema.numbers("TensorType") and name != "STRING" and name not in _PACKED_BITS


def declared_shape(tensor: Table) -> Shape | None:
    """Unless `has_rank` is set, an empty shape may stand for a scalar or for an unknown rank."""
    return _declared_type(tensor).shape


def _declared_type(tensor: Table) -> ValueType:
    fields = tensor.fields
    lengths, signature = tensor["shape"].tobytes(), tensor["shape_signature"].tobytes()
    return _shared_type(tensor.layout.schema, fields.get("type", 0), lengths, signature, fields.get("has_rank", False))


@lru_cache(maxsize=4096)
def _shared_type(schema: Schema, number: int, shape: bytes, shape_signature: bytes, has_rank: bool) -> ValueType:
    """A model has many tensors and few types."""
    name = _name_of_type(schema, number)
    lengths, signature = (np.frombuffer(each, np.int32).tolist() for each in (shape, shape_signature))
    marks = signature if len(signature) == len(lengths) else lengths
    dims = tuple(ANY_LENGTH if min(length, mark) < 0 else length for length, mark in zip(lengths, marks, strict=True))
    opaque = None if name in DTYPES else name.encode()
    return ValueType(DTYPES.get(name), dims if dims or has_rank else None, opaque=opaque)


def marks_ranks(model: Table) -> bool:
    """Whether the file's writer knew of `has_rank`, so that an empty shape without it is an unknown rank."""
    return any(tensor["has_rank"] for graph in model["subgraphs"] for tensor in graph["tensors"])


def read_type(tensor: Table) -> ValueType:
    declared, table = _declared_type(tensor), tensor.fields.get("quantization")
    quantization = table and not is_float(declared.dtype) and _read_quantization(table)
    return declared._replace(quantization=quantization) if quantization else declared


def require_sane_rank(tensor: Table) -> None:
    if max(len(tensor["shape"]), len(tensor["shape_signature"])) > _MAX_RANK:
        raise ModelError(f"The tensor {tensor_name(tensor)} has more than {_MAX_RANK} axes, which is the limit.")


def _read_quantization(table: Table) -> Quantization | None:
    """Blockwise and custom schemes have no scales here, and only mark the value as quantised."""
    if not (len(table["scale"]) or table["details"]):
        return None
    scales, zero_points = table["scale"].tolist(), table["zero_point"].tolist()
    if len(zero_points) != len(scales):
        zero_points = (zero_points[:1] or [0]) * len(scales)
    return Quantization(tuple(scales), tuple(zero_points), table["quantized_dimension"])


def scale_tensors(tensor: Table) -> dict[str, int]:
    """The tensors in which blockwise quantisation keeps its scales and zero points, by the field that names each."""
    details = "quantization" in tensor.fields and tensor["quantization"]["details"]
    if not details:
        return {}
    return {
        name: details[name] for name in _SCALE_TENSOR_FIELDS if name in details.layout.by_name and details[name] >= 0
    }


def is_plain(tensor: Table) -> bool:
    """Whether its buffer holds one number for each element, in order, which stands for itself or has a plain scale."""
    is_encoded = "sparsity" in tensor.fields or _is_compressed(tensor) or tensor.fields.get("external_buffer")
    has_details = "quantization" in tensor.fields and tensor["quantization"]["details"]
    return not is_encoded and not has_details and type_name(tensor) in _OF_NUMBERS


def _is_compressed(tensor: Table) -> bool:
    return bool(tensor.fields.get("compression_type")) or LOOKUP in tensor.fields


def storage_text(tensor: Table) -> str:
    """What a tensor that is not plain is instead."""
    if tensor["sparsity"]:
        return "stored sparse"
    if tensor.fields.get("external_buffer"):
        return "stored in another file"
    if _is_compressed(tensor):
        return "stored compressed"
    has_details = tensor["quantization"] and tensor["quantization"]["details"]
    return "quantised in blocks or by a custom scheme" if has_details else f"of type {type_name(tensor)}"


def read_tensor(tensor: Table, buffer: Table) -> Tensor:
    name, data, shape = type_name(tensor), buffer["data"], tuple(tensor["shape"].tolist())
    dtype, count = DTYPES[name], math.prod(shape)
    bits = _PACKED_BITS.get(name, 8 * dtype.itemsize)
    needed = -(-count * bits // 8)
    if min(shape, default=0) < 0 or needed > len(data) or math.prod(filter(None, shape)) >= 2**56:
        raise ModelError(
            f"The tensor {tensor_name(tensor)} is {dtype}{shape_text(shape)}, and its {len(data):,} bytes of data do "
            "not fit that shape."
        )

    def fetch() -> np.ndarray:
        if bits >= 8:
            array = data[:needed].view(dtype).reshape(shape)
            return array if array.flags.aligned else array.copy()
        fields = data[:needed, None] >> np.arange(0, 8, bits, dtype=np.uint8) & (2**bits - 1)  # Low bits come first.
        return fields.reshape(-1)[:count].view(dtype).reshape(shape)

    return Tensor(dtype, shape, fetch, buffer)


def shape_fields(shape: Shape | None) -> dict[str, object]:
    """An open length is written as 1, and as -1 in the signature."""
    signature = [length if isinstance(length, int) else -1 for length in shape or ()]
    return {
        "shape": np.array([abs(length) for length in signature], np.int32),
        "shape_signature": np.array(signature, np.int32) if -1 in signature else None,
        "has_rank": shape is not None,
    }


def new_tensor(name: str, kind: ValueType, schema: Schema) -> Table:
    if kind.dtype is None or TYPE_NAMES.get(kind.dtype) not in schema.numbers("TensorType"):
        raise ModelError(f"The new tensor {name} is {kind}, which a {schema.format} file cannot hold.")
    quantization = None
    if kind.quantization:
        scale, zero_point, axis = kind.quantization
        quantization = schema.table(
            "QuantizationParameters", scale=np.array(scale), zero_point=np.array(zero_point), quantized_dimension=axis
        )
    number = schema.numbers("TensorType")[TYPE_NAMES[kind.dtype]]
    return schema.table(
        "Tensor", name=name.encode(), type=number, quantization=quantization, **shape_fields(kind.shape)
    )


def buffer_of(tensor: Tensor, schema: Schema) -> Table:
    if isinstance(tensor.source, Table):
        return tensor.source
    return schema.table("Buffer", data=np.ascontiguousarray(tensor.array).reshape(-1).view(np.uint8))
