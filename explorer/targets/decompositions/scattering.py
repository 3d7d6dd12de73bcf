"""Ops that overwrite or mask places that are known in advance."""

import math

import numpy as np

from explorer.ops.operands import integers
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import Decomposition, int64, lengths_of, shape_of
from explorer.targets.decompositions.shapes import constant_target


def _rows(m: Match) -> np.ndarray:
    """Which rows are written, if the axes that the indices cover are taken as one."""
    indices = m.indices.array
    lengths = lengths_of(m.x, range(indices.shape[-1]))
    if ((indices < -int64(lengths)) | (indices >= lengths)).any():
        raise Decline(f"{m.indices} points outside {m.x}.", blame=m.indices)
    rows = np.ravel_multi_index(tuple(indices.reshape(-1, len(lengths)).T), lengths, mode="wrap")
    if len(np.unique(rows)) < len(rows):
        raise Decline(f"{m.indices} names a place twice, and the runtime decides which update wins.", blame=m.indices)
    return rows


class DecomposeScatterNd(Decomposition):
    """With constant indices, each row of the result is known to come from the data or from the updates.

        ScatterND(x, i, updates) = Gather(Concat(rows of x, rows of updates), sources)

    PyTorch exports an assignment to a slice this way, as in the head of YOLOv5.
    """

    pattern = op.ScatterND("x", "indices", "updates")

    @check("Known places are overwritten, each once")
    def overwrites(self, m: Match) -> None:
        if not m.indices.is_constant:
            raise Decline(f"{m.root} takes its places from {m.indices}, computed at run time.", blame=m.indices)
        if (reduction := m.root.attributes.get("reduction", "none")) != "none":
            raise Decline(f"{m.root} combines its updates with the data by {reduction!r}.", blame=m.root)
        m.once(_rows)

    def rewrite(self, m: Match, out: Builder) -> Value:
        written, shape, depth = m.once(_rows), lengths_of(m.x), m.indices.array.shape[-1]
        sources = np.arange(math.prod(shape[:depth]))
        sources[written] = len(sources) + np.arange(len(written))
        rows = int64(constant_target(m.x, ["rows", math.prod(shape[depth:])]))
        both = out.op("Concat", *(out.op("Reshape", each, rows) for each in (m.x, m.updates)), axis=0)
        picked = out.op("Gather", both, out.constant(int64(sources), name="sources"), axis=0)
        return out.op("Reshape", picked, int64(constant_target(m.x, shape)))

    def describe(self, m: Match) -> str:
        return f"{m.root} writes to known places, so a Gather can pick each row from {m.x} or {m.updates}."

    def example(self, g: Sketch) -> str:
        return g.ScatterND(g.input(4, 3), [[1], [3]], g.input(2, 3, name="updates"))


class DecomposeTrilu(Decomposition):
    """Trilu keeps a triangle that a constant mask can name.

    Trilu(x) = Where(triangle, x, 0)
    """

    pattern = op.Trilu("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        if m.x.dtype is None or len(shape_of(m.x)) < 2:
            raise Decline(f"{m.x} is not known to be a matrix of numbers.", blame=m.x)
        (diagonal,), lengths = integers(m.root, 1, "k") or (0,), lengths_of(m.x, [-2, -1])
        if math.prod(lengths) > m.options.fold_limit:
            remedy = f"Load it with fold_limit={math.prod(lengths)}."
            raise Decline(f"The mask for {m.root} would be larger than the fold limit.", blame=m.root, remedy=remedy)
        rows, columns = np.indices(lengths, sparse=True)
        mask = columns - rows >= diagonal if m.root.attributes.get("upper", 1) else columns - rows <= diagonal
        if m.x.dtype == np.bool_:
            return out.op("And", m.x, out.constant(mask, name="triangle"))
        return out.op("Where", out.constant(mask, name="triangle"), m.x, 0)

    def describe(self, m: Match) -> str:
        return f"{m.root} is a choice by a constant mask."

    def example(self, g: Sketch) -> str:
        return g.Trilu(g.input(3, 3))
