"""Where ONNX's shape inference agrees with what onnxruntime computes. Only there is it believed.

`tests/shape_sweep` compares the two for each op that is named here. Any other op has no inferred shape.
"""

from collections.abc import Callable

from explorer.ir import Node, Shape
from explorer.ir.types import ANY_LENGTH

Doubt = Callable[[Node, int, Shape], Shape | None]
"""What remains of the shape that ONNX infers for the output in a slot."""


def believed(node: Node, slot: int, shape: Shape) -> Shape | None:
    if doubt := DISPUTED.get(node.kind):
        return doubt(node, slot, shape)
    return shape if node.kind in AGREED else None


def _open_from(axis: int, shape: Shape) -> Shape:
    return shape[:axis] + (ANY_LENGTH,) * (len(shape) - axis)


def _is_same_padded(node: Node) -> bool:
    return node.attributes.get("auto_pad", "").startswith("SAME")


def _pool(node: Node, _: int, shape: Shape) -> Shape:
    """They differ on dilated SAME windows, on a last window that starts in the padding, and on an empty axis."""
    attributes, kernels = node.attributes, node.attributes["kernel_shape"]
    strides, pads = attributes.get("strides", (1,) * len(kernels)), attributes.get("pads", (0,) * 2 * len(kernels))
    starts_in_padding = (
        stride + pad > kernel for kernel, stride, pad in zip(kernels, strides, pads[len(kernels) :], strict=True)
    )
    is_dilated = max(attributes.get("dilations", (1,))) > 1
    is_disputed = (_is_same_padded(node) and is_dilated) or (attributes.get("ceil_mode") and any(starts_in_padding))
    return _open_from(2, shape) if is_disputed or 0 in (node.inputs[0].shape or ()) else shape


def _conv_transpose(node: Node, _: int, shape: Shape) -> Shape:
    return _open_from(2, shape) if _is_same_padded(node) else shape


def _attention(_: Node, slot: int, shape: Shape) -> Shape | None:
    """ONNX counts a length that it does not know as 0, also in the sum of past and new keys that the scores have."""
    if slot == 3 and len(shape) != 4:  # It gives the scores too few axes where an operand's rank is unknown.
        return None
    known = tuple(dim or ANY_LENGTH for dim in shape)
    return _open_from(3, known) if slot == 3 else known


def _from_sequence(node: Node, _: int, shape: Shape) -> Shape | None:
    """Nothing holds a sequence to its declared type, and the runtime drops a split axis where ONNX keeps it."""
    source = node.inputs[0].producer
    if source.kind == "SplitToSequence":
        return shape if source.attributes.get("keepdims", 1) or not source.input(1) else None
    return shape if source.kind == "SequenceConstruct" else None


DISPUTED: dict[str, Doubt] = {
    **dict.fromkeys(("AveragePool", "MaxPool", "LpPool"), _pool),
    **dict.fromkeys(("SequenceAt", "ConcatFromSequence"), _from_sequence),
    "Attention": _attention,
    "ConvTranspose": _conv_transpose,
    "DFT": lambda _, __, shape: _open_from(0, shape),
    "NonZero": lambda node, _, shape: shape if node.inputs[0].rank else _open_from(0, shape),
}

_AGREED = """
Acosh AffineGrid ArgMax ArgMin Asinh Atanh BatchNormalization Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr
BitwiseXor BlackmanWindow CastLike CenterCropPad Col2Im Compress Conv ConvInteger CumProd CumSum DeformConv DepthToSpace
DequantizeLinear Det Dropout DynamicQuantizeLinear EyeLike GRU Gather GatherElements GatherND Gemm GlobalAveragePool
GlobalLpPool GlobalMaxPool GridSample GroupNormalization HammingWindow HannWindow Hardmax InstanceNormalization IsInf
IsNaN LRN LSTM LayerNormalization LpNormalization MatMul MatMulInteger MaxRoiPool MaxUnpool MeanVarianceNormalization
MelWeightMatrix Multinomial NegativeLogLikelihoodLoss NonMaxSuppression OneHot QLinearConv QLinearMatMul QuantizeLinear
RMSNormalization RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range ReduceL1 ReduceL2 ReduceLogSum
ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare RegexFullMatch ReverseSequence
RoiAlign RotaryEmbedding STFT Scatter ScatterElements ScatterND SequenceLength Shrink Size SoftmaxCrossEntropyLoss
SpaceToDepth Split StringConcat StringNormalizer StringSplit TensorScatter Tile TopK Transpose Trilu Unique
"""
AGREED = frozenset(_AGREED.split())
