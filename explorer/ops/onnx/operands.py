"""Operands that moved from attributes to inputs as ONNX grew, read the same way at every opset."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.ir import Dim, Node, Shape, Value
from explorer.ir.types import ANY_LENGTH
from explorer.ops.windows import Padding, Slide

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


def shape_operand(node: Node, slot: int) -> Shape | None:
    """An operand that holds a shape, with an open length for each element that is not known."""
    elements = contents(node.inputs[slot])
    return None if elements is None else tuple(ANY_LENGTH if each is None else each for each in elements)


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


def padding(pad: Node) -> Padding:
    amounts, axes = integers(pad, 1, "pads"), integers(pad, 3, "axes")
    rank = pad.inputs[0].rank if axes else len(amounts) // 2
    if len(amounts) != 2 * (len(axes) or pad.inputs[0].rank or rank or 0) or max(map(abs, axes), default=0) > (
        rank or 99
    ):
        raise Decline(f"{pad} has {len(amounts)} amounts, which do not fit its axes.", blame=pad)
    if rank is None:
        raise Decline(f"{pad} names its axes, and the rank of {pad.inputs[0]} is unknown.", blame=pad)
    spread = np.zeros((2, rank), int)
    spread[:, list(axes or range(rank))] = np.reshape(amounts, (2, -1))
    before, after = spread.tolist()
    return Padding(tuple(before), tuple(after), pad.attributes.get("mode", "constant"), number(pad, 2, "value", 0.0))


def slides(node: Node, sizes: Sequence[int]) -> list[Slide]:
    """How the window of a pool moves along each spatial axis of an input of these sizes."""
    attributes, count = node.attributes, len(sizes)
    strides, dilations = (attributes.get(name, (1,) * count) for name in ("strides", "dilations"))
    auto_pad = attributes.get("auto_pad", "NOTSET")
    pads = attributes.get("pads", (0,) * 2 * count) if auto_pad in ("NOTSET", "") else (0,) * 2 * count
    result = []
    for axis, size in enumerate(sizes):
        kernel = (attributes["kernel_shape"][axis] - 1) * dilations[axis] + 1
        slide = Slide(size, kernel, strides[axis], pads[axis], pads[axis + count], bool(attributes.get("ceil_mode")))
        if auto_pad.startswith("SAME"):
            slide = slide.same()
        result.append(slide._replace(before=slide.after, after=slide.before) if auto_pad == "SAME_LOWER" else slide)
    return result


def adjoint_flags(node: Node) -> tuple[bool, bool]:
    flags = [node.attributes.get(name, 0) for name in ("adj_x", "adj_y")]
    if any(not isinstance(flag, int) or flag not in (0, 1) for flag in flags):
        reason = f"The options of {node} are unreadable: adj_x and adj_y must be 0 or 1, not {flags}."
        raise Decline(reason, blame=node)
    return bool(flags[0]), bool(flags[1])
