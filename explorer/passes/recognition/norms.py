"""What LayerNormalization and RMSNormalization share: a division by a root mean square, and a learned scale."""

import numpy as np

from explorer.ir import shape_text
from explorer.ops.operands import integers
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.rewrite import Builder, Const, Decline, Match, Node, Value, op
from explorer.rewrite.pattern import Pattern, Where


def over_root_mean_square(x: Pattern | str, where: Where | None = None) -> Pattern:
    """x / √(mean(x²) + ε), however the square and the division are written. `where` is for the last op."""
    variance = op.Add(op.ReduceMean(op.Pow(x, Const("two")) | op.Mul(x, x), name="variance"), Const("epsilon"))
    root = op.Sqrt(variance)
    inverse = op.Reciprocal(root) | op.Div(1.0, root) | op.Pow(variance, -0.5)
    return op.Div(x, root, where=where) | op.Mul(x, inverse, where=where)


def is_learned(node: Node, _: object = None) -> bool:
    """Whether a Mul or Add has one constant number for each position of the last axis."""
    shape = node.output.shape
    return bool(shape) and [value.shape for value in node.inputs if value.is_constant] == [shape and shape[-1:]]


def sole_reader(node: Node, kind: str) -> Node | None:
    return next((use for use in node.output.uses if use.kind == kind), None) if len(node.output.uses) == 1 else None


def ends_before(kind: str, node: Node) -> bool:
    """Whether no learned Mul or Add follows. A shorter form steps aside for that, so that one step takes it too."""
    reader = sole_reader(node, kind)
    return reader is None or not is_learned(reader)


def normalised_shape(m: Match) -> tuple[int, ...]:
    shape, means = m.x.shape or (), [node for node in reversed(m.nodes) if node.kind == "ReduceMean"]
    counts = set()
    for mean in means:
        axes = sorted(axis - len(shape) if axis >= 0 else axis for axis in integers(mean, 1, "axes"))
        if not axes or axes != list(range(-len(axes), 0)) or not mean.attributes.get("keepdims", 1):
            raise Decline(f"{mean} does not average over the last axes of {m.x} and keep them.", blame=mean)
        counts.add(len(axes))
    if len(counts) > 1:
        first, second = sorted(means, key=Node.position)
        raise Decline(f"{first} and {second} average over different axes.", blame=second)
    count = counts.pop()
    lengths = tuple(length for length in shape[-count:] if isinstance(length, int))
    if len(lengths) != count:
        reason = f"The norm needs a weight for each position, and {m.x} has shape {shape_text(m.x.shape)}."
        raise Decline(reason, blame=m.x, remedy=FIX_INPUT_SHAPES)
    return lengths


def covering(m: Match, out: Builder, learned: Value) -> Value:
    """γ or β with a number for each normalised position."""
    shape = m.once(normalised_shape)
    return learned if len(shape) == 1 else out.constant(np.broadcast_to(learned.array, shape), like=learned)


def gamma(m: Match, out: Builder) -> Value:
    if m.gamma:
        return covering(m, out, m.gamma)
    return out.constant(np.ones(m.once(normalised_shape)), like=m.x, name="gamma")
