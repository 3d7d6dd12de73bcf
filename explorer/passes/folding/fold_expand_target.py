from explorer.ir import shape_text
from explorer.ops.operands import contents
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


def target(m: Match) -> list[int]:
    asked, source = contents(m.target), m.x.shape or ()
    if asked is None:
        raise Decline(f"Not even the length of {m.target} is known before the run.", blame=m.target)
    lengths = []
    for axis, length in enumerate(asked, -len(asked)):
        is_kept = -axis <= len(source) and source[axis] == length
        if not is_kept and not isinstance(length, int):
            raise Decline(
                f"The target {shape_text(asked)} has a length that is known only at run time, and that {m.x}, "
                f"whose shape is {shape_text(m.x.shape)}, may not have already.",
                blame=m.target,
                remedy=FIX_INPUT_SHAPES,
            )
        lengths.append(length if isinstance(length, int) else 1)
    return lengths


class FoldExpandTarget(Pass):
    """Expand broadcasts, so a 1 in its target keeps the length that the input has, and that need not be computed.

    Expand(x, Concat(Shape(x)[0], 4)) = Expand(x, [1, 4])
    """

    pattern = op.Expand("x", "target", where=lambda node, _: bool(node.input(1)) and not node.inputs[1].is_constant)

    @check("Every length is known, or is the input's own")
    def has_constant_target(self, m: Match) -> str:
        return f"The target is {m.once(target)}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        formula = "1 keeps the length at that axis"
        return out.update(m.root, m.x, out.constant(m.once(target), like=m.target, formula=formula, name="shape"))

    def describe(self, m: Match) -> str:
        return f"{m.root} gets the same shape from the constant target {m.once(target)}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        x = g.input("batch", 1)
        return g.Expand(x, g.Concat(g.Shape(x, end=1), [4], axis=0))
