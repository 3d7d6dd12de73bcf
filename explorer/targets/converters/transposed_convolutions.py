"""Transposed convolutions."""

from typing import Any

import numpy as np

from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.converters.convolutions import kernel_of, planar_layer
from explorer.targets.converters.images import (
    OnImages,
    in_nhwc,
    padded_image,
    stride_options,
)
from explorer.targets.decompositions.base import lengths_of, shape_of


def _crops(m: Match) -> list[tuple[int, int, int]]:
    """For the height and the width: the length that all windows cover, and where the result starts and ends in that."""
    node = m.once(planar_layer)
    lengths_of(m.x, range(2, m.x.rank))
    given, crops = node.attributes, []
    for axis, size in enumerate(lengths_of(node.inputs[0], [2, 3])):
        kernel, stride, extra = (given[name][axis] for name in ("kernel_shape", "strides", "output_padding"))
        kernel = (kernel - 1) * given["dilations"][axis] + 1
        auto_pad, before, after = given.get("auto_pad", "NOTSET"), given["pads"][axis], given["pads"][axis + 2]
        is_same = auto_pad.startswith("SAME")
        if "output_shape" in given or extra >= stride or (is_same and (extra or kernel < stride)):
            reason = f"{m.root} leaves its padding to be worked out, in a case where runtimes do that differently."
            raise Decline(reason, blame=m.root, remedy="Export it with explicit pads.")
        if is_same:
            before = (kernel - stride + (auto_pad == "SAME_LOWER")) // 2
            after = kernel - stride - before
        whole = (size - 1) * stride + kernel + extra
        crops.append((whole, before, whole - after))
    return crops


def _is_same(m: Match) -> bool:
    node = m.once(planar_layer)
    axes = zip(
        lengths_of(node.inputs[0], [2, 3]), node.attributes["kernel_shape"], node.attributes["strides"], strict=True
    )
    wanted = [(max(kernel - stride, 0) // 2, size * stride) for size, kernel, stride in axes]
    return wanted == [(start, end - start) for _, start, end in m.once(_crops)]


def _result_shape(lite: LiteBuilder, image: Value, rest: list[int]) -> Value:
    batch = shape_of(image)[0]
    if isinstance(batch, int):
        return lite.indices([batch, *rest], "shape")
    open_batch = lite.sliced(lite.op("SHAPE", image, out_type="INT32"), [slice(0, 1)])
    return lite.op("CONCATENATION", open_batch, lite.indices(rest, "shape"), axis=0)


def _is_plain(m: Match) -> bool:
    return m.root.attributes.get("group", 1) == 1 and max(m.root.attributes.get("dilations", (1,))) == 1


def _spread(m: Match, lite: LiteBuilder, image: Value) -> Value:
    """Its cells a stride apart, with as many zeros around them as give the result its size."""
    given, sizes = m.once(planar_layer).attributes, lengths_of(image, [1, 2])
    y = padded_image(lite, image, (0, 0), (1, 1))
    for axis, (size, (_, start, end)) in enumerate(zip(sizes, m.once(_crops), strict=True)):
        reach = (given["kernel_shape"][axis] - 1) * given["dilations"][axis]
        cells, between = np.divmod(np.arange(start - reach, end), given["strides"][axis])
        y = lite.picked(y, np.where((between == 0) & (cells >= 0) & (cells < size), cells, size), axis + 1)
    return y


def _as_convolution(m: Match, lite: LiteBuilder, image: Value) -> Value:
    if not m.weight.is_constant:
        raise Decline(f"{m.root} has groups or dilations, and {m.weight} is no constant to mirror.", blame=m.weight)
    given, (inputs, each) = m.once(planar_layer).attributes, lengths_of(m.weight)[:2]
    groups, window = given.get("group", 1), given["kernel_shape"]
    mirrored = m.weight.array.reshape(groups, inputs // groups, each, *window)[..., ::-1, ::-1]
    kernel = mirrored.transpose(0, 2, 3, 4, 1).reshape(groups * each, *window, -1)
    options: dict[str, Any] = dict(zip(("dilation_h_factor", "dilation_w_factor"), given["dilations"], strict=True))
    op_type = "DEPTHWISE_CONV_2D" if groups == inputs else "CONV_2D"
    if groups == inputs:
        kernel, options["depth_multiplier"] = kernel.transpose(3, 1, 2, 0), each
    lengths_of(image, [3])  # Only the channels of its data tell TFLite how many groups there are.
    weight = lite.constant(kernel, None, "kernel", "W′ = W mirrored, with inputs and outputs swapped in each group")
    bias = m.root.input(2) or lite.constant(np.zeros(groups * each), m.x.dtype, "bias", "b = 0, since the op needs one")
    return lite.op(op_type, image, weight, bias, name="nhwc", padding="VALID", stride_h=1, stride_w=1, **options)


class ConvertConvTranspose(OnImages):
    """ConvTranspose is TRANSPOSE_CONV between two transposes. That is told the shape of its result.

        ConvTranspose(x, W) = toNCHW(TRANSPOSE_CONV(shape, W as OHWI, toNHWC(x)))

    ONNX's pads crop the result. Where SAME would crop it differently, a STRIDED_SLICE does.

    TRANSPOSE_CONV has no groups and no dilation. With those, a PAD and two GATHERs spread the input out among zeros,
    and a plain convolution with the mirrored kernel follows.
    """

    pattern = onnx_op("ConvTranspose", "x", "weight")

    @check("The size of its result is known")
    def has_known_size(self, m: Match) -> None:
        m.once(_crops)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        if not _is_plain(m):
            return in_nhwc(lite, m.x, lambda image: _as_convolution(m, lite, _spread(m, lite, image)))
        crops, is_same = m.once(_crops), _is_same(m)
        sizes = [end - start if is_same else whole for whole, start, end in crops]
        kernel, options = kernel_of(m, lite, (1, 2, 3, 0), "ohwi"), stride_options(m.once(planar_layer))

        def convolved(image: Value) -> Value:
            operands = _result_shape(lite, image, [*sizes, lengths_of(m.weight)[1]]), kernel, image, m.root.input(2)
            y = lite.op("TRANSPOSE_CONV", *operands, name="nhwc", padding="SAME" if is_same else "VALID", **options)
            if sizes == [end - start for _, start, end in crops]:
                return y
            return lite.sliced(y, [slice(None), *(slice(start, end) for _, start, end in crops), slice(None)])

        return in_nhwc(lite, m.x, convolved)

    def describe(self, m: Match) -> str:
        outcome = "TRANSPOSE_CONV" if _is_plain(m) else "a convolution over its input spread out among zeros"
        return f"{m.root} becomes {outcome}, between transposes to NHWC and back."

    def example(self, g: Sketch) -> str:
        return g.ConvTranspose(g.input(1, 2, 4, 4), g.weight(2, 3, 2, 2), strides=[2, 2])
