from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.wording import listed


def _empty_parts(concat: Node) -> dict[Value, None]:
    axis = concat.attributes.get("axis")
    if not isinstance(axis, int):
        return {}
    return {part: None for part in concat.inputs if part.shape and part.shape[axis:][:1] == (0,)}


def kept(m: Match) -> list[Value]:
    empty = _empty_parts(m.root)
    return [part for part in m.root.inputs if part not in empty]


class RemoveEmptyParts(Pass):
    """A part of length 0 adds nothing to a Concat.

    Concat(a, [], b) = Concat(a, b)
    """

    pattern = op.Concat(where=lambda node, _: _empty_parts(node))
    accepts_quantized = True
    keeps_activation = True

    @check("A part is left")
    def keeps_a_part(self, m: Match) -> None:
        if not m.once(kept):
            raise Decline(f"Every part of {m.root} is empty, and a Concat needs at least one.", blame=m.root)

    def rewrite(self, m: Match, out: Builder) -> Value:
        parts = m.once(kept)
        return parts[0] if len(parts) == 1 and not m.dialect.activation(m.root) else out.update(m.root, *parts)

    def describe(self, m: Match) -> str:
        return f"Along the axis that {m.root} joins, there is nothing in {listed(_empty_parts(m.root))}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Concat(g.input(2, 3, name="a"), g.input(2, 0, name="past"), g.input(2, 1, name="b"), axis=1)
