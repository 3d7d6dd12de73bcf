"""Follows the elements of small integer tensors, so that a shape computed by the graph is known in part.

An element is an int, a symbol (always a length, so never negative), or None.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from explorer.ir import ABSENT, Dim, Node, Value, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops.families import RESHAPES
from explorer.ops.kernels import MOVING_KERNELS
from explorer.ops.operands import MAX_CONTENTS, contents
from explorer.ops.symbols import difference, product_of, quotient, sum_of

Element = Dim | None


def infer_contents(node: Node, result: ValueType) -> tuple[Element, ...] | None:
    if result.dtype is None or result.dtype.kind not in "ib" or result.dtype.itemsize == 2:
        return None
    shape = result.static_shape
    if shape is None or math.prod(shape) > MAX_CONTENTS:
        return None
    elements = _elements(node, result.dtype, shape)
    if elements is None or len(elements) != math.prod(shape) or (elements and all(each is None for each in elements)):
        return None
    if result.dtype.kind == "i":
        bound = 2 ** (8 * result.dtype.itemsize - 1)
        holds_lengths = result.dtype.itemsize >= 4
        fits = (holds_lengths if isinstance(each, str) else each is None or -bound <= each < bound for each in elements)
        if not all(fits):
            return None
    return elements


def _elements(node: Node, dtype: np.dtype, shape: tuple[int, ...]) -> tuple[Element, ...] | None:
    kind, first = node.kind, node.inputs[0] if node.inputs else ABSENT
    if kind == "Shape":
        return first.shape and first.shape[node.attributes.get("start", 0) : node.attributes.get("end")]
    if kind == "Size":
        return None if first.type.static_shape is None else (math.prod(first.type.static_shape),)
    if kind == "ConstantOfShape":
        return (node.attributes["value"].array.item(),) * math.prod(shape)
    if kind == "Cast":
        return contents(first) if first.dtype is not None and first.dtype.kind == dtype.kind else None
    if kind in RESHAPES or kind == "Identity":
        return contents(first)
    if kind not in MOVING_KERNELS and kind not in _ELEMENTWISE:
        return None
    if kind == "Concat" and len(shape) == 1:  # Nearly every shape is put together so.
        parts = [contents(value) for value in node.inputs]
        return None if None in parts else tuple([element for part in parts for element in part or ()])
    operands = [None if value is ABSENT else _symbolic(value) for value in node.inputs]
    if any(array is None and value is not ABSENT for array, value in zip(operands, node.inputs, strict=True)):
        return None
    if kind in _ELEMENTWISE:
        result = np.frompyfunc(_ELEMENTWISE[kind], len(operands), 1)(*operands)
    elif kind == "Concat":
        result = MOVING_KERNELS[kind](node.attributes, *operands)
    else:
        if not all(isinstance(each, int) for array in operands[1:] if array is not None for each in array.flat):
            return None
        indices = [None if array is None else array.astype(np.int64) for array in operands[1:]]
        result = MOVING_KERNELS[kind](node.attributes, operands[0], *indices)
    return None if result is NotImplemented else tuple(np.asarray(result, object).ravel().tolist())


def _symbolic(value: Value) -> np.ndarray | None:
    elements = contents(value)
    return None if elements is None else np.array(elements, object).reshape(value.type.static_shape or ())


def _arithmetic(compute: Callable[[Dim, Dim], Dim], a: Element, b: Element) -> Element:
    result = ANY_LENGTH if a is None or b is None else compute(a, b)
    return None if result == ANY_LENGTH else result


def _divide(a: Dim, b: Dim) -> Dim:
    return a // b if isinstance(a, int) and isinstance(b, int) and a >= 0 and b > 0 else quotient(a, b)


def _where(condition: Element, a: Element, b: Element) -> Element:
    if condition is None:
        return None
    return a if condition else b


def _equal(a: Element, b: Element) -> Element:
    if a is None or b is None:
        return None
    if a == b or (isinstance(a, int) and isinstance(b, int)):
        return a == b
    return False if any(isinstance(each, int) and each < 0 for each in (a, b)) else None


_ELEMENTWISE: dict[str, Callable[..., Element]] = {
    "Add": partial(_arithmetic, sum_of),
    "Mul": partial(_arithmetic, product_of),
    "Sub": partial(_arithmetic, difference),
    "Div": partial(_arithmetic, _divide),
    "Equal": _equal,
    "Where": _where,
}

FOLLOWED = frozenset(
    {"Shape", "Size", "ConstantOfShape", "Cast", "Identity", *RESHAPES, *MOVING_KERNELS, *_ELEMENTWISE}
    | {"GATHER", "PACK", "SLICE", "STRIDED_SLICE"}
)
"""The ops whose results can have known elements."""
