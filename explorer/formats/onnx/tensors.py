"""ONNX tensors and types as the IR's, and back."""

import math
from functools import lru_cache, partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import onnx
from onnx import SparseTensorProto, TensorProto, TypeProto, helper, numpy_helper

from explorer.errors import ModelError
from explorer.formats.onnx.external import DataFolder, is_packed, raw_size
from explorer.formats.onnx.raw_data import TICKET_BYTES, RawData, Stored
from explorer.formats.onnx.source_file import FileRange
from explorer.ir import UNKNOWN, Dim, Tensor, ValueType
from explorer.ir.tensor import END_LENGTH
from explorer.limits import MAX_DENSE_BYTES
from explorer.wording import first_line

DTYPES: dict[int, np.dtype] = {code: helper.tensor_dtype_to_np_dtype(code) for code in helper.get_all_tensor_dtypes()}
TYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}
_FIELDS = {code: helper.tensor_dtype_to_field(code) for code in DTYPES}
_MAX_RANK = 64


class Storage(NamedTuple):
    """Where the numbers are that a model's messages do not hold themselves."""

    raw_data: RawData = MappingProxyType({})
    folder: DataFolder | None = None


def read_tensor(message: TensorProto, storage: Storage, name: str) -> Tensor | None:
    """Check that the data is all there, without decoding it. None for a type newer than the onnx package."""
    code, shape = message.data_type, tuple(message.dims[:])
    dtype = DTYPES.get(code)
    if dtype is None:
        if code <= 0:
            raise ModelError(f"Tensor {name} has no element type.")
        return None
    if shape and (min(shape) < 0 or len(shape) > _MAX_RANK or math.prod(filter(None, shape)) >= 2**56):
        raise ModelError(f"Tensor {name} has the impossible shape {list(shape[:_MAX_RANK])}.")
    packed = is_packed(code)
    needed = raw_size(message) if packed else math.prod(shape) * dtype.itemsize

    if message.data_location == TensorProto.EXTERNAL:
        return _external_tensor(message, storage.folder, name, needed)
    if code != TensorProto.STRING and ((held := message.raw_data) or message.HasField("raw_data")):
        cut_out = storage.raw_data.get(held) if len(held) == TICKET_BYTES else None
        _require_data(name, shape, needed, len(cut_out or held), "bytes")
        if packed:
            return Tensor(dtype, shape, partial(_unpacked, message, cut_out or held, name), message)
        return _CutOutTensor(dtype, shape, cut_out, message) if cut_out else _RawTensor(dtype, shape, None, message)
    if not packed:
        present = len(getattr(message, _FIELDS[code]))
        _require_data(name, shape, math.prod(shape) * (2 if dtype.kind == "c" else 1), present, "numbers")
    elif len(message.int32_data) < needed:
        _require_data(name, shape, needed, len(message.int32_data), "bytes")
    return Tensor(dtype, shape, partial(_decode, message, name), message)


class _RawTensor(Tensor):
    __slots__ = ()

    def _read(self) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, self.source.raw_data)


class _CutOutTensor(Tensor):
    __slots__ = ("_data",)

    def __init__(self, dtype: np.dtype, shape: tuple[int, ...], data: Stored, source: TensorProto) -> None:
        super().__init__(dtype, shape, None, source, depth=int(isinstance(data, FileRange)))
        self._data = data

    def _read(self) -> np.ndarray:
        return np.ndarray(self.shape, self.dtype, self._data[:])

    @property
    def ends(self) -> np.ndarray:
        length = END_LENGTH * self.dtype.itemsize
        return np.frombuffer(b"".join([self._data[:length], self._data[-length:]]), self.dtype)


def _require_data(name: str, shape: tuple[int, ...], needed: int, present: int, unit: str) -> None:
    if present != needed:
        raise ModelError(
            f"Tensor {name} has shape {list(shape)}, which needs {needed:,} {unit}, but holds {present:,}."
        )


def _decode(message: TensorProto, name: str) -> np.ndarray:
    try:
        if message.data_type == TensorProto.FLOAT:  # Some exporters store every weight so, and this is quicker.
            return np.asarray(message.float_data, np.float32).reshape(message.dims[:])
        return numpy_helper.to_array(message)
    except ValueError as error:
        raise ModelError(f"Tensor {name} cannot be decoded: {first_line(error)}") from None


def _unpacked(message: TensorProto, data: bytes | Stored, name: str) -> np.ndarray:
    return _decode(TensorProto(data_type=message.data_type, dims=message.dims, raw_data=bytes(data[:])), name)


def _external_tensor(message: TensorProto, folder: DataFolder | None, name: str, needed: int) -> Tensor:
    if folder is None:
        raise ModelError(f"Tensor {name} is kept as external data, which is read only for a model opened by its path.")
    if message.data_type == TensorProto.STRING:
        raise ModelError(f"Tensor {name} holds strings, which cannot be external data.")
    file, offset, length = folder.locate(message, needed)
    dtype, shape = DTYPES[message.data_type], tuple(message.dims)

    def fetch() -> np.ndarray:
        data = file.read(offset, length)
        if is_packed(message.data_type):
            return _unpacked(message, data.data, name)
        # A mapping holds a file descriptor, and small arrays are kept for good.
        return (data.copy() if length <= 2**20 else data).view(dtype).reshape(shape)

    return Tensor(dtype, shape, fetch, message)


def read_sparse_tensor(message: SparseTensorProto, storage: Storage, name: str) -> Tensor | None:
    values, indices = read_tensor(message.values, storage, name), read_tensor(message.indices, storage, name)
    shape = tuple(message.dims)
    if values is None or indices is None or values.dtype.kind == "O":
        return None
    if (
        min(shape, default=0) <= 0
        or len(shape) > _MAX_RANK
        or math.prod(shape) * values.dtype.itemsize > MAX_DENSE_BYTES
    ):
        return None

    def fetch() -> np.ndarray:
        dense = np.zeros(shape, values.dtype)
        try:
            if len(indices.shape) == 1:
                dense.reshape(-1)[indices.array] = values.array
            else:
                dense[tuple(indices.array.T)] = values.array
        except (IndexError, ValueError) as error:
            raise ModelError(f"Sparse tensor {name} cannot be decoded: {first_line(error)}") from None
        return dense

    return Tensor(values.dtype, shape, fetch, message)


def read_type(message: TypeProto, *, label_suffix: str = "?") -> ValueType:
    """Names of dimensions become labels with no identity, unless `label_suffix` is empty."""
    which = message.WhichOneof("value")
    if which != "tensor_type":
        return ValueType(opaque=message.SerializeToString()) if which else UNKNOWN
    tensor = message.tensor_type
    dtype = DTYPES.get(tensor.elem_type)
    if not tensor.HasField("shape"):
        return ValueType(dtype)
    return ValueType(dtype, tuple(_read_dim(dim, label_suffix) for dim in tensor.shape.dim))


def _read_dim(dim: onnx.TensorShapeProto.Dimension, label_suffix: str) -> Dim:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return dim.dim_value
    return f"{dim.dim_param}{label_suffix}" if dim.dim_param else "?"


@lru_cache(maxsize=4096)
def type_message(dtype: np.dtype | None, shape: tuple[Dim, ...] | None, opaque: bytes | None = None) -> TypeProto:
    """The result is shared: copy it before changing it."""
    if opaque is not None:
        return TypeProto.FromString(opaque)
    return TypeProto() if dtype is None else helper.make_tensor_type_proto(TYPE_CODES[dtype], shape)
