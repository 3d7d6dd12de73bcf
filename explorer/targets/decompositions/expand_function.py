"""Any op that ONNX defines in terms of others."""

from explorer.ops.onnx.definitions import defined_ops, expand
from explorer.rewrite import Builder, Decline, Match, Node, Sketch, Value, op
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
        results = expand(m.root, out)
        for old, new in zip(m.root.outputs, results, strict=False):
            if new and new.type.contradicts(old.type):  # That of Celu widens a scalar.
                raise Decline(f"ONNX's definition gives {new.type} where {m.root} gives {old.type}.", blame=m.root)
        return results

    def describe(self, m: Match) -> str:
        return f"{m.root} is replaced by ONNX's own definition of {m.root.op_type}."

    def example(self, g: Sketch) -> str:
        return g.Softmax(g.input(2, 4))
