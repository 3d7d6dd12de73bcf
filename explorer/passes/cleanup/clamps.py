"""What the passes share that make one clamp of two."""

import math

import ml_dtypes
import numpy as np

from explorer.ir import is_float, shape_text
from explorer.passes.base import SharedChecks
from explorer.rewrite import Builder, Decline, Match, Node, Value, check

Range = tuple[float, float]

_FIXED_RANGES = {"Relu": (0.0, math.inf), "Relu6": (0.0, 6.0)}
CLIPS = [*_FIXED_RANGES, "Clip"]


def _range(m: Match, node: Node, data: Value) -> Range:
    if node.kind in ("Min", "Max"):
        bound = _one_number(node, data)
        low, high = (bound, math.inf) if node.kind == "Max" else (-math.inf, bound)
    elif node.kind == "Clip":
        low, high = _clip_range(m, node)
    else:
        low, high = _FIXED_RANGES[node.kind]
    if math.isnan(low) or math.isnan(high):
        raise Decline(f"A bound of {node} is NaN, on which runtimes differ.", blame=node)
    return min(low, high), high


def _one_number(node: Node, data: Value) -> float:
    bound = node.inputs[1] if node.inputs[0] is data else node.inputs[0]
    if bound.array.size != 1:
        raise Decline(f"{bound} has shape {shape_text(bound.shape)}, and a Clip takes one number.", blame=bound)
    if bound.array.ndim > (data.rank or 0):
        raise Decline(f"{bound} has shape {shape_text(bound.shape)}, which may add axes to {data}.", blame=bound)
    return bound.array.item()


def _clip_range(m: Match, clip: Node) -> Range:
    """A bound that is left out is the type's largest number, so it still cuts off infinity."""
    low, high = m.dialect.clip_range(clip)
    largest = float(ml_dtypes.finfo(m.x.dtype).max) if is_float(m.x.dtype) else math.inf
    has_low, has_high = (clip.input(slot) or name in clip.attributes for slot, name in ((1, "min"), (2, "max")))
    return low if has_low else max(low, -largest), high if has_high else min(high, largest)


def ranges(m: Match) -> tuple[Range, Range, Range]:
    """What the first op keeps, what the second does, and what is left after both."""
    first, (low, high) = _range(m, m.first, m.x), _range(m, m.root, m.first.output)
    return first, (low, high), (min(max(first[0], low), high), min(max(first[1], low), high))


class TwoClamps(SharedChecks):
    needs = ("x", "first")

    @check("Each bound is one constant number")
    def has_plain_bounds(self, m: Match) -> str:
        _, _, (low, high) = m.once(ranges)
        return f"Together they keep [{low:g}, {high:g}]."

    def rewrite(self, m: Match, out: Builder) -> Value:
        first, second, both = m.once(ranges)
        if both == second:
            return out.update(m.root, *(m.x if value is m.first.output else value for value in m.root.inputs))
        if both == first:
            return m.first.output
        if m.x.dtype is None:
            raise Decline(f"The type of {m.x} is unknown, and the bounds of a Clip must have it.", blame=m.x)
        low, high = np.array(both, m.x.dtype)
        return out.op("Clip", m.x, out.constant(low, name="min"), out.constant(high, name="max"))

    def describe(self, m: Match) -> str:
        first, second, both = m.once(ranges)
        if both not in (first, second):
            return f"{m.first} and {m.root} together keep [{both[0]:g}, {both[1]:g}], which one Clip can do."
        tighter, looser = (m.root, m.first) if both == second else (m.first, m.root)
        return f"{tighter} clamps at least as tightly as {looser}."
