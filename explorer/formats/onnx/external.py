"""Weights kept in files beside the model: found safely, mapped on demand, and streamed out again."""

import os
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import BinaryIO, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from explorer.errors import ModelError
from explorer.formats.file_watch import FileWatch
from explorer.ir import Tensor
from explorer.wording import byte_size

_ALIGNMENT = 4096
_COPY_BYTES = 32 * 2**20


class DataFile:
    """Each read maps its own range, so that pages leave memory as soon as the array does."""

    def __init__(self, path: Path, model_path: Path) -> None:
        self.path = path
        self.model_path = model_path
        self.size = path.stat().st_size
        self._identity = _identity(path)
        self._watch = FileWatch(path, path.stat())
        self._kept_open: BinaryIO | None = None
        _open_files.add(self)

    def is_at(self, path: Path) -> bool:
        """Whether `path` is the file that was opened, by any name, and has not changed since."""
        return os.path.exists(path) and _identity(path) == self._identity

    def keep_open(self) -> None:
        """Go on reading the present contents after the file has been replaced."""
        if self._kept_open is None:
            self._kept_open = self.path.open("rb")
            weakref.finalize(self, self._kept_open.close)

    def read(self, offset: int, length: int) -> np.ndarray:
        if not self._kept_open:
            if not self.is_at(self.path):
                raise self._watch.complaint()
            self._watch.require_unchanged(self.path.stat())
        if not length:
            return np.empty(0, np.uint8)
        return np.asarray(np.memmap(self._kept_open or self.path, np.uint8, "r", offset, (length,)))


_open_files: weakref.WeakSet[DataFile] = weakref.WeakSet()


def open_files_at(path: Path) -> list[DataFile]:
    """One for each model in this process that reads its weights from `path`."""
    return [file for file in _open_files if file.is_at(path)]


def _identity(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class Extent(NamedTuple):
    file: DataFile
    offset: int
    length: int


class DataFolder:
    """The only place from which a model may take external data."""

    def __init__(self, model_path: Path) -> None:
        self.model_path = model_path.absolute()
        self.files: dict[str, DataFile] = {}

    def locate(self, message: TensorProto, needed: int) -> Extent:
        entries = {entry.key: entry.value for entry in message.external_data}
        location = entries.get("location", "")
        if location not in self.files:
            self.files[location] = DataFile(self._resolve(location, message.name), self.model_path)
        file = self.files[location]
        try:
            offset, length = int(entries.get("offset", 0)), int(entries.get("length", needed))
        except ValueError:
            offset = length = -1
        if offset < 0 or length < needed:
            raise ModelError(
                f"Tensor {message.name} needs {byte_size(needed)} of external data, but its offset "
                f"({entries.get('offset', 0)}) and length ({entries.get('length')}) do not give that."
            )
        if offset + length > file.size:
            raise ModelError(
                f"The external data file {location} is too short: it has {file.size:,} bytes, "
                f"and tensor {message.name} ends at byte {offset + length:,}."
            )
        return Extent(file, offset, needed)

    def _resolve(self, location: str, tensor_name: str) -> Path:
        folder = self.model_path.parent
        outside = ModelError(f"Tensor {tensor_name} keeps its external data in {location}, outside the model's folder.")
        if not isinstance(location, str) or not location or "\0" in location:
            raise ModelError(f"Tensor {tensor_name} has external data but names no file for it.")
        if PureWindowsPath(location).anchor or PurePosixPath(os.path.normpath(location)).parts[:1] == ("..",):
            raise outside
        path = Path(os.path.realpath(folder / location))
        # A Hugging Face cache links the model and its data into one folder of blobs.
        if not (path.is_relative_to(folder.resolve()) or path.parent == self.model_path.resolve().parent):
            raise outside
        if not path.is_file():
            raise ModelError(f"The external data file {location} is missing. It belongs in {folder}.")
        return path


def stored_tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    yield from _graph_tensors(model.graph)
    for function in model.functions:
        yield from _attribute_tensors(function.node)


def _graph_tensors(graph: onnx.GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    for sparse in graph.sparse_initializer:
        yield from (sparse.values, sparse.indices)
    yield from _attribute_tensors(graph.node)


def _attribute_tensors(nodes: Iterable[onnx.NodeProto]) -> Iterator[TensorProto]:
    for attribute in (attribute for node in nodes for attribute in node.attribute):
        yield from (attribute.t, attribute.sparse_tensor.values, attribute.sparse_tensor.indices, *attribute.tensors)
        for body in (attribute.g, *attribute.graphs):
            yield from _graph_tensors(body)


def raw_size(message: TensorProto) -> int:
    """How many bytes a tensor of this type and shape takes; narrow types are packed."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(message.data_type)
    bits = _PACKED_BITS.get(message.data_type, 8 * dtype.itemsize)
    count = 1
    for length in message.dims:
        count *= length
    return (count * bits + 7) // 8


_PACKED_BITS = {
    number: bits
    for name, number in TensorProto.DataType.items()
    for prefix, bits in (("INT4", 4), ("FLOAT4", 4), ("INT2", 2), ("FLOAT6", 6))
    if name.removeprefix("U").startswith(prefix)
}


def is_packed(data_type: int) -> bool:
    return data_type in _PACKED_BITS


def write_external_data(
    model: onnx.ModelProto,
    deferred: list[tuple[TensorProto, Tensor]],
    folder: DataFolder | None,
    file: BinaryIO,
    location: str,
) -> None:
    """Stream into `file` the data that was external before and that of `deferred`, and point the model at it."""

    def append(message: TensorProto, chunks: Iterable[np.ndarray | bytes]) -> None:
        offset = file.tell() + -file.tell() % _ALIGNMENT
        file.write(bytes(offset - file.tell()))
        for chunk in chunks:
            file.write(chunk if isinstance(chunk, bytes) else chunk.data)
        message.data_location = TensorProto.EXTERNAL
        del message.external_data[:]
        for key, value in (("location", location), ("offset", offset), ("length", file.tell() - offset)):
            message.external_data.add(key=key, value=str(value))

    for message in stored_tensors(model):
        if folder and message.data_location == TensorProto.EXTERNAL:
            source, start, length = folder.locate(message, raw_size(message))
            steps = range(0, length, _COPY_BYTES)
            append(message, (source.read(start + at, min(_COPY_BYTES, length - at)) for at in steps))
    for message, tensor in deferred:
        if is_packed(message.data_type):
            append(message, [numpy_helper.from_array(tensor.array).raw_data])
        else:
            append(message, [np.ascontiguousarray(tensor.peek()).reshape(-1).view(np.uint8)])
