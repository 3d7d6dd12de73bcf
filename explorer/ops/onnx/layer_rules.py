"""The output types of convolutions, pools, products and reductions. What is unusual is left to ONNX's inference."""

from collections.abc import Sequence

from explorer.ir import Dim, Node, Shape, ValueType
from explorer.ir.types import ANY_LENGTH
from explorer.ops.operands import known_integers
from explorer.ops.shapes import broadcast
from explorer.ops.windows import Slide


def _windowed(node: Node, kernel: Sequence[int], channels: Dim) -> ValueType | None:
    (dtype, shape, *_), attributes, count = node.inputs[0].type, node.attributes, len(kernel)
    if not shape or len(shape) != count + 2 or attributes.get("auto_pad", "NOTSET") != "NOTSET":
        return None
    pads, ones = attributes.get("pads", (0, 0) * count), (1,) * count
    settings = attributes.get("dilations", ones), attributes.get("strides", ones), pads[:count], pads[count:]
    lengths: list[Dim] = []
    for axis, (size, width, dilation, *moves) in enumerate(zip(shape[2:], kernel, *settings, strict=True)):
        if isinstance(size, str):
            lengths.append(ANY_LENGTH)
            continue
        slide = Slide(size, (width - 1) * dilation + 1, *moves)
        if node.kind == "ConvTranspose":
            extra = attributes.get("output_padding", (0,) * count)[axis]
            length = slide.stride * (size - 1) + slide.kernel + extra - slide.before - slide.after
        else:
            length = slide.length
        if length <= 0:
            return None
        lengths.append(length)
    return ValueType(dtype, (shape[0], channels, *lengths))


def _conv(node: Node) -> ValueType | None:
    weight = node.inputs[1].type.static_shape
    return _windowed(node, weight[2:], weight[0]) if weight else None


def _conv_transpose(node: Node) -> ValueType | None:
    weight = node.inputs[1].type.static_shape
    if not weight or "output_shape" in node.attributes:
        return None
    return _windowed(node, weight[2:], weight[1] * node.attributes.get("group", 1))


def _pool(node: Node) -> ValueType | None:
    shape = node.inputs[0].shape
    if not shape or 0 in shape or node.attributes.get("ceil_mode"):
        return None
    return _windowed(node, node.attributes["kernel_shape"], shape[1])


def _global_pool(node: Node) -> ValueType | None:
    dtype, shape, *_ = node.inputs[0].type
    return ValueType(dtype, shape[:2] + (1,) * (len(shape) - 2)) if shape and len(shape) > 2 else None


def _product(node: Node, a: Shape | None, b: Shape | None) -> ValueType | None:
    if a is None or b is None or min(len(a), len(b)) < 2 or (batch := broadcast([a[:-2], b[:-2]])) is None:
        return None
    is_misfit = isinstance(a[-1], int) and isinstance(b[-2], int) and a[-1] != b[-2]
    return None if is_misfit else ValueType(node.inputs[0].dtype, (*batch, a[-2], b[-1]))


def _gemm(node: Node) -> ValueType | None:
    a, b = node.inputs[0].shape, node.inputs[1].shape
    if a is None or b is None or not len(a) == len(b) == 2:
        return None
    a = a[::-1] if node.attributes.get("transA") else a
    b = b[::-1] if node.attributes.get("transB") else b
    return _product(node, a, b)


def _reduction(node: Node) -> ValueType | None:
    (dtype, shape, *_), axes = node.inputs[0].type, known_integers(node, 1, "axes")
    if shape is None or not axes or not all(axis in range(-len(shape), len(shape)) for axis in axes):
        return None
    reduced = {axis % len(shape) for axis in axes}
    if node.attributes.get("keepdims", 1):
        return ValueType(dtype, tuple(1 if axis in reduced else length for axis, length in enumerate(shape)))
    return ValueType(dtype, tuple(length for axis, length in enumerate(shape) if axis not in reduced))


LAYER_RULES = {
    **dict.fromkeys(("AveragePool", "MaxPool"), _pool),
    **dict.fromkeys(("ReduceMax", "ReduceMean", "ReduceSum"), _reduction),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Gemm": _gemm,
    "GlobalAveragePool": _global_pool,
    "MatMul": lambda node: _product(node, node.inputs[0].shape, node.inputs[1].shape),
}
