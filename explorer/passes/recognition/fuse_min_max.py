from explorer.passes.cleanup.clamps import CLIPS, TwoClamps
from explorer.rewrite import Const, Sketch, op
from explorer.rewrite.pattern import Pattern


def _bounded(data: Pattern | str, bound: str, name: str = "") -> Pattern:
    return op(["Min", "Max"], data, Const(bound), name=name, where=lambda node, _: len(node.inputs) == 2)


_FIRST = _bounded("x", "first_bound", name="first")


class FuseMinMax(TwoClamps):
    """A Max with a constant is a lower bound and a Min is an upper one, so together they are a Clip.

        Min(Max(x, a), b) = Clip(x, a, b)

    Either also joins a Relu or a Clip beside it.
    """

    pattern = _bounded(_FIRST | op(CLIPS, "x", name="first"), "bound") | op(CLIPS, _FIRST)

    def example(self, g: Sketch) -> str:
        return g.Min(g.Max(g.input(2, 3), g.constant(-0.5, name="a")), g.constant(0.75, name="b"))
