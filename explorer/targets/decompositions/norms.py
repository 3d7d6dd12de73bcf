"""Normalisations in reductions and arithmetic."""

import numpy as np

from explorer.ir import Derivation, Tensor
from explorer.ops.affine import DEFAULT_EPSILON
from explorer.ops.onnx.versions import expansions
from explorer.ops.onnx.versions.call import Call
from explorer.ops.rounding import require_fit, rounded
from explorer.rewrite import Builder, Decline, Match, Sketch, Value, check, op
from explorer.targets.decompositions.base import OfFloats, lengths_of, shape_of


class DecomposeBatchNorm(OfFloats):
    """A BatchNormalization that no layer took in is a scale and a shift for each channel.

    γ × (x − μ) / √(σ² + ε) + β = x × s + t,  where s = γ / √(σ² + ε) and t = β − μ × s
    """

    pattern = op.BatchNormalization("x")

    @check("It uses stored statistics, one for each channel")
    def is_inference(self, m: Match) -> None:
        if m.root.attributes.get("training_mode") or len(m.root.outputs) > 1:
            raise Decline(f"{m.root} is in training mode, and takes its statistics from the batch.", blame=m.root)
        for value in m.root.inputs[1:]:
            if not value.is_constant or value.rank != 1:
                raise Decline(f"{m.root} reads {value}, which is no constant list of numbers.", blame=value)

    def rewrite(self, m: Match, out: Builder) -> Value:
        operands = dict(zip(("γ", "β", "μ", "σ²"), (value.tensor for value in m.root.inputs[1:]), strict=True))
        gamma, beta, mean, variance = (tensor.array.astype(np.float64) for tensor in operands.values())
        with np.errstate(all="ignore"):
            scale = gamma / np.sqrt(variance + m.root.attributes.get("epsilon", DEFAULT_EPSILON))

        def per_channel(exact: np.ndarray, name: str, formula: str) -> Value:
            exact = exact.reshape(-1, *[1] * (len(shape_of(m.x)) - 2))
            array = rounded(exact, m.x.dtype)
            require_fit(array, exact, f"The {name}", m.x)
            tensor = Tensor.of(array, Derivation(formula, None, operands))
            return out.draft.literal(tensor, out.draft.name(f"{m.root.name}_{name}"))

        scaled = out.op("Mul", m.x, per_channel(scale, "scale", "s = γ / √(σ² + ε)"))
        return out.op("Add", scaled, per_channel(beta - mean * scale, "shift", "t = β − μ × γ / √(σ² + ε)"))

    def describe(self, m: Match) -> str:
        return f"{m.root} is a Mul and an Add, with one number for each channel."

    def example(self, g: Sketch) -> str:
        statistics = (g.weight(3, name=name, between=(0.5, 2)) for name in ("gamma", "beta", "mean", "variance"))
        return g.BatchNormalization(g.input(1, 3, 4, 4), *statistics)


class DecomposeNorm(OfFloats):
    """Layer, RMS, instance, group and mean-variance norms differ in the axes that their means run over.

        norm(x) = (x − mean(x)) / √(mean((x − mean(x))²) + ε) × γ + β

    ONNX's own definitions take the variance as mean(x²) − mean(x)², which cancels where the mean is large.
    The statistics of 16-bit floats are taken in float32.
    """

    pattern = op(
        [f"{each}Normalization" for each in ("Layer", "RMS", "Instance", "Group", "MeanVariance")],
        "x",
    )

    @check("Nothing reads its statistics")
    def has_one_result(self, m: Match) -> None:
        if read := next((value for value in m.root.outputs[1:] if value.uses), None):
            raise Decline(f"{m.root} also gives {read}, which is read.", blame=read)

    def rewrite(self, m: Match, out: Builder) -> Value:
        node, opset = m.root, m.dialect.graph.opsets[""]
        call = Call(node.kind, list(node.inputs), dict(node.attributes), node.outputs, opset, opset, out)
        if node.kind in ("LayerNormalization", "RMSNormalization"):
            return expansions.layer_norm(call)
        if node.kind == "MeanVarianceNormalization":
            return expansions.mean_variance_norm(call)
        rank = len(shape_of(m.x))
        if node.kind == "InstanceNormalization":
            y = expansions.standardized(call, m.x, list(range(2, rank)), is_centred=True)
            gamma, beta = (out.op("Reshape", each, [-1, *[1] * (rank - 2)]) for each in node.inputs[1:])
            return out.op("Add", out.op("Mul", y, gamma), beta)
        if node.inputs[1].shape != lengths_of(m.x, [1]):
            raise Decline(f"{node} has a scale for each group.", blame=node, remedy="Load it with opset=21.")
        return expansions.group_norm(call) or m.x

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out in means and arithmetic."

    def example(self, g: Sketch) -> str:
        return g.LayerNormalization(g.input(2, 4), g.weight(4, name="gamma"), g.weight(4, name="beta"))


class DecomposeLpNorm(OfFloats):
    """LpNormalization divides by a length, and leaves a vector of length 0 as it is.

    LpNormalization(x) = x / Where(‖x‖ == 0, 1, ‖x‖)
    """

    pattern = op.LpNormalization("x")

    def rewrite(self, m: Match, out: Builder) -> Value:
        kind = "ReduceL1" if m.root.attributes.get("p", 2) == 1 else "ReduceL2"
        length = out.op(kind, m.x, [m.root.attributes.get("axis", -1)], name="length")
        return out.op("Div", m.x, out.op("Where", out.op("Equal", length, 0.0), 1.0, length))

    def describe(self, m: Match) -> str:
        return f"{m.root} is spelled out as a division by the length."

    def example(self, g: Sketch) -> str:
        return g.LpNormalization(g.input(2, 4))
