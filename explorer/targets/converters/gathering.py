"""Ops that look up by index. ONNX counts a negative index from the end, and TFLite refuses it."""

import math

import numpy as np

from explorer.ops import families
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import Converter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import axis_of, lengths_of

_SEARCHES = frozenset({"ArgMax", "ArgMin", "ARG_MAX", "ARG_MIN"})
_KEEP_POSITIONS = families.RESHAPES | {"Transpose", "Expand", "Tile", "Slice", "STRIDED_SLICE", "Gather", "GATHER"}
_KEEP_POSITIONS |= {"GatherElements", "Identity"}


def is_position(value: Value) -> bool:
    """Whether these integers are places that a search found, and so from 0 up to what int32 holds."""
    node = value.producer
    while node.kind in _KEEP_POSITIONS or (node.kind == "Cast" and value.dtype in (np.int32, np.int64)):
        value = node.inputs[0]
        node = value.producer
    return node.kind in _SEARCHES or (node.kind in ("TopK", "TOPK_V2") and value is node.outputs[1])


def _from_the_front(lite: LiteBuilder, indices: Value, data: Value, axes: list[int]) -> Value:
    """The last axis of `indices` runs over `axes`, if there are several."""
    if is_position(indices) or (indices.is_constant and indices.array.min(initial=0) >= 0):
        return indices
    lengths = np.squeeze(lengths_of(data, axes))
    if indices.is_constant:
        return lite.indices(np.where(indices.array < 0, indices.array + lengths, indices.array), "indices")
    return lite.op("FLOOR_MOD", indices, lite.constant(lengths, indices.dtype, "length"), name="from_front")


class ConvertGather(Converter):
    """Gather is GATHER. Indices that may be negative are taken modulo the length first.

    Gather(x, i) = GATHER(x, FLOOR_MOD(i, length))
    """

    pattern = onnx_op("Gather", "x", "indices")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        axis = axis_of(m.x, m.root.attributes.get("axis", 0))
        return lite.op("GATHER", m.x, _from_the_front(lite, m.indices, m.x, [axis]), axis=axis)

    def example(self, g: Sketch) -> str:
        return g.Gather(g.weight(10, 4, name="table"), g.input(1, 3, dtype="int64"))


class ConvertGatherElements(Converter):
    """GatherElements is a GATHER from the flattened data, at each element's own offset.

    GatherElements(x, i, axis) = GATHER(flatten(x), i × stride of the axis + offset along the other axes)
    """

    pattern = onnx_op("GatherElements", "x", "indices")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        shape, axis = lengths_of(m.x), axis_of(m.x, m.root.attributes.get("axis", 0))
        others = [1 if each == axis else lengths_of(m.indices, [each])[0] for each in range(len(shape))]
        offsets = lite.constant(np.ravel_multi_index(tuple(np.indices(others)), shape), m.indices.dtype, "offsets")
        stride = lite.constant(math.prod(shape[axis + 1 :]), m.indices.dtype, "stride")
        places = lite.op("ADD", lite.op("MUL", _from_the_front(lite, m.indices, m.x, [axis]), stride), offsets)
        return lite.op("GATHER", lite.reshaped(m.x, [math.prod(shape)]), places, axis=0)

    def example(self, g: Sketch) -> str:
        return g.GatherElements(g.input(2, 5), g.input(2, 3, name="i", dtype="int64"), axis=1)


class ConvertGatherNd(Converter):
    """GatherND without batch axes is GATHER_ND."""

    pattern = onnx_op("GatherND", "x", "indices")

    @check("It has no batch axes")
    def has_no_batch(self, m: Match) -> None:
        if m.root.attributes.get("batch_dims"):
            raise Decline(f"{m.root} has batch_dims, and GATHER_ND has none.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        axes = list(range(*lengths_of(m.indices, [-1])))
        return lite.op("GATHER_ND", m.x, _from_the_front(lite, m.indices, m.x, axes))

    def example(self, g: Sketch) -> str:
        return g.GatherND(g.input(2, 5), [[0, 1], [1, -1]])
