"""ONNX models on disk, with external data beside them."""

from collections.abc import Iterable
from pathlib import Path

import onnx

from explorer.formats.atomic import replacing
from explorer.formats.onnx.external import DataFolder, open_files_at, write_external_data
from explorer.formats.onnx.reader import read_model
from explorer.formats.onnx.serialization import TEXT_FORMATS, parse_binary, parse_file, serialize
from explorer.formats.onnx.shared_data import data_path_for
from explorer.formats.onnx.writer import ModelWriter
from explorer.formats.paths import require_writable, unwritable
from explorer.ir import Graph

SUFFIXES = (".onnx", *TEXT_FORMATS)


def read(source: Path | bytes) -> Graph:
    if isinstance(source, bytes):
        return read_model(*parse_binary(memoryview(source)), "model.onnx", None)
    return read_model(*parse_file(source), source.name, DataFolder(source))


def data_path(graph: Graph, path: Path) -> Path | None:
    """Weights go beside the model if the original kept them there, or if they do not fit in one file."""
    if not ModelWriter(graph).needs_external_data:
        return None
    if path.name.encode(errors="replace").decode() != path.name:
        raise unwritable(path, "its name is not UTF-8, so the model could not refer to its weights by it")
    chosen = data_path_for(path, graph.source.folder)
    require_writable(chosen)
    return chosen


def write(graph: Graph, path: Path) -> None:
    writer, weights_path = ModelWriter(graph), data_path(graph, path)

    def contents(model: onnx.ModelProto) -> Iterable[bytes | memoryview]:
        return [serialize(writer.filled(model), path)] if path.suffix.lower() in TEXT_FORMATS else writer.encoded(model)

    if weights_path is None:
        with replacing(path) as (file,):
            file.writelines(contents(writer.hollow_model()))
        return
    with replacing(weights_path, path) as (data_file, file):
        model = writer.hollow_model(defer_weights=True)
        write_external_data(model, writer.deferred, graph.source.folder, data_file, weights_path.name)
        file.writelines(contents(model))
        for outgoing in open_files_at(weights_path):
            outgoing.keep_open()
