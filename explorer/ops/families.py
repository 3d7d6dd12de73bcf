"""Groups of node kinds that passes and diagrams treat alike, across dialects."""


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


CONVOLUTIONS = _kinds("Conv CONV_2D DEPTHWISE_CONV_2D")
LINEAR = CONVOLUTIONS | _kinds("ConvTranspose Gemm MatMul TRANSPOSE_CONV FULLY_CONNECTED")
NORMS = _kinds("BatchNormalization LayerNormalization")
POOLS = _kinds("AveragePool MaxPool AVERAGE_POOL_2D MAX_POOL_2D")
RESHAPES = _kinds("Reshape Squeeze Unsqueeze Flatten")
REDUCTIONS = _kinds("ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd GlobalAveragePool GlobalMaxPool")
"""Over a single element, these give that element."""
COMMUTATIVE = _kinds("Add Mul And Or Xor Equal Max Min")
RANDOM = _kinds(
    "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Bernoulli Multinomial "
    "RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL"
)
STATE = _kinds("VAR_HANDLE HASHTABLE CALL_ONCE")
"""These have no inputs and yet are not constant: they stand for what a model remembers between runs."""
QUANTIZERS = _kinds("QuantizeLinear DequantizeLinear DynamicQuantizeLinear DequantizePacked QUANTIZE DEQUANTIZE")
CUSTOM_BATCH_MATMULS = frozenset(
    f"{domain}.BatchMatMul{version}"
    for domain in ("ai.onnx.converters.tensorflow", "custom")
    for version in ("", "V2", "V3")
)

ACTIVATIONS = _kinds(
    "Relu Relu6 Clip Sigmoid Tanh HardSigmoid HardSwish LeakyRelu Elu Selu Celu Gelu Mish Softplus Softsign Swish "
    "ThresholdedRelu"
)
UNARY = ACTIVATIONS | _kinds(
    "Abs Neg Exp Log Sqrt Reciprocal Erf Floor Ceil Round Sign Sin Cos Tan Asin Acos Atan Sinh Cosh Not Identity"
)
"""Each element of the result depends on the same element of the first input alone, and has its type."""

ARITHMETIC = _kinds("Add Sub Mul Div Pow Mod Max Min Sum Mean And Or Xor")
COMPARISONS = _kinds("Equal Less LessOrEqual Greater GreaterOrEqual")
ELEMENTWISE = UNARY | ARITHMETIC | COMPARISONS | _kinds("Where Cast PRelu")
POINTWISE = ELEMENTWISE | _kinds("RSQRT SQUARE SQUARED_DIFFERENCE NOT_EQUAL FLOOR_DIV FLOOR_MOD SELECT_V2")
"""With the elementwise ops that only TFLite has."""
AXIS_REDUCTIONS = _kinds(
    "ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp "
    "ReduceSumSquare ArgMax ArgMin MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL"
)
ALONG_AXES = AXIS_REDUCTIONS | _kinds(
    "Softmax LogSoftmax Hardmax Concat Split Slice Pad Tile Resize "
    "SOFTMAX LOG_SOFTMAX SPLIT SPLIT_V SLICE STRIDED_SLICE MIRROR_PAD"
)
"""These are told which axes to work along, so `Dialect.permuted` can tell them others."""
MOVEMENT = RESHAPES | _kinds(
    "Transpose Concat Slice Split Gather Expand Tile Pad Identity Cast ConstantOfShape Shape "
    "SLICE STRIDED_SLICE SPLIT SPLIT_V GATHER PACK UNPACK FILL MIRROR_PAD"
)
"""These arrange or convert numbers without arithmetic."""

DATA_SLOT = {"TRANSPOSE_CONV": 2, "Where": 1, "SPLIT": 1, "SELECT_V2": 1}
"""Which input of an op is its data, where it is not the first."""
