"""The shapes that LiteRT works out when it prepares an op, whatever the file declares."""

import math
from collections.abc import Callable

import numpy as np

from explorer.formats.tflite.operators import REDUCTIONS
from explorer.ir import Dim, Node, Shape
from explorer.ir.types import ANY_LENGTH
from explorer.ops import families
from explorer.ops.operands import as_length, contents, integers, lengths_in
from explorer.ops.shapes import broadcast, remaining_length
from explorer.ops.symbols import difference, product_of, sum_of
from explorer.ops.tflite import operands
from explorer.ops.tflite.axes import SPLIT_AXIS_SLOT
from explorer.ops.tflite.kernels import strided_index

Rule = Callable[..., Shape | None]
"""Called with the node and the shapes of its inputs. It may raise on operands that are unknown or do not fit."""


def _reshape(node: Node, x: Shape | None, *_: Shape) -> Shape | None:
    operand = operands.reshape_operand(node)
    target = contents(operand) if operand else operands.reshape_option(node.attributes)
    if target is None:
        return None
    shape = list(map(as_length, target))
    if x is not None and shape.count(ANY_LENGTH) == 1:
        axis = shape.index(ANY_LENGTH)
        shape[axis] = remaining_length(x, shape[:axis] + shape[axis + 1 :])
    return tuple(shape)


def _windowed(node: Node, x: Shape, weight: Shape | None = None, *_: Shape) -> Shape:
    batch, height, width, channels = x
    lengths: list[Dim] = []
    for size, window in zip((height, width), operands.window(node), strict=True):
        if isinstance(size, int):
            lengths.append(max(operands.slide(node, size, *window).length, 0))
        else:
            keeps_length = window == (1, 1) or (window[1] == 1 and node.attributes["padding"] == "SAME")
            lengths.append(size if keeps_length else ANY_LENGTH)
    return batch, *lengths, channels if weight is None else weight[0 if node.op_type == "CONV_2D" else 3]


def _fully_connected(node: Node, x: Shape, weight: Shape, *_: Shape) -> Shape:
    units, inputs = weight
    return (*x[:-1], units) if node.attributes["keep_num_dims"] else (remaining_length(x, [inputs]), units)


def _batch_matmul(node: Node, x: Shape, y: Shape) -> Shape:
    rows, columns = x[-1 if node.attributes["adj_x"] else -2], y[-2 if node.attributes["adj_y"] else -1]
    return *(broadcast([x[:-2], y[:-2]]) or ()), rows, columns


def _reduced(node: Node, x: Shape, _: Shape) -> Shape:
    axes = {range(len(x))[axis] for axis in integers(node, 1)}
    keeps = node.attributes["keep_dims"]
    return tuple(1 if axis in axes else dim for axis, dim in enumerate(x) if keeps or axis not in axes)


def _padded(node: Node, x: Shape, *_: Shape) -> Shape:
    amounts = integers(node, 1)
    return tuple(sum_of(*parts) for parts in zip(x, amounts[::2], amounts[1::2], strict=True))


def _concatenated(node: Node, *parts: Shape) -> Shape:
    axis, columns = range(len(parts[0]))[node.attributes["axis"]], list(zip(*parts, strict=True))
    shape = [next((dim for dim in column if isinstance(dim, int)), column[0]) for column in columns]
    shape[axis] = sum_of(*columns[axis])
    return tuple(shape)


def _inserted(shape: Shape, axis: int, length: Dim) -> Shape:
    axis = range(len(shape) + 1)[axis]
    return *shape[:axis], length, *shape[axis:]


def _squeezed(node: Node, x: Shape) -> Shape | None:
    axes = {range(len(x))[axis] for axis in node.attributes.get("squeeze_dims", ())}
    if not axes and not all(isinstance(dim, int) for dim in x):
        return None
    return tuple(dim for axis, dim in enumerate(x) if not (axis in axes if axes else dim == 1))


def _strided(node: Node, x: Shape, *_: Shape) -> Shape | None:
    index = strided_index(node.attributes, *(integers(node, slot) for slot in (1, 2, 3)))
    if index is NotImplemented or len(index) > len(x):
        return None
    kept = [_sliced_length(dim, part) for dim, part in zip(x, index, strict=False) if isinstance(part, slice)]
    return *kept, *x[len(index) :]


def _sliced_length(length: Dim, part: slice) -> Dim:
    if isinstance(length, int):
        return len(range(length)[part])
    return length if not part.start and part.stop is None and part.step == 1 else ANY_LENGTH


def _sliced(node: Node, x: Shape, *_: Shape) -> Shape:
    cuts = zip(x, integers(node, 1), integers(node, 2), strict=True)
    return tuple(size if size >= 0 else difference(dim, begin) for dim, begin, size in cuts)


def _gathered(node: Node, x: Shape, indices: Shape) -> Shape | None:
    axis = range(len(x))[node.attributes["axis"]]
    return None if node.attributes["batch_dims"] else (*x[:axis], *indices, *x[axis + 1 :])


def _tiled(node: Node, x: Shape, _: Shape) -> Shape:
    return tuple(product_of(dim, count) for dim, count in zip(x, integers(node, 1), strict=True))


def split_shapes(node: Node) -> list[Shape]:
    """For SPLIT, whose parts are equal, and SPLIT_V, where one part may take what is left."""
    x = node.inputs[families.DATA_SLOT.get(node.kind, 0)].shape or ()
    axis, count = range(len(x))[integers(node, SPLIT_AXIS_SLOT[node.kind])[0]], len(node.outputs)
    lengths: list[Dim] = [remaining_length((x[axis],), [count])] * count
    if node.kind == "SPLIT_V":
        sizes = integers(node, 1)
        lengths = [difference(x[axis], sum(sizes) + 1) if size == -1 else size for size in sizes]
    return [(*x[:axis], length, *x[axis + 1 :]) for length, _ in zip(lengths, node.outputs, strict=True)]


def top_k_shape(node: Node) -> Shape | None:
    x = node.inputs[0].shape
    return x and (*x[:-1], *integers(node, 1))


def _without_axis(node: Node, x: Shape, _: Shape) -> Shape:
    axis = range(len(x))[integers(node, 1)[0]]
    return *x[:axis], *x[axis + 1 :]


def _gathered_nd(_: Node, x: Shape, indices: Shape) -> Shape | None:
    return (*indices[:-1], *x[indices[-1] :]) if isinstance(indices[-1], int) else None


def _depth_to_space(node: Node, x: Shape) -> Shape:
    block = node.attributes["block_size"]
    return x[0], product_of(x[1], block), product_of(x[2], block), remaining_length(x[3:], [block, block])


def _space_to_depth(node: Node, x: Shape) -> Shape:
    block = node.attributes["block_size"]
    return x[0], *(remaining_length((length,), [block]) for length in x[1:3]), product_of(x[3], block, block)


def _ranged(node: Node, *_: Shape) -> Shape:
    if not all(value.is_constant for value in node.inputs):
        return (ANY_LENGTH,)
    start, limit, delta = (float(value.array.item()) for value in node.inputs)
    return (max(math.ceil((limit - start) / delta), 0) if node.output.dtype != np.float32 else ANY_LENGTH,)


_SAME_SHAPE = "Cast QUANTIZE DEQUANTIZE DENSIFY SOFTMAX LOG_SOFTMAX L2_NORMALIZATION RSQRT SQUARE ZEROS_LIKE"
_BROADCASTING = "SQUARED_DIFFERENCE NOT_EQUAL FLOOR_DIV FLOOR_MOD SELECT_V2 PRelu"

RULES: dict[str, Rule] = {
    **dict.fromkeys([*families.UNARY, *_SAME_SHAPE.split()], lambda _, x: x),
    **dict.fromkeys(
        [*families.ARITHMETIC, *families.COMPARISONS, *_BROADCASTING.split()], lambda _, *shapes: broadcast(shapes)
    ),
    **dict.fromkeys(REDUCTIONS, _reduced),
    **dict.fromkeys([*families.CONVOLUTIONS, *families.POOLS, "L2_POOL_2D"], _windowed),
    **dict.fromkeys(("Pad", "MIRROR_PAD"), _padded),
    **dict.fromkeys(
        ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
        lambda node, x, _: (x[0], *(lengths_in(node.inputs[1]) or (ANY_LENGTH,) * 2), x[3]),
    ),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN"), _without_axis),
    **dict.fromkeys(("CUMSUM", "LOCAL_RESPONSE_NORMALIZATION"), lambda _, x, *__: x),
    "BatchMatMul": _batch_matmul,
    "Concat": _concatenated,
    "DEPTH_TO_SPACE": _depth_to_space,
    "Expand": lambda node, *_: lengths_in(node.inputs[1]),
    "FILL": lambda node, *_: lengths_in(node.inputs[0]),
    "FULLY_CONNECTED": _fully_connected,
    "GATHER": _gathered,
    "GATHER_ND": _gathered_nd,
    "PACK": lambda node, *parts: _inserted(parts[0], node.attributes["axis"], len(parts)),
    "RANGE": _ranged,
    "Reshape": _reshape,
    "Shape": lambda _, x: (len(x),),
    "SLICE": _sliced,
    "SPACE_TO_DEPTH": _space_to_depth,
    "Squeeze": _squeezed,
    "STRIDED_SLICE": _strided,
    "Tile": _tiled,
    "Transpose": lambda node, x, _: tuple(x[axis] for axis in operands.permutation(node)),
    "TRANSPOSE_CONV": lambda node, *_: lengths_in(node.inputs[0]),
    "Unsqueeze": lambda node, x, _: _inserted(x, integers(node, 1)[0], 1),
}
"""By kind, for ops with one output."""
