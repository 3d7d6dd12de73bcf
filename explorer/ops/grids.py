"""The real numbers that a quantised tensor can stand for: `(stored − zero point) × scale`."""

from typing import NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import Node, Value


class Grid(NamedTuple):
    """`layout` is the axis and the block size, where there is more than one scale."""

    scale: np.ndarray
    zero_point: np.ndarray
    layout: np.ndarray


def grid_of(quantizer: Node, stored: Value) -> Grid:
    """That of the integers which a Quantize gives or a Dequantize reads. TFLite has it on the value, ONNX on the op."""
    if known := stored.type.quantization:
        scale, zero_point, axis = np.array(known.scale, np.float32), np.array(known.zero_point), known.axis
    else:
        operands = [quantizer.input(1), quantizer.input(2)]
        if operands[0] is None or any(each and not each.is_constant for each in operands):
            raise Decline(f"{quantizer} has no constant scale and zero point.", blame=quantizer)
        scale = operands[0].array
        zero_point = operands[1].array if operands[1] else np.zeros(scale.shape, int)
        axis = quantizer.attributes.get("axis", 1)
    if scale.size == 1:
        return Grid(scale.reshape(()), zero_point.squeeze(), np.array([]))
    layout = [axis % stored.rank if stored.rank else axis, quantizer.attributes.get("block_size", 0)]
    return Grid(scale, zero_point, np.array(layout))
