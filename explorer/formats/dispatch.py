"""Chooses the format of a model by its contents, and keeps it in that format."""

from __future__ import annotations

import os
from pathlib import Path

import onnx

from explorer.errors import ModelError
from explorer.formats.impostors import refuse_impostor
from explorer.formats.onnx import files as onnx_files
from explorer.formats.onnx.reader import read_model
from explorer.ir import Graph
from explorer.wording import printable

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

_FORMAT_OF_SUFFIX = {".tflite": "tflite", ".circle": "circle"} | dict.fromkeys(onnx_files.SUFFIXES, "onnx")
FORMAT_TITLES = {"onnx": "ONNX", "tflite": "TFLite", "circle": "Circle"}
_HEAD_BYTES = 512


def read(source: Source) -> Graph:
    """A model given as bytes or as a message has no folder, so it can make us read no file."""
    if isinstance(source, onnx.ModelProto):
        model = onnx.ModelProto()
        model.CopyFrom(source)
        return read_model(model, source.graph.name or "model", None)
    if isinstance(source, bytes):
        return _read(source, source[:_HEAD_BYTES], "The file")
    if not isinstance(source, str | os.PathLike):
        raise ModelError(f"A model is a path, bytes or an onnx.ModelProto, not {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if path.exists() and not path.is_file():
            raise ModelError(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}, not a model.")
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        return _read(path, head, str(path))
    except FileNotFoundError:
        raise ModelError(f"There is no file at {path}.") from None
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from None


def _read(source: Path | bytes, head: bytes, title: str) -> Graph:
    refuse_impostor(head, title)
    try:
        return onnx_files.read(source)
    except ModelError as error:
        raise ModelError(printable(f"{title} cannot be opened. {error}")) from None


def write(graph: Graph, target: str | os.PathLike[str]) -> Path:
    path = Path(target).expanduser()
    wanted = _FORMAT_OF_SUFFIX.get(path.suffix.lower(), graph.format)
    if wanted != graph.format:
        raise ModelError(
            f"This is {'an' if graph.format == 'onnx' else 'a'} {FORMAT_TITLES[graph.format]} model, and Rewrite "
            f"Explorer does not convert it to {FORMAT_TITLES[wanted]}. Save it as .{graph.format}."
        )
    onnx_files.write(graph, path)
    return path
