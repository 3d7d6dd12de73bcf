"""Arithmetic on shapes whose lengths may be symbols."""

from collections.abc import Sequence

from explorer.errors import Decline
from explorer.ir import Dim, Node, Shape, Value, shape_text
from explorer.ir.types import ANY_LENGTH
from explorer.ops.emptiness import maybe_zero
from explorer.ops.symbols import product_of, quotient


def broadcast(shapes: Sequence[Shape | None]) -> Shape | None:
    result: Shape = ()
    for shape in shapes:
        if shape is None:
            return None
        if not result or not shape or shape == result:
            result = result or shape
            continue
        extra = len(shape) - len(result)
        result = tuple(map(_broadcast_dim, (1,) * extra + result, (1,) * -extra + shape))
    return result


def _broadcast_dim(a: Dim, b: Dim) -> Dim:
    if a == b or b == 1:
        return a
    if a == 1 or isinstance(b, int):
        return b
    return a if isinstance(a, int) else ANY_LENGTH


def remaining_length(whole: Shape, others: Sequence[Dim]) -> Dim:
    """The length that a -1 stands for when `whole` is reshaped, given the `others`, of which none is 0."""
    left, taken = list(whole), []
    for dim in others:
        if dim in left and dim not in (0, ANY_LENGTH):
            left.remove(dim)
        else:
            taken.append(dim)
    return quotient(product_of(*left), product_of(*taken))


def reshape_target(data: Value, wanted: Sequence[Dim | None], last: Node, can_copy: bool) -> list[int]:
    """A constant target that takes `data` to the shape that `last` gives.

    0 copies the length at the same axis, as None asks; one -1 takes what is left.
    """
    source, text = data.shape or (), shape_text(tuple(wanted))
    if 0 in wanted:
        raise Decline(f"The target shape {text} is empty, and a 0 in a target means something else.", blame=data)
    target = [dim if isinstance(dim, int) else -1 for dim in wanted]
    for axis, dim in enumerate(wanted):
        if dim is None or (can_copy and isinstance(dim, str) and source[axis : axis + 1] == (dim,)):
            target[axis] = 0
    if target.count(-1) > 1:
        raise Decline(
            f"The target shape {text} has {target.count(-1)} lengths that are known only at run time and are not "
            "simply copied from the input, and a constant can leave only one open.",
            blame=data,
            remedy=FIX_INPUT_SHAPES,
        )
    if -1 in target:
        copied = [dim for dim, asked in zip(last.output.shape or (), target, strict=True) if asked == 0]
        if doubted := maybe_zero(copied, last):
            raise Decline(
                f"The constant target would be {target}, and its -1 has no answer when axis "
                f"{(last.output.shape or ()).index(doubted[0])} of {data} is empty, which {last} allows.",
                blame=data,
                remedy=FIX_INPUT_SHAPES,
            )
    return target


def inserted_ones(short: Shape | None, long: Shape | None) -> list[int]:
    """The axes of `long` that are all it has over `short`, if they have length 1."""
    if short is None or long is None:
        return []
    axes: list[int] = []
    for axis, length in enumerate(long):
        if short[axis - len(axes) :][:1] != (length,):
            axes.append(axis)
    return axes if len(long) - len(axes) == len(short) and all(long[axis] == 1 for axis in axes) else []


FIX_INPUT_SHAPES = "If the model always gets inputs of one size, load it with input_shapes={name: shape}."


def require_no_widening(constant: Value, data: Value, least_rank: int = 0) -> None:
    """Decline unless broadcasting `constant` against `data` is sure to leave the shape of `data`."""
    shape, rank = constant.tensor.shape, data.rank
    if len(shape) > (least_rank if rank is None else rank):
        seen = "whose rank is unknown" if rank is None else f"which has {rank}"
        raise Decline(
            f"{constant} has shape {shape_text(shape)}, so its {len(shape)} axes may raise the rank of {data}, {seen}.",
            blame=constant,
        )
    for axis in range(-len(shape), 0):
        length = data.shape[axis] if data.shape else None
        if shape[axis] != 1 and shape[axis] != length:
            is_known = isinstance(length, int)
            raise Decline(
                f"{constant} has shape {shape_text(shape)}, so broadcasting {'widens' if is_known else 'may widen'} "
                f"{data}, whose shape is {shape_text(data.shape)}.",
                blame=constant,
                remedy="" if is_known else FIX_INPUT_SHAPES,
            )
