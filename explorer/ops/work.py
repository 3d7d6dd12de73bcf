"""How much arithmetic an op does, and how much of its operands it reads."""

import math
from collections.abc import Callable

from explorer.ir import Node, Value
from explorer.ops import families

Lengths = Callable[[Value], tuple[int, ...]]
Rule = Callable[[Node, Lengths], int]

SHAPE_ONLY_SLOT = {"Shape": 0, "Size": 0, "RANK": 0, "ZEROS_LIKE": 0, "EyeLike": 0, "CastLike": 1}
"""The operand of which an op reads no element."""

PICKED_SLOT = {
    **dict.fromkeys(["Gather", "GatherElements", "GatherND", "Slice"], 0),
    **dict.fromkeys(["GATHER", "GATHER_ND", "SLICE", "STRIDED_SLICE"], 0),
    "EMBEDDING_LOOKUP": 1,
}
"""The operand of which an op reads only the elements that it returns."""

WITHOUT_RULE = frozenset(
    {"DFT", "STFT", "Det", "LinearAttention", "LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor"}
    | {"SVDF", "RFFT2D", "STABLEHLO_CONVOLUTION", "STABLEHLO_DOT_GENERAL", "BCQ_FULLY_CONNECTED"}
    | {"BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN"}
)
"""These multiply and add, and `MULTIPLY_ADDS` does not say how often."""


def _for_each_result(weight_slot: int, window: slice) -> Rule:
    """Each element of the result is a sum over these axes of the weight."""
    return lambda node, shape: math.prod(shape(node.output)) * math.prod(shape(node.inputs[weight_slot])[window])


def _for_each_position(data_slot: int, channel_axis: int) -> Rule:
    """A transposed convolution spreads each position of its input through the whole weight."""

    def rule(node: Node, shape: Lengths) -> int:
        lengths = list(shape(node.inputs[data_slot]))
        del lengths[channel_axis]
        return math.prod(lengths) * math.prod(shape(node.inputs[1]))

    return rule


def _matrix_product(node: Node, shape: Lengths) -> int:
    is_transposed = any(node.attributes.get(flag) for flag in ("transA", "adj_x"))
    return math.prod(shape(node.output)) * shape(node.inputs[0])[-2 if is_transposed else -1]


def _einsum(node: Node, shape: Lengths) -> int:
    """As one loop over all indices, for each operand after the first."""
    terms, arrow, result = node.attributes["equation"].replace(" ", "").partition("->")
    lengths: dict[str, int] = {}
    for term, value in zip(terms.split(","), node.inputs, strict=True):
        head, _, tail = term.partition("...")
        pairs = [*zip(head, shape(value), strict=False), *zip(tail[::-1], shape(value)[::-1], strict=False)]
        for index, length in pairs:
            lengths[index] = max(length, lengths.get(index, 0))
    summed = (length for index, length in lengths.items() if (index not in result if arrow else terms.count(index) > 1))
    return math.prod(shape(node.output)) * math.prod(summed) * (len(node.inputs) - 1)


def _recurrence(node: Node, shape: Lengths) -> int:
    """Each row of the data meets every weight matrix once. ONNX has two, and TFLite up to nine."""
    slots = (1, 2) if len(node.inputs) <= 8 else (*range(1, 9), 16)
    matrices = (shape(value) for slot in slots if (value := node.input(slot)))
    return math.prod(shape(node.inputs[0])[:-1]) * sum(math.prod(each) for each in matrices if len(each) > 1)


def _attention(node: Node, shape: Lengths) -> int:
    """Queries times keys, and scores times values. The keys are the second axis from the end in either layout."""
    keys = sum(shape(value)[-2] for slot in (1, 4) if (value := node.input(slot)))
    return keys * (math.prod(shape(node.inputs[0])) + math.prod(shape(node.output)))


MULTIPLY_ADDS: dict[str, Rule] = {
    **dict.fromkeys(["Conv", "ConvInteger", "DeformConv", "CONV_2D"], _for_each_result(1, slice(1, None))),
    "com.microsoft.FusedConv": _for_each_result(1, slice(1, None)),
    "QLinearConv": _for_each_result(3, slice(1, None)),
    "DEPTHWISE_CONV_2D": _for_each_result(1, slice(1, 3)),
    "CONV_3D": _for_each_result(1, slice(4)),
    "FULLY_CONNECTED": _for_each_result(1, slice(-1, None)),
    "ConvTranspose": _for_each_position(0, 1),
    **dict.fromkeys(["TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"], _for_each_position(2, -1)),
    "custom.Convolution2DTransposeBias": _for_each_position(0, -1),
    **dict.fromkeys(["Gemm", "MatMul", "MatMulInteger", "QLinearMatMul", "BatchMatMul"], _matrix_product),
    **dict.fromkeys(["com.microsoft.FusedGemm", "com.microsoft.MatMulNBits"], _matrix_product),
    **dict.fromkeys(families.CUSTOM_BATCH_MATMULS, _matrix_product),
    "Einsum": _einsum,
    **dict.fromkeys(["RNN", "GRU", "LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN"], _recurrence),
    "Attention": _attention,
}
"""By kind. Only sums of products count: a bias, a scale or an activation adds none."""
