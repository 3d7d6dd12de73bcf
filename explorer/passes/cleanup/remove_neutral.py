from explorer.ops import families
from explorer.ops.shapes import require_no_widening
from explorer.passes.runtime_fusions import KEEPS_KERNELS, require_kernels_kept
from explorer.rewrite import Builder, Const, Match, Node, Pass, Sketch, Value, check, op

_NEUTRAL = {"Mul": 1, "Div": 1, "Pow": 1, "And": 1, "Add": 0, "Sub": 0, "Or": 0}


def _neutral_operand(node: Node) -> Value | None:
    neutral = _NEUTRAL[node.kind]
    for value in node.inputs if node.kind in families.COMMUTATIVE else node.inputs[1:]:
        tensor = value.producer.tensor
        if tensor and tensor.size and tensor.first == neutral and (tensor.array == neutral).all():
            return value
    return None


class RemoveNeutral(Pass):
    """Multiplying by one or adding zero changes nothing, unless it broadcasts.

    x × 1 = x / 1 = x¹ = x + 0 = x − 0 = x
    """

    pattern = op(_NEUTRAL, "x", Const(), where=lambda node, _: _neutral_operand(node))

    @check("The constant does not broadcast the other operand")
    def keeps_shape(self, m: Match) -> None:
        require_no_widening(*_sides(m))

    @check(KEEPS_KERNELS)
    def keeps_kernels(self, m: Match) -> None:
        require_kernels_kept(m)

    def rewrite(self, m: Match, out: Builder) -> Value:
        return _sides(m)[1]

    def describe(self, m: Match) -> str:
        return f"{m.root} changes nothing, since every number in {_sides(m)[0]} is {_NEUTRAL[m.root.kind]}."

    def is_routine(self, m: Match) -> bool:
        return True

    def example(self, g: Sketch) -> str:
        return g.Sigmoid(g.Mul(g.Relu(g.input(2, 3)), g.constant(1.0, name="one")))


def _sides(m: Match) -> tuple[Value, Value]:
    first, second = m.root.inputs
    return (second, first) if _neutral_operand(m.root) is second else (first, second)
