"""The geometry of sliding windows: padding, output lengths, and TFLite's SAME."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Padding(NamedTuple):
    """What a Pad op adds in front of and behind each axis of its input."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    mode: str
    fill: float


class Slide(NamedTuple):
    """How a window moves along one axis. `size` is the input's length, before padding."""

    size: int
    kernel: int
    stride: int
    before: int = 0
    after: int = 0
    ceil_mode: bool = False

    @property
    def length(self) -> int:
        """How many windows there are. In ceil mode the last may overhang, but must start inside the input."""
        room = self.size + self.before + self.after - self.kernel
        if not self.ceil_mode:
            return room // self.stride + 1
        length = -(-room // self.stride) + 1
        return length - 1 if (length - 1) * self.stride >= self.size + self.before else length

    @property
    def overhang(self) -> int:
        """How far the last window reaches past the end of the input; negative if it stops short."""
        return (self.length - 1) * self.stride + self.kernel - self.size - self.before

    def same(self) -> Slide:
        """The padding that SAME chooses: an output of `ceil(size / stride)`, and the odd cell behind."""
        length = -(-self.size // self.stride)
        total = max((length - 1) * self.stride + self.kernel - self.size, 0)
        return Slide(self.size, self.kernel, self.stride, total // 2, total - total // 2)

    def has_windows_of(self, other: Slide) -> bool:
        return (self.length, self.before) == (other.length, other.before)

    def cells_counted(self, *, with_padding: bool) -> np.ndarray:
        """The divisor of each window of an average. What overhangs the padding never counts."""
        starts = np.arange(self.length) * self.stride - self.before
        first, last = (-self.before, self.size + self.after) if with_padding else (0, self.size)
        return np.minimum(starts + self.kernel, last) - np.maximum(starts, first)
