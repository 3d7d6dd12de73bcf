"""How a node differs from the attributes and the numbers that a pattern spells out. None if it does not."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node, Value, is_float, shape_text
from explorer.ops import Dialect
from explorer.ops.rounding import is_close
from explorer.rewrite.pattern import Literal


def wrong_attribute(node: Node, wanted: Mapping[str, object], dialect: Dialect) -> Decline | None:
    for name, target in wanted.items():
        setting = dialect.attribute(node, name)
        if not (_is_same(setting, target) or (name == "axis" and _is_same_axis(node, setting, target))):
            seen = f"no {name}" if setting is None else f"{name}={setting!r:.60}"
            return Decline(f"{node} has {seen}, where {name}={target!r} is needed.", blame=node)
    return None


def wrong_numbers(constant: Value, wanted: Literal, reader: Node) -> Decline | None:
    shape, dtype = constant.tensor.shape, constant.tensor.dtype
    if isinstance(wanted.numbers, tuple):
        numbers, fits = wanted.numbers, shape == (len(wanted.numbers),)
    else:
        rank = max((value.rank or 0 for value in reader.inputs if value is not constant), default=0)
        numbers, fits = (wanted.numbers,), constant.tensor.size == 1 and len(shape) <= rank
    if not fits:
        return Decline(f"{constant} has shape {shape_text(shape)}, where {reader} needs {wanted!r}.", blame=constant)
    held = constant.array.ravel().tolist()
    pairs = zip(held, numbers, strict=True)
    if all(seen == target or (is_float(dtype) and is_close(seen, target, dtype)) for seen, target in pairs):
        return None
    seen = constant.array.tolist() if isinstance(wanted.numbers, tuple) else constant.array.flat[0]
    return Decline(f"{constant} is {seen!s}, where {reader} needs {wanted!r}.", blame=constant)


def _is_same(setting: object, target: object) -> bool:
    if isinstance(setting, tuple | list) and isinstance(target, tuple | list):
        return len(setting) == len(target) and all(map(_is_same, setting, target))
    if isinstance(setting, float) and isinstance(target, int | float):  # Files hold attributes in float32.
        return bool(np.float32(setting) == np.float32(target))
    return isinstance(setting, str | int | None) and setting == target


def _is_same_axis(node: Node, setting: object, target: object) -> bool:
    """OneHot counts the axes of its result."""
    rank = (node.output if node.kind == "OneHot" or not node.inputs else node.inputs[0]).rank
    if not (isinstance(setting, int) and isinstance(target, int)):
        return False
    return min(setting, target) < 0 <= max(setting, target) and abs(setting - target) == rank
