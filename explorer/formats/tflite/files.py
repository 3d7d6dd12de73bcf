"""Opening and saving TFLite and Circle files."""

import mmap
import sys
from pathlib import Path

from explorer.formats.atomic import replacing
from explorer.formats.tflite import container
from explorer.formats.tflite.converted import converted_model
from explorer.formats.tflite.reader import read_model
from explorer.formats.tflite.schema import schema_of
from explorer.formats.tflite.writer import model_table
from explorer.ir import Graph
from explorer.process import collector_paused

_MOST_BYTES_COPIED = 256 * 2**20
"""A larger file is mapped. A smaller one is copied, so that exporting over it cannot change an open model."""


def read(source: Path | bytes, format: str) -> Graph:
    data = source if isinstance(source, bytes) else _contents(source)
    with collector_paused():
        graph = read_model(*container.unpack(memoryview(data), schema_of(format)), f"model.{format}")
    if isinstance(source, Path):
        graph.name = source.name
    elif graph.main.source.table["name"] not in (None, b"", b"main"):
        graph.name = graph.main.name
    return graph


def _contents(path: Path) -> bytes | mmap.mmap:
    # Windows replaces no file that is mapped, so the model could not be saved over its source.
    if path.stat().st_size <= _MOST_BYTES_COPIED or sys.platform == "win32":
        return path.read_bytes()
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def write(graph: Graph, path: Path) -> None:
    with collector_paused(), replacing(path) as (file,):
        if graph.destination:
            schema = schema_of(graph.destination)
            container.pack(converted_model(graph, schema), schema, file)
        else:
            container.pack(model_table(graph), graph.source.schema, file, graph.source.appendix)
