from collections.abc import Callable

from explorer.ops import Dialect, families
from explorer.ops.operands import known_integers
from explorer.ops.permutations import is_identity
from explorer.rewrite import Builder, Match, Node, Pass, Sketch, Value, op


def _keeps_shape(node: Node, _: Dialect) -> bool:
    return node.inputs[0].shape is not None and node.inputs[0].shape == node.output.shape


def _takes_everything(node: Node, dialect: Dialect) -> bool:
    steps = known_integers(node, 4 if node.kind == "Slice" else 3)
    return _keeps_shape(node, dialect) and steps is not None and all(step == 1 for step in steps)


def _pads_nothing(node: Node, dialect: Dialect) -> bool:
    before, after, _, _ = dialect.padding(node)
    return not any(before + after)


def _has_unit_window(node: Node, _: Dialect) -> bool:
    sizes = (*node.attributes["kernel_shape"], *node.attributes.get("strides", ()))
    return len(node.outputs) == 1 and set(sizes) == {1} and not any(node.attributes.get("pads", ()))


_CHANGES_NOTHING: dict[str, Callable[[Node, Dialect], bool]] = {
    **dict.fromkeys(families.RESHAPES | families.REDUCTIONS | {"Expand", "Tile", "SLICE"}, _keeps_shape),
    **dict.fromkeys(("Concat", "Sum", "Mean", "Max", "Min"), lambda node, _: len(node.inputs) == 1),
    **dict.fromkeys(("AveragePool", "MaxPool"), lambda n, d: "kernel_shape" in n.attributes and _has_unit_window(n, d)),
    "Cast": lambda node, _: node.output.dtype is not None and node.inputs[0].dtype == node.output.dtype,
    "Pad": _pads_nothing,
    "Slice": _takes_everything,
    "Split": lambda node, _: len(node.outputs) == 1,
    "STRIDED_SLICE": _takes_everything,
    "Transpose": lambda node, dialect: is_identity(dialect.permutation(node)),
}


class RemoveNoOp(Pass):
    """An op that is asked to change nothing gives back its input.

    That is a Cast to the same type, a Pad by zero, a Slice of everything, a Reshape, Expand or Tile to the same shape,
    a Concat or Split of one part, a pool or a reduction of single cells, or a Transpose that keeps the order.
    """

    pattern = op(_CHANGES_NOTHING, "x", where=lambda node, dialect: _CHANGES_NOTHING[node.kind](node, dialect))
    accepts_quantized = True

    def rewrite(self, m: Match, out: Builder) -> Value:
        return m.x

    def describe(self, m: Match) -> str:
        return f"{m.root} gives back {m.x} unchanged."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Sigmoid(g.Cast(g.Relu(g.input(2, 3)), to=1))
