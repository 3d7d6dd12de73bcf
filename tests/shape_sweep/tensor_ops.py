"""Nodes that compute element by element, reduce, or move elements."""

import math

import numpy as np
from onnx import numpy_helper

from tests.shape_sweep.draw import floats, ints, makes, node, zeros

FAR = 2**63 - 1

makes(
    "Abs Acos Acosh Asin Asinh Atan Atanh Bernoulli Ceil Celu Cos Cosh Dropout Elu Erf Exp Floor Gelu HardSigmoid "
    "HardSwish Identity IsInf IsNaN LeakyRelu Log Mish Neg NonZero RandomNormalLike RandomUniformLike Reciprocal "
    "Relu Round Selu Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu "
    "DynamicQuantizeLinear"
)(lambda r: node(r.data()))
makes("Not")(lambda r: node(r.array(r.shape(), "bool")))
makes("BitwiseNot")(lambda r: node(r.array(r.shape(), "int32")))
makes("Cast")(lambda r: node(r.data(), to=r.pick(1, 3, 6, 7, 9)))
makes("BitCast")(lambda r: node(r.array(r.shape()), to=6))
makes("CastLike")(lambda r: node(r.data(), r.data()))
makes("Clip")(lambda r: node(r.data(), min=r.maybe(0.0), max=r.maybe(2.0)))
makes("Shape")(lambda r: node(r.data(), start=r.maybe(r.randint(-6, 6)), end=r.maybe(r.randint(-6, 6))))
makes("EyeLike Det")(lambda r: node(r.array(r.shape(0, 1) + [r.length()] * 2), k=r.flag()))
makes("Trilu")(lambda r: node(r.data(2), k=r.maybe(1), upper=r.flag()))
makes("RandomNormal RandomUniform")(lambda r: node(shape=r.shape(1)))
makes("Multinomial")(lambda r: node(r.array(r.lengths(2)), sample_size=r.maybe(3)))
makes("HannWindow HammingWindow BlackmanWindow")(lambda r: node(ints(r.length()), periodic=r.flag()))
makes("ConstantOfShape")(lambda r: node(ints(r.shape()), value=r.maybe(numpy_helper.from_array(ints([2])))))


def broadcast(r, dtype, count=2):
    shape = r.shape(0, 2 if dtype == "int64" else 4)
    return [r.array(r.narrowed(shape), dtype) for _ in range(count)]


makes("Add Sub Mul Div Pow Mod PRelu Equal Less LessOrEqual Greater GreaterOrEqual")(
    lambda r: node(*broadcast(r, r.pick("float32", "int64")), fmod=1)
)
makes("Max Min Sum Mean")(lambda r: node(*broadcast(r, "float32", r.randint(1, 3))))
makes("And Or Xor")(lambda r: node(*broadcast(r, "bool")))
makes("BitShift BitwiseAnd BitwiseOr BitwiseXor")(lambda r: node(*broadcast(r, "uint8"), direction="LEFT"))


@makes("Where")
def where(r):
    condition, a, b = broadcast(r, r.pick("float32", "int64"), 3)
    return node(condition > 1, a, b)


@makes("Softmax LogSoftmax Hardmax LpNormalization ArgMax ArgMin CumSum CumProd Flatten Unique")
def along_an_axis(r):
    x = r.data(1)
    return node(x, axis=r.pick(None, r.axis(x.ndim), r.axis(x.ndim + 1)), keepdims=r.flag(), reverse=r.flag())


@makes(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare MeanVarianceNormalization"
)
def reduction(r):
    x = r.array(r.shape())
    return node(x, axes=r.pick(None, r.axes(x.ndim), r.axes(x.ndim)), keepdims=r.flag(), noop_with_empty_axes=r.flag())


@makes("TopK")
def top_k(r):
    x = r.data(1)
    axis = r.axis(x.ndim)
    k = r.randint(0, x.shape[axis])
    return node(x, k=k, K=[k], axis=axis)


@makes("Reshape")
def reshape(r):
    x = r.data()
    target = list(x.shape)
    if r.random() < 0.4:
        r.shuffle(target)
    cut = r.randint(0, len(target))
    target[cut : cut + 2] = r.pick(
        target[cut : cut + 2], [math.prod(target[cut : cut + 2])], [1, *target[cut : cut + 2]]
    )
    for special in (0, -1, r.length()):
        if target and r.random() < 0.3:
            target[r.randrange(len(target))] = special
    return node(x, ints(target), allowzero=r.flag())


@makes("Squeeze")
def squeeze(r):
    x = r.data()
    return node(x, axes=r.pick(None, *[[axis for axis in r.axes(x.ndim) if x.shape[axis] == 1]] * 3))


@makes("Unsqueeze")
def unsqueeze(r):
    x, count = r.data(), r.randint(0, 2)
    return node(x, axes=r.axes(x.ndim + count, count)[:count])


@makes("Transpose")
def transpose(r):
    x = r.data()
    return node(x, perm=r.maybe(r.sample(range(x.ndim), x.ndim)))


@makes("Expand")
def expand(r):
    x, like = broadcast(r, r.pick("float32", "int64"))
    return node(x, ints(like.shape))


@makes("Tile")
def tile(r):
    x = r.data()
    return node(x, ints(r.lengths(x.ndim, 3)))


@makes("Range")
def range_(r):
    if r.random() < 0.5:
        return node(ints(r.pick(0, 0, 2, -3)), ints(r.pick(r.length(), -2)), ints(r.pick(1, 1, 2, -1)))
    step = r.pick(0.1, 0.3, 0.7, 1.0, -0.1)
    start = r.pick(0.0, 0.1, 1.0)
    return node(*(np.array(each, "float32") for each in (start, start + step * r.randint(0, 30), step)))


@makes("Concat SequenceConstruct")
def concat(r):
    x = r.data(1)
    axis = r.axis(x.ndim)
    others = [x.take(zeros(r.length() if x.shape[axis] else 0), axis) for _ in range(r.randint(0, 2))]
    return node(x, *others, axis=axis)


@makes("Split")
def split(r):
    x, count = r.data(1), r.randint(1, 4)
    axis = r.axis(x.ndim)
    parts = np.diff([0, *sorted(r.numbers(count - 1, 0, x.shape[axis])), x.shape[axis]]).tolist()
    return node(x, axis=axis, outputs=count, **r.pick({"split": parts}, {"num_outputs": count}))


@makes("SplitToSequence")
def split_to_sequence(r):
    x = r.data(1)
    axis = r.axis(x.ndim)
    parts = r.pick(None, 1, 2, 3, [1] * x.shape[axis], [1, x.shape[axis] - 1])
    return node(x, axis=axis, split=parts, keepdims=r.flag())


@makes("Slice")
def slice_(r):
    x = r.data(1)
    axes = r.axes(x.ndim, 1)
    starts = [r.pick(0, 0, r.randint(-7, 7), FAR, -FAR) for _ in axes]
    ends = [r.pick(x.shape[axis], r.randint(-7, 7), FAR, 2**31 - 1, -FAR) for axis in axes]
    steps = [r.pick(1, 1, 2, -1, -2) for _ in axes]
    return node(x, starts=starts, ends=ends, axes=r.pick(None, axes, axes), steps=r.maybe(steps))


@makes("Pad")
def pad(r):
    x = r.data(1)
    axes = r.maybe(r.axes(x.ndim, 1))
    amounts = [r.pick(0, 0, 1, 2, -1) for _ in range(2 * len(axes or x.shape))]
    return node(x, pads=amounts, axes=axes, mode=r.pick(None, None, "edge", "reflect", "wrap"))


@makes("CenterCropPad")
def center_crop_pad(r):
    x = r.data(1)
    axes = r.maybe(r.axes(x.ndim, 1))
    return node(x, ints(r.lengths(len(axes or x.shape))), axes=axes)


@makes("Gather")
def gather(r):
    x = r.data(1)
    return node(x, zeros(r.shape(0, 2)) - r.pick(0, 1), axis=r.maybe(r.axis(x.ndim)))


@makes("GatherElements")
def gather_elements(r):
    x = r.data(1)
    return node(x, zeros(r.pick(x.shape, r.lengths(x.ndim, 2))), axis=r.maybe(r.axis(x.ndim)))


@makes("Scatter ScatterElements")
def scatter_elements(r):
    x = r.data(1)
    shape = [r.randint(0, length) for length in x.shape]
    return node(x, zeros(shape), zeros(shape, x.dtype), axis=r.maybe(r.axis(x.ndim)))


@makes("GatherND")
def gather_nd(r):
    x = r.data(1)
    batch = r.randrange(x.ndim)
    return node(x, zeros([*x.shape[:batch], *r.shape(0, 2), r.randint(1, x.ndim - batch)]), batch_dims=batch)


@makes("ScatterND")
def scatter_nd(r):
    x, places = r.data(1), r.shape(0, 2)
    depth = r.randint(1, x.ndim)
    return node(x, zeros([*places, depth]), zeros([*places, *x.shape[depth:]], x.dtype))


@makes("TensorScatter")
def tensor_scatter(r):
    batch, heads, room = r.lengths(3)
    return node(r.array([batch, heads, room, 2]), r.array([batch, heads, r.randint(0, room), 2]), zeros([batch]))


@makes("Compress")
def compress(r):
    x = r.data(1)
    return node(x, r.array([r.length()], "bool"), axis=r.maybe(r.axis(x.ndim)))


@makes("OneHot")
def one_hot(r):
    indices = zeros(r.shape(0, 3))
    return node(
        indices, r.pick(ints(3), ints([2]), floats(2.7)), floats([0, 1]), axis=r.maybe(r.axis(indices.ndim + 1))
    )


@makes("ReverseSequence")
def reverse_sequence(r):
    x, batch = r.data(2), r.pick(0, 1)
    return node(x, zeros([x.shape[batch]]), batch_axis=batch, time_axis=1 - batch)


@makes("DepthToSpace SpaceToDepth")
def blocks(r):
    size = r.randint(1, 3)
    batch, channels, height, width = r.lengths(4, 3)
    return node(r.array([batch, channels * size**2, height * size, width * size]), blocksize=size, mode=r.maybe("CRD"))


makes("StringConcat")(lambda r: node(*(each.astype(str).astype(object) for each in broadcast(r, "int64"))))
makes("RegexFullMatch StringSplit StringNormalizer")(
    lambda r: node(
        np.full(r.shape(0, 2), r.pick("a", "a b"), object), pattern="a", stopwords=r.maybe(["a"]), locale="C"
    )
)
