"""Giving an op that works along certain axes its data in another order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node, Value
from explorer.ops import families
from explorer.ops.permutations import Permutation

if TYPE_CHECKING:
    from explorer.ops.builder import Builder


class Permuted(NamedTuple):
    """What changes in an op when its data is transposed by some order."""

    result_order: Permutation
    """How its results are transposed then. That is the same order, unless the op drops axes."""
    attributes: Mapping[str, Any] = {}
    operands: Mapping[int, np.ndarray] = {}
    """The new constant for each of these slots."""

    def build(self, out: Builder, node: Node, transposed: Mapping[Value, Value]) -> Node:
        """A copy of `node` that reads the `transposed` twin of its data, wherever that has one."""
        inputs: dict[int, Value] = dict(enumerate(node.inputs))
        for slot in data_slots(node):
            inputs[slot] = transposed.get(inputs[slot], inputs[slot])
        for slot, array in self.operands.items():
            inputs[slot] = out.constant(array, like=node.input(slot), formula="the same, for the new order of axes")
        return out.update(node, *map(inputs.get, range(max(inputs) + 1)), **self.attributes).producer


def data_slots(node: Node) -> Sequence[int]:
    """The inputs that have the layout. The others say what to do along which axes."""
    if node.kind in families.POINTWISE or node.kind == "Concat":
        return range(len(node.inputs))
    return (families.DATA_SLOT.get(node.kind, 0),)


def new_axes(node: Node, axes: Iterable[int], order: Permutation) -> tuple[int, ...]:
    """Where these axes of the data are once it is transposed."""
    axes, rank = list(axes), len(order)
    if any(not -rank <= axis < rank for axis in axes):
        raise Decline(f"{node} names the axes {axes}, and its data has {rank}.", blame=node)
    return tuple(order.index(axis % rank) for axis in axes)


def per_axis(node: Node, slot: int, order: Permutation, rows: int = 1) -> np.ndarray:
    """An operand that has `rows` runs of one entry for each axis, with those entries in the new order."""
    value = node.inputs[slot]
    if not value.is_constant:
        raise Decline(f"{node} takes a number for each axis from {value}, computed at run time.", blame=value)
    if value.tensor.size == 0 or value.tensor.shape[:1] != (rows * len(order),):
        raise Decline(f"{node} takes {value}, which does not have an entry for each of {len(order)} axes.", blame=value)
    return value.array[[row * len(order) + axis for row in range(rows) for axis in order]]


def order_without(order: Permutation, dropped: Iterable[int]) -> Permutation:
    """How the axes that are left have been reordered, once those at the `dropped` places of the new order are gone."""
    places = set(dropped)
    left = [axis for place, axis in enumerate(order) if place not in places]
    return tuple(sorted(left).index(axis) for axis in left)
