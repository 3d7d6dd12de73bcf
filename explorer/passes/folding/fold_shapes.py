import numpy as np

from explorer.ir import shape_text
from explorer.ops.contents import FOLLOWED
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op


def _is_known(node: Node, _: object = None) -> bool:
    elements = node.output.type.contents
    return elements is not None and all(isinstance(each, int) for each in elements)


class FoldShapes(Pass):
    """Lengths that are known before the run are constants, and so is whatever is computed from them alone.

    Gather(Shape(x), 1) = 3,  where x has shape [batch, 3, height, width]
    """

    pattern = op(["Shape", "Size"]) | op(FOLLOWED - {"Shape", "Size"}, where=_is_known)
    accepts_quantized = True

    @check("Every length in the result is known")
    def is_known(self, m: Match) -> None:
        if not _is_known(m.root):
            data = m.root.inputs[0]
            reason = f"The shape of {data} is {shape_text(data.shape)}, so {m.root} is known only at run time."
            raise Decline(reason, blame=data, remedy=FIX_INPUT_SHAPES)

    def rewrite(self, m: Match, out: Builder) -> Value:
        known = m.root.output.type
        array = np.array(known.contents, known.dtype).reshape(known.static_shape or ())
        return out.constant(array, formula=f"y = {m.root.op_type}(…),  known from the shapes")

    def describe(self, m: Match) -> str:
        return f"{m.root} always gives {shape_text(m.root.output.type.contents)}, which follows from known lengths."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        x = g.input("batch", 3)
        return g.Div(x, g.Cast(g.Gather(g.Shape(x), 1), to=1))
