"""What a fusion does to the weights' fitness for int8 and float16, although it is exact in float32."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.ir import is_float
from explorer.rewrite.change import TensorDiff
from explorer.wording import counted

_INT8_LIMIT = 127
_FLOAT16_MAX = float(np.finfo(np.float16).max)
_HARMFUL_ERROR = 0.05
_HARMFUL_GROWTH = 4
_NEGLIGIBLE_GAIN = 1e-6
"""A channel scaled by less than this share of the largest scale was switched off in training, and loses nothing."""
_MOST_SAMPLED = 2**20


class Fitness(NamedTuple):
    """How one weight tensor takes to narrow types.

    `ranges` has the largest magnitude in each output channel. An error is the root mean square of what rounding
    changes in a channel, as a share of that channel's own, averaged over the channels. int8 is symmetric, with one
    scale for the tensor, and `zeroed` are the channels in which it rounds every weight to zero.
    """

    ranges: np.ndarray
    int8_error: float
    float16_error: float
    zeroed: tuple[int, ...]

    @property
    def peak(self) -> float:
        return float(self.ranges.max())


@dataclass(frozen=True, slots=True, eq=False)
class Harm:
    """A weight before and after a fusion scaled it. `warning` is empty unless the fusion makes it clearly worse."""

    before: Fitness
    after: Fitness
    warning: str


def harm(tensor_diff: TensorDiff) -> Harm | None:
    """None unless this is a layer's weight that was scaled. Biases are not quantised as weights are."""
    derivation = tensor_diff.derivation
    axis, old, new = derivation.channel_axis, derivation.before, tensor_diff.tensor
    if axis is None or old is None or derivation.scale is None or old.shape != new.shape:
        return None
    if len(new.shape) < 2 or not new.size or not is_float(new.dtype):
        return None
    before, after = _fitness(old.array, axis), _fitness(new.array, axis)
    return Harm(before, after, _warning(tensor_diff.name, before, after))


def _fitness(weight: np.ndarray, axis: int) -> Fitness:
    others = tuple(each for each in range(weight.ndim) if each != axis)
    ranges = np.maximum(weight.max(others), -weight.min(others)).astype(np.float64)
    unit = ranges.max() / _INT8_LIMIT or 1
    rows = _sampled_channels(weight, axis)
    sizes = _norms(rows)

    def error(rounded: np.ndarray) -> float:
        shares = _norms(rounded - rows)[sizes > 0] / sizes[sizes > 0]
        return float(shares.mean()) if shares.size else 0.0

    with np.errstate(all="ignore"):
        errors = error(np.round(rows / unit) * unit), error(rows.astype(np.float16))
    zeroed = np.flatnonzero((ranges > 0) & (ranges <= unit / 2))
    return Fitness(ranges, *errors, tuple(zeroed.tolist()))


def _norms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _sampled_channels(weight: np.ndarray, axis: int) -> np.ndarray:
    """A row for each channel: all of its weights, or a seeded sample of them in a large tensor."""
    channels = np.moveaxis(weight, axis, 0)
    length, most = weight.size // len(channels), max(_MOST_SAMPLED // len(channels), 16)
    if length > most:
        places = np.sort(np.random.default_rng(0).choice(length, most, replace=False))
        channels = np.moveaxis(weight, axis, -1)[np.unravel_index(places, channels.shape[1:])].T
    return channels.reshape(len(channels), -1).astype(np.float64)


def _warning(name: str, before: Fitness, after: Fitness) -> str:
    gain = _gain(before, after)
    lost = [channel for channel in set(after.zeroed) - set(before.zeroed) if gain[channel] > _NEGLIGIBLE_GAIN]
    change = f"The largest weight of {name} goes from {before.peak:.3g} to {after.peak:.3g}"
    int8 = f"{before.int8_error:.1%} to {after.int8_error:.1%}"
    if after.peak > _FLOAT16_MAX >= before.peak:
        return f"{change}, which overflows float16. Skip this step if the model is to be converted."
    if lost:
        effect = f"{counted(len(lost), 'more channel' if before.zeroed else 'whole channel')} of {len(after.ranges)} "
        effect += f"round{'s' * (len(lost) == 1)} to zero and the error goes from {int8}"
    elif _is_much_worse(before.int8_error, after.int8_error):
        effect = f"the error goes from {int8}"
    elif _is_much_worse(before.float16_error, after.float16_error):
        float16 = f"{before.float16_error:.2%} to {after.float16_error:.1%}"
        return (
            f"{change}, and in float16 the error goes from {float16}. Skip this step if the model is to be converted."
        )
    else:
        return ""
    return f"{change}. Under per-tensor int8, {effect}. Quantise this layer per channel, or skip this step."


def _gain(before: Fitness, after: Fitness) -> np.ndarray:
    """How much each channel was scaled, as a share of the most."""
    gain = np.divide(after.ranges, before.ranges, out=np.zeros_like(after.ranges), where=before.ranges > 0)
    return gain / (gain.max() or 1)


def _is_much_worse(before: float, after: float) -> bool:
    return after > max(_HARMFUL_ERROR, _HARMFUL_GROWTH * before)
