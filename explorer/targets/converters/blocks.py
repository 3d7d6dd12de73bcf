"""Ops that work across the channels of an image, which TFLite has last."""

import numpy as np

from explorer.ir import Node, shape_text
from explorer.ops import Dialect
from explorer.rewrite import Decline, Match, Sketch, Value, check, op
from explorer.targets.converters.base import Converter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import lengths_of, shape_of


class _OnRankFour(Converter):
    @check("Its data is an image")
    def is_image(self, m: Match) -> None:
        if m.x.rank != 4:
            raise Decline(f"{m.x} has shape {shape_text(m.x.shape)}, and TFLite's op needs four axes.", blame=m.x)


class ConvertBlockShuffle(_OnRankFour):
    """DepthToSpace and SpaceToDepth are TFLite's ops of those names, between two transposes.

        DepthToSpace(x) = toNCHW(DEPTH_TO_SPACE(toNHWC(x)))

    TFLite orders channels as ONNX's mode DCR does. For CRD, which is PyTorch's PixelShuffle, a GATHER sorts them.
    """

    pattern = onnx_op(["DepthToSpace", "SpaceToDepth"], "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        block, is_crd = m.root.attributes["blocksize"], m.root.attributes.get("mode") == "CRD"

        def sorted_channels(image: Value, rows: int, columns: int) -> Value:
            if not is_crd:
                return image
            return lite.picked(image, np.arange(*lengths_of(image, [3])).reshape(rows, columns).T.ravel(), axis=3)

        image = lite.to_nhwc(m.x)
        if m.root.kind == "DepthToSpace":
            return lite.to_nchw(lite.op("DEPTH_TO_SPACE", sorted_channels(image, -1, block**2), block_size=block))
        return lite.to_nchw(sorted_channels(lite.op("SPACE_TO_DEPTH", image, block_size=block), block**2, -1))

    def example(self, g: Sketch) -> str:
        return g.DepthToSpace(g.input(1, 8, 3, 3), blocksize=2, mode="CRD")


def _swaps_groups(node: Node, dialect: Dialect) -> bool:
    return dialect.permutation(node) == (0, 2, 1, 3, 4)


class ConvertChannelShuffle(Converter):
    """ShuffleNet's shuffle swaps two axes that the channels are cut into, which works as well with channels last.

        shuffle(x) = toNCHW(RESHAPE(TRANSPOSE(RESHAPE(toNHWC(x), [N, H, W, g, C/g]), [0, 1, 2, 4, 3])))

    Converted one by one, its reshapes would each hold a transpose in place.
    """

    pattern = onnx_op("Reshape", op.Transpose(op.Reshape("x", name="cut"), where=_swaps_groups))

    @check("Only the channels of an image are cut and joined")
    def cuts_channels(self, m: Match) -> None:
        image, cut = shape_of(m.x), shape_of(m.cut.output)
        if m.root.output.shape != image or (*cut[:1], *cut[3:]) != (*image[:1], *image[2:]):
            raise Decline(f"{m.cut} and {m.root} reshape more than the channels of {m.x}.", blame=m.cut)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        image = lite.to_nhwc(m.x)
        groups = lite.reshaped(image, (*shape_of(image)[:3], *lengths_of(m.cut.output, [1, 2])))
        return lite.to_nchw(lite.reshaped(lite.transposed(groups, (0, 1, 2, 4, 3), "shuffle"), shape_of(image)))

    def describe(self, m: Match) -> str:
        return f"The three ops from {m.cut} on shuffle channels, and now do so between transposes to NHWC and back."

    def example(self, g: Sketch) -> str:
        groups = g.Reshape(g.input(1, 6, 4, 4), [1, 2, 3, 4, 4])
        return g.Reshape(g.Transpose(groups, perm=[0, 2, 1, 3, 4]), [1, 6, 4, 4])


class ConvertLrn(_OnRankFour):
    """LRN is LOCAL_RESPONSE_NORMALIZATION between two transposes. That sums the squares where ONNX averages them.

    radius = (size − 1) / 2,  α′ = α / size
    """

    pattern = onnx_op("LRN", "x")

    @check("The window has a middle")
    def is_odd(self, m: Match) -> None:
        if m.root.attributes["size"] % 2 == 0:
            raise Decline(f"{m.root} covers an even number of channels, and TFLite takes a radius.", blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        given = {"alpha": 1e-4, "beta": 0.75, "bias": 1.0, **m.root.attributes}
        size = given.pop("size")
        options = given | {"radius": size // 2, "alpha": given["alpha"] / size}
        return lite.to_nchw(lite.op("LOCAL_RESPONSE_NORMALIZATION", lite.to_nhwc(m.x), name="nhwc", **options))

    def example(self, g: Sketch) -> str:
        return g.LRN(g.input(1, 6, 3, 3), size=3)
