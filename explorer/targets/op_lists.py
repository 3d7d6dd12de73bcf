"""Lists of ops, as people type or paste them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import onnx

from explorer.errors import ExplorerError
from explorer.formats.dispatch import flatbuffer_module, has_flatbuffer_extra
from explorer.wording import byte_size, listed, printable

OpList = str | os.PathLike[str] | Iterable[str]

_MOST_BYTES = 2**20
_FILE_SUFFIXES = (".txt", ".csv", ".tsv", ".list")
_SEPARATORS = re.compile(r"""[\s\u200b,;|*\[\](){}"'`“”‘’]+""")
_LIST_MARK = re.compile(r"^\s*(?:(?:[-*•]|\d+[.)])\s+|```\w*\s*$)")
_STANDARD_DOMAIN = re.compile(r"^(?:ai\.)?onnx\.(?=\w+$)", re.IGNORECASE)


@cache
def spelling_key(name: str) -> str:
    """Equal for HardSwish, hardswish and HARD_SWISH."""
    return name.replace("_", "").casefold()


def op_names(ops: OpList, *, is_for_tflite: bool) -> frozenset[str]:
    """Each op in its own spelling. A string is the path of a file, or else the list itself."""
    if isinstance(ops, os.PathLike) or (isinstance(ops, str) and _names_a_file(ops)):
        path = Path(ops).expanduser()
        lines = [(f"{path}, line {number}: ", line) for number, line in enumerate(_text_of(path).splitlines(), 1)]
        if not any(_words(line) for _, line in lines):
            raise ExplorerError(printable(f"{path} lists no op."))
    else:
        items = [ops] if isinstance(ops, str) or not isinstance(ops, Iterable) else list(ops)
        if strays := [each for each in items if not isinstance(each, str)]:
            raise ExplorerError(f'An op is given by its name, such as "Conv", not as {type(strays[0]).__name__}.')
        lines = [("", line) for each in items for line in each.splitlines()]
    return frozenset(_op_name(word, place, is_for_tflite) for place, line in lines for word in _words(line))


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(_FILE_SUFFIXES) or os.sep in text or os.path.isfile(text)


def _text_of(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise ExplorerError(printable(f"{path} is no file, so it cannot be a list of ops."))
        if path.stat().st_size > _MOST_BYTES:
            raise ExplorerError(printable(f"{path} is no list of ops: it has more than {byte_size(_MOST_BYTES)}."))
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ExplorerError(printable(f"There is no list of ops at {path}.")) from None
    except OSError as error:
        raise ExplorerError(printable(f"{path} cannot be read: {error.strerror}.")) from None
    except UnicodeDecodeError:
        raise ExplorerError(printable(f"{path} is not text in UTF-8. Save the list of ops in that encoding.")) from None


def _words(line: str) -> list[str]:
    return [word for word in _SEPARATORS.split(_LIST_MARK.sub("", line.partition("#")[0])) if word.strip("-:")]


def _op_name(word: str, place: str, is_for_tflite: bool) -> str:
    """A custom op has its domain in front, and cannot be looked up."""
    name = _STANDARD_DOMAIN.sub("", word.replace("::", ".").rstrip("."))
    if re.fullmatch(r"[^\W\d][\w-]*(\.[\w-]+)+", name):
        return name
    key = spelling_key(name)
    if not is_for_tflite and key in _onnx_ops():
        return _onnx_ops()[key]
    known = _tflite_twins() | _tflite_ops() if is_for_tflite else _tflite_ops() | _onnx_ops()
    if key in known:
        return known[key]
    nearest = [repr(known[each]) for each in get_close_matches(key, known, n=3)]
    advice = f"Did you mean {listed(nearest, 'or')}?" if nearest else "A comment starts with #."
    subject, custom = ("TFLite op", "") if is_for_tflite else ("op", " A custom op is written domain.Name.")
    raise ExplorerError(printable(f"{place}There is no {subject} named {word[:80]!r}. {advice}{custom}"))


@cache
def _onnx_ops() -> dict[str, str]:
    return {spelling_key(schema.name): schema.name for schema in onnx.defs.get_all_schemas()}


@cache
def _tflite_twins() -> dict[str, str]:
    """The names of ONNX ops that mean what a TFLite op does, such as Sigmoid for LOGISTIC."""
    return {spelling_key(kind): kind for kind in flatbuffer_module("operators").KINDS.values()}


@cache
def _tflite_ops() -> dict[str, str]:
    if not has_flatbuffer_extra():
        return {}
    return {
        spelling_key(name): name for name in flatbuffer_module("schema").schema_of("circle").numbers("BuiltinOperator")
    }
