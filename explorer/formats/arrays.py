"""Files of arrays: numpy's .npy and .npz, and ONNX's .pb. None of them can run code or have another file read."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from explorer.errors import ExplorerError
from explorer.formats.onnx.tensors import Storage, read_tensor
from explorer.ir import ValueType
from explorer.wording import first_line, printable

_CONTAINERS: dict[str | None, Any] = {
    "sequence_type": onnx.SequenceProto,
    "optional_type": onnx.OptionalProto,
    "map_type": onnx.MapProto,
}
_PICKLED = (
    "it holds pickled Python objects, and reading those could run code. Save plain arrays, as in "
    'numpy.savez("inputs.npz", NAME=array), with dtype=str for text'
)


def read_arrays(path: Path, expected: ValueType | None) -> dict[str, Any]:
    """By the names that the file gives them, which may be empty. A .pb file does not say if it holds a sequence."""
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is a folder" if path.is_dir() else "it is no plain file")
        with path.open("rb") as file:
            head = file.read(6)
        if head == b"\x93NUMPY":
            return {"": _plain(np.load(path, allow_pickle=False))}
        if head.startswith(b"PK"):
            return _read_archive(path)
        if path.suffix.lower() == ".pb":
            return _read_message(path.read_bytes(), expected)
        raise ValueError(_PICKLED if head.startswith(b"\x80") else "it is not an .npz, .npy or .pb file")
    except OSError as error:
        cause = error.strerror or first_line(error)
    except DecodeError:
        cause = "it is cut short, or holds no ONNX tensor"
    except Exception as error:  # zipfile, zlib and numpy's header parser each have errors of their own.
        cause = _PICKLED if "allow_pickle" in str(error) else first_line(error).rstrip(".")
    raise ExplorerError(printable(f"{path} cannot be read: {cause}."))


def _read_archive(path: Path) -> dict[str, np.ndarray]:
    if not zipfile.is_zipfile(path):
        raise ValueError("it is cut short")
    with np.load(path, allow_pickle=False) as archive:
        members = dict(archive)
    if not all(isinstance(each, np.ndarray) for each in members.values()):
        raise ValueError("it is a zip archive, such as a PyTorch file, but not one of named arrays from numpy.savez")
    return {name: _plain(array) for name, array in members.items()}


def _plain(array: np.ndarray) -> np.ndarray:
    """As a runtime takes it: in this machine's byte order, row by row, and with text as Python strings."""
    if array.dtype.kind == "S":
        array = np.asarray(np.char.decode(array, "utf-8"))
    return array.astype(object if array.dtype.kind == "U" else array.dtype.newbyteorder("="), order="C", copy=False)


def _read_message(data: bytes, expected: ValueType | None) -> dict[str, Any]:
    kind = onnx.TypeProto.FromString(expected.opaque).WhichOneof("value") if expected and expected.opaque else None
    message = _CONTAINERS.get(kind, onnx.TensorProto).FromString(data)
    return {message.name: _contents(message)}


def _contents(message: Any) -> Any:
    match message:
        case onnx.SequenceProto():
            return [_contents(each) for each in (*message.tensor_values, *message.sequence_values, *message.map_values)]
        case onnx.OptionalProto():
            held = [field for field in ("tensor_value", "sequence_value", "map_value") if message.HasField(field)]
            return _contents(getattr(message, held[0])) if held else None
        case onnx.MapProto():
            keys = message.keys or [key.decode() for key in message.string_keys]
            return {key: value.item() for key, value in zip(keys, _contents(message.values), strict=True)}
    if message.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError("its tensor keeps its data in another file")
    tensor = read_tensor(message, Storage(), message.name or "in it") if message.data_type > 0 else None
    if tensor is None:
        raise ValueError("it holds no ONNX tensor")
    return tensor.array
