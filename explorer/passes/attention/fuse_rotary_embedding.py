import numpy as np

from explorer.ir import Shape, shape_text
from explorer.ops import families
from explorer.ops.kernels import clamped_slice
from explorer.ops.operands import integers
from explorer.ops.repetition import doubling_ops
from explorer.passes.attention.shapes import lengths, require_kernel, shape_of, target
from explorer.rewrite import Builder, Decline, Match, Node, Pass, Sketch, Value, check, op
from explorer.rewrite.pattern import Pattern


def _joined(*parts: Pattern) -> Pattern:
    return op.Concat(*parts, axis=-1, name="join", where=lambda node, _: len(node.inputs) == 2)


_X1 = op.Slice("x", name="first") | op.Split("x", name="split")
_X2 = op.Slice("x", name="second") | op.Split("x", name="split").output(1)
_PAIRS = _joined(op(families.RESHAPES, op.Neg(_X2)) | op.Neg(op(families.RESHAPES, _X2)), op(families.RESHAPES, _X1))
_QUARTER_TURN = _joined(op.Neg(_X2), _X1) | op(families.RESHAPES, _PAIRS, name="weave")


def _features(m: Match, node: Node, slot: int) -> range:
    """Which positions of the last axis of `x` a Slice, or a result of a Split, takes."""
    *rest, size = shape_of(m.x, 3, 4)
    if not isinstance(size, int) or size % 2 or not size:
        raise Decline(f"{m.x} has shape {shape_text(m.x.shape)}, and its features must make whole pairs.", blame=m.x)
    if node.kind == "Split":
        halves = [value.shape for value in node.outputs] == [(*rest, size // 2)] * 2
        return range(slot * size // 2, (slot + 1) * size // 2) if halves else range(0)
    if integers(node, 3, "axes") not in ((-1,), (len(rest),)):
        return range(0)
    (start,), (end,), (step,) = integers(node, 1, "starts"), integers(node, 2, "ends"), integers(node, 4) or (1,)
    return clamped_slice(start, end, step, size)


def heads_axis(m: Match) -> int | None:
    """The axis of `x` along which the angles stay the same, counted from the end. None where it has no heads."""
    rank = len(shape_of(m.x, 3, 4))
    shapes = [(1,) * 4 + shape_of(table) for table in (m.cos, m.sin)]
    for table in (m.cos, m.sin):
        if table.rank > rank or table.shape[-1:] != (m.x.shape[-1] if m.join is not m.root else m.x.shape[-1] // 2,):
            raise Decline(f"{table} {shape_text(table.shape)} does not fit {m.x} {shape_text(m.x.shape)}.", blame=table)
    if rank == 3:
        return None
    for axis in (-3, -2):
        if all(shape[axis] == 1 for shape in shapes) and (axis == -3 or isinstance(m.x.shape[axis], int)):
            return axis
    reason = f"{m.cos} and {m.sin} may differ from head to head of {m.x}, and RotaryEmbedding turns all heads alike."
    raise Decline(reason, blame=m.cos)


class FuseRotaryEmbedding(Pass):
    """Turning each pair of features by an angle that depends on the position is one RotaryEmbedding.

        x × cos + (−x₂ ‖ x₁) × sin = (x₁ × cos − x₂ × sin) ‖ (x₂ × cos + x₁ × sin) = RotaryEmbedding(x, cos, sin)

    x₁ and x₂ are the halves of the last axis, or its even and its odd positions.
    """

    pattern = (
        op.Add(op.Mul("x", "cos"), op.Mul(_QUARTER_TURN, "sin"))
        | op.Add(op.Mul(op.Cast("x", name="widen", shared=True), "cos"), op.Mul(op.Cast(_QUARTER_TURN), "sin"))
        | _joined(op.Sub(op.Mul(_X1, "cos"), op.Mul(_X2, "sin")), op.Add(op.Mul(_X2, "cos"), op.Mul(_X1, "sin")))
    )
    example_opset = 23

    @check("The model's opset has the op")
    def has_op(self, m: Match) -> None:
        require_kernel(m, "RotaryEmbedding", m.x, m.root.output)

    @check("The two parts pair up all the features")
    def has_pairs(self, m: Match) -> str:
        first, second = m.first or m.split, m.second or m.split
        taken, size = (_features(m, first, 0), _features(m, second, 1)), m.x.shape[-1]
        halves = (range(0, size, 2), range(1, size, 2)) if m.weave else (range(size // 2), range(size // 2, size))
        for node, got, wanted in zip((first, second), taken, halves, strict=True):
            if got != wanted:
                raise Decline(f"{node} does not take just the features {_text(wanted)} of {m.x}.", blame=node)
        woven = (*m.x.shape[:-1], size // 2, 1)
        shapes = [(m.weave.output, m.x.shape), *((part, woven) for part in m.join.inputs)] if m.weave else []
        if not all(m.once(lengths).same(shape_of(value), shape) for value, shape in shapes):
            raise Decline(f"{m.join} and {m.weave} do not put each pair back side by side.", blame=m.weave)
        return f"Features {_text(halves[0])} pair with {_text(halves[1])}."

    @check("All heads turn alike, and both features of a pair by one angle")
    def has_tables(self, m: Match) -> None:
        self.has_pairs(m)
        m.once(heads_axis)
        for table in () if m.join is m.root else (m.cos, m.sin):
            if doubling_ops(table, interleaved=bool(m.weave)) is None:
                places = "each two neighbours" if m.weave else "its two halves"
                reason = f"{table} is not known to hold the same numbers in {places}, and the op takes them only once."
                raise Decline(reason, blame=table)

    def rewrite(self, m: Match, out: Builder) -> Value:
        x, axis = _as_wide_as_result(m, out), m.once(heads_axis)
        # Expanding to the lengths of `m.x` gives the same, and then queries and keys can share their tables.
        sized = m.x if m.cos.shape == m.sin.shape else x
        cos, sin = (_cache(m, out, table, sized) for table in (m.cos, m.sin))
        options = {"interleaved": 1} if m.weave else {}
        if axis != -2:
            return out.op(
                "RotaryEmbedding", x, cos, sin, name="rotary", **options, **({} if axis else {"num_heads": 1})
            )
        heads, size = m.x.shape[-2:]
        flat = out.op("Reshape", x, [0, 0, heads * size], name="joined")
        turned = out.op("RotaryEmbedding", flat, cos, sin, name="rotary", num_heads=heads, **options)
        return out.op("Reshape", turned, [0, 0, heads, size], name="heads")

    def describe(self, m: Match) -> str:
        return f"The {len(m.nodes)} ops from {m.x} to {m.root} spell out RotaryEmbedding."

    def terms(self, m: Match) -> dict[str, Value]:
        operands = {"x": m.x, "cos": m.cos, "sin": m.sin}
        if m.join is m.root:
            return {**operands, "x turned by the angle": m.root.output}
        return {**operands, "y = −x₂ ‖ x₁": (m.weave or m.join).output, "x × cos + y × sin": m.root.output}

    def example(self, g: Sketch) -> str:
        x, angles = g.input(1, 2, 3, 4), np.tile(np.outer(range(3), [1, 0.1]), 2)[None].astype(np.float32)
        turned = g.Concat(g.Neg(g.Slice(x, [2], [4], [-1])), g.Slice(x, [0], [2], [-1]), axis=-1)
        return g.Add(
            g.Mul(x, g.constant(np.cos(angles), name="cos")), g.Mul(turned, g.constant(np.sin(angles), name="sin"))
        )


def _text(features: range) -> str:
    return f"{features[0]}, {features[0] + 2}, …" if features.step > 1 else f"{features[0]} to {features[-1]}"


def _as_wide_as_result(m: Match, out: Builder) -> Value:
    """Where `x` has one position or one batch, the tables might have more."""
    x = m.widen.output if m.widen else m.x
    if not m.once(lengths).same(shape_of(m.root.output), m.x.shape):
        for table in {table.shape: table for table in (m.cos, m.sin)}.values():
            x = out.op("Expand", x, target(out, *((table, axis) for axis in range(table.rank - 1)), 1), name="wide")
    return x


def _cache(m: Match, out: Builder, table: Value, x: Value) -> Value:
    """RotaryEmbedding takes one angle for each batch, position and pair."""
    axis = m.once(heads_axis)
    if axis and len(shape_of(table)) >= -axis:
        source = table.producer
        without: Shape = (*shape_of(table)[:axis], *shape_of(table)[axis + 1 :])
        is_inserted = source.kind in families.RESHAPES and source.inputs[0].shape == without
        table = source.inputs[0] if is_inserted else out.op("Squeeze", table, [axis], name="headless")
    if m.join is not m.root:
        end, step = (m.x.shape[-1], 2) if m.weave else (m.x.shape[-1] // 2, 1)
        table = out.op("Slice", table, [0], [end], [-1], [step], name="half")
    batch, position = (0, 2) if axis == -3 else (0, 1)
    result = shape_of(m.root.output)
    if m.once(lengths).same(shape_of(table)[:-1], (result[batch], result[position])):
        return table
    return out.op("Expand", table, target(out, (x, batch), (x, position), 1), name="cache")
