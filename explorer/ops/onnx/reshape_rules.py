"""The output types of the ops that give the same elements another shape."""

from collections import Counter

from explorer.ir import Dim, Node, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops.emptiness import maybe_zero, miscopied_axes
from explorer.ops.operands import as_length, contents, known_integers
from explorer.ops.shapes import remaining_length
from explorer.ops.symbols import product_of


def _reshape(node: Node) -> ValueType:
    data, elements = node.inputs[0], contents(node.inputs[1])
    if elements is None:
        return ValueType(data.dtype)
    target = tuple(ANY_LENGTH if each is None else each for each in elements)
    copies = not node.attributes.get("allowzero")
    source = data.shape or (ANY_LENGTH,) * len(target)
    shape = [source[axis] if dim == 0 and copies else dim for axis, dim in enumerate(target)]
    for axis in miscopied_axes(data.shape, target) if copies else ():
        if maybe_zero([target[axis]], data.producer):
            shape[axis] = ANY_LENGTH
    open_axes = [axis for axis, dim in enumerate(shape) if as_length(dim) == ANY_LENGTH]
    for axis in open_axes:
        others = shape[:axis] + shape[axis + 1 :]
        shape[axis] = _rest(node, target[axis], others) if len(open_axes) == 1 else ANY_LENGTH
    return ValueType(data.dtype, tuple(shape))


def _rest(reshape: Node, asked: Dim, others: list[Dim]) -> Dim:
    """The one length of a Reshape's result that its target leaves open. Beside a 0, any would keep the size."""
    data = reshape.inputs[0]
    if data.shape is None:
        return ANY_LENGTH
    length = remaining_length(data.shape, others)
    if asked == -1 and not reshape.attributes.get("allowzero"):
        return length  # Such a Reshape fails beside a 0.
    # With allowzero, onnxruntime leaves the zeros out of both sides, which is harmless where they pair up.
    symbols = [Counter(dim for dim in dims if isinstance(dim, str)) for dims in (data.shape, others)]
    pairs_up = asked == -1 and symbols[0] == symbols[1] and 0 not in data.shape
    return length if pairs_up or not maybe_zero(others, data.producer) else ANY_LENGTH


def _flatten(node: Node) -> ValueType:
    (dtype, shape, *_), axis = node.inputs[0].type, node.attributes.get("axis", 1)
    lengths = (ANY_LENGTH,) * 2 if shape is None else (product_of(*shape[:axis]), product_of(*shape[axis:]))
    return ValueType(dtype, lengths)


def _known_axes(node: Node) -> tuple[int, ...] | None:
    axes = known_integers(node, 1, "axes")
    return axes if axes is not None and all(isinstance(axis, int) for axis in axes) else None


def _squeeze(node: Node) -> ValueType:
    data, axes = node.inputs[0], _known_axes(node)
    if data.shape is None or axes is None or (not axes and data.type.static_shape is None):
        return ValueType(data.dtype)
    if not axes:
        is_disputed = 1 in data.shape and ("axes" in node.attributes or node.input(1))  # Is an empty list no list?
        return ValueType(data.dtype, None if is_disputed else tuple(dim for dim in data.shape if dim != 1))
    dropped = {range(len(data.shape))[axis] for axis in axes}
    if any(isinstance(data.shape[axis], int) and data.shape[axis] != 1 for axis in dropped):
        return ValueType(data.dtype)
    return ValueType(data.dtype, tuple(dim for axis, dim in enumerate(data.shape) if axis not in dropped))


def _unsqueeze(node: Node) -> ValueType:
    data, axes = node.inputs[0], _known_axes(node)
    if data.shape is None or axes is None:
        return ValueType(data.dtype)
    shape = list(data.shape)
    for axis in sorted(range(len(shape) + len(axes))[axis] for axis in axes):
        shape.insert(axis, 1)
    return ValueType(data.dtype, tuple(shape))


RESHAPE_RULES = {"Flatten": _flatten, "Reshape": _reshape, "Squeeze": _squeeze, "Unsqueeze": _unsqueeze}
