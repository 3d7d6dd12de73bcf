"""Ops that cut or reshape, in Slice and Reshape."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from explorer.ir import Dim, Node, shape_text
from explorer.ops.operands import integers
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import Decomposition, axis_of, int64, lengths_of, shape_of


def constant_target(data: Value, shape: Sequence[Dim]) -> list[int]:
    """What a reshape of `data` is given to reach `shape`, with -1 for the one length that may be open."""
    target = [length if isinstance(length, int) else -1 for length in shape]
    if 0 in target:
        raise Decline(f"{data} is empty, and a 0 in the target of a reshape means something else.", blame=data)
    if target.count(-1) > 1:
        raise Decline(
            f"{data} is reshaped to {shape_text(tuple(shape))}, and a constant can leave only one length open.",
            blame=data,
            remedy=FIX_INPUT_SHAPES,
        )
    return target


class RespellAsReshape(Decomposition):
    """Flatten, Squeeze and Unsqueeze move no number, so each is a Reshape to the shape of its result.

    Flatten(x) = Reshape(x, shape)
    """

    pattern = op(["Flatten", "Squeeze", "Unsqueeze"], "x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        return out.op("Reshape", m.x, int64(constant_target(m.x, shape_of(m.root.output))))

    def describe(self, m: Match) -> str:
        return f"{m.root} is a Reshape to {shape_text(m.root.output.shape)}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Flatten(g.input(2, 3, 4))


def part_sizes(split: Node) -> tuple[int, ...]:
    """Of a Split. Unless they are given, the parts are equal and the last takes what is left."""
    if sizes := integers(split, 1, "split"):
        return sizes
    data, count = split.inputs[0], len(split.outputs)
    (length,) = lengths_of(data, [axis_of(data, split.attributes.get("axis", 0))])
    size = -(-length // count)
    return *[size] * (count - 1), length - size * (count - 1)


class DecomposeSplit(Decomposition):
    """Each part of a Split is a Slice.

    Split(x, [2, 3]) = x[0:2], x[2:5]
    """

    pattern = op.Split("x")

    @check("The sizes of the parts are known")
    def knows_sizes(self, m: Match) -> str:
        return f"They are {shape_text(part_sizes(m.root))}."

    def rewrite(self, m: Match, out: Builder) -> list[Value]:
        axis, bounds = m.root.attributes.get("axis", 0), pairwise(accumulate(part_sizes(m.root), initial=0))
        return [out.op("Slice", m.x, [start], [end], [axis], name=f"from_{start}") for start, end in bounds]

    def describe(self, m: Match) -> str:
        return f"{m.root} becomes a Slice for each of its parts."

    def example(self, g: Sketch) -> list[str]:
        return g.Split(g.input(2, 5), [2, 3], axis=1, outputs=2)


def _bounds(m: Match) -> tuple[int, int]:
    """Where the part starts and ends along the axis that is split."""
    sizes, given = integers(m.split, 1, "split") or (1,), m.split.input(1)
    if given and not m.split.attributes.get("keepdims", 1):
        raise Decline(
            f"{m.split} has sizes and keepdims=0, and runtimes differ on whether the axis stays.", blame=m.split
        )
    if given is None or given.rank == 0:
        (length,) = lengths_of(m.x, [axis_of(m.x, m.split.attributes.get("axis", 0))])
        sizes = tuple(min(sizes[0], length - start) for start in range(0, length, max(sizes[0], 1)))
    (position,) = integers(m.root, 1, "position")
    if not -len(sizes) <= position < len(sizes):
        raise Decline(f"{m.root} asks for part {position} of {len(sizes)}.", blame=m.root)
    return list(pairwise(accumulate(sizes, initial=0)))[position]


class DecomposeSequenceAt(Decomposition):
    """One part of a tensor that is split into a sequence is a Slice. The sequence goes with its last reader.

    SequenceAt(SplitToSequence(x, 2), 1) = x[2:4]
    """

    pattern = op.SequenceAt(op.SplitToSequence("x", name="split", shared=True))

    @check("The place of the part is known")
    def knows_bounds(self, m: Match) -> str:
        return "It runs from {} to {}.".format(*m.once(_bounds))

    def rewrite(self, m: Match, out: Builder) -> Value:
        (start, end), axis = m.once(_bounds), m.split.attributes.get("axis", 0)
        part = out.op("Slice", m.x, [start], [end], [axis])
        return part if m.split.attributes.get("keepdims", 1) else out.op("Squeeze", part, [axis])

    def describe(self, m: Match) -> str:
        return f"{m.root} can slice its part from {m.x}, and needs no sequence."

    def example(self, g: Sketch) -> str:
        return g.declare(g.SequenceAt(g.SplitToSequence(g.input(2, 4), 2, axis=1), 1), 2, 2)
