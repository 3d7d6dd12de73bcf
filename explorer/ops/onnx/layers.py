"""Which channels each weight of an ONNX layer joins."""

import numpy as np

from explorer.errors import Decline
from explorer.ir import ABSENT, Node, Value, shape_text
from explorer.ops.affine import Channels, require_inference_mode
from explorer.ops.builder import Builder
from explorer.ops.layer import Layer, grouped_subscript

_LAYOUTS = {3: "NCW", 4: "NCHW", 5: "NCDHW"}


class OnnxLayer(Layer):
    def __init__(self, node: Node) -> None:
        super().__init__(node, node.inputs[0], node.input(1) or ABSENT, node.input(2))

    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        return out.update(self.node, data, weight, bias, *self.node.inputs[3:])


class Conv(OnnxLayer):
    """The weight is `[outputs, inputs / groups, *window]`: axis 0 runs through all groups, and axis 1 through one."""

    _leading = "oi"

    @property
    def groups(self) -> int:
        return self.node.attributes.get("group", 1)

    def _axes(self) -> str:
        shape = self.weight.tensor.shape
        is_right = 3 <= len(shape) <= 8 and self.groups > 0 and shape[0] % self.groups == 0
        self._require_weight_rank(is_right, f"a kernel for {self.groups} group(s)")
        return self._leading + "abcdhw"[2 - len(shape) :]

    def _channels(self, letter: str) -> Channels:
        rank, shape = len(self.axes), self.weight.tensor.shape
        count = shape[0] if letter == self._leading[0] else shape[1] * self.groups
        return Channels(1 - rank, count, _LAYOUTS.get(rank, ""), rank)

    def _index(self, letter: str) -> np.ndarray:
        if letter == self._leading[0] or self.groups == 1:
            return self._along(letter)
        across, within = self.weight.tensor.shape[:2]
        group = self._along(self._leading[0]) // (across // self.groups)
        return group * within + self._along(letter)

    def _subscript(self, letter: str) -> str:
        if letter == self._leading[0] or self.groups == 1:
            return letter
        across, within = self.weight.tensor.shape[:2]
        return grouped_subscript(self._leading[0], across // self.groups, letter, within)

    def require_full_windows(self) -> None:
        super().require_full_windows()
        auto_pad, pads = self.node.attributes.get("auto_pad", ""), self.node.attributes.get("pads", ())
        is_same = auto_pad.startswith("SAME") and max(self.weight.tensor.shape[2:]) > 1
        if is_same or any(pads):
            raise Decline(
                f"{self} pads its input ({auto_pad if is_same else f'pads {list(pads)}'}) with zeros that never get "
                "the shift, so windows on the border would need another bias than those inside.",
                blame=self.node,
            )


class ConvTranspose(Conv):
    """The weight is `[inputs, outputs / groups, *window]`."""

    _leading = "io"


class MatMul(OnnxLayer):
    """The weight is `[inputs, outputs]`. There is no bias until the layer becomes a Gemm."""

    def _axes(self) -> str:
        self._require_weight_rank(len(self.weight.tensor.shape) == 2, "a matrix")
        return "io"

    def _channels(self, letter: str) -> Channels:
        return Channels(-1, self.weight.tensor.shape[self.axes.index(letter)], "RC" if self.data.rank == 2 else "")

    def require_bias_slot(self) -> None:
        if self.data.rank != 2:
            raise Decline(
                f"{self} has no bias, and Gemm, which has one, takes only matrices: {self.data} has shape "
                f"{shape_text(self.data.shape)}.",
                blame=self.node,
            )

    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        return out.op("Gemm", data, weight, bias) if bias else out.update(self.node, data, weight)


class Gemm(MatMul):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.gain = node.attributes.get("alpha", 1.0)
        self.bias_gain = node.attributes.get("beta", 1.0)

    def _axes(self) -> str:
        return super()._axes()[:: -1 if self.node.attributes.get("transB") else 1]

    def _channels(self, letter: str) -> Channels:
        axis = -2 if letter == "i" and self.node.attributes.get("transA") else -1
        return Channels(axis, super()._channels(letter).count, "RC", 2)

    def require_bias_slot(self) -> None:
        pass

    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        return out.update(self.node, data, weight, bias, **({} if bias is self.bias else {"beta": None}))


class Norm(OnnxLayer):
    """BatchNorm and LayerNorm end in `normalised * γ + β`: a layer with one weight for each channel."""

    def _axes(self) -> str:
        self._require_weight_rank(len(self.weight.tensor.shape) == 1, "one number for each channel")
        return "o"

    def _channels(self, letter: str) -> Channels:
        if letter == "i":
            raise Decline(f"{self} is not linear in its input.", blame=self.node)
        count, rank = self.weight.tensor.shape[self.axes.index("o")], self.data.rank
        if self.node.kind == "LayerNormalization":
            if any(value is not ABSENT for value in self.node.outputs[1:]):
                raise Decline(f"{self} also gives its statistics as outputs.", blame=self.node)
            if not self.data.shape or self.data.shape[-1] != count:
                raise Decline(f"{self} is not known to have one weight for each of its channels.", blame=self.node)
            return Channels(-1, count)
        require_inference_mode(self.node)
        if rank is None or rank < 2:
            raise Decline(f"The rank of {self.data} is unknown, and so is the place of its channels.", blame=self.data)
        return Channels(1 - rank, count, _LAYOUTS.get(rank, "RC" if rank == 2 else ""), rank)


LAYERS: dict[str, type[OnnxLayer]] = {
    "Conv": Conv,
    "ConvTranspose": ConvTranspose,
    "MatMul": MatMul,
    "Gemm": Gemm,
    "BatchNormalization": Norm,
    "LayerNormalization": Norm,
}
