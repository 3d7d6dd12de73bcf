"""What the decompositions share."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from explorer.ir import Shape, is_float
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Decline, Match, Pass, Value, check
from explorer.rewrite.definition import Phase


class Decomposition(Pass):
    phase = Phase.DECOMPOSE


class OfFloats(Decomposition):
    @check("The numbers are floats of a known type")
    def has_floats(self, m: Match) -> None:
        data = m.root.inputs[0]
        if not is_float(data.dtype):
            seen = "of unknown type" if data.dtype is None else data.dtype
            raise Decline(f"{data} is {seen}, and this spelling of {m.root.op_type} is for floats.", blame=data)


def shape_of(value: Value) -> Shape:
    if value.shape is None:
        raise Decline(f"The rank of {value} is unknown.", blame=value, remedy=FIX_INPUT_SHAPES)
    return value.shape


def lengths_of(value: Value, axes: Sequence[int] | None = None) -> tuple[int, ...]:
    """The lengths along some axes or all, which have to be known."""
    shape, lengths = shape_of(value), []
    for axis in range(len(shape)) if axes is None else axes:
        if not isinstance(length := shape[axis], int):
            reason = f"The length of axis {axis % len(shape)} of {value} is known only at run time."
            raise Decline(reason, blame=value, remedy=FIX_INPUT_SHAPES)
        lengths.append(length)
    return tuple(lengths)


def axis_of(value: Value, axis: int) -> int:
    """Counted from the front."""
    rank = len(shape_of(value))
    if not -rank <= axis < rank:
        raise Decline(f"{value} has {rank} axes, so there is no axis {axis}.", blame=value)
    return axis % rank


def int64(numbers: npt.ArrayLike) -> np.ndarray:
    return np.array(numbers, np.int64)
