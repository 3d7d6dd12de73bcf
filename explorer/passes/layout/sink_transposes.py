from explorer.ops import Dialect, families
from explorer.ops.permutations import inverse
from explorer.passes.layout.region import MOVABLE, data_of, transposes_near
from explorer.passes.layout.relayout import ChangesLayout, Relayout, best_relayout
from explorer.rewrite import Match, Node, Sketch, op

_JOINS = (families.POINTWISE - families.UNARY) | {"Concat"}


def _transposes_before(node: Node, _: Dialect) -> list[Node]:
    """Sinking pays at a reduction, and at an op where two Transposes join."""
    if node.kind in families.AXIS_REDUCTIONS:
        return [each for each in transposes_near(node, node) if _leads_in(each, node)]
    joined = dict.fromkeys(value.producer for value in data_of(node) if value.producer.kind == "Transpose")
    return list(joined) if len(joined) > 1 else []


def _leads_in(transpose: Node, reduction: Node) -> bool:
    is_before = transpose.order <= reduction.order and transpose.inputs[:1] != reduction.outputs
    return is_before and any(use.kind in MOVABLE for use in transpose.output.uses)


class SinkTransposes(ChangesLayout):
    """Transposes can move down: two become one behind the op that joins them, and a reduction may leave none.

        transpose(a, p) + transpose(b, p) = transpose(a + b, p)
        mean(transpose(x, [0, 3, 1, 2]), axes=[2, 3]) = mean(x, axes=[1, 2])

    The ops on the way follow, as in `move_transposes`.
    """

    pattern = op(families.AXIS_REDUCTIONS | _JOINS, where=_transposes_before)

    @staticmethod
    def plan(m: Match) -> Relayout:
        first = _transposes_before(m.root, m.dialect)[0]
        m.dialect.require_known(first)
        return best_relayout(m.root, inverse(m.dialect.permutation(first)), m)

    def describe(self, m: Match) -> str:
        return f"{m.root} can work on the axes as they are before {_transposes_before(m.root, m.dialect)[0]}."

    def example(self, g: Sketch) -> str:
        return g.ReduceMean(g.Transpose(g.input(1, 4, 4, 3), perm=[0, 3, 1, 2], name="to_nchw"), [2, 3], keepdims=0)
