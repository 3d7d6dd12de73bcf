"""Which models need a file as their external data, so that saving one model breaks no other."""

import itertools
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from onnx import ModelProto, TensorProto

from explorer.errors import ModelError
from explorer.formats.onnx.external import DataFolder, open_files_at, stored_tensors
from explorer.formats.onnx.serialization import parse_file
from explorer.formats.paths import is_locked, is_same_file, replaces
from explorer.limits import MAX_MESSAGE_BYTES

# Every exporter writes the IR version first, in text too.
_MODEL_START = re.compile(rb"\x08.[\x12\x1a\x22\x28\x32\x3a\x42]|.*ir_?[vV]ersion", re.DOTALL)
_HEAD_BYTES = 4096
_NEVER_WEIGHTS = (".onnx", ".tflite", ".circle")
"""Saving over such a file, as is usual, reads no other model."""


def owner_of(path: Path, source: DataFolder | None) -> Path | None:
    """A model that keeps its weights in `path`: the source, another that is open, or one on disk nearby."""
    if open_files := open_files_at(path):
        return open_files[0].model_path
    if os.path.exists(path) and path.suffix.lower() not in _NEVER_WEIGHTS:
        return next(_models_reading(path, source), None)
    return None


def data_path_for(model_path: Path, source: DataFolder | None) -> Path:
    """NAME.data, or else the first of NAME.2.data, NAME.3.data and so on that can be replaced without harm."""
    endings = itertools.chain(["data"], (f"{number}.data" for number in itertools.count(2)))
    paths = (model_path.with_name(f"{model_path.name}.{ending}") for ending in endings)
    return next(path for path in paths if not os.path.exists(path) or _is_spare(path, model_path, source))


def _is_spare(data_path: Path, model_path: Path, source: DataFolder | None) -> bool:
    if not os.path.isfile(data_path) or _model_in(data_path) is not None:
        return False
    open_files = open_files_at(data_path)
    readers = itertools.chain((file.model_path for file in open_files), _models_reading(data_path, source))
    if not all(replaces(model_path, reader) for reader in readers):
        return False
    if not open_files:
        return not is_locked(data_path)
    with data_path.open("rb"):  # As it will be, so that the open models can still step back.
        return not is_locked(data_path)


def _models_reading(data_path: Path, source: DataFolder | None) -> Iterator[Path]:
    """Data lies in its model's folder or below, so models are sought beside it, one folder up and beside the source."""
    folder = data_path.parent.resolve()
    folders = [folder, folder.parent, *([source.model_path.parent.resolve()] if source else [])]
    for each in dict.fromkeys(folders):
        with suppress(OSError):
            for model_path in sorted(each.iterdir()):
                if any(is_same_file(data_path, needed) for needed in data_files_of(model_path)):
                    yield model_path


def data_files_of(model_path: Path) -> list[Path]:
    """The files that a model on disk names as its external data. Anything but an ONNX model names none."""
    model = _model_in(model_path, mentioning=b"location")
    if model is None:
        return []
    external = (tensor for tensor in stored_tensors(model) if tensor.data_location == TensorProto.EXTERNAL)
    locations = {entry.value for tensor in external for entry in tensor.external_data if entry.key == "location"}
    return sorted(model_path.parent / os.fsdecode(location) for location in locations)


def _model_in(path: Path, mentioning: bytes = b"") -> ModelProto | None:
    """A search for a word is far cheaper than parsing a model that holds its own weights."""
    with suppress(OSError, ModelError):
        if not path.is_file() or path.stat().st_size > MAX_MESSAGE_BYTES:
            return None
        with path.open("rb") as file:
            if not _MODEL_START.match(file.read(_HEAD_BYTES)):
                return None
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                if contents.find(mentioning) >= 0:
                    return parse_file(path)[0]
    return None
