"""What Attention and RotaryEmbedding demand of their inputs. Unlike the ops they replace, they broadcast little."""

from typing import Any

import numpy as np

from explorer.ir import Dim, Shape, shape_text
from explorer.ops import families
from explorer.ops.lengths import Lengths
from explorer.rewrite import Builder, Decline, Match, Value

NAME_LENGTHS = 'If lengths always agree, load it with input_shapes={name: ["batch", "seq"], …}, with one name for each.'
_ARRANGING_HEADS = families.RESHAPES | {"Transpose", "Expand", "Tile"}


def lengths(m: Match) -> Lengths:
    return Lengths(m.root)


def require_kernel(m: Match, op_type: str, *values: Value) -> None:
    m.dialect.require_op(op_type)
    for value in values:
        if value.dtype not in (np.float32, np.float16):
            seen = "of unknown type" if value.dtype is None else value.dtype
            raise Decline(f"{value} is {seen}, and onnxruntime has {op_type} for float32 and float16.", blame=value)


def shape_of(value: Value, *ranks: int) -> Shape:
    if value.shape is None:
        raise Decline(f"The rank of {value} is unknown.", blame=value)
    if ranks and len(value.shape) not in ranks:
        needed = " or ".join(map(str, ranks))
        raise Decline(f"{value} has shape {shape_text(value.shape)}, where {needed} axes are needed.", blame=value)
    return value.shape


def require_same(m: Match, what: str, first: Value, second: Value, axis: int, second_axis: int | None = None) -> None:
    """Decline unless two values are sure to have the same length along an axis."""
    pair = shape_of(first)[axis], shape_of(second)[axis if second_axis is None else second_axis]
    if not m.once(lengths).same(pair[:1], pair[1:]):
        is_certain = all(isinstance(dim, int) for dim in pair)
        raise Decline(
            f"{first} {shape_text(first.shape)} and {second} {shape_text(second.shape)} "
            f"{'differ' if is_certain else 'may differ'} in {what}, and Attention needs them alike.",
            blame=second,
            remedy="" if is_certain else NAME_LENGTHS,
        )


def target(out: Builder, *parts: tuple[Value, int] | int) -> Value:
    """A shape for Expand, of numbers and of the lengths that values have along an axis."""
    pieces = [[part] if isinstance(part, int) else _length(out, part[0], shape_of(part[0])[part[1]]) for part in parts]
    if not any(isinstance(piece, Value) for piece in pieces):
        return out.constant(np.concatenate(pieces), name="shape")
    return out.op("Concat", *pieces, axis=0, name="shape")


def _length(out: Builder, value: Value, dim: Dim) -> Any:
    """It is read off the value before its heads were split, repeated or cached, which then need not stay for that."""
    if isinstance(dim, int):
        return [dim]
    while value.producer.kind in _ARRANGING_HEADS and dim in (value.producer.inputs[0].shape or ()):
        value = value.producer.inputs[0]
    axis, source = shape_of(value).index(dim), value.producer
    is_pair = source.kind == "Concat" and [part.rank for part in source.inputs] == [value.rank] * 2
    if is_pair and source.attributes["axis"] % value.rank == axis:
        parts = (_length(out, part, shape_of(part)[axis]) for part in source.inputs)
        return out.op("Add", *parts, name="total")
    return out.op("Shape", value, start=axis, end=axis + 1)
