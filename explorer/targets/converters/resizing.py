"""Resize and Upsample."""

from explorer.ops.onnx.sampling import Sampling, samplings
from explorer.rewrite import Decline, Match, Sketch, Value, check
from explorer.targets.converters.base import Converter, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.converters.images import in_nhwc
from explorer.targets.converters.resize_modes import matching_options
from explorer.targets.decompositions.base import lengths_of

_IMAGE_AXES: dict[int, list[tuple[int, ...]]] = {3: [(2,)], 4: [(2, 3), (1, 2)]}


def _samplings(m: Match) -> dict[int, Sampling]:
    return samplings(m.root, m.dialect.graph.opsets[""])


def _image_axes(m: Match) -> tuple[int, ...]:
    """The height and width, if nothing else is resized. A model from TensorFlow may have its channels last already."""
    choices = _IMAGE_AXES.get(m.x.rank, ())
    return next((axes for axes in choices if m.once(_samplings).keys() <= set(axes)), ())


def _options(m: Match) -> dict[str, bool] | None:
    return matching_options(list(m.once(_samplings).values()), _mode(m)) if _image_axes(m) else None


def _mode(m: Match) -> str:
    return m.root.attributes.get("mode", "nearest")


class ConvertResize(Converter):
    """Resize is one of TFLite's two resizes, if that reads the same positions of the input.

        Resize(x) = toNCHW(RESIZE_BILINEAR(toNHWC(x), size))

    Each of their three ways to place samples is tried against ONNX's. A nearest resize that matches none is a GATHER
    along each axis.
    """

    pattern = onnx_op(["Resize", "Upsample"], "x")

    @check("It picks the nearest cell or interpolates linearly")
    def has_known_mode(self, m: Match) -> None:
        if _mode(m) not in ("nearest", "linear") or m.root.attributes.get("antialias"):
            raise Decline(f"{m.root} is cubic or antialiased, and TFLite's resizes are neither.", blame=m.root)

    @check("The positions that it reads are known")
    def has_known_positions(self, m: Match) -> None:
        if m.once(_samplings) and _mode(m) == "linear" and m.once(_options) is None:
            reason = f"{m.root} interpolates along other axes, or at other positions, than RESIZE_BILINEAR can."
            raise Decline(reason, blame=m.root)

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        by_axis, options, y = m.once(_samplings), m.once(_options), m.x
        if options is None or not by_axis:
            for axis, sampling in by_axis.items():
                y = lite.picked(y, sampling.nearest(), axis)
            return y
        axes = _image_axes(m)
        size = [by_axis[axis].length if axis in by_axis else lengths_of(m.x, [axis])[0] for axis in axes]
        op_type = "RESIZE_BILINEAR" if _mode(m) == "linear" else "RESIZE_NEAREST_NEIGHBOR"

        def resized(image: Value) -> Value:
            return lite.op(op_type, image, lite.indices([1, *size][-2:], "size"), name="nhwc", **dict(options))

        return resized(m.x) if axes == (1, 2) else in_nhwc(lite, m.x, resized)

    def example(self, g: Sketch) -> str:
        return g.Resize(g.input(1, 2, 3, 3), None, [1.0, 1.0, 2.0, 2.0], mode="linear")
