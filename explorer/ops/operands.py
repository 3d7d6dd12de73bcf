"""What is known before the run of the numbers that an op is given, as an input or as an attribute."""

import math
from typing import Any

from explorer.errors import Decline
from explorer.ir import Dim, Node, Shape, Value
from explorer.ir.types import ANY_LENGTH

MAX_CONTENTS = 64
"""Integer tensors up to this size are followed element by element."""


def contents(value: Value) -> tuple[Dim | None, ...] | None:
    """The elements of a small integer or boolean tensor, each None where nothing is known about it."""
    kind = value.type
    if kind.contents is not None:
        return kind.contents
    shape = kind.static_shape
    if shape is None or kind.dtype is None or kind.dtype.kind not in "iub" or math.prod(shape) > MAX_CONTENTS:
        return None
    tensor = value.producer.tensor
    return tuple(tensor.array.ravel().tolist()) if tensor else (None,) * math.prod(shape)


def as_length(element: Dim | None) -> Dim:
    """What is unknown or negative leaves the length open."""
    return ANY_LENGTH if element is None or (isinstance(element, int) and element < 0) else element


def lengths_in(value: Value) -> Shape | None:
    """The shape that an operand holds."""
    elements = contents(value)
    return None if elements is None else tuple(map(as_length, elements))


def known_integers(node: Node, slot: int, attribute: str = "") -> tuple[Any, ...] | None:
    """The integers of an operand as far as known: empty if it is left out, None if even their count is open."""
    if attribute in node.attributes:
        return node.attributes[attribute]
    value = node.input(slot)
    return () if value is None else contents(value)


def integers(node: Node, slot: int, attribute: str = "") -> tuple[int, ...]:
    """The integers of an operand, declining if they are computed at run time."""
    known = known_integers(node, slot, attribute)
    if known is None or not all(isinstance(each, int) for each in known):
        value = node.inputs[slot]
        raise Decline(f"{node} takes its {attribute or 'operand'} from {value}, computed at run time.", blame=value)
    return known


def number(node: Node, slot: int, attribute: str, default: float) -> float:
    if attribute in node.attributes:
        return node.attributes[attribute]
    value = node.input(slot)
    if value is None:
        return default
    if not value.is_constant or value.tensor.size != 1 or value.tensor.dtype.kind in "Oc":
        raise Decline(f"{node} takes its {attribute} from {value}, which is not one constant number.", blame=value)
    return value.array.item()  # An integer stays one: a float cannot tell those above 2⁵³ apart.
