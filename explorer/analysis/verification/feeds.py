"""Inputs for a whole model: the user's, checked, or guesses at what the model accepts."""

from __future__ import annotations

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from explorer.analysis.verification.program import Arrays
from explorer.analysis.verification.seeding import MOST_ELEMENTS, seeded_array
from explorer.errors import ExplorerError, unknown_name
from explorer.formats.onnx.tensors import DTYPES, read_type
from explorer.ir import Graph, Shape, Value, ValueType, is_float, shape_text
from explorer.ir.types import dim_text
from explorer.wording import first_line, listed, printable


class _Guess(NamedTuple):
    """`lengths` go to the open axes of each input in turn. `lone` is for an input's only open axis, if an inner one."""

    batch: int
    lengths: tuple[int, ...]
    lone: int | None = None
    integer: int | None = None


# Unequal lengths and a batch of two come first, since they expose mistakes that a square or a 1 would hide.
_GUESSES = (
    _Guess(2, (64, 96)),
    _Guess(1, (64, 96)),
    _Guess(2, (576,), lone=2),
    _Guess(1, (512,), lone=1),
    _Guess(2, (3, 64, 96)),
    _Guess(1, (224,)),
    _Guess(1, (3, 224, 224)),
    _Guess(2, (8,), integer=2),
    _Guess(1, (1, 64, 96)),
    _Guess(1, (16000,), lone=1),
    _Guess(1, (1,), integer=1),
    _Guess(1, (1,), integer=0),
)
_SHORT_TEXT = _Guess(2, (12,))
_MOST_TRIES = 24
_LARGEST_BATCH = 16
_NUMBER = re.compile(r"\b[1-9]\d{0,3}\b")
_SAMPLE_RATE = re.compile(r"(^|_)(sr|rate)($|_)")
_LENGTH = re.compile(r"len(s|gths?)?($|_)")


def is_required(value: Value) -> bool:
    return not value.producer.attributes.get("default")


def checked_feeds(graph: Graph, given: Mapping[str, Any]) -> Arrays:
    """Lists and numbers take the input's type. An array must have it already, as it must for a runtime."""
    if not isinstance(given, Mapping):
        raise ExplorerError(f"The inputs are a dict of arrays by name, not {type(given).__name__}.")
    inputs = {value.name: value for value in graph.main.inputs}
    for name in given:
        if name not in inputs:
            raise unknown_name("input", str(name), inputs, printable(f"The inputs are {listed(inputs) or 'none'}."))
    if missing := [repr(value) for name, value in inputs.items() if name not in given and is_required(value)]:
        raise ExplorerError(f"The model also needs {listed(missing, most=8)}. Give every input, or none.")
    return {name: each if inputs[name].type.opaque else _checked(inputs[name], each) for name, each in given.items()}


def _checked(value: Value, given: Any) -> np.ndarray:
    needs = printable(f"The input {value} is {value.type}")
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ExplorerError(f"{needs}, and what was given is no array: {first_line(error)}") from None
    if array.dtype.kind == "U":
        array = array.astype(object)
    elif value.dtype is not None and isinstance(given, list | tuple | int | float) and array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = array.astype(value.dtype)
        array = converted if is_float(value.dtype) or np.array_equal(converted, array) else array
    if value.dtype is not None and array.dtype != value.dtype:
        raise ExplorerError(f"{needs}, and the array given is {array.dtype}. Convert it with astype.")
    if value.type.contradicts(ValueType(array.dtype, array.shape)):
        raise ExplorerError(f"{needs}, and the array given has shape {shape_text(array.shape)}.")
    return array


def guessed_feeds(graph: Graph, shapes: Mapping[str, Sequence[int]], complaints: Sequence[str]) -> Iterator[Arrays]:
    """Seeded inputs, the most telling first. An input with a default keeps it.

    The caller adds to `complaints` what the runtime says of each, since that often names the length it wants.
    """
    inputs = [value for value in graph.main.inputs if is_required(value)]
    has_integers = any(value.dtype is not None and value.dtype.kind == "i" for value in inputs)
    tried: set[tuple[object, ...]] = set()
    reads_text = any(value.dtype in (np.int32, np.int64) and value.rank == 2 for value in inputs)
    is_text_only = reads_text and all((value.rank or 0) < 4 for value in inputs)
    for guess in itertools.chain([_SHORT_TEXT] * is_text_only, _guesses(complaints)):
        labelled: dict[str, int] = {}
        sized = {v: tuple(shapes[v.name]) if v.name in shapes else _sized(v.shape, guess, labelled) for v in inputs}
        key = (*sized.values(), has_integers and guess.integer)
        if key not in tried and len(tried) < _MOST_TRIES and sum(map(math.prod, sized.values())) <= MOST_ELEMENTS:
            tried.add(key)
            random = np.random.default_rng(0)
            yield {value.name: _guessed(value, shape, guess, random) for value, shape in sized.items()}


def _guesses(complaints: Sequence[str]) -> Iterator[_Guess]:
    yield from _GUESSES
    numbers = Counter(int(number) for each in complaints for number in set(_NUMBER.findall(each)))
    named = [number for number, _ in numbers.most_common(4)]
    yield from (_Guess(batch, (length,)) for length in named for batch in (1, length) if batch <= _LARGEST_BATCH)
    yield from (_Guess(1, pair) for pair in itertools.permutations(named, 2))


def _sized(shape: Shape | None, guess: _Guess, labelled: dict[str, int]) -> tuple[int, ...]:
    """Axes that the file gives one name get one length."""
    if shape is None:
        return guess.batch, *guess.lengths
    open_axes = [axis for axis, dim in enumerate(shape) if isinstance(dim, str)]
    lengths, result = list(guess.lengths), []
    for axis, dim in enumerate(shape):
        label = dim_text(dim)
        if isinstance(dim, int):
            length = dim
        elif axis == 0 or "batch" in label.lower():
            length = guess.batch
        elif guess.lone and open_axes == [axis] and axis < len(shape) - 1:
            length = guess.lone
        else:
            length = lengths.pop(0) if len(lengths) > 1 else lengths[0]
        result.append(length if label == "?" else labelled.setdefault(label, length))
    return tuple(result)


def _guessed(value: Value, shape: tuple[int, ...], guess: _Guess, random: np.random.Generator) -> Any:
    if value.type.opaque:
        return _container(onnx.TypeProto.FromString(value.type.opaque), guess, random)
    dtype, name = value.dtype or np.dtype(np.float32), value.name.lower()
    if is_float(dtype) and len(shape) <= 1 and math.prod(shape) <= 4:
        return random.uniform(0.5, 1, shape).astype(dtype)  # Settings, such as a temperature or a speed.
    if "mask" in name and dtype.kind in "fiub":
        return np.ones(shape, dtype)
    if dtype.kind not in "iu" or dtype.itemsize < 4:
        return seeded_array(dtype, shape, 1, random)
    if _SAMPLE_RATE.search(name):
        return np.full(shape, 16000, dtype)
    if _LENGTH.search(name):
        return np.full(shape, guess.lengths[0], dtype)
    if guess.integer is not None:
        return np.full(shape, guess.integer, dtype)
    rows = _table_rows(value)
    return np.asarray(random.integers(0, rows, shape) if rows else random.integers(1, 4, shape), dtype)


def _table_rows(indices: Value, depth: int = 3) -> int | None:
    """The length of the shortest table that `indices` look things up in, such as a vocabulary."""
    found = []
    for use in indices.uses:
        if use.kind in ("Gather", "GATHER") and use.inputs[1] is indices and use.inputs[0].shape:
            found.append(use.inputs[0].shape[use.attributes.get("axis", 0)])
        elif depth and use.kind in ("Reshape", "Cast", "Squeeze", "Unsqueeze", "Identity") and use.inputs[0] is indices:
            found.append(_table_rows(use.output, depth - 1) or 0)
    return min((rows for rows in found if isinstance(rows, int) and rows), default=None)


def _container(message: onnx.TypeProto, guess: _Guess, random: np.random.Generator) -> Any:
    match message.WhichOneof("value"):
        case "sequence_type":
            return [_container(message.sequence_type.elem_type, guess, random) for _ in range(3)]
        case "optional_type":
            return _container(message.optional_type.elem_type, guess, random)
        case "map_type":
            keys = "abc" if DTYPES[message.map_type.key_type].kind == "O" else range(3)
            held = read_type(message.map_type.value_type).dtype or np.dtype(np.float32)
            return dict(zip(keys, seeded_array(held, (3,), 1, random).tolist(), strict=True))
    tensor = read_type(message)
    return seeded_array(tensor.dtype or np.dtype(np.float32), _sized(tensor.shape, guess, {}), 1, random)
