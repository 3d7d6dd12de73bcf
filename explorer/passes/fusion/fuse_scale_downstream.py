import numpy as np

from explorer.ops.affine import Affine
from explorer.ops.rounding import require_range
from explorer.passes.arithmetic import scaled
from explorer.passes.fusion.into_layer import IntoLayer
from explorer.passes.fusion.scalar_factor import factor, has_scalar, moved_or_averaged, only_move, reattached
from explorer.passes.runtime_fusions import KEEPS_KERNELS, require_kernels_kept
from explorer.rewrite import Builder, Linear, Match, Sketch, Value, check
from explorer.wording import listed

_SCALED = scaled("x", name="map", where=has_scalar)


def scale(m: Match) -> Affine:
    return factor(m.map, m.x)


class FuseScaleDownstream(IntoLayer):
    """One factor for a whole tensor can travel down through reshapes, transposes and averages, into a layer's weights.

    flatten(x × s) @ W = flatten(x) @ (W × s)
    """

    pattern = Linear("layer", moved_or_averaged(_SCALED | moved_or_averaged(_SCALED)))
    keeps_activation = True

    @check("The factor is one float, and leaves the shape alone")
    def has_factor(self, m: Match) -> None:
        m.once(scale)

    @check("The values on the way stay in range")
    def stays_in_range(self, m: Match) -> None:
        """An average is no larger than what it reads, so it can only underflow."""
        size = abs(np.asarray(m.once(scale).scale).item())
        if size > 1 and not only_move(m.nodes[1:-1]):
            require_range(1 / size, m.x.dtype, f"The input of {m.layer}", m.map)

    @check(KEEPS_KERNELS)
    def keeps_kernels(self, m: Match) -> None:
        require_kernels_kept(m)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.layer.preceded_by(m.once(scale), reattached(list(m.nodes[-2:0:-1]), m.map.output, m.x, out), out)

    def describe(self, m: Match) -> str:
        return f"The factor of {m.map} passes down through {listed(m.nodes[-2:0:-1])} into the weights of {m.layer}."

    def example(self, g: Sketch) -> str:
        return g.MatMul(g.Flatten(g.Mul(g.input(2, 4, 1, 1), g.constant(0.8, name="s"))), g.weight(4, 3, name="W"))
