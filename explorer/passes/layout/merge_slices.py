from explorer.ops.operands import integers
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op


def _cuts(node: Node, rank: int | None) -> dict[int, tuple[int, int, int]]:
    """Start, end and step for each axis."""
    starts, ends, axes, steps = (
        integers(node, slot, name) for slot, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    )
    if rank is None and min(axes, default=0) < 0:
        raise Decline(f"{node} counts axes from the end, and the rank of its input is unknown.", blame=node)
    axes = tuple(axis + rank if rank and axis < 0 else axis for axis in axes or range(len(starts)))
    return dict(zip(axes, zip(starts, ends, steps or [1] * len(starts), strict=False), strict=False))


def cuts(m: Match) -> dict[int, tuple[int, int, int]]:
    first, second = _cuts(m.first, m.x.rank), _cuts(m.root, m.x.rank)
    if both := first.keys() & second.keys():
        raise Decline(f"{m.first} and {m.root} both cut axis {min(both)}.", blame=m.first)
    return dict(sorted((first | second).items()))


class MergeSlices(Pass):
    """Two slices along different axes are one.

    x[a:b][:, c:d] = x[a:b, c:d]
    """

    pattern = op.Slice(op.Slice("x", name="first"))

    @check("The bounds are constant, and on different axes")
    def has_separate_axes(self, m: Match) -> None:
        m.once(cuts)

    def rewrite(self, m: Match, out: Builder) -> Value:
        starts, ends, steps = map(list, zip(*m.once(cuts).values(), strict=True))
        return out.op("Slice", m.x, starts, ends, list(m.once(cuts)), None if set(steps) == {1} else steps)

    def describe(self, m: Match) -> str:
        return f"{m.first} and {m.root} cut different axes, so one Slice does both."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Slice(g.Slice(g.input(4, 6), [1], [3], [0]), [0], [4], [1])
