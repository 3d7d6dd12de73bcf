"""A model's inputs from the files that users have: .npy, .npz, ONNX's .pb, and folders of them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from explorer.errors import ExplorerError, unknown_name
from explorer.formats.arrays import read_arrays
from explorer.ir import Graph, Value, ValueType
from explorer.wording import listed, printable

File = str | os.PathLike[str]
Inputs = Mapping[str, Any] | File | Sequence[File]

_NUMBERED = re.compile(r"input_(\d+)")
_ADVICE = 'Give named arrays, as NAME=FILE or saved with numpy.savez("inputs.npz", NAME=array).'


class _Found(NamedTuple):
    """`name` is that of the input which the data is meant for, if its file tells."""

    origin: str
    name: str | None
    data: Any


def read_inputs(given: Inputs, graph: Graph) -> Mapping[str, Any]:
    """The data for each input by name. Whether it is complete and of the right types is left to the caller."""
    reader = _Reader(graph)
    if isinstance(given, Mapping):
        return {
            name: reader.named(name, each).data if reader.is_file(name, each) else each for name, each in given.items()
        }
    return reader.assigned([found for name, path in input_files(given, graph) for found in reader.read(name, path)])


def input_files(given: File | Sequence[File], graph: Graph) -> list[tuple[str | None, Path]]:
    """Each file, with the input that the user gave it to as NAME=FILE."""
    entries = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(entries, list | tuple) or not all(isinstance(each, str | os.PathLike) for each in entries):
        raise ExplorerError(f"The inputs are a dict of arrays by name, or paths, not {type(given).__name__}.")
    names = [value.name for value in graph.main.inputs]
    return [
        (name, file)
        for name, path in (_split(os.fspath(each), names) for each in entries)
        for file in (_files_in(path) if name is None and os.path.isdir(path) else [path])
    ]


def _split(text: str, names: list[str]) -> tuple[str | None, Path]:
    """Names and paths may both hold an equals sign."""
    if not text:
        raise ExplorerError("The path of the inputs is empty.")
    if "=" not in text or os.path.exists(os.path.expanduser(text)):
        return None, Path(os.path.expanduser(text))
    name = max((each for each in names if text.startswith(f"{each}=")), key=len, default=text.partition("=")[0])
    path = os.path.expanduser(text[len(name) + 1 :])
    return (name, Path(path)) if name in names or os.path.exists(path) else (None, Path(text))


def _files_in(folder: Path) -> list[Path]:
    """Expected outputs lie beside the inputs in a test data set."""
    arrays = (each for each in folder.glob("*.npy") if not each.name.startswith((".", "output_")))
    if files := sorted(folder.glob("input_*.pb")) or sorted(arrays):
        return files
    data_sets = sorted(filter(Path.is_dir, folder.glob("test_data_set_*")))
    if len(data_sets) == 1:
        return _files_in(data_sets[0])
    if data_sets:
        raise ExplorerError(f"{folder} holds {len(data_sets)} sets of inputs. Choose one, such as {data_sets[0]}.")
    raise ExplorerError(f"{folder} holds no inputs, which would be input_0.pb and so on, or .npy files.")


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self._inputs = {value.name: value for value in graph.main.inputs}
        self._required = [value for value in graph.main.inputs if not value.producer.attributes.get("default")]
        self._outputs = {value.name for value in graph.main.outputs}

    def is_file(self, name: str, given: object) -> bool:
        """For an input that holds text, a string is the text itself."""
        value = self._inputs.get(name)
        holds_numbers = value is not None and value.dtype is not None and value.dtype.kind != "O"
        return isinstance(given, os.PathLike) or (isinstance(given, str) and holds_numbers)

    def named(self, name: str, file: File) -> _Found:
        if name not in self._inputs:
            raise unknown_name("input", name, self._inputs, printable(f"The inputs are {listed(self._inputs)}."))
        path = Path(os.path.expanduser(file))
        arrays = read_arrays(path, self._inputs[name].type)
        if name not in arrays and len(arrays) != 1:
            raise ExplorerError(printable(f"{path} holds {len(arrays)} arrays, and none of them is called {name}."))
        return _Found(str(path), name, arrays[name] if name in arrays else next(iter(arrays.values())))

    def read(self, name: str | None, path: Path) -> Iterator[_Found]:
        if name is not None:
            yield self.named(name, path)
            return
        implied = self._implied_by(path)
        arrays = read_arrays(path, implied.type if implied else None)
        for label, data in arrays.items():
            origin = f"{label} in {path}" if label else str(path)
            if label in self._inputs:
                yield _Found(origin, label, data)
            elif implied and len(arrays) == 1:  # Published test data often carries the names of an older export.
                yield _Found(origin, implied.name, data)
            elif label in self._outputs or path.stem.startswith("output_"):
                raise ExplorerError(printable(f"{origin} is an output of the model, not an input."))
            else:
                is_nameless = path.suffix.lower() == ".pb" or re.fullmatch(r"(arr_\d+)?", label)
                yield _Found(origin, None if is_nameless else label, data)

    def _implied_by(self, path: Path) -> Value | None:
        """input_1.pb is the second input without a default, even where Keras has called the first input_1."""
        numbered = _NUMBERED.fullmatch(path.stem)
        if path.stem in self._inputs and not (numbered and path.suffix.lower() == ".pb"):
            return self._inputs[path.stem]
        if numbered and path.suffix.lower() == ".pb" and int(numbered[1]) < len(self._required):
            return self._required[int(numbered[1])]
        return None

    def assigned(self, found: list[_Found]) -> dict[str, Any]:
        taken: dict[str, _Found] = {}
        left = [value for value in self._required if all(each.name != value.name for each in found)]
        for each in found:
            name = self._only_fit(each, left).name if each.name is None else each.name
            if name in taken:
                raise ExplorerError(printable(f"Both {taken[name].origin} and {each.origin} are for the input {name}."))
            taken[name] = each
        return {name: each.data for name, each in taken.items()}

    def _only_fit(self, found: _Found, left: list[Value]) -> Value:
        """The order of files is never taken for that of the inputs: a shell's wildcard sorts them by name."""
        array: np.ndarray = found.data
        given = ValueType(array.dtype, array.shape)
        fitting = [value for value in left if not value.type.opaque and not value.type.contradicts(given)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            problem = f"as {given} it could be {listed(fitting, 'or')}. {_ADVICE}"
        elif left:
            problem = f"as {given} it fits none: {listed(f'{value} is {value.type}' for value in left)}. {_ADVICE}"
        else:
            problem = "every input has its data already."
        raise ExplorerError(printable(f"{found.origin} names no input, and {problem}"))
