"""Why an op that the target lacks is still there."""

from collections.abc import Iterator

from explorer.analysis.transposes import why_it_stays
from explorer.display import Listing
from explorer.formats.dispatch import FORMAT_TITLES
from explorer.formats.mixed import is_converted
from explorer.ir import Node
from explorer.rewrite.definition import Phase
from explorer.rewrite.legality import TARGET
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import NO_PASS, Check, Verdict, Verdicts

_ADVICE = {
    "Erf": "It is part of a Gelu in most models, so it goes where the target has Gelu and the formula is whole.",
    **dict.fromkeys(
        ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"),
        "Lower the float model, and quantise afterwards.",
    ),
    **dict.fromkeys(("ConvInteger", "MatMulInteger"), "Lower the float model, and quantise afterwards."),
    "If": "If its condition depends on shapes alone, load the model with input_shapes={name: shape}.",
    "Loop": "Export the model with the loop unrolled.",
    "NonMaxSuppression": "Export the model without it, and suppress the boxes in the application.",
}


def unsupported(timeline: Timeline) -> Verdicts:
    return Verdicts(verdicts_on_lacking(timeline))


def verdicts_on_lacking(timeline: Timeline) -> Iterator[Verdict]:
    return (verdict_on(timeline, node) for node in (timeline.legality.lacking() if timeline.legality else ()))


def transpose_verdicts(timeline: Timeline) -> list[Verdict]:
    """Why each transpose stays, once a conversion has run to its end."""
    if not (timeline.graph.destination and timeline.is_complete and timeline.position == len(timeline.steps)):
        return []
    transposes = filter(is_converted, timeline.graph.by_kind.get("Transpose", ()))
    return [_on_transpose(timeline, node) for node in sorted(transposes, key=Node.position)]


def _on_transpose(timeline: Timeline, node: Node) -> Verdict:
    return Verdict(TARGET, "declined", (node,), Listing([why_it_stays(node)]), timeline.now)


def with_target(timeline: Timeline, node: Node, verdicts: list[Verdict]) -> list[Verdict]:
    """What the passes say about a node, led by why the target still lacks it or why a transpose stays."""
    if any(each.status == "ready" and each.node is node and not each.outlook for each in verdicts):
        return verdicts
    if timeline.legality and timeline.legality.lacks(node):
        first = verdict_on(timeline, node)
    elif node.kind == "Transpose" and timeline.graph.destination:
        first = _on_transpose(timeline, node)
    else:
        return verdicts
    said = {(NO_PASS, node), (first.pass_name, node)}
    return [first, *(each for each in verdicts if (each.pass_name, each.node) not in said)]


def verdict_on(timeline: Timeline, node: Node) -> Verdict:
    """That of the pass which can take the op, or else of its converter, or else of its decomposition."""
    judges = (judge for judge in timeline.judges if judge.definition.phase in (Phase.DECOMPOSE, Phase.CONVERT))
    ordered = sorted(judges, key=lambda judge: -judge.definition.phase)
    verdicts = [each for judge in ordered if judge.prefiltered([node]) and (each := judge.verdict(node, timeline.now))]
    return min(verdicts, key=lambda each: each.status != "ready", default=None) or _without_pass(timeline, node)


def _without_pass(timeline: Timeline, node: Node) -> Verdict:
    destination = timeline.graph.destination
    if destination:
        seen = f"{node} has no exact spelling in {FORMAT_TITLES[destination]}'s built-in ops that a pass here knows."
        remedy = _ADVICE.get(
            node.kind, "Write a pass that spells it in other ONNX ops, or export the model without it."
        )
    else:
        seen = f"The target lacks {node.op_type}, and no pass here spells {node} exactly in other ops."
        remedy = f"{_ADVICE.get(node.kind, '')} Add it to the target if the back end has it, or write a pass for it."
    check = Check(f"A pass lowers {node.op_type}", "failed", seen, remedy.strip(), node)
    return Verdict(TARGET, "declined", (node,), Listing([check]), timeline.now)
