from explorer.passes.cleanup.clamps import CLIPS, TwoClamps
from explorer.rewrite import Sketch, op


class MergeClips(TwoClamps):
    """Two clamps in a row are one, which keeps what both of them keep.

        Clip(Relu(x), −1, 6) = Clip(x, 0, 6)

    Where one range holds the other, the tighter op stays as it is.
    """

    pattern = op(CLIPS, op(CLIPS, "x", name="first"))

    def example(self, g: Sketch) -> str:
        return g.Clip(g.Relu(g.input(2, 3)), -1.0, 6.0)
