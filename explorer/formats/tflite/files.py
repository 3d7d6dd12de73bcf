"""Opening and saving TFLite and Circle files."""

import mmap
import shutil
import tempfile
from pathlib import Path

from explorer.errors import ModelError
from explorer.formats.atomic import replacing
from explorer.formats.tflite import container
from explorer.formats.tflite.converted import converted_model
from explorer.formats.tflite.reader import read_model
from explorer.formats.tflite.schema import schema_of
from explorer.formats.tflite.writer import model_table
from explorer.ir import Graph
from explorer.process import collector_paused

_MOST_BYTES_IN_MEMORY = 256 * 2**20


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
    """Always a copy, so that exporting over the file cannot change an open model. A large one lies on disk."""
    if path.stat().st_size <= _MOST_BYTES_IN_MEMORY:
        return path.read_bytes()
    with path.open("rb") as file:
        try:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                copy.flush()
                return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            place = f"{tempfile.gettempdir()} (set TMPDIR for another folder)"
            raise ModelError(f"A file this large is read from a copy in {place}: {error.strerror}.") from None


def write(graph: Graph, path: Path) -> None:
    with collector_paused(), replacing(path) as (file,):
        if graph.destination:
            schema = schema_of(graph.destination)
            container.pack(converted_model(graph, schema), schema, file)
        else:
            container.pack(model_table(graph), graph.source.schema, file, graph.source.appendix)
