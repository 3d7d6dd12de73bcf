from explorer.ir import Dim
from explorer.ops.operands import contents
from explorer.ops.shapes import reshape_target
from explorer.rewrite import Builder, Decline, Match, Pass, Sketch, Value, check, op


def target(m: Match) -> list[int]:
    asked, result, source = contents(m.target), m.root.output.shape, m.x.shape or ()
    if asked is None or result is None:
        raise Decline(f"Not even the length of {m.target} is known before the run.", blame=m.target)
    copies = not m.root.attributes.get("allowzero")
    wanted: list[Dim | None] = list(result)
    for axis, element in enumerate(asked):
        if element == 0 and copies:
            wanted[axis] = None
        elif source[axis : axis + 1] == (element,):
            wanted[axis] = element
    return reshape_target(m.x, wanted, m.root, can_copy=m.dialect.reshape_copies_lengths)


class FoldReshapeTarget(Pass):
    """A Reshape can copy a length with 0 and work one out with −1, so it seldom needs its target computed.

    Reshape(x, Concat(Shape(x)[0], 2, 3)) = Reshape(x, [0, 2, 3])
    """

    pattern = op.Reshape("x", "target", where=lambda node, _: bool(node.input(1)) and not node.inputs[1].is_constant)
    accepts_quantized = True

    @check("At most one length is neither known nor copied")
    def has_constant_target(self, m: Match) -> str:
        return f"The target is {m.once(target)}."

    def rewrite(self, m: Match, out: Builder) -> Value:
        formula = "0 copies the length at that axis, and −1 takes what is left"
        constant = out.constant(m.once(target), like=m.target, formula=formula, name="shape")
        return out.update(m.root, m.x, constant, allowzero=None)

    def describe(self, m: Match) -> str:
        return f"{m.root} gets the same shape from the constant target {m.once(target)}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        x = g.input("batch", 6)
        return g.Reshape(x, g.Concat(g.Shape(x, end=1), [2, 3], axis=0))
