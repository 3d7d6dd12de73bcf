"""Formulas that onnxruntime runs as one kernel, but only while they end in their last constant.

A pass that took that constant would save one op and leave the others to run one by one, which is slower.
"""

from explorer.passes.recognition.norms import is_learned
from explorer.rewrite import Const, Decline, Match, Node, op
from explorer.rewrite.matcher import Matcher, Slack

KEEPS_KERNELS = "onnxruntime loses no fusion of its own"

_ROOT = op.Sqrt(op.Add(op.ReduceMean(op.Pow("x", 2.0)), Const()))
_DIVIDED = op.Div("x", _ROOT) | op.Mul("x", op.Div(1.0, _ROOT))
_SCALED = op.Mul(op.Cast(_DIVIDED).optional(), Const(), where=is_learned)


def _is_centred(m: Match) -> bool:
    return m.x.producer.kind == "Sub" and m.x.producer.inputs[-1].producer.kind == "ReduceMean"


_GELU = op.Mul(op.Mul("x", op.Add(op.Erf(op.Div("x", Const())), 1.0)), 0.5, name="gelu")
_FORMULAS = _GELU | _SCALED | op.Add(_SCALED, Const("beta"), where=is_learned)
_OPSETS = {"Gelu": 20, "LayerNormalization": 17, "RMSNormalization": 23}


def require_kernels_kept(m: Match, *, leaves_constant: bool = False) -> None:
    """Decline if one of the matched ops ends such a formula. Any constant will do for a norm, but Gelu needs its ½."""
    graph = m.dialect.graph
    if graph.format != "onnx" or not (graph.by_kind.get("Erf") or graph.by_kind.get("Sqrt")):
        return
    for node in m.nodes:
        if (formula := _formula_ending_in(node, m)) and (formula == "Gelu" or not leaves_constant):
            part = "shift" if node.kind == "Add" else "factor"
            raise Decline(
                f"{node} is the last {part} of a spelled-out {formula}. onnxruntime fuses that into one kernel only "
                f"while the {part} is there, so the model would run slower without it.",
                blame=node,
                remedy=f"Load it with opset={_OPSETS[formula]}, where {formula} is one op."
                if graph.opsets.get("", 0) < _OPSETS[formula]
                else "",
            )


def _formula_ending_in(node: Node, m: Match) -> str | None:
    if node.kind in ("Mul", "Add") and any(value.producer.kind in ("Mul", "Div", "Cast") for value in node.inputs):
        for fit in Matcher(_FORMULAS, Slack.EXACT, m.dialect, m.options).fits(node):
            if any(use not in fit.match.nodes for inner in fit.private for use in inner.output.uses):
                continue
            if fit.match.gelu:
                return "Gelu"
            if _is_centred(fit.match):
                return "LayerNormalization"
            if not fit.match.beta:
                return "RMSNormalization"
    return None
