"""Inputs for a whole model: the user's, checked, or guesses at what the model accepts."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import onnx

from explorer.analysis.verification.probes import table_rows
from explorer.analysis.verification.seeding import MOST_ELEMENTS, seeded_array
from explorer.errors import ExplorerError, unknown_name
from explorer.formats.onnx.tensors import DTYPES, read_type
from explorer.ir import Graph, Shape, Value, ValueType, is_float, shape_text
from explorer.ir.types import ANY_LENGTH, dim_text
from explorer.ops.onnx.graph_inputs import InputShapes
from explorer.ops.runtime import Arrays
from explorer.wording import first_line, listed, printable


class _Guess(NamedTuple):
    """`lengths` go to the open axes of each input in turn. `lone` is for an input's only open axis, if an inner one.

    With `past`, the model is taken for a decoder: its caches are that long, and the input `mask` covers them too.
    """

    batch: int
    lengths: tuple[int, ...]
    lone: int | None = None
    integer: int | None = None
    past: int = 0
    mask: str = ""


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
_MOST_CHOSEN = 2**18
"""For the product of an input's open lengths. What suits two open axes would make gigabytes of four."""
_LARGEST_BATCH = 16
_NUMBER = re.compile(r"\b[1-9]\d{0,3}\b")
_SAMPLE_RATE = re.compile(r"(^|_)(sr|rate)($|_)")
_CACHE = re.compile(r"past|cache")
_NO_CACHE = re.compile(r"mask|embed|pixel|image")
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
    feeds = {name: each if inputs[name].type.opaque else _checked(inputs[name], each) for name, each in given.items()}
    _require_named_lengths(inputs, feeds)
    return feeds


def _require_named_lengths(inputs: Mapping[str, Value], feeds: Arrays) -> None:
    """Only `input_shapes` gives two axes one symbol, and steps rely on it."""
    seen: dict[str, tuple[str, int]] = {}
    for name, array in feeds.items():
        for dim, length in zip(inputs[name].shape or (), getattr(array, "shape", ()), strict=False):
            if isinstance(dim, str) and (first := seen.setdefault(dim, (name, length)))[1] != length:
                reason = f"The length {dim_text(dim)} is {first[1]} in {first[0]} and {length} in {name}."
                raise ExplorerError(printable(f"{reason} The model was loaded with one name for both."))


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


def guessed_feeds(graph: Graph, shapes: InputShapes, complaints: Sequence[str]) -> Iterator[Arrays]:
    """Seeded inputs, the most telling first. An input with a default keeps it.

    The caller adds to `complaints` what the runtime says of each, since that often names the length it wants.
    """
    inputs = [value for value in graph.main.inputs if is_required(value)]
    has_integers = any(value.dtype is not None and value.dtype.kind == "i" for value in inputs)
    tried: set[tuple[object, ...]] = set()
    reads_text = any(value.dtype in (np.int32, np.int64) and value.rank == 2 for value in inputs)
    is_text_only = reads_text and all((value.rank or 0) < 4 for value in inputs)
    texts = [_SHORT_TEXT] if is_text_only else []
    decoders = list(_decoder_guesses(inputs))
    first = [*decoders, *texts] if any(_CACHE.search(value.name.lower()) for value in inputs) else [*texts, *decoders]
    for guess in itertools.chain(first, _guesses(complaints)):
        sized = _sized_inputs(inputs, shapes, guess)
        key = (*sized.values(), has_integers and guess.integer)
        if any(chosen_size(_as_asked(v, shapes), shape) > _MOST_CHOSEN for v, shape in sized.items()):
            continue
        if key not in tried and len(tried) < _MOST_TRIES and sum(map(math.prod, sized.values())) <= MOST_ELEMENTS:
            tried.add(key)
            random = np.random.default_rng(0)
            yield {value.name: _guessed(value, shape, guess, random) for value, shape in sized.items()}


def chosen_size(value: Value, shape: tuple[int, ...]) -> int:
    """The product of the lengths that the input leaves open."""
    dims = itertools.zip_longest(value.shape or (), shape)
    return math.prod(length for dim, length in dims if not isinstance(dim, int))


def _decoder_guesses(inputs: Sequence[Value]) -> Iterator[_Guess]:
    """For a model with caches. Any other input with an open last axis may be the mask, and its name says which is."""
    caches = [value for value in inputs if _is_cache(value)]
    others = [value for value in inputs if value not in caches and value.shape]
    has_tokens = any(value.dtype in (np.int32, np.int64) for value in others)
    if not caches or not (has_tokens or any(_CACHE.search(value.name.lower()) for value in caches)):
        return
    masks = [
        value.name for value in others if value.shape and isinstance(value.shape[-1], str) and len(value.shape) > 1
    ]
    named = [name for name in masks if "mask" in name.lower()]
    for batch, tokens in ((2, 3), (1, 3), (1, 1)):
        yield from (_Guess(batch, (tokens,), past=5, mask=name) for name in [*(named or masks[::-1])[:2], ""])


def _is_cache(value: Value) -> bool:
    shape = value.shape or ()
    has_open_length = any(isinstance(dim, str) for dim in shape[1:-1])
    return is_float(value.dtype) and has_open_length and not _NO_CACHE.search(value.name.lower())


def _as_asked(value: Value, shapes: InputShapes) -> Value:
    """A stand-in for an input, with the numbers that `input_shapes` gives it."""
    if value.name not in shapes:
        return value
    pairs = itertools.zip_longest(value.shape or (), shapes[value.name], fillvalue=ANY_LENGTH)
    shape = tuple(int(asked) if isinstance(asked, Integral) and asked != -1 else dim for dim, asked in pairs)
    return Value(value.name, value.type._replace(shape=shape))


def _sized_inputs(inputs: Sequence[Value], shapes: InputShapes, guess: _Guess) -> dict[Value, tuple[int, ...]]:
    """A number that is asked for also goes to the axes that the file names alike. A name keeps its first length."""
    asked = {value: _as_asked(value, shapes) for value in inputs}
    pairs = (pair for v in inputs for pair in zip(v.shape or (), asked[v].shape or (), strict=False))
    labelled = {dim_text(old): new for old, new in pairs if isinstance(old, str) and isinstance(new, int)}
    named: dict[str, int] = {}
    sized = {}
    for value in inputs:
        lengths = list(_sized_input(asked[value], guess, labelled))
        for axis, length in enumerate(shapes.get(value.name, ())):
            if isinstance(length, str):
                lengths[axis] = named.setdefault(length, lengths[axis])
            elif length is not None and length != -1:
                lengths[axis] = int(length)
        sized[value] = tuple(lengths)
    return sized


def _sized_input(value: Value, guess: _Guess, labelled: dict[str, int]) -> tuple[int, ...]:
    if guess.past and _is_cache(value):
        return _sized(value.shape, guess._replace(lengths=(guess.past,)), labelled)
    shape = _sized(value.shape, guess, labelled)
    return (*shape[:-1], guess.past + guess.lengths[0]) if value.name == guess.mask else shape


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
    rows = table_rows(value)
    return np.asarray(random.integers(0, rows, shape) if rows else random.integers(1, 4, shape), dtype)


def opposite(feeds: Arrays) -> Arrays:
    """Flags and the signs of floats turned round. Small floats are settings and −∞ is a mask, so those stay."""
    arrays = {name: each for name, each in feeds.items() if isinstance(each, np.ndarray)}
    flags = {name: np.asarray(~each) for name, each in arrays.items() if each.dtype.kind == "b"}
    data = {name: each for name, each in arrays.items() if is_float(each.dtype) and each.ndim > 1}
    return {**feeds, **flags, **{name: np.where(np.isinf(each), each, -each) for name, each in data.items()}}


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
