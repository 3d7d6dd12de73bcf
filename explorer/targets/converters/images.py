"""Ops that slide a window: their data as an NHWC image, and their padding as SAME, VALID or an op."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from explorer.ir import Node, ValueType, shape_text
from explorer.ops.onnx.operands import slides
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.windows import Slide
from explorer.rewrite import Decline, Match, Value, check
from explorer.targets.converters.base import Converter
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import shape_of

_MOST_SIZES_TRIED = 4096


class OnImages(Converter):
    @check("Its data is an image or a sequence")
    def has_two_axes_at_most(self, m: Match) -> None:
        data = m.root.inputs[0]
        if len(shape_of(data)) not in (3, 4):
            reason = f"{data} has shape {shape_text(data.shape)}, and {m.root.op_type} is converted in 1-D and 2-D."
            raise Decline(reason, blame=data)


def in_nhwc(lite: LiteBuilder, x: Value, build: Callable[[Value], Value]) -> Value:
    """`build` between two transposes. A sequence is an image of height 1."""
    if x.rank == 4:
        return lite.to_nchw(build(lite.to_nhwc(x)))
    batch, channels, length = shape_of(x)
    y = build(lite.reshaped(lite.transposed(x, (0, 2, 1), "to_nlc"), (batch, 1, length, channels)))
    batch, _, length, channels = shape_of(y)
    return lite.transposed(lite.reshaped(y, (batch, length, channels)), (0, 2, 1), "to_ncl")


def planar(node: Node, kernel: tuple[int, ...] = ()) -> Node:
    """The op as it would be written in 2-D, with every attribute of its window spelled out. It is only for reading."""
    given, shape = node.attributes, shape_of(node.inputs[0])
    count, extra = len(shape) - 2, 4 - len(shape)
    pads = given.get("pads", (0,) * 2 * count)
    attributes = {
        "kernel_shape": (1,) * extra + tuple(kernel or given["kernel_shape"]),
        "strides": (1,) * extra + given.get("strides", (1,) * count),
        "dilations": (1,) * extra + given.get("dilations", (1,) * count),
        "output_padding": (0,) * extra + given.get("output_padding", (0,) * count),
        "pads": (0,) * extra + pads[:count] + (0,) * extra + pads[count:],
    }
    fits = all(len(each) == (4 if name == "pads" else 2) for name, each in attributes.items())
    if not fits or min(attributes["strides"] + attributes["dilations"]) < 1 or min(attributes["pads"]) < 0:
        raise Decline(f"The window of {node} does not suit an input of shape {shape_text(shape)}.", blame=node)
    image = Value(node.inputs[0].name, ValueType(node.inputs[0].dtype, (*shape[:2], *[1] * extra, *shape[2:])))
    image.producer = node.inputs[0].producer
    return replace(node, inputs=(image,), attributes={**given, **attributes})


class WindowPlan(NamedTuple):
    """Pad the height and width by `before` and `after`, and then slide with `padding`."""

    padding: str
    before: tuple[int, ...]
    after: tuple[int, ...]
    reason: str


def plan_windows(node: Node) -> WindowPlan:
    """For a `planar` op that ignores its padding, or takes it for zeros. The plan holds at every open length."""
    axes = [_possible_slides(node, axis) for axis in range(2)]
    every = [slide for axis in axes for slide in axis]
    # Where the last window stops short of the end, onnxruntime's SAME pads by a negative amount and moves them all.
    if node.attributes.get("auto_pad", "").startswith("SAME") and any(slide.overhang < -1 for slide in every):
        reason = (
            f"{node} pads as SAME with a stride longer than its window, and runtimes then place windows differently."
        )
        raise Decline(reason, blame=node)
    if all(slide.has_windows_of(Slide(*slide[:3])) for slide in every):
        return WindowPlan("VALID", (), (), "No window reaches into padding, which is VALID.")
    if all(slide.has_windows_of(slide.same()) for slide in every):
        return WindowPlan("SAME", (), (), "Its padding is what SAME adds.")
    amounts = [{(s.before, max(s.overhang, 0) if s.ceil_mode else s.after) for s in axis} for axis in axes]
    if any(len(each) > 1 for each in amounts):
        data = node.inputs[0]
        reason = f"The padding of {node} depends on the height and width of {data}, which are known only at run time."
        raise Decline(reason, blame=node, remedy=FIX_INPUT_SHAPES)
    before, after = zip(*(each.pop() for each in amounts), strict=True)
    return WindowPlan("VALID", before, after, "SAME would put the windows elsewhere, so a PAD comes first.")


def _possible_slides(node: Node, axis: int) -> list[Slide]:
    """Where the size is open, one size for every case that can arise."""
    size, probe = shape_of(node.inputs[0])[2 + axis], slides(node, [1, 1])[axis]
    sizes = [size] if isinstance(size, int) else range(1, probe.kernel + 2 * probe.stride + 1)
    if len(sizes) > _MOST_SIZES_TRIED:
        reason = f"The window of {node} is too large to try on every size that its input may have."
        raise Decline(reason, blame=node, remedy=FIX_INPUT_SHAPES)
    possible = [slide for each in sizes if (slide := slides(node, [each, each])[axis]).length > 0]
    if not possible:
        raise Decline(f"The window of {node} is larger than its input.", blame=node)
    return possible


def padded_image(
    lite: LiteBuilder, x: Value, before: tuple[int, ...], after: tuple[int, ...], fill: Value | None = None
) -> Value:
    return lite.padded(x, (0, *before, 0), (0, *after, 0), fill)


def stride_options(node: Node) -> dict[str, int]:
    return dict(zip(("stride_h", "stride_w"), node.attributes["strides"], strict=True))
