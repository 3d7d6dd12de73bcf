"""Nodes with weights, windows or a layout of their own."""

import numpy as np

from tests.shape_sweep.draw import floats, ints, makes, node, zeros

ONE, BYTE = floats(1), zeros([], "uint8")
EQUATIONS = """bij,bjk->bik;ij,jk;ij->ji;ii->i;ii;ij->;i,i;i,j->ij;...ij,...jk->...ik;...i,...i;...ij->...j
bhqd,bhkd->bhqk;ij,ij,ij->ij;ba;bA,Ac;Ba;i...->...;i...,...->...i;i j, j k -> i k"""


def window(r, count):
    auto_pad = r.pick(None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    return {
        "kernel_shape": r.numbers(count, 1, 4),
        "strides": r.maybe(r.numbers(count, 1, 4)),
        "dilations": r.pick(None, None, r.numbers(count, 1, 3)),
        "pads": r.maybe(r.numbers(2 * count, 0, r.pick(1, 2))) if auto_pad in (None, "NOTSET") else None,
        "auto_pad": auto_pad,
    }


@makes("AveragePool MaxPool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool")
def pool(r):
    count = r.randint(1, 3)
    return node(r.array(r.lengths(2, 3) + r.lengths(count, 10)), **window(r, count), ceil_mode=r.flag())


def convolution_parts(r, dtype="float32", count=None):
    count, group = count or r.randint(1, 2), r.pick(1, 1, 2)
    attributes = window(r, count)
    x = r.array([r.length(), 2 * group, *r.lengths(count, 10)], dtype)
    weight = r.array([2 * group, 2, *attributes["kernel_shape"]], dtype)
    return x, weight, {**attributes, "kernel_shape": r.maybe(attributes["kernel_shape"]), "group": group}


@makes("Conv")
def conv(r):
    x, weight, attributes = convolution_parts(r, count=r.randint(1, 3))
    return node(x, weight, r.maybe(r.array(weight.shape[:1])), **attributes)


@makes("ConvInteger")
def conv_integer(r):
    x, weight, attributes = convolution_parts(r, "uint8")
    return node(x, weight, **attributes)


@makes("QLinearConv")
def quantized_conv(r):
    x, weight, attributes = convolution_parts(r, "uint8")
    return node(x, ONE, BYTE, weight, ONE, BYTE, ONE, BYTE, **attributes)


@makes("ConvTranspose")
def conv_transpose(r):
    x, weight, attributes = convolution_parts(r)
    extra = [r.randrange(stride) for stride in attributes["strides"] or [1] * (x.ndim - 2)]
    wanted = r.pick(None, None, None, [length + r.randint(0, 3) for length in x.shape[2:]])
    return node(x, weight, **attributes, output_padding=r.maybe(extra), output_shape=wanted)


@makes("DeformConv")
def deform_conv(r):
    batch, rows, columns = r.lengths(3)
    stride = r.pick(1, 2)
    x = r.array([batch, 2, rows * stride + 1, columns * stride + 1])
    return node(x, r.array([3, 2, 2, 2]), r.array([batch, 8, rows, columns]), strides=[stride] * 2)


@makes("MaxUnpool")
def max_unpool(r):
    x = r.array(r.lengths(4))
    return node(x, zeros(x.shape), **window(r, 2), output_shape=r.maybe([*x.shape[:2], 20, 21]))


@makes("Col2Im")
def col2im(r):
    image, block = r.numbers(2, 3, 6), r.numbers(2, 1, 3)
    places = (image[0] - block[0] + 1) * (image[1] - block[1] + 1)
    return node(r.array([r.length(), 2 * block[0] * block[1], places]), ints(image), ints(block))


@makes("Resize Upsample")
def resize(r):
    x = r.array([*r.lengths(2, 3), *r.lengths(2, r.pick(6, 11, 91))])
    axes = r.pick(None, None, None, [2, 3], [-1, -2]) if r.opset >= 18 else None  # Too few scales abort the runtime.
    if r.random() < 0.6:
        scales = [r.pick(1, 2, 3, 0.5, 1.5, 0.7, 0.1, 1.3, 1 / 3, 0.9) for _ in range(2)]
        sizing = {"scales": floats(scales if axes else [1, 1, *scales])}
    else:
        sizing = {"sizes": [*(() if axes else x.shape[:2]), *r.lengths(2, 12)]}
        sizing["keep_aspect_ratio_policy"] = r.pick(None, None, "not_larger", "not_smaller")
    mapping = r.pick(None, "asymmetric", "align_corners", "tf_crop_and_resize")
    ones = len(axes or x.shape) - 2
    roi = floats([0] * ones + [0.25, 0] + [1] * ones + [0.75, 0.5] if mapping == "tf_crop_and_resize" else [])
    named = {"scales": floats([]), "roi": roi, "coordinate_transformation_mode": mapping, **sizing}
    return node(x, **named, axes=axes, mode=r.pick("nearest", "linear"))


def factors(r, dtype):
    batch, (rows, inner, columns) = r.shape(0, 2), r.lengths(3)
    left, right = [*r.narrowed(batch), rows, inner], [*r.narrowed(batch), inner, columns]
    return r.array(r.pick(left, left, [inner]), dtype), r.array(r.pick(right, right, [inner]), dtype)


makes("MatMul")(lambda r: node(*factors(r, "float32")))
makes("MatMulInteger")(lambda r: node(*factors(r, "uint8")))


@makes("QLinearMatMul")
def quantized_matmul(r):
    a, b = factors(r, "uint8")
    return node(a, ONE, BYTE, b, ONE, BYTE, ONE, BYTE)


@makes("Gemm")
def gemm(r):
    (rows, inner, columns), turn_a, turn_b = r.lengths(3), r.flag(), r.flag()
    a, b, bias = r.array([rows, inner]), r.array([inner, columns]), r.array(r.narrowed([rows, columns]))
    return node(a.T if turn_a else a, b.T if turn_b else b, r.maybe(bias), transA=turn_a, transB=turn_b)


@makes("Einsum")
def einsum(r):
    equation = r.choice(EQUATIONS.replace("\n", ";").split(";"))
    lengths, batch = {letter: r.length() for letter in equation}, r.shape(0, 2)
    operands = []
    for term in equation.replace(" ", "").replace("...", ".").partition("->")[0].split(","):
        shape = [length for letter in term for length in (batch if letter == "." else [lengths[letter]])]
        operands.append(r.array([r.pick(1, length, length, length) for length in shape]))
    return node(*operands, equation=equation)


@makes("QuantizeLinear DequantizeLinear")
def quantizer(r):
    x = r.array(r.shape(), r.pick("float32", "uint8"))
    axis = r.axis(x.ndim)
    return node(x, r.pick(ONE, floats([1]), r.array(x.shape[axis:][:1])), axis=axis)


@makes("BatchNormalization")
def batch_norm(r):
    x, training = r.array(r.shape(2)), r.pick(0, 0, 1)
    return node(x, *[r.array(x.shape[1:2])] * 4, training_mode=training, outputs=r.pick(3, 5) if training else 1)


@makes("InstanceNormalization GroupNormalization")
def instance_norm(r):
    x = r.array(r.shape(3))
    return node(x, *[r.array(x.shape[1:2])] * 2, num_groups=r.pick(1, x.shape[1] or 1))


@makes("LayerNormalization RMSNormalization")
def layer_norm(r):
    x = r.array(r.shape(1))
    axis = r.axis(x.ndim)
    return node(x, r.array(r.pick(x.shape[axis:], r.narrowed(x.shape))), axis=axis)


makes("LRN")(lambda r: node(r.array(r.lengths(4)), size=3))


def recurrent(gates):
    def make(r):
        direction = r.pick(None, "reverse", "bidirectional")
        ways, hidden, x = 2 if direction == "bidirectional" else 1, r.randint(1, 3), r.array([*r.lengths(2), 3])
        weights = (r.array([ways, gates * hidden, width]) for width in (3, hidden))
        return node(x, *weights, hidden_size=hidden, direction=direction, layout=r.flag())

    return make


for op_type, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
    makes(op_type)(recurrent(gates))


@makes("Attention")
def attention(r):
    (batch, queries, keys, past), shared, width = r.lengths(4), r.pick(1, 2), r.pick(2, 4)
    parts = [(2, queries, 4), (shared, keys, 4), (shared, keys, width)]
    cache = r.pick([], [None, r.array([batch, shared, past, 4]), r.array([batch, shared, past, width])])
    if r.random() < 0.5:
        return node(*(r.array([batch, *part]) for part in parts), *cache)
    merged = (r.array([batch, length, heads * size]) for heads, length, size in parts)
    return node(*merged, *cache, q_num_heads=2, kv_num_heads=shared)


@makes("RotaryEmbedding")
def rotary_embedding(r):
    batch, length = r.lengths(2)
    x = r.array(r.pick([batch, 2, length, 4], [batch, length, 8]))
    angles = r.pick([r.array([batch, length, 2])] * 2, [r.array([9, 2]), r.array([9, 2]), zeros([batch, length])])
    return node(x, *angles, num_heads=2, interleaved=r.flag())


@makes("GridSample")
def grid_sample(r):
    batch, count = r.length(), r.pick(2, 2, 3)
    return node(r.array([batch, *r.numbers(count + 1, 1, 4)]), r.array([batch, *r.lengths(count), count]))


@makes("AffineGrid")
def affine_grid(r):
    batch, count = r.length(), r.pick(2, 3)
    return node(r.array([batch, count, count + 1]), ints([batch, 2, *r.numbers(count, 2, 4)]))


@makes("RoiAlign")
def roi_align(r):
    boxes = r.length()
    x = r.array([1, r.length(), 6, 6])
    return node(x, r.array([boxes, 4]), zeros([boxes]), output_height=r.maybe(2), output_width=r.maybe(3))


makes("MaxRoiPool")(
    lambda r: node(r.array([1, r.length(), 6, 6]), zeros([r.length(), 5], "float32"), pooled_shape=r.numbers(2, 1, 3))
)


@makes("NonMaxSuppression")
def non_max_suppression(r):
    batch, classes, boxes = r.lengths(3)
    return node(r.array([batch, boxes, 4]), r.array([batch, classes, boxes]), r.maybe(ints([2])))


@makes("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(r):
    batch, *rest = r.shape(1, 3)
    return node(r.array([batch, 3, *rest]), zeros([batch, *rest]), reduction=r.pick(None, "none", "sum"))


@makes("DFT")
def dft(r):
    x = r.array([r.length(), *r.numbers(r.pick(1, 2), 1, 6), r.pick(1, 2)])
    length, axis = r.maybe(r.randint(1, 8)), r.pick(None, 1, -2)
    return node(x, dft_length=length, axis=axis, onesided=r.flag(), inverse=r.flag())


@makes("STFT")
def stft(r):
    x, frame = r.array([r.length(), r.randint(8, 20), 1]), r.randint(2, 8)
    framing = r.pick({"window": r.array([frame])}, {"frame_length": frame})
    return node(x, ints(r.randint(1, 5)), **framing, onesided=r.flag())


makes("MelWeightMatrix")(
    lambda r: node(ints(r.randint(1, 4)), ints(r.randint(8, 17)), ints(8000), np.array(0, "float32"), floats(3000))
)
