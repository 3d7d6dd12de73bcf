"""Further ops that TFLite has for NHWC images alone."""

import numpy as np

from explorer.ir import shape_text
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import Converter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import lengths_of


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
