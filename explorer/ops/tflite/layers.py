"""Which channels each weight of a TFLite layer joins. Channels are the last axis of the data."""

import numpy as np

from explorer.errors import Decline
from explorer.ir import ABSENT, Node, Value, shape_text
from explorer.ops import families
from explorer.ops.affine import Channels
from explorer.ops.builder import Builder
from explorer.ops.layer import Layer, grouped_subscript
from explorer.ops.tflite import operands


class LiteLayer(Layer):
    """The weight is always the second input, and the bias follows it or the data."""

    def __init__(self, node: Node) -> None:
        slot = families.DATA_SLOT.get(node.kind, 0)
        super().__init__(node, node.input(slot) or ABSENT, node.input(1) or ABSENT, node.input(max(slot, 1) + 1))

    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        return out.update(self.node, data, weight, bias)

    def _length(self, letter: str) -> int:
        return self.weight.tensor.shape[self.axes.index(letter)]

    @property
    def _depth(self) -> int | None:
        """The length of the data's last axis, if it is known."""
        length = self.data.shape[-1] if self.data.shape else None
        return length if isinstance(length, int) else None


class Conv(LiteLayer):
    """The weight is `[outputs, height, width, inputs / groups]`, and only the data tells how many groups there are."""

    def _axes(self) -> str:
        self._require_weight_rank(len(self.weight.tensor.shape) == 4, "a kernel with four axes")
        return "ohwi"

    def _channels(self, letter: str) -> Channels:
        return Channels(-1, self._length("o") if letter == "o" else self._groups * self._group_depth, "NHWC", 4)

    @property
    def _group_depth(self) -> int:
        return self._length("i")

    @property
    def _groups(self) -> int:
        groups, rest = divmod(self._depth or 0, self._group_depth)
        if not groups or rest or self._length("o") % groups:
            raise Decline(
                f"{self.data} has shape {shape_text(self.data.shape)}, which does not tell which channels each weight "
                f"of {self} reads.",
                blame=self.data,
            )
        return groups

    def _index(self, letter: str) -> np.ndarray:
        if letter == "o" or self._groups == 1:
            return self._along(letter)
        return self._along("o") // (self._length("o") // self._groups) * self._group_depth + self._along("i")

    def _subscript(self, letter: str) -> str:
        if letter == "o" or self._groups == 1:
            return letter
        return grouped_subscript("o", self._length("o") // self._groups, "i", self._group_depth)

    def require_full_windows(self) -> None:
        super().require_full_windows()
        sizes = self.data.shape[1:3] if self.data.rank == 4 and self.data.shape else ("?", "?")
        for size, (extent, stride) in zip(sizes, operands.window(self.node), strict=True):
            if operands.slide(self.node, size if isinstance(size, int) else 1, extent, stride).after:
                raise Decline(
                    f"{self} pads its input (SAME) with zeros that never get the shift, so windows on the border "
                    "would need another bias than those inside.",
                    blame=self.node,
                )


class Depthwise(Conv):
    """The weight is `[1, height, width, outputs]`. With multiplier M, output `c * M + m` reads input `c`."""

    _group_depth = 1

    def _axes(self) -> str:
        shape = self.weight.tensor.shape
        self._require_weight_rank(len(shape) == 4 and shape[0] == 1, "a kernel of shape [1, height, width, channels]")
        return "ihwo"


class TransposedConv(Conv):
    """Its inputs are the shape of the result, the weight, the data and the bias. It has no groups."""

    _groups = 1

    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        return out.update(self.node, self.node.inputs[0], weight, data, bias)


class FullyConnected(LiteLayer):
    """The weight is `[outputs, inputs]`. The data is cut into rows of that many inputs, so its channels may repeat."""

    def _axes(self) -> str:
        self._require_weight_rank(len(self.weight.tensor.shape) == 2, "a matrix")
        if (order := self.node.attributes["weights_format"]) != "DEFAULT":
            raise Decline(f"{self} keeps its weights in the order {order}, not in rows.", blame=self.weight)
        return "oi"

    def _channels(self, letter: str) -> Channels:
        if letter == "o":
            return Channels(-1, self._length("o"), "RC" if self.node.output.rank == 2 else "")
        depth, row = self._depth, self._length("i")
        layout = {2: "RC", 4: "NHWC"}.get(self.data.rank or 0, "")
        return Channels(-1, depth if depth and row % depth == 0 else row, layout)

    def _index(self, letter: str) -> np.ndarray:
        return self._along(letter) % self._channels(letter).count

    def _subscript(self, letter: str) -> str:
        count = self._channels(letter).count
        return letter if count == self._length(letter) else f"{letter} mod {count}"


LAYERS: dict[str, type[LiteLayer]] = {
    "CONV_2D": Conv,
    "DEPTHWISE_CONV_2D": Depthwise,
    "TRANSPOSE_CONV": TransposedConv,
    "FULLY_CONNECTED": FullyConnected,
}
