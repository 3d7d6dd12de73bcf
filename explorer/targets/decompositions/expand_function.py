"""Any op that ONNX defines in terms of others."""

from explorer.ops.onnx.definitions import defined_ops, expand
from explorer.rewrite import Builder, Match, Node, Sketch, Value, op
from explorer.targets.decompositions.base import Decomposition

_POORLY_DEFINED = frozenset(
    {"LayerNormalization", "GroupNormalization", "MeanVarianceNormalization", "Softplus", "ReduceLogSumExp"}
)
"""Their definitions cancel or overflow where the kernels do not. Each has a pass of its own."""


def _has_definition(node: Node, _: object) -> bool:
    return node.op_type in defined_ops() and node.op_type not in _POORLY_DEFINED and not node.domain


class ExpandFunction(Decomposition):
    """ONNX defines many ops as functions of simpler ones, so the body of that function can take the op's place.

        Softmax(x) = exp(x − max(x)) / Σ exp(x − max(x))

    That covers Attention, RotaryEmbedding, Gelu, Mish, Elu, Selu, LeakyRelu, PRelu, ReduceL2 and more. What the body
    computes from constants and known shapes is stored, and the rest is spelled for the model's opset.
    """

    pattern = op(None, where=_has_definition)

    def rewrite(self, m: Match, out: Builder) -> list[Value | None]:
        return expand(m.root, out)

    def describe(self, m: Match) -> str:
        return f"{m.root} is replaced by ONNX's own definition of {m.root.op_type}."

    def example(self, g: Sketch) -> str:
        return g.Softmax(g.input(2, 4))
