"""By how much a convolution, a pool or a resize scales the length of an axis."""

from fractions import Fraction
from typing import NamedTuple

from explorer.ir import Node
from explorer.ops import families

_WINDOWED = families.CONVOLUTIONS | families.POOLS | {"ConvTranspose"}
_LARGEST_DENOMINATOR = 64


class Scale(NamedTuple):
    factor: Fraction = Fraction(1)
    is_rough: bool = False
    """Whether a border comes or goes as well. Rounding alone does not count."""

    def then(self, other: "Scale") -> "Scale":
        return Scale(self.factor * other.factor, self.is_rough or other.is_rough)


def scale_of(node: Node, axis: int) -> Scale | None:
    """From the first input to the first output. None where the op does not say."""
    if node.kind == "Resize":
        return _resized(node, axis)
    if node.kind not in _WINDOWED:
        return None
    options = node.attributes
    if "stride_h" in options:
        stride = {1: options["stride_h"], 2: options["stride_w"]}.get(axis, 0)
        return Scale(Fraction(1, stride), options["padding"] != "SAME") if stride > 0 else None
    return _slid(node, axis - 2) if axis >= 2 and "output_shape" not in options else None


def _slid(node: Node, axis: int) -> Scale | None:
    options, weights = node.attributes, node.input(1)
    kernel = options.get("kernel_shape") or ((weights and weights.type.static_shape) or ())[2:]
    strides, dilations = (options.get(name) or [1] * len(kernel) for name in ("strides", "dilations"))
    if axis >= min(len(kernel), len(strides), len(dilations)) or strides[axis] < 1:
        return None
    reach = dilations[axis] * (kernel[axis] - 1) + 1 - sum((options.get("pads") or ())[axis :: len(kernel)])
    is_even = str(options.get("auto_pad")).startswith("SAME") or 1 <= reach <= strides[axis]
    return Scale(Fraction(strides[axis]) ** (1 if node.kind == "ConvTranspose" else -1), not is_even)


def _resized(node: Node, axis: int) -> Scale | None:
    scales = node.input(2) or node.input(1)
    if not scales or not scales.is_constant or scales.shape != (node.output.rank,) or "axes" in node.attributes:
        return None
    factor = float(scales.tensor.array[axis])
    if scales.tensor.array.dtype.kind != "f" or not 1 / _LARGEST_DENOMINATOR <= factor <= _LARGEST_DENOMINATOR:
        return None
    return Scale(Fraction(factor).limit_denominator(_LARGEST_DENOMINATOR))
