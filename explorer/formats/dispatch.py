"""Chooses the format of a model by its contents, and keeps it in that format."""

import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import onnx

from explorer.errors import ModelError
from explorer.formats.file_signatures import refuse_other_format
from explorer.formats.mixed import require_converted
from explorer.formats.onnx import files as onnx_files
from explorer.formats.onnx.reader import read_model
from explorer.formats.onnx.shared_data import owner_of
from explorer.formats.paths import output_path, unwritable
from explorer.ir import Graph
from explorer.wording import printable

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

_FORMAT_OF_SUFFIX = {".tflite": "tflite", ".circle": "circle"} | dict.fromkeys(onnx_files.SUFFIXES, "onnx")
FORMAT_TITLES = {"onnx": "ONNX", "tflite": "TFLite", "circle": "Circle"}
_FORMAT_OF_IDENTIFIER = {b"TFL3": "tflite", b"CIR0": "circle"}
_HEAD_BYTES = 512
_EXTRA_MODULES = ("ai_edge_litert", "circle_schema", "flatbuffers")


def read(source: Source) -> Graph:
    """A model given as bytes or as a message has no folder, so it can make us read no file."""
    if isinstance(source, onnx.ModelProto):
        model = onnx.ModelProto()
        model.CopyFrom(source)
        return read_model(model, {}, str(source.graph.name or "model"), None)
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
    flat_format = _FORMAT_OF_IDENTIFIER.get(head[4:8])
    if not flat_format:
        refuse_other_format(head, title)
    try:
        return flatbuffer_module("files").read(source, flat_format) if flat_format else _read_onnx(source)
    except ModelError as error:
        raise ModelError(printable(f"{title} cannot be opened. {error}")) from None


def _read_onnx(source: Path | bytes) -> Graph:
    """An ONNX model opens under any name. Otherwise the suffix says what the user took the file for."""
    named = _FORMAT_OF_SUFFIX.get(source.suffix.lower(), "onnx") if isinstance(source, Path) else "onnx"
    try:
        return onnx_files.read(source)
    except ModelError:
        if named == "onnx":
            raise
        raise ModelError(
            f"It lacks the mark that every {FORMAT_TITLES[named]} file has in bytes 4 to 7, so it is corrupt, "
            "encrypted or another kind of file."
        ) from None


def reread(graph: Graph) -> Graph:
    """A second graph of the model as its file has it."""
    source = graph.source
    if graph.format == "onnx":
        return read_model(source.model, source.raw_data, graph.name, source.folder)
    return flatbuffer_module("reader").read_model(source.model, source.appendix, graph.name)


def has_flatbuffer_extra() -> bool:
    return all(map(find_spec, _EXTRA_MODULES))


def flatbuffer_module(name: str) -> ModuleType:
    """A part of `formats.tflite`, which needs the extra."""
    if not has_flatbuffer_extra():
        raise ModelError('TFLite and Circle models need the extra `tflite`: pip install "rewrite-explorer[tflite]"')
    return import_module(f"explorer.formats.tflite.{name}")


def write(graph: Graph, target: str | os.PathLike[str]) -> Path:
    path = _model_path(graph, target)
    if graph.destination:
        require_converted(graph, FORMAT_TITLES[graph.destination])
    (onnx_files if graph.saved_format == "onnx" else flatbuffer_module("files")).write(graph, path)
    return path


def planned_files(graph: Graph, target: str | os.PathLike[str]) -> list[Path]:
    """What `write` would write, the model first. It refuses whatever `write` would refuse before it starts."""
    path = _model_path(graph, target)
    data_path = onnx_files.data_path(graph, path) if graph.saved_format == "onnx" else None
    return [path, data_path] if data_path else [path]


def require_no_weights(graph: Graph, path: Path) -> None:
    if owner := owner_of(path, graph.source.folder if graph.format == "onnx" else None):
        raise unwritable(path, f"it holds the weights of {owner}. Choose another name")


def _model_path(graph: Graph, target: str | os.PathLike[str]) -> Path:
    path = output_path(target)
    suffix, format = path.suffix.lower(), graph.saved_format
    if suffix == ".ort" or _FORMAT_OF_SUFFIX.get(suffix, format) != format:
        wanted = "onnxruntime's own format" if suffix == ".ort" else FORMAT_TITLES[_FORMAT_OF_SUFFIX[suffix]]
        fate = f"The model {'is converted to' if graph.destination else 'stays'} {FORMAT_TITLES[format]}"
        can_convert = graph.format == "onnx" and suffix in (".tflite", ".circle")
        other_way = f' To convert it to {wanted}, load it with target="{suffix[1:]}".' if can_convert else ""
        raise ModelError(f"The suffix {suffix} stands for {wanted}. {fate}, so save it as .{format}.{other_way}")
    require_no_weights(graph, path)
    return path
