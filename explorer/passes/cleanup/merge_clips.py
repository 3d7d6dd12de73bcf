import math

from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op

_FIXED_RANGES = {"Relu": (0.0, math.inf), "Relu6": (0.0, 6.0)}
_KINDS = [*_FIXED_RANGES, "Clip"]


def tighter(m: Match) -> Node:
    (low, high), (first_low, first_high) = (_FIXED_RANGES.get(n.kind) or m.dialect.clip_range(n) for n in m.nodes)
    if first_low <= low <= high <= first_high:
        return m.root
    if low <= first_low <= first_high <= high:
        return m.first
    ranges = f"[{first_low:g}, {first_high:g}] and [{low:g}, {high:g}]"
    raise Decline(f"{m.first} and {m.root} keep {ranges}, and neither range holds the other.", blame=m.first)


class MergeClips(Pass):
    """Of two clamps in a row, where one range holds the other, the tighter does all the work.

    Clip(Relu(x), 0, 6) = Clip(x, 0, 6)
    """

    pattern = op(_KINDS, op(_KINDS, "x", name="first"))

    @check("One range holds the other")
    def is_nested(self, m: Match) -> None:
        m.once(tighter)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.first.output if m.once(tighter) is m.first else out.update(m.root, m.x, *m.root.inputs[1:])

    def describe(self, m: Match) -> str:
        looser = m.root if m.once(tighter) is m.first else m.first
        return f"{m.once(tighter)} clamps at least as tightly as {looser}."

    def example(self, g: Sketch) -> str:
        return g.Clip(g.Relu(g.input(2, 3)), 0.0, 6.0)
