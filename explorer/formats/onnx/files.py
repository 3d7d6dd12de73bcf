"""ONNX models on disk: the binary format, the three text formats, and external data beside them."""

from __future__ import annotations

import warnings
from pathlib import Path

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError
from onnx import serialization

from explorer.errors import ModelError
from explorer.formats.atomic import replacing
from explorer.formats.onnx.external import DataFolder, write_external_data
from explorer.formats.onnx.reader import OnnxSource, read_model
from explorer.formats.onnx.writer import ModelWriter
from explorer.ir import Graph
from explorer.limits import MAX_MESSAGE_BYTES
from explorer.wording import byte_size, first_line

_TEXT_FORMATS = {
    **dict.fromkeys((".textproto", ".txtpb", ".prototxt", ".pbtxt"), "textproto"),
    **dict.fromkeys((".json", ".onnxjson"), "json"),
    **dict.fromkeys((".onnxtxt", ".onnxtext"), "onnxtxt"),
}
SUFFIXES = (".onnx", *_TEXT_FORMATS)
_TEXT_ERRORS = (text_format.ParseError, json_format.ParseError, onnx.parser.ParseError, ValueError, RuntimeError)


def read(source: Path | bytes) -> Graph:
    if isinstance(source, bytes):
        return read_model(_parse_binary(source), "model.onnx", None)
    if source.stat().st_size > MAX_MESSAGE_BYTES:
        raise ModelError(f"An ONNX file holds at most 2 GiB, and this has {byte_size(source.stat().st_size)}.")
    syntax = _TEXT_FORMATS.get(source.suffix.lower())
    model = _parse_text(source, syntax) if syntax else _parse_binary(source.read_bytes())
    return read_model(model, source.name, DataFolder(source))


def _parse_binary(data: bytes) -> onnx.ModelProto:
    try:
        return onnx.ModelProto.FromString(data)
    except DecodeError:
        # Every exporter writes the IR version first.
        if data[:1] == b"\x08":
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


def write(graph: Graph, path: Path) -> None:
    """Weights go beside the model if the original kept them there, or if they do not fit in one file."""
    source: OnnxSource = graph.source
    writer = ModelWriter(graph)
    if not writer.needs_external_data:
        with replacing(path) as (file,):
            is_text = path.suffix.lower() in _TEXT_FORMATS
            file.writelines([_serialize(writer.model(), path)] if is_text else writer.pieces())
        return
    data_path = path.with_name(f"{path.name}.data")
    if source.folder:
        data_path = source.folder.make_way(path, data_path)
    with replacing(data_path, path) as (data_file, file):
        model = writer.model(defer_weights=True)
        write_external_data(model, writer.deferred, source.folder, data_file, data_path.name)
        file.write(_serialize(model, path))


def _serialize(model: onnx.ModelProto, path: Path) -> bytes:
    syntax = _TEXT_FORMATS.get(path.suffix.lower(), "protobuf")
    try:
        with warnings.catch_warnings(action="ignore"):
            return serialization.registry.get(syntax).serialize_proto(model)
    except (EncodeError, ValueError) as error:
        raise ModelError(f"{path} cannot be written: {first_line(error)}") from None
