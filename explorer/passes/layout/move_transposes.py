from explorer.ops import Dialect
from explorer.passes.layout.region import MOVABLE, transposes_near
from explorer.passes.layout.relayout import ChangesLayout, Relayout, best_relayout
from explorer.rewrite import Match, Node, Sketch, op
from explorer.wording import listed


def _meets_transpose(node: Node, _: Dialect) -> bool:
    before = node.inputs[0].producer
    is_movable = before.kind in MOVABLE and before.scope is node.scope and not node.inputs[0].is_constant
    return is_movable and any(transposes_near(before, node))


class MoveTransposes(ChangesLayout):
    """Many ops work in any layout, so a Transpose can move up through them to meet the one it undoes.

        transpose(f(transpose(x, p), c), p⁻¹) = f(x, transpose(c, p⁻¹))

    Elementwise ops stay as they are. Softmax, Concat, Split, Slice, Pad, Tile, Resize and reductions are told the
    new places of their axes. It moves only if fewer transposes are left.
    """

    pattern = op.Transpose("x", where=_meets_transpose)

    @staticmethod
    def plan(m: Match) -> Relayout:
        return best_relayout(m.x.producer, m.dialect.permutation(m.root), m)

    def describe(self, m: Match) -> str:
        ops = sorted(m.once(self.plan).ops, key=Node.position)
        return f"{m.root} moves up through {listed(ops)}, and meets another Transpose there."

    def example(self, g: Sketch) -> str:
        nchw = g.Transpose(g.input(1, 4, 4, 3), perm=[0, 3, 1, 2], name="to_nchw")
        return g.Transpose(g.Relu(g.Add(nchw, g.weight(3, 1, 1, name="c"))), perm=[0, 2, 3, 1], name="to_nhwc")
