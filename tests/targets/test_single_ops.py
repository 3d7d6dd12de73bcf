"""Random nodes of each op, with random attributes and opsets."""

import pytest

from tests.targets.single_ops import converts, decomposes

CONVERTED = """
Abs Add And ArgMax ArgMin Attention AveragePool BatchNormalization Cast Ceil Celu Clip Concat ConstantOfShape Conv
ConvTranspose Cos CumSum DepthToSpace Div Einsum Elu Equal Exp Expand Flatten Floor Gather GatherElements GatherND Gelu
Gemm GlobalAveragePool GlobalMaxPool Greater GridSample GroupNormalization HardSigmoid HardSwish Identity
InstanceNormalization IsNaN LRN LayerNormalization LeakyRelu LessOrEqual Log LogSoftmax LpNormalization MatMul Max
MaxPool Mean Min Mish Mod Mul Neg Not Or PRelu Pad Pow RMSNormalization Range Reciprocal ReduceL2 ReduceLogSumExp
ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Reshape Resize RotaryEmbedding Round Selu Shape Sigmoid Sign
Sin Slice Softmax Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum Tanh Tile TopK Transpose Trilu Unsqueeze Where Xor
"""
DECOMPOSED = """
Abs Attention BatchNormalization Clip Einsum Elu Flatten Gelu Gemm GlobalAveragePool GlobalMaxPool GridSample
GroupNormalization HardSigmoid HardSwish InstanceNormalization IsNaN LayerNormalization LeakyRelu LogSoftmax
LpNormalization Mean MeanVarianceNormalization Mish Neg PRelu RMSNormalization Reciprocal ReduceL2 ReduceLogSumExp Relu
RotaryEmbedding Sigmoid Softmax Softplus Split Squeeze Sub Sum Tan Trilu Unsqueeze
"""
_MOST_SEEDS = 60


def assert_twice(lowers, op_type):
    """Each seed that is lowered is compared with onnxruntime. Others are declined, or give no valid node."""
    lowered = (seed for seed in range(_MOST_SEEDS) if lowers(op_type, seed))
    assert None not in (next(lowered, None), next(lowered, None))


@pytest.mark.parametrize("op_type", CONVERTED.split())
def test_an_op_is_converted(op_type):
    assert_twice(converts, op_type)


@pytest.mark.parametrize("op_type", DECOMPOSED.split())
def test_an_op_is_decomposed(op_type):
    assert_twice(decomposes, op_type)
