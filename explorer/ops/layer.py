"""A layer that is linear in its weights, and how a map on either side of it moves into them."""

from abc import ABC, abstractmethod
from functools import lru_cache
from sys import intern
from typing import NamedTuple

import numpy as np

from explorer.errors import Decline
from explorer.ir import Derivation, Node, Tensor, Value, shape_text
from explorer.ops import cancellation, rounding
from explorer.ops.affine import Affine, Channels, Operands
from explorer.ops.builder import Builder


class _Response(NamedTuple):
    """What each output channel gains when the input channels rise by `shift`, and the most that it gains from one."""

    shift: np.ndarray
    totals: np.ndarray
    largest_term: float


class Layer(ABC):
    """A convolution, a fully connected layer or the tail of a norm: `y = gain * (W ⊛ data) + bias_gain * bias`.

    A dialect says which input and output channel each weight joins; the mathematics is here, once.
    """

    gain = 1.0
    bias_gain = 1.0

    def __init__(self, node: Node, data: Value, weight: Value, bias: Value | None) -> None:
        self.node = node
        self.data = data
        self.weight = weight
        self.bias = bias
        self._known_axes = ""
        self._known_output_channels: Channels | None = None
        self._response: _Response | None = None

    @property
    def axes(self) -> str:
        """A letter for each axis of the weight, such as `oihw`. Declines a weight of an unexpected shape."""
        self._known_axes = self._known_axes or self._axes()
        return self._known_axes

    @abstractmethod
    def _axes(self) -> str: ...

    @abstractmethod
    def _channels(self, letter: str) -> Channels:
        """Those of the data for `i`, and those of the result for `o`."""

    @property
    def input_channels(self) -> Channels:
        return self._channels("i")

    @property
    def output_channels(self) -> Channels:
        self._known_output_channels = self._known_output_channels or self._channels("o")
        return self._known_output_channels

    def _index(self, letter: str) -> np.ndarray:
        """The input or output channel of each weight, as an array that broadcasts against the weights."""
        return self._along(letter)

    def _subscript(self, letter: str) -> str:
        """`_index` as a formula writes it, in the letters of the weight's axes."""
        return letter

    def require_full_windows(self) -> None:
        """Decline unless every output reads real input through every weight, as a shift of the input needs."""
        if self.node.kind in ("ConvTranspose", "TRANSPOSE_CONV"):
            raise Decline(
                f"{self} in effect pads its input with zeros, around it and between its cells. Each output meets a "
                "different part of the kernel, so no single bias can stand for the shift.",
                blame=self.node,
            )

    def require_bias_slot(self) -> None:  # noqa: B027
        """Decline unless the layer has a bias or can be given one."""

    @abstractmethod
    def rebuild(self, out: Builder, data: Value, weight: Value, bias: Value | None) -> Value:
        """Add the same layer with other operands. A new bias is to be added as it is, without `bias_gain`."""

    def followed_by(self, affine: Affine, out: Builder) -> Value:
        """Add the layer that gives `self(data) * scale + shift`."""
        weight, bias = self.weight, self.bias
        if affine.scale is not None:
            weight = self._scaled_weight(affine, "o", out)
        if bias or affine.shift is not None:
            factor = "" if affine.scale is None else f" × {_element('s', affine.scale, 'o')}"
            terms = [f"b[o]{factor}"] if bias else []
            terms += [] if affine.shift is None else [_element("t", affine.shift, "o")]
            operands = Operands(affine.scale if bias else None, affine.shift)
            bias = self._new_bias(affine.scale, affine.shift, _with_legend(" + ".join(terms), affine), operands, out)
        return self.rebuild(out, self.data, weight, bias)

    def preceded_by(self, affine: Affine, data: Value, out: Builder) -> Value:
        """Add the layer that gives `self(data * scale + shift)`."""
        weight, bias = self.weight, self.bias
        if affine.scale is not None:
            weight = self._scaled_weight(affine, "i", out)
        if affine.shift is not None:
            gain = "" if self.gain == 1 else f"{self.gain:g} × "
            shift = _element("t", affine.shift, self._subscript("i"))
            formula = f"{'b[o] + ' if bias else ''}{gain}Σ W[{','.join(self.axes)}] × {shift}"
            response, operands = self._response_to(affine.shift).totals, Operands(None, affine.shift)
            bias = self._new_bias(None, response, _with_legend(formula, affine), operands, out)
        return self.rebuild(out, data, weight, bias)

    def _scaled_weight(self, affine: Affine, letter: str, out: Builder) -> Value:
        assert affine.scale is not None
        is_scalar = affine.scale.size == 1
        scale = affine.scale.reshape(()) if is_scalar else affine.scale[self._index(letter)]
        factor = "s" if is_scalar else f"s[{self._subscript(letter)}]"
        axes, element = self.axes, ",".join(self.axes)
        formula = intern(_with_legend(f"W′[{element}] = W[{element}] × {factor}", affine))
        operands, channel_axis = Operands(affine.scale, None), axes.index("o") if "o" in axes else None
        derivation = Derivation(formula, self.weight.tensor, operands, scale, None, axes, channel_axis)
        fused = out.rescaled(self.weight, derivation)
        self._require_digits(scale, out.stored_dtype(self.weight))
        return fused

    def _require_digits(self, scale: np.ndarray, dtype: np.dtype) -> None:
        """In float16 no channel, in or out, may underflow.

        Wider types are judged as a whole. What underflows there is below 1e-38, as in a trained model's dead channels.
        """
        weights, what = self.weight.tensor, f"The fused {self.weight}"
        if dtype == np.float16:
            indices = [self._index("o"), *([self._index("i")] if "i" in self.axes else [])]
            exact = weights.array.astype(np.float64) * scale
            for index in indices:
                summed = tuple(axis for axis, length in enumerate(index.shape) if length == 1)
                rounding.require_digits(exact, dtype, what, self.weight, summed)
        elif (largest := rounding.peak(scale)) < 1 and not rounding.is_normal(float(weights.first) * largest, dtype):
            rounding.require_digits(np.array(rounding.peak(weights.peek()) * largest), dtype, what, self.weight)

    def require_later_shift_kept(self, affine: Affine, result: Value, dtype: np.dtype) -> None:
        """For `followed_by`, whose shift joins the bias."""
        if self.bias and affine.shift is not None and self._has_fitting_bias():
            with np.errstate(all="ignore"):
                bias = self._added_bias() * (1 if affine.scale is None else affine.scale)
            _require_kept(bias, affine.shift, dtype, f"The shift after {self}", result)

    def require_earlier_shift_kept(self, shift: np.ndarray, dtype: np.dtype) -> None:
        """For `preceded_by`, which weights the shift apart from the data and adds it to the bias."""
        cancellation.require_small_shift(shift, f"The shift before {self}", self.node)
        _, totals, largest_term = self._response_to(shift)
        what = f"The shift before {self}, times its weights,"
        cancellation.require_small_shift(np.array(largest_term), what, self.node)
        if self.bias and self._has_fitting_bias():
            _require_kept(totals, self._added_bias(), dtype, str(self.bias), self.node.output)

    def _added_bias(self) -> np.ndarray:
        assert self.bias
        return self.bias.array.astype(np.float64) * self.bias_gain

    def _has_fitting_bias(self) -> bool:
        return not self.bias or self.bias.tensor.shape[-1:] in ((), (1,), (self.output_channels.count,))

    def _new_bias(
        self, scale: np.ndarray | None, shift: np.ndarray | None, terms: str, operands: Operands, out: Builder
    ) -> Value:
        count = self.output_channels.count
        if self.bias and self.bias_gain != 1:
            scale = np.asarray(self.bias_gain if scale is None else scale * self.bias_gain)
            terms = f"{self.bias_gain:g} × {terms}"
        like = self.bias or self.weight
        before = self.bias.tensor if self.bias else Tensor.of(np.zeros(count, self.weight.tensor.dtype))
        if not self._has_fitting_bias():
            raise Decline(f"The bias {like} has shape {shape_text(before.shape)}, for {count} channels.", blame=like)
        axes = "o" if len(before.shape) <= 1 else ""
        derivation = Derivation(intern(f"b′[o] = {terms}"), before, operands, scale, shift, axes, 0 if axes else None)
        return out.rescaled(like, derivation, "" if self.bias else "bias")

    def _response_to(self, shift: np.ndarray) -> _Response:
        """A check asks, and then the rewrite."""
        if self._response is None or self._response.shift is not shift:
            with np.errstate(all="ignore"):
                self._response = self._weighted(shift)
        return self._response

    def _weighted(self, shift: np.ndarray) -> _Response:
        weights, inputs, outputs = self.weight.tensor.peek(), self._index("i"), self._index("o")
        within_output = tuple(axis for axis, length in enumerate(weights.shape) if length > outputs.shape[axis])
        if window := tuple(axis for axis in within_output if inputs.shape[axis] == 1):
            weights = weights.sum(window, np.float64, keepdims=True)
        terms = np.multiply(weights, shift if shift.size == 1 else shift[inputs], dtype=np.float64)
        totals = np.bincount(outputs.ravel(), terms.sum(within_output).ravel(), self.output_channels.count)
        return _Response(shift, self.gain * totals, abs(self.gain) * rounding.peak(terms))

    def _along(self, letter: str) -> np.ndarray:
        return _places_along(self.axes.find(letter), self.weight.tensor.shape)

    def _require_weight_rank(self, is_right: bool, wanted: str) -> None:
        if not is_right or not self.weight.tensor.size:
            shape = shape_text(self.weight.shape)
            raise Decline(f"The weight {self.weight} has shape {shape}, and {wanted} is needed.", blame=self.weight)

    def __str__(self) -> str:
        return str(self.node)


@lru_cache(maxsize=256)
def _places_along(axis: int, shape: tuple[int, ...]) -> np.ndarray:
    lengths = [length if each == axis else 1 for each, length in enumerate(shape)]
    places = np.arange(max(lengths)).reshape(lengths)
    places.setflags(write=False)
    return places


def _require_kept(earlier: np.ndarray, later: np.ndarray, dtype: np.dtype, what: str, result: Value) -> None:
    """Trained biases have tiny elements by chance, and a layer's own sum rounds as much. Only a guard must survive."""
    most_lost = cancellation.last_digits(dtype) if cancellation.must_avoid_zero(result) else np.inf
    cancellation.require_kept(earlier, later, dtype, what, result.producer, most_lost=most_lost)


def grouped_subscript(across: str, group_length: int, within: str, group_width: int) -> str:
    """The channel of a weight in groups. Each has `group_length` places on one axis, and `group_width` channels."""
    group = across if group_length == 1 else f"⌊{across}/{group_length}⌋"
    return group if group_width == 1 else f"{group_width} × {group} + {within}"


def _element(symbol: str, numbers: np.ndarray, subscript: str) -> str:
    return symbol if numbers.size == 1 else f"{symbol}[{subscript}]"


def _with_legend(formula: str, affine: Affine) -> str:
    return f"{formula},  where {affine.legend}" if affine.legend else formula
