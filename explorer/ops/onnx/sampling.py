"""Where in its input a Resize or Upsample reads each element of its result."""

from typing import Any, NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node
from explorer.ops.shapes import FIX_INPUT_SHAPES

_LONGEST_AXIS = 2**22
_TRANSFORMS = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn")


class Sampling(NamedTuple):
    """Along one axis, from `size` elements to `length`."""

    size: int
    length: int
    scale: float
    transform: str
    rounding: str

    def positions(self, dtype: type[np.floating[Any]]) -> np.ndarray:
        index, scale, half = np.arange(self.length, dtype=dtype), dtype(self.scale), dtype(0.5)
        match self.transform:
            case "asymmetric":
                return index / scale
            case "tf_half_pixel_for_nn":
                return (index + half) / scale
            case "align_corners" | "pytorch_half_pixel" if self.length == 1:
                return index
            case "align_corners":
                return index * dtype(self.size - 1) / dtype(self.length - 1)
        return (index + half) / scale - half

    def nearest(self) -> np.ndarray:
        """Declines where a position is so near a tie that the precision of the runtime decides."""
        single, double = (self._rounded(self.positions(dtype).astype(np.float64)) for dtype in (np.float32, np.float64))
        if not np.array_equal(single, double):
            raise Decline(f"From {self.size} to {self.length} cells, a position falls on a tie that rounding decides.")
        return single

    def _rounded(self, positions: np.ndarray) -> np.ndarray:
        whole = {
            "floor": np.floor(positions),
            "ceil": np.ceil(positions),
            "round_prefer_ceil": np.floor(positions + 0.5),
        }.get(self.rounding, np.ceil(positions - 0.5))
        return np.clip(whole, 0, self.size - 1).astype(np.int64)


def samplings(node: Node, opset: int) -> dict[int, Sampling]:
    """For each axis that is resized."""
    attributes, data = node.attributes, node.inputs[0]
    is_old = opset < 11
    transform = "asymmetric" if is_old else attributes.get("coordinate_transformation_mode", "half_pixel")
    if transform not in _TRANSFORMS or attributes.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise Decline(f"{node} crops, centres or keeps the aspect ratio, and that is not worked out here.", blame=node)
    scales, found = _scales(node, is_old), {}
    for axis, (size, length) in enumerate(zip(data.shape or (), node.output.shape or (), strict=False)):
        if scales.get(axis, 1) == 1 and (scales or size == length):
            continue
        if not isinstance(size, int) or not (scales or isinstance(length, int)):
            reason = f"{node} may resize axis {axis} of {data}, whose old or new length is known only at run time."
            raise Decline(reason, blame=data, remedy=FIX_INPUT_SHAPES)
        if not isinstance(length, int) or not size or not 0 < length <= _LONGEST_AXIS:
            raise Decline(f"{node} gives axis {axis} a length that is empty, too long or in doubt.", blame=node)
        scale = scales.get(axis, length / size)
        if size == length:
            raise Decline(
                f"{node} scales by {scale:g} and keeps the length, which runtimes do differently.", blame=node
            )
        rounding = (
            ("floor" if scale > 1 else "ceil") if is_old else attributes.get("nearest_mode", "round_prefer_floor")
        )
        found[axis] = Sampling(size, length, scale, transform, rounding)
    return found


def _scales(node: Node, is_old: bool) -> dict[int, float]:
    """By axis. Empty if the op is given sizes."""
    given, rank = node.input(1 if is_old else 2), node.output.rank
    if given and not given.is_constant:
        raise Decline(
            f"{node} takes its scales from {given}, computed at run time.", blame=given, remedy=FIX_INPUT_SHAPES
        )
    if rank is None:
        raise Decline(f"The rank of {node.output} is unknown.", blame=node, remedy=FIX_INPUT_SHAPES)
    scales = given.array.ravel().tolist() if given else node.attributes.get("scales", ())
    return {axis % rank: scale for axis, scale in zip(node.attributes.get("axes", range(rank)), scales, strict=False)}
