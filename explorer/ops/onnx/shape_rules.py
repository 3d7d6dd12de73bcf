"""Output types that we work out ourselves: for speed, or because ONNX's inference loses symbols or is wrong."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from explorer.formats.onnx.lowered import LOWERED_POOL_KIND
from explorer.formats.onnx.tensors import DTYPES
from explorer.ir import Dim, Node, Shape, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.kernels import clamped_slice
from explorer.ops.onnx.einsum import einsum_shape
from explorer.ops.onnx.layer_rules import LAYER_RULES
from explorer.ops.onnx.reshape_rules import RESHAPE_RULES
from explorer.ops.operands import as_length, contents, known_integers, lengths_in
from explorer.ops.shapes import broadcast
from explorer.ops.symbols import difference, product_of, sum_of
from explorer.ops.windows import Slide

Rule = Callable[[Node], ValueType | None]
"""The type of a node's only output, or None to leave it to ONNX's inference."""

_BOOL, _INT64, _FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float32)
_LONGER_THAN_ANY_AXIS = 2**31 - 1


def _same(node: Node) -> ValueType:
    given = node.inputs[0].type
    return given if given.contents is None else given._replace(contents=None)


def _broadcasting(node: Node) -> ValueType:
    typed_like = node.inputs[:1] if node.kind == "Pow" else node.inputs[families.DATA_SLOT.get(node.kind, 0) :]
    dtype = next((value.dtype for value in typed_like if value.dtype is not None), None)
    return ValueType(_BOOL if node.kind in families.COMPARISONS else dtype, broadcast([v.shape for v in node.inputs]))


def _concat(node: Node) -> ValueType:
    dtype = next((value.dtype for value in node.inputs if value.dtype is not None), None)
    shapes = [value.shape for value in node.inputs if value.shape is not None]
    if len(shapes) < len(node.inputs):
        return ValueType(dtype)
    axis = range(len(shapes[0]))[node.attributes["axis"]]
    shape = []
    for place, dims in enumerate(zip(*shapes, strict=True)):
        # The runtime does not hold an empty part to the lengths of the others.
        binding = [dim for dim, each in zip(dims, shapes, strict=True) if each[axis] != 0] or dims
        numbers = {dim for dim in binding if isinstance(dim, int)}
        shared = ANY_LENGTH if len(numbers) > 1 else min(numbers, default=binding[0])
        shape.append(sum_of(*dims) if place == axis else shared)
    return ValueType(dtype, tuple(shape))


def split_types(node: Node) -> list[ValueType] | None:
    """For parts of known lengths."""
    (dtype, shape, *_), lengths, count = node.inputs[0].type, known_integers(node, 1, "split"), len(node.outputs)
    if not shape or lengths is None or not all(isinstance(each, int) and each >= 0 for each in lengths):
        return None
    axis = range(len(shape))[node.attributes.get("axis", 0)]
    if not isinstance(whole := shape[axis], int):
        return None
    lengths = lengths or (whole // count,) * count
    if (len(lengths), sum(lengths)) != (count, whole):
        return None
    return [ValueType(dtype, (*shape[:axis], length, *shape[axis + 1 :])) for length in lengths]


def _resize(node: Node) -> ValueType:
    data, attributes = node.inputs[0], node.attributes
    if data.shape is None:
        return ValueType(data.dtype)
    shape, axes = list(data.shape), attributes.get("axes", range(len(data.shape)))
    sizes, scales = node.input(3), node.input(1 if len(node.inputs) == 2 else 2)
    factors = attributes.get("scales") or (scales.array.tolist() if scales and scales.is_constant else ())
    lengths: Shape | None = None
    if factors and attributes.get("coordinate_transformation_mode") != "tf_crop_and_resize":
        lengths = tuple(_scaled_length(shape[axis], factor) for axis, factor in zip(axes, factors, strict=True))
    elif sizes and attributes.get("keep_aspect_ratio_policy", "stretch") == "stretch":
        lengths = lengths_in(sizes)
    for axis, length in zip(axes, lengths or [ANY_LENGTH] * len(axes), strict=True):
        shape[axis] = length
    return ValueType(data.dtype, tuple(shape))


def _scaled_length(length: Dim, factor: float) -> Dim:
    """Runtimes multiply in float32 or in float64, and 90 × 0.7 is 63 in one and 62 in the other."""
    if isinstance(length, str):
        return length if factor == 1 else ANY_LENGTH
    scaled = math.floor(length * factor)
    return scaled if 0 <= scaled == math.floor(np.float32(length) * np.float32(factor)) else ANY_LENGTH


def _gather(node: Node) -> ValueType | None:
    (dtype, shape, *_), indices = node.inputs[0].type, node.inputs[1].shape
    if shape is None or indices is None:
        return None
    axis = range(len(shape))[node.attributes.get("axis", 0)]
    return ValueType(dtype, shape[:axis] + indices + shape[axis + 1 :])


def _transpose(node: Node) -> ValueType | None:
    (dtype, shape, *_), order = node.inputs[0].type, node.attributes.get("perm")
    if shape is None or order is None or sorted(order) != list(range(len(shape))):
        return None
    return ValueType(dtype, tuple([shape[axis] for axis in order]))


def _einsum(node: Node) -> ValueType:
    return ValueType(node.inputs[0].dtype, einsum_shape(node.attributes["equation"], [v.shape for v in node.inputs]))


def _expand(node: Node) -> ValueType:
    return ValueType(node.inputs[0].dtype, broadcast([node.inputs[0].shape, lengths_in(node.inputs[1])]))


def _fill(node: Node) -> ValueType:
    dtype = node.attributes["value"].dtype if "value" in node.attributes else _FLOAT
    return ValueType(dtype, lengths_in(node.inputs[0]))


def _shape(node: Node) -> ValueType:
    shape = node.inputs[0].shape
    if shape is None:
        return ValueType(_INT64, (ANY_LENGTH,))
    return ValueType(_INT64, (len(shape[node.attributes.get("start", 0) : node.attributes.get("end")]),))


def _range(node: Node) -> ValueType | None:
    start, limit, delta = (contents(value) for value in node.inputs)
    if start == (0,) and delta == (1,) and limit and isinstance(limit[0], str):
        return ValueType(node.inputs[0].dtype, (limit[0],))
    return None


def _slice(node: Node) -> ValueType:
    data = node.inputs[0]
    if data.shape is None:
        return ValueType(data.dtype)
    starts, ends, axes, steps = (
        known_integers(node, slot, name) for slot, name in enumerate(("starts", "ends", "axes", "steps"), 1)
    )
    if starts is None or ends is None or axes is None or steps is None or not all(isinstance(a, int) for a in axes):
        return ValueType(data.dtype, (ANY_LENGTH,) * len(data.shape))
    shape = list(data.shape)
    for start, end, axis, step in zip(
        starts, ends, axes or range(len(starts)), steps or [1] * len(starts), strict=True
    ):
        shape[axis] = _sliced_length(start, end, step, shape[axis])
    return ValueType(data.dtype, tuple(shape))


def _sliced_length(start: Dim | None, end: Dim | None, step: Dim | None, length: Dim) -> Dim:
    reaches_far = isinstance(end, int) and end >= _LONGER_THAN_ANY_AXIS
    if isinstance(start, int) and isinstance(end, int) and isinstance(step, int) and isinstance(length, int):
        return ANY_LENGTH if step < 0 and reaches_far else len(clamped_slice(start, end, step, length))
    if step != 1 or start is None or end is None:
        return ANY_LENGTH
    last = length if reaches_far else _position(end, length)
    return as_length(difference(last, _position(start, length)))


def _position(index: Dim, length: Dim) -> Dim:
    """Where an index of a Slice lies, if it is sure to be within the axis."""
    if isinstance(index, int) and index < 0:
        return as_length(sum_of(length, index))
    return ANY_LENGTH if as_length(difference(length, index)) == ANY_LENGTH else index


def _pad(node: Node) -> ValueType:
    data, amounts, axes = node.inputs[0], known_integers(node, 1, "pads"), known_integers(node, 3)
    if data.shape is None or amounts is None or axes is None or not all(isinstance(axis, int) for axis in axes):
        return ValueType(data.dtype, data.shape and (ANY_LENGTH,) * len(data.shape))
    shape, half = list(data.shape), len(amounts) // 2
    for axis, before, after in zip(axes or range(len(shape)), amounts[:half], amounts[half:], strict=True):
        shape[axis] = ANY_LENGTH if before is None or after is None else sum_of(shape[axis], before, after)
    return ValueType(data.dtype, tuple(map(as_length, shape)))


def _tile(node: Node) -> ValueType | None:
    data, repeats = node.inputs[0], lengths_in(node.inputs[1])
    if data.shape is None or repeats is None:
        return None
    return ValueType(data.dtype, tuple(itertools.starmap(product_of, zip(data.shape, repeats, strict=True))))


def _lowered_pool(node: Node) -> ValueType:
    data, attributes = node.inputs[0], node.attributes
    batch, *sizes, channels = data.shape or (ANY_LENGTH,) * 4
    lengths: list[Dim] = []
    for size, kernel, stride in zip(sizes, attributes["filter"], attributes["stride"], strict=True):
        if isinstance(size, str):
            lengths.append(ANY_LENGTH)
        else:
            slide = Slide(size, kernel, stride)
            lengths.append(slide.same().length if attributes["padding"] == "SAME" else slide.length)
    return ValueType(data.dtype, (batch, *lengths, channels))


RULES: dict[str, Rule] = {
    **dict.fromkeys(families.UNARY | {"Softmax", "LogSoftmax", "BatchNormalization", "LayerNormalization"}, _same),
    **dict.fromkeys(families.ARITHMETIC | families.COMPARISONS | {"Where", "PRelu"}, _broadcasting),
    **LAYER_RULES,
    **RESHAPE_RULES,
    "Cast": lambda node: ValueType(DTYPES.get(node.attributes["to"]), node.inputs[0].shape),
    "CastLike": lambda node: ValueType(node.inputs[1].dtype, node.inputs[0].shape),
    "Concat": _concat,
    "ConstantOfShape": _fill,
    "Einsum": _einsum,
    "Expand": _expand,
    "Gather": _gather,
    "Pad": _pad,
    "Range": _range,
    "Resize": _resize,
    "Shape": _shape,
    "Slice": _slice,
    "Tile": _tile,
    "Transpose": _transpose,
    "Upsample": _resize,
    LOWERED_POOL_KIND: _lowered_pool,
}
