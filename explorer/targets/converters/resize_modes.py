"""Which options make one of TFLite's resizes read what ONNX's does. The arithmetic is that of LiteRT's kernels."""

from collections.abc import Sequence

import numpy as np

from explorer.ops.onnx.sampling import Sampling

_CHOICES = ((False, False), (False, True), (True, False))
"""`align_corners` and `half_pixel_centers`, the oldest version of the op first."""


def matching_options(axes: Sequence[Sampling], mode: str) -> dict[str, bool] | None:
    matches = _interpolates_alike if mode == "linear" else _picks_alike
    for aligns_corners, centres in _CHOICES:
        if all(matches(axis, aligns_corners, centres) for axis in axes):
            return {"align_corners": aligns_corners, "half_pixel_centers": centres}
    return None


def _step(axis: Sampling, aligns_corners: bool) -> float:
    return (axis.size - 1) / (axis.length - 1) if aligns_corners and axis.length > 1 else axis.size / axis.length


def _picks_alike(axis: Sampling, aligns_corners: bool, centres: bool) -> bool:
    places = (np.arange(axis.length, dtype=np.float32) + np.float32(centres / 2)) * np.float32(
        _step(axis, aligns_corners)
    )
    picked = np.floor(places.astype(np.float64) + aligns_corners / 2)
    return np.array_equal(np.minimum(picked, axis.size - 1), axis.nearest())


def _interpolates_alike(axis: Sampling, aligns_corners: bool, centres: bool) -> bool:
    places = (np.arange(axis.length) + centres / 2) * _step(axis, aligns_corners) - centres / 2
    ours, theirs = (np.clip(each, 0, axis.size - 1) for each in (places, axis.positions(np.float64)))
    return np.allclose(ours, theirs, rtol=2**-23, atol=2**-23)
