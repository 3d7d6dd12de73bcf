"""Ops that join, cut or pad along axes."""

import numpy as np

from explorer.rewrite import Decline, Match, Sketch, Value
from explorer.targets.converters.base import Converter, RoutineConverter, known, onnx_op
from explorer.targets.converters.builder import LiteBuilder
from explorer.targets.decompositions.base import axis_of, lengths_of, shape_of
from explorer.targets.decompositions.shapes import part_sizes

_OPEN_END = 2**31 - 1


class ConvertConcat(RoutineConverter):
    """Concat is CONCATENATION, without the parts that are empty."""

    pattern = onnx_op("Concat")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        axis = axis_of(m.root.inputs[0], m.root.attributes["axis"])
        parts = [value for value in m.root.inputs if shape_of(value)[axis : axis + 1] != (0,)]
        return lite.op("CONCATENATION", *parts or m.root.inputs, name="concat", axis=axis)

    def example(self, g: Sketch) -> str:
        return g.Concat(g.input(2, 3), g.input(2, 2, name="y"), axis=1)


def _split(lite: LiteBuilder, x: Value, sizes: list[int], axis: int) -> tuple[Value, ...]:
    if len(sizes) < 2:
        return (x,)
    if len(set(sizes)) == 1:
        op_type, operands = "SPLIT", [lite.indices(axis, "axis"), x]
    else:
        op_type, operands = "SPLIT_V", [x, lite.indices(sizes, "sizes"), lite.indices(axis, "axis")]
    return lite.op(op_type, *operands, outputs=len(sizes), num_splits=len(sizes)).producer.outputs


def _empty(lite: LiteBuilder, part: Value) -> Value:
    if part.is_output:
        raise Decline(f"The output {part} is empty, and LiteRT gives no such output.", blame=part)
    return lite.constant(np.empty(lengths_of(part)), part.dtype, "empty")


class ConvertSplit(RoutineConverter):
    """Split is SPLIT where its parts are equal, and otherwise SPLIT_V. An empty part is a constant."""

    pattern = onnx_op("Split", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> tuple[Value, ...]:
        sizes = part_sizes(m.root)
        parts = iter(_split(lite, m.x, list(filter(None, sizes)), axis_of(m.x, m.root.attributes.get("axis", 0))))
        return tuple(
            next(parts) if size else _empty(lite, old) for size, old in zip(sizes, m.root.outputs, strict=True)
        )

    def example(self, g: Sketch) -> list[str]:
        return g.Split(g.input(2, 5), [2, 3], axis=1, outputs=2)


class ConvertSlice(RoutineConverter):
    """Slice is STRIDED_SLICE, which has bounds for every axis and masks for those that are open."""

    pattern = onnx_op("Slice", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        starts, ends, axes, steps = (known(m.root, *each) for each in enumerate(("starts", "ends", "axes", "steps"), 1))
        parts = [slice(None)] * m.x.rank
        for start, end, axis, step in zip(
            starts, ends, axes or range(len(starts)), steps or [1] * len(starts), strict=False
        ):
            parts[axis_of(m.x, axis)] = _part(m, axis, start, end, step)
        return lite.sliced(m.x, parts)

    def example(self, g: Sketch) -> str:
        return g.Slice(g.input(2, 6), [1], [5], [1], [2])


def _part(m: Match, axis: int, start: int, end: int, step: int) -> slice:
    length = shape_of(m.x)[axis]
    if step > 0 and not isinstance(length, int):
        return slice(start or None, None if end >= _OPEN_END else end, step)
    (length,) = lengths_of(m.x, [axis])
    if step == 0 or (step < 0 and (start < -length or end >= _OPEN_END)):
        raise Decline(f"{m.root} steps by {step} from {start} to {end}, which runtimes read differently.", blame=m.root)
    start, end, step = slice(start, end, step).indices(length)
    return slice(start, None if end < 0 else end, max(-length, min(step, length)) or 1)


class ConvertPad(Converter):
    """Pad is PAD or PADV2 for a constant, and MIRROR_PAD for a reflection.

    Repeating the edge or wrapping round is a GATHER along each axis, and a negative amount is a STRIDED_SLICE.
    """

    pattern = onnx_op("Pad", "x")

    def convert(self, m: Match, lite: LiteBuilder) -> Value:
        known(m.root, 1, "pads")
        before, after, mode, fill = m.dialect.padding(m.root)
        grows = [tuple(max(amount, 0) for amount in side) for side in (before, after)]
        if mode == "constant":
            y = lite.padded(m.x, grows[0], grows[1], lite.constant(fill, m.x.dtype, "fill") if fill else None)
            cuts = [slice(-a if a < 0 else None, b if b < 0 else None) for a, b in zip(before, after, strict=True)]
            return lite.sliced(y, cuts) if grows != [before, after] else y
        if grows != [before, after]:
            raise Decline(f"{m.root} both crops and pads as {mode!r}, which runtimes do in either order.", blame=m.root)
        amounts = list(zip(before, after, strict=True))
        return _mirrored(m, lite, amounts) if mode == "reflect" else _repeated(m, lite, amounts, mode)

    def example(self, g: Sketch) -> str:
        return g.Pad(g.input(2, 4), [0, 1, 0, 2])


def _mirrored(m: Match, lite: LiteBuilder, amounts: list[tuple[int, int]]) -> Value:
    if any(isinstance(size, int) and max(pair) >= size for size, pair in zip(shape_of(m.x), amounts, strict=True)):
        raise Decline(f"{m.root} reflects more than there is of {m.x}.", blame=m.root)
    return lite.op("MIRROR_PAD", m.x, lite.indices(amounts, "pads"), mode="REFLECT")


def _repeated(m: Match, lite: LiteBuilder, amounts: list[tuple[int, int]], mode: str) -> Value:
    y = m.x
    for axis, pair in enumerate(amounts):
        if any(pair):
            positions = np.arange(*lengths_of(m.x, [axis]))
            y = lite.picked(y, np.pad(positions, pair, "wrap" if mode == "wrap" else "edge"), axis)
    return y
