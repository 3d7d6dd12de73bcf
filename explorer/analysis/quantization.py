"""What a fusion does to the weights' fitness for int8 and float16, although it is exact in float32."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from explorer.ir import is_float
from explorer.rewrite.step import TensorDiff
from explorer.wording import counted

_INT8_LIMIT = 127
_FLOAT16_MAX = float(np.finfo(np.float16).max)
_HARMFUL_ERROR = 0.05
_HARMFUL_GROWTH = 4
_NEGLIGIBLE_GAIN = 1e-6
"""A channel scaled by less than this share of the largest scale was switched off in training, and loses nothing."""
_ELEMENTS_AT_ONCE = 2**22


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


def harm(diff: TensorDiff) -> Harm | None:
    """None unless `diff` is a layer's weight that was scaled. Biases are not quantised as weights are."""
    derivation = diff._derivation
    axis, old, new = derivation.channel_axis, derivation.before, diff._tensor
    if axis is None or old is None or derivation.scale is None or old.shape != new.shape:
        return None
    if len(new.shape) < 2 or not new.size or not is_float(new.dtype):
        return None
    before, after = _fitness(old.array, axis), _fitness(new.array, axis)
    return Harm(before, after, _warning(diff.name, before, after))


def _fitness(weight: np.ndarray, axis: int) -> Fitness:
    channels = np.moveaxis(weight, axis, 0)
    count = max(_ELEMENTS_AT_ONCE * len(channels) // weight.size, 1)
    blocks = [channels[start : start + count] for start in range(0, len(channels), count)]
    ranges = np.concatenate([np.abs(_rows(block)).max(1) for block in blocks])
    unit = ranges.max() / _INT8_LIMIT or 1
    int8, float16 = [], []
    with np.errstate(all="ignore"):
        for rows in map(_rows, blocks):
            size = np.linalg.norm(rows, axis=1)
            int8.append(np.linalg.norm(np.round(rows / unit) * unit - rows, axis=1)[size > 0] / size[size > 0])
            float16.append(np.linalg.norm(rows.astype(np.float16) - rows, axis=1)[size > 0] / size[size > 0])
    int8_error, float16_error = (float(np.concatenate(e).mean()) if ranges.any() else 0.0 for e in (int8, float16))
    zeroed = np.flatnonzero((ranges > 0) & (ranges <= unit / 2))
    return Fitness(ranges, int8_error, float16_error, tuple(zeroed.tolist()))


def _rows(block: np.ndarray) -> np.ndarray:
    return block.reshape(len(block), -1).astype(np.float64)


def _warning(name: str, before: Fitness, after: Fitness) -> str:
    lost = [c for c in set(after.zeroed) - set(before.zeroed) if _gain(before, after)[c] > _NEGLIGIBLE_GAIN]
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
    return gain / gain.max()


def _is_much_worse(before: float, after: float) -> bool:
    return after > max(_HARMFUL_ERROR, _HARMFUL_GROWTH * before)
