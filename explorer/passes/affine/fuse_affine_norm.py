import numpy as np

from explorer.ops import cancellation, rounding
from explorer.ops.affine import Affine, channel_affine
from explorer.passes.arithmetic import batch_norm, example_batch_norm, scaled, shifted
from explorer.passes.runtime_fusions import KEEPS_KERNELS, require_kernels_kept
from explorer.rewrite import Builder, Match, Pass, Sketch, Value, check


def maps(m: Match) -> tuple[Affine, Affine]:
    channels = m.dialect.layer(m.root).output_channels
    return channel_affine(m.map, m.x, channels.before_broadcasting()), channel_affine(m.root, m.map.output, channels)


class FuseAffineNorm(Pass):
    """A scale or a shift before BatchNorm only changes which scale and shift the two make together.

        BatchNorm(x × s + t) = x × γ′ / √(σ² + ε) + β′,  where γ′ = γ × s and β′ = β + γ × (t − μ) / √(σ² + ε)

    The op before may be a Mul, Div, Add, Sub or another BatchNorm.
    """

    pattern = batch_norm(scaled("x", name="map") | shifted("x", name="map") | batch_norm("x", name="map"))

    @check("Both ops treat all of a channel alike")
    def is_per_channel(self, m: Match) -> str:
        return m.once(maps)[0].extent

    @check("Rounding keeps the effect of each constant")
    def loses_nothing(self, m: Match) -> None:
        (first, second), (gamma, beta) = m.once(maps), m.root.inputs[1:3]
        if first.scale is not None:
            rounding.require_digits(gamma.array * first.scale, gamma.tensor.dtype, f"The fused {gamma}", gamma)
        if first.shift is not None:
            for shift in (first.shift, first.shift * second.scale):
                cancellation.require_small_shift(shift, f"The shift of {m.map}", m.map)
        if cancellation.must_avoid_zero(m.root.output):
            dtype, own = beta.tensor.dtype, beta.array.astype(np.float64)
            rest, most_lost = np.asarray(first.then(second).shift) - own, cancellation.last_digits(dtype)
            cancellation.require_kept(rest, own, dtype, str(beta), beta, most_lost=most_lost)

    @check(KEEPS_KERNELS)
    def keeps_kernels(self, m: Match) -> None:
        require_kernels_kept(m)

    def rewrite(self, m: Match, out: Builder) -> Value:
        (first, second), (gamma, beta, mean, variance) = m.once(maps), m.root.inputs[1:]
        if first.scale is not None:
            gamma = out.constant(
                gamma.array * first.scale, like=gamma, formula="γ′ = γ × s", operands={"s": first.scale}
            )
        formula = f"β′ = β {'− γ × μ' if first.shift is None else '+ γ × (t − μ)'} / √(σ² + ε)"
        operands = {"t": first.shift, "μ": mean.array}
        beta = out.constant(np.asarray(first.then(second).shift), like=beta, formula=formula, operands=operands)
        mean = out.constant(np.zeros(mean.tensor.shape), like=mean, formula="μ′ = 0")
        return out.update(m.root, m.x, gamma, beta, mean, variance)

    def describe(self, m: Match) -> str:
        return f"{m.once(maps)[0].action(f'the input of {m.root}')} is the same as changing its own constants."

    def example(self, g: Sketch) -> str:
        return example_batch_norm(g, g.Mul(g.input(1, 2, 4, 4), g.constant([[[2.0]], [[0.5]]], name="s")), 2)
