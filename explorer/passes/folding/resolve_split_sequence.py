from explorer.ops import Dialect
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.rewrite.constness import require_constant
from explorer.wording import counted

_MOST_PARTS = 1024


def _first_pick(split: Node) -> Node | None:
    return next((reader for reader in split.output.readers if reader.kind == "SequenceAt"), None)


def _is_first_pick(node: Node, dialect: Dialect) -> bool:
    """One match stands for all readers of a sequence."""
    return bool(node.inputs) and dialect.graph.once(_first_pick, node.inputs[0].producer) is node


def lengths(m: Match) -> list[int]:
    split, axis = m.split.input(1), m.split.attributes.get("axis", 0)
    if split:
        require_constant(split, "split")
        if split.rank:
            return split.array.ravel().tolist()
        if not m.split.attributes.get("keepdims", 1):
            reason = f"{m.split} has keepdims=0 beside a split, where onnxruntime drops the axis and ONNX keeps it."
            raise Decline(reason, blame=m.split)
    (whole,), part = (m.x.shape or ())[axis:][:1] or (None,), split.array.item() if split else 1
    if not isinstance(whole, int):
        reason = f"The length of axis {axis} of {m.x} is known only at run time, and so is the number of parts."
        raise Decline(reason, blame=m.x, remedy=FIX_INPUT_SHAPES)
    if not 0 < whole <= part * _MOST_PARTS:
        raise Decline(f"{m.split} does not make from 1 to {_MOST_PARTS:,} parts.", blame=m.split)
    return [min(part, whole - start) for start in range(0, whole, part)]


def positions(m: Match) -> dict[Node, int]:
    sequence, count = m.split.output, len(m.once(lengths))
    if any(not use.is_op for use in sequence.uses):
        raise Decline(f"{sequence} is also a graph output, so it has to stay a sequence.", blame=sequence)
    found = {}
    for reader in sequence.readers:
        if reader.kind != "SequenceAt":
            raise Decline(f"{reader} needs {sequence} as a sequence.", blame=reader)
        if reader.scope is not m.split.scope:
            raise Decline(f"{reader} reads {sequence} from inside a subgraph.", blame=reader)
        m.dialect.require_known(reader)
        require_constant(position := reader.inputs[1], "position")
        if position.array.size != 1 or not -count <= position.array.item() < count:
            raise Decline(f"{reader} asks for part {position.array} of {count}.", blame=reader)
        found[reader] = position.array.item() % count
    return found


class ResolveSplitSequence(Pass):
    """A sequence of parts that is read only at fixed positions need not be built: a Split gives the parts directly.

    SequenceAt(SplitToSequence(x), i) = Split(x)[i]
    """

    pattern = op.SequenceAt(op.SplitToSequence("x", name="split", shared=True), where=_is_first_pick)

    @check("The lengths of the parts are known")
    def has_known_parts(self, m: Match) -> str:
        return f"It makes {counted(len(m.once(lengths)), 'part')}."

    @check("The sequence is read only at constant positions")
    def has_fixed_positions(self, m: Match) -> None:
        m.once(positions)

    def rewrite(self, m: Match, out: Builder) -> Value:
        sizes, axis, picks = m.once(lengths), m.split.attributes.get("axis", 0), m.once(positions)
        parts = dict(enumerate(out.op_with_outputs(len(sizes), "Split", m.x, sizes, axis=axis)))
        if not m.split.input(1) and not m.split.attributes.get("keepdims", 1):
            parts = {at: out.op("Squeeze", parts[at], [axis]) for at in sorted(set(picks.values()))}
        for reader, at in picks.items():
            if reader is not m.root:
                out.replace(reader, parts[at])
        return parts[picks[m.root]]

    def describe(self, m: Match) -> str:
        return f"The parts of {m.split} are read only at fixed positions, so a Split can give them directly."

    def example(self, g: Sketch) -> str:
        parts = g.SplitToSequence(g.input(2, 8), g.constant(4, name="length"), axis=1)
        return g.Mul(g.SequenceAt(parts, g.constant(0, name="first")), g.SequenceAt(parts, g.constant(-1, name="last")))
