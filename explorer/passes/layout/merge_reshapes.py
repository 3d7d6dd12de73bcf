from explorer.ir import shape_text
from explorer.ops import Dialect, families
from explorer.ops.shapes import inserted_ones
from explorer.passes.layout.reshaping import shortcut
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op

_KINDS = families.RESHAPES | families.REDUCTIONS | {"Transpose"}


def _keeps_order(node: Node, dialect: Dialect) -> bool:
    """A Transpose or a reduction that touches only axes of length 1 is a reshape too."""
    if node.kind in families.RESHAPES:
        return True
    shape, result = node.inputs[0].shape, node.output.shape
    if node.kind in families.REDUCTIONS:
        return shape is not None and (shape == result or bool(inserted_ones(result, shape)))
    moved = [axis for axis in dialect.permutation(node) if shape is None or shape[axis] != 1]
    return moved == sorted(moved)


def _other_readers(node: Node) -> list[Node]:
    return [use for use in node.output.uses if use.kind not in families.RESHAPES]


class MergeReshapes(Pass):
    """Reshape, Squeeze, Unsqueeze and Flatten never move a number, so of two in a row only the last shape matters.

    reshape(reshape(x, a), b) = reshape(x, b)
    """

    pattern = op(_KINDS, op(_KINDS, "x", name="first", shared=True, where=_keeps_order), where=_keeps_order)
    accepts_quantized = True

    @check("One op can give the final shape")
    def has_shortcut(self, m: Match) -> None:
        m.once(shortcut)

    @check("An op is saved")
    def saves_an_op(self, m: Match) -> None:
        other = next((use for use in m.dialect.graph.once(_other_readers, m.first) if use is not m.root), None)
        if other and (m.x.shape is None or m.x.shape != m.root.output.shape):
            need = f"is also read by {other}" if other.is_op else "is also a graph output"
            raise Decline(
                f"{m.first}'s result {need}, so both ops would stay.", blame=other if other.is_op else m.first
            )

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.once(shortcut)(out, m.x)

    def describe(self, m: Match) -> str:
        if m.x.shape is not None and m.x.shape == m.root.output.shape:
            return f"{m.root} undoes {m.first}, so neither is needed."
        return f"One op takes {m.x} to {shape_text(m.root.output.shape)}, in place of {m.first} and {m.root}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Unsqueeze(g.Flatten(g.input(2, 3, 4)), [1])
