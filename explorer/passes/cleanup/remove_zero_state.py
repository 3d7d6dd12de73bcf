from explorer.ir import Tensor
from explorer.rewrite import Builder, Match, Node, Pass, Sketch, Value, op
from explorer.wording import listed

_STATE_SLOTS = (5, 6)
_KEEPING_ZEROS = frozenset(
    {"Expand", "Slice", "Tile", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Gather", "Split"}
)


def _is_zero(value: Value) -> bool:
    while not value.is_constant and value.producer.kind in _KEEPING_ZEROS and value.producer.inputs:
        value = value.producer.inputs[0]
    if value.producer.kind == "ConstantOfShape":
        fill = value.producer.attributes.get("value")
        return fill is None or (isinstance(fill, Tensor) and not fill.array.any())
    return value.is_constant and not value.array.any()


def _zero_states(node: Node) -> dict[int, Value]:
    return {slot: state for slot in _STATE_SLOTS if (state := node.input(slot)) and _is_zero(state)}


class RemoveZeroState(Pass):
    """A recurrent layer starts from zeros unless it is told otherwise, so they need not be built for it.

    LSTM(x, W, R, initial_h=0, initial_c=0) = LSTM(x, W, R)
    """

    pattern = op(["LSTM", "GRU", "RNN"], where=lambda node, _: node.output.name and _zero_states(node))

    def rewrite(self, m: Match, out: Builder) -> tuple[Value, ...]:
        zeros = _zero_states(m.root)
        inputs = (None if slot in zeros else value for slot, value in enumerate(m.root.inputs))
        return out.update(m.root, *inputs).producer.outputs

    def describe(self, m: Match) -> str:
        return f"{m.root} starts from zeros without {listed(dict.fromkeys(_zero_states(m.root).values()))}."

    def example(self, g: Sketch) -> str:
        x = g.input(5, "batch", 3)
        zeros = g.ConstantOfShape(g.Concat([1], g.Shape(x, start=1, end=2), [2], axis=0))
        return g.GRU(x, g.weight(1, 6, 3, name="W"), g.weight(1, 6, 2, name="R"), None, None, zeros, hidden_size=2)
