"""What a converter builds TFLite's ops with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from explorer.formats.mixed import TO_NCHW, TO_NHWC
from explorer.formats.tflite.tensors import TYPE_NAMES
from explorer.ir import Derivation, Dim, Tensor, ValueType
from explorer.ops.mixed.kernels import require_kernel
from explorer.ops.permutations import is_identity
from explorer.ops.shapes import inserted_ones
from explorer.ops.tflite.spelling import add_op
from explorer.rewrite import Builder, Decline, Value
from explorer.targets.decompositions.shapes import constant_target

_LARGEST_INDEX = 2**31 - 1


class LiteBuilder:
    def __init__(self, out: Builder) -> None:
        self._out = out
        self.draft = out.draft

    def op(self, op_type: str, *inputs: Value | None, name: str = "", outputs: int = 1, **options: Any) -> Value:
        """Add a built-in op and return its first result. Declines where LiteRT has no kernel for it."""
        result = add_op(self._out, op_type, list(filter(None, inputs)), options, name or op_type.lower(), outputs)
        require_kernel(result.producer)
        return result

    def constant(self, array: npt.ArrayLike, dtype: npt.DTypeLike | None, name: str, formula: str = "") -> Value:
        return self._out.constant(np.array(array, dtype), name=name, formula=formula)

    def indices(self, numbers: npt.ArrayLike, name: str) -> Value:
        """Axes, lengths and positions are int32 in TFLite."""
        if np.abs(np.array(numbers, np.int64)).max(initial=0) > _LARGEST_INDEX:
            raise Decline(f"The {name} would not fit the 32 bits that the op takes.")
        return self.constant(numbers, np.int32, name)

    def scalar(self, value: Value) -> Value:
        return self.reshaped(value, ())

    def transposed(self, value: Value, order: Sequence[int], name: str = "", axes: str = "") -> Value:
        """A constant is reordered here and now. `axes` has a letter for each axis of a weight, in the new order."""
        if is_identity(tuple(order)):
            return value
        if not value.is_constant:
            return self.op("TRANSPOSE", value, self.indices(order, "perm"), name=name)
        before = value.tensor
        formula = f"W′ = transpose(W, {list(order)})" + (f", now {axes.upper()}" if axes else "")
        tensor = Tensor(before.dtype, tuple(before.shape[a] for a in order), lambda: before.array.transpose(order))
        tensor.derivation = Derivation(formula, before, axes=axes)
        return self.draft.literal(tensor, self.draft.name(f"{value}_{axes or 'transposed'}"))

    def to_nhwc(self, value: Value) -> Value:
        return self.transposed(value, TO_NHWC, "to_nhwc")

    def to_nchw(self, value: Value) -> Value:
        return self.transposed(value, TO_NCHW, "to_nchw")

    def reshaped(self, value: Value, shape: Sequence[Dim]) -> Value:
        if value.shape == tuple(shape):
            return value
        if sum(isinstance(length, str) for length in shape) > 1:
            if axes := inserted_ones(tuple(shape), value.shape):
                return self.op("SQUEEZE", value, squeeze_dims=tuple(axes))
            if axes := inserted_ones(value.shape, tuple(shape)):
                for axis in axes:
                    value = self.op("EXPAND_DIMS", value, self.indices(axis, "axis"))
                return value
        target = constant_target(value, shape)
        if not value.is_constant:
            return self.op("RESHAPE", value, self.indices(target, "shape"))
        before = value.tensor
        tensor = Tensor(before.dtype, before.array.reshape(target).shape, lambda: before.array.reshape(target))
        origin = before.derivation if value.producer in self.draft.nodes else None
        tensor.derivation = Derivation(origin.formula, origin.before) if origin else Derivation("reshaped", before)
        return self.draft.literal(tensor, self.draft.name(f"{value}_reshaped"))

    def cast(self, value: Value, dtype: npt.DTypeLike) -> Value:
        if value.dtype == dtype:
            return value
        source, target = TYPE_NAMES.get(value.dtype), TYPE_NAMES.get(np.dtype(dtype))
        if not source or not target:
            raise Decline(f"CAST does not go from {value.type} to {ValueType(np.dtype(dtype))}.", blame=value)
        return self.op("CAST", value, in_data_type=source, out_data_type=target)

    def sliced(self, value: Value, parts: Sequence[slice]) -> Value:
        """`value[parts]`, as numpy has it, with a part for each axis."""

        def bounds(numbers: list[int | None], name: str) -> tuple[Value, int]:
            held = [max(-_LARGEST_INDEX, min(number or 0, _LARGEST_INDEX)) for number in numbers]
            return self.indices(held, name), sum(1 << axis for axis, number in enumerate(numbers) if number is None)

        begin, begin_mask = bounds([part.start for part in parts], "begin")
        end, end_mask = bounds([part.stop for part in parts], "end")
        strides, _ = bounds([part.step or 1 for part in parts], "strides")
        return self.op(
            "STRIDED_SLICE", value, begin, end, strides, name="slice", begin_mask=begin_mask, end_mask=end_mask
        )

    def padded(self, value: Value, before: Sequence[int], after: Sequence[int], fill: Value | None = None) -> Value:
        if not any((*before, *after)):
            return value
        amounts = self.indices(list(zip(before, after, strict=True)), "pads")
        return self.op("PADV2" if fill else "PAD", value, amounts, fill, name="pad")

    def picked(self, value: Value, positions: npt.ArrayLike, axis: int) -> Value:
        return self.op("GATHER", value, self.indices(positions, "positions"), axis=axis)
