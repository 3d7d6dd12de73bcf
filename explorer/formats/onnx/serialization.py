"""An ONNX model as the contents of a file: the binary format, or one of the three text formats."""

import mmap
import os
import warnings
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError
from onnx import numpy_helper, serialization

from explorer.errors import ModelError
from explorer.formats.onnx.external import stored_tensors
from explorer.formats.onnx.raw_data import RawData, cut_out
from explorer.formats.onnx.source_file import FileRange, SourceFile, may_stay_on_disk
from explorer.formats.paths import unwritable
from explorer.limits import MAX_MESSAGE_BYTES
from explorer.wording import byte_size, first_line

TEXT_FORMATS = {
    **dict.fromkeys((".textproto", ".txtpb", ".prototxt", ".pbtxt"), "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}
_TEXT_ERRORS = (text_format.ParseError, json_format.ParseError, onnx.parser.ParseError, ValueError, RuntimeError)


def parse_file(path: Path) -> tuple[onnx.ModelProto, RawData]:
    if path.stat().st_size > MAX_MESSAGE_BYTES:
        raise ModelError(f"An ONNX file holds at most 2 GiB, and this has {byte_size(path.stat().st_size)}.")
    if syntax := TEXT_FORMATS.get(path.suffix.lower()):
        return _parse_text(path, syntax), {}
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if not may_stay_on_disk(status):
            return parse_binary(np.fromfile(file, np.uint8).data)
        source = SourceFile(path, file.fileno(), status)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            rest, raw_data = cut_out(contents, lambda start, end: FileRange(source, start, end - start))
        source.require_unchanged()
        return _parsed(rest), raw_data


def parse_binary(data: memoryview) -> tuple[onnx.ModelProto, RawData]:
    data = data.toreadonly()
    rest, raw_data = cut_out(data, lambda start, end: data[start:end])
    return _parsed(rest), raw_data


def _parsed(encoded: bytes) -> onnx.ModelProto:
    try:
        return onnx.ModelProto.FromString(encoded)
    except DecodeError:
        # Every exporter writes the IR version first.
        if encoded[:1] == b"\x08":
            raise ModelError("It starts like an ONNX model but is truncated, corrupt or nested too deeply.") from None
        raise ModelError("It is not an ONNX, TFLite or Circle model.") from None


def _parse_text(path: Path, syntax: str) -> onnx.ModelProto:
    try:
        text = path.read_text(encoding="utf-8-sig")
        with warnings.catch_warnings(action="ignore"):
            return serialization.registry.get(syntax).deserialize_proto(text, onnx.ModelProto())
    except UnicodeDecodeError:
        raise ModelError(f"Its suffix says that it is text ({syntax}), but it is not UTF-8.") from None
    except _TEXT_ERRORS as error:
        raise ModelError(f"It is not a model in ONNX's {syntax} format: {first_line(error)}") from None


def serialize(model: onnx.ModelProto, path: Path) -> bytes:
    syntax = TEXT_FORMATS.get(path.suffix.lower(), "protobuf")
    try:
        with warnings.catch_warnings(action="ignore"):
            contents = serialization.registry.get(syntax).serialize_proto(model)
    except (EncodeError, ValueError) as error:
        raise unwritable(path, first_line(error).rstrip(".")) from None
    if syntax == "onnxtxt" and not _keeps_its_tensors(model, contents.decode()):
        raise unwritable(path, "ONNX's text syntax cannot hold this model in full. Save it as .onnx or .textproto")
    return contents


def _keeps_its_tensors(model: onnx.ModelProto, text: str) -> bool:
    """ONNX's printer silently leaves out sparse tensors, and the numbers of some types."""
    try:
        return _held_numbers(onnx.parser.parse_model(text)) == _held_numbers(model)
    except _TEXT_ERRORS:
        return False


def _held_numbers(model: onnx.ModelProto) -> list[object]:
    held = (each for each in stored_tensors(model) if each.data_type and each.data_location != each.EXTERNAL)
    arrays = map(numpy_helper.to_array, held)
    return [array.tolist() if array.dtype.kind == "O" else array.tobytes() for array in arrays]
