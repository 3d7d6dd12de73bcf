"""What all fusions into a layer share. The op beside the layer is a map `x × s + t`, with `s` and `t` per channel."""

from typing import ClassVar

import numpy as np

from explorer.ops.affine import Affine, channel_affine
from explorer.passes.base import SharedChecks
from explorer.passes.growth import require_small_growth
from explorer.passes.runtime_fusions import KEEPS_KERNELS, require_kernels_kept
from explorer.rewrite import Builder, Decline, Match, Value, check
from explorer.rewrite.constness import require_constant


class IntoLayer(SharedChecks):
    needs: ClassVar[tuple[str, ...]] = ("layer",)

    @check("The layer's weights are constant")
    def has_constant_weights(self, m: Match) -> str:
        _require_constant_weights(m)
        return f"{m.layer.weight} is {m.layer.weight.type}."

    @check("Shared weights are small enough to copy")
    def stays_small(self, m: Match) -> str:
        weight = m.layer.weight
        only_shifts = all(node is m.layer.node or node.kind == "Add" for node in m.nodes)
        size = 0 if only_shifts else weight.tensor.nbytes
        return require_small_growth(m, size, [weight], f"Other nodes read {weight} too, and a scaled copy of it")


def _require_constant_weights(m: Match) -> None:
    require_constant(m.layer.weight, "weight")
    if m.layer.bias:
        require_constant(m.layer.bias, "bias")


def _bias_dtype(m: Match) -> np.dtype:
    _require_constant_weights(m)
    return m.dialect.stored_dtype(m.layer.bias or m.layer.weight)


def _sentence(affine: Affine, subject: str, shift_alone: str) -> str:
    scaling = "scaling its weights" if affine.shift is None else "scaling its weights and shifting its bias"
    return f"{affine.action(subject)} is the same as {shift_alone if affine.scale is None else scaling}."


def output_map(m: Match) -> Affine:
    return channel_affine(m.root, m.layer.node.output, m.layer.output_channels)


class AfterLayer(IntoLayer):
    """The pattern ends in the map."""

    @check("The op treats all of an output channel alike")
    def is_per_channel(self, m: Match) -> str:
        return m.once(output_map).extent

    @check("Rounding keeps the effect of the shift")
    def loses_nothing(self, m: Match) -> None:
        m.layer.require_later_shift_kept(m.once(output_map), m.root.output, _bias_dtype(m))

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.layer.followed_by(m.once(output_map), out)

    def describe(self, m: Match) -> str:
        return _sentence(m.once(output_map), f"the output of {m.layer}", "shifting its bias")


def input_map(m: Match) -> Affine:
    return channel_affine(m.map, m.x, m.layer.input_channels.before_broadcasting())


class BeforeLayer(IntoLayer):
    """The pattern ends in the layer. `map` is the op before it, and `x` that op's input."""

    needs = ("layer", "map", "x")
    keeps_activation = True

    @check("The op treats all of an input channel alike")
    def is_per_channel(self, m: Match) -> str:
        affine, count = m.once(input_map), m.layer.input_channels.count
        if affine.size not in (1, count):
            raise Decline(f"{m.map} has {affine.size} channels, and {m.layer} reads {count}.", blame=m.map)
        return affine.extent

    @check(KEEPS_KERNELS)
    def keeps_kernels(self, m: Match) -> None:
        require_kernels_kept(m)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.layer.preceded_by(m.once(input_map), m.x, out)

    def describe(self, m: Match) -> str:
        return _sentence(m.once(input_map), f"the input of {m.layer}", "adding its response to the bias")


class ShiftBeforeLayer(BeforeLayer):
    @check("The layer reads no padding")
    def has_full_windows(self, m: Match) -> None:
        m.layer.require_full_windows()

    @check("The layer can take a bias")
    def has_bias_slot(self, m: Match) -> None:
        m.layer.require_bias_slot()

    @check("Rounding keeps the effect of the shift and the bias")
    def loses_nothing(self, m: Match) -> None:
        self.is_per_channel(m)
        dtype, shift = _bias_dtype(m), m.once(input_map).shift
        assert shift is not None
        m.layer.require_earlier_shift_kept(shift, dtype)
