"""What the Before and After panes show."""

import base64
from collections import Counter
from collections.abc import Callable, Sequence

from explorer.analysis.verification import Comparison
from explorer.ir import Node
from explorer.ir.patch import net_change
from explorer.render.cards.checks import TONES, checklist, comparison_card
from explorer.render.cards.parts import findings
from explorer.render.diagram import Diagram, graph_diagram, side_by_side, step_diagrams, verdict_diagram
from explorer.render.diagram.diagram import overlaid
from explorer.render.diagram.neighbours import Neighbours, is_stored, key_of
from explorer.render.diagram.scene_builder import Mark, SceneBuilder
from explorer.render.messages import Bypass, Exported, Frame, Picture, Proof, StepData, VerdictData
from explorer.render.view.remedies import remedy_of
from explorer.render.view.target import countdown_data
from explorer.rewrite.change import TensorDiff
from explorer.rewrite.judge import NOT_KEPT
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Verdict
from explorer.wording import listed

_OPENING_BOXES = 9
_LONGEST_LABEL = 18
_OUTCOMES = {
    "ready": "ready to apply",
    "applied": "applied earlier",
    "declined": "declined, so nothing changes",
    "invalid": "the pass failed, so nothing changes",
    "near miss": "almost a match, so nothing changes",
    "broken up": "a match until a step broke it up",
    "no match": "no match, so nothing changes",
}


def picture_data(*diagrams: Diagram) -> Picture:
    first = diagrams[0]
    return {"width": first.width, "height": first.height, "svgs": [each.svg(embed_style=False) for each in diagrams]}


def opening_diagram(timeline: Timeline) -> Diagram:
    """The top of the graph, for when no step has been taken."""
    graph = timeline.graph
    near = Neighbours(graph, graph.main)
    keys = [key_of(value.producer) for value in graph.main.inputs if not is_stored(value.producer)][:2]
    if not keys:
        return graph_diagram(timeline)
    for key in keys:
        keys += [each for each in near.below(key, most=3) if each not in keys][: _OPENING_BOXES - len(keys)]
    marks = dict.fromkeys(keys, Mark())
    return overlaid(SceneBuilder(timeline.dialect, graph.main, marks, is_brief=True).scene(graph.name, keys, marks))[0]


def frame_data(timeline: Timeline, rings: int) -> Frame:
    """What the view shows of the moment at which the graph stands."""
    step = timeline.state
    return countdown_data(timeline) | {
        "position": timeline.position,
        "nodes": len(timeline.graph.ops),
        "step": step_data(step, rings) if step else None,
        "picture": None if step else picture_data(opening_diagram(timeline)),
    }


def bare_frame_data(timeline: Timeline, absence: str) -> Frame:
    """A frame with nothing but the step's sentence, and why that is all."""
    frame: Frame = {"position": timeline.position, "nodes": len(timeline.graph.ops), "step": None, "picture": None}
    frame |= countdown_data(timeline)
    if step := timeline.state:
        frame["step"] = {"pass": step.pass_name, "summary": step.summary, "tensors": [], "absence": absence}
    return frame


def step_data(step: Step, rings: int, match: int = 0) -> StepData:
    """Of a step with many matches, one."""
    change = step.changes[match]
    sides = [sorted((node for node in side if node.is_op), key=Node.position) for side in net_change([change.patch])]
    # An op that only widens a stored weight is drawn as that weight.
    removed, added = ([node for node in side if not node.tensor] or side for side in sides)
    tensors = change.tensors
    labels = [_label(each) for each in tensors]
    uses = Counter(labels)
    readers = (reader for each in tensors for reader in each.value.uses if reader.is_op)
    subject = next(iter(added), None) or next(readers, None) or next(iter(removed), None)
    return {
        "pass": step.pass_name,
        "summary": change.summary if match else step.summary,
        "match": match,
        "matches": step.match_count,
        "ops": [[(node.name, node.op_type) for node in side] for side in sides],
        "picture": picture_data(*step_diagrams(step, rings, match)),
        "remarks": [_remark(removed), _remark(added)],
        "node": subject.name if subject else None,
        "checks": checklist(list(change.checks)),
        "tensors": [
            {"name": each.name, "label": label if uses[label] == 1 else str(place + 1)}
            for place, (each, label) in enumerate(zip(tensors, labels, strict=True))
        ],
        "bypass": bypass_data(step),
    }


def _remark(nodes: Sequence[Node]) -> str:
    counts = Counter(node.op_type for node in nodes)
    return listed((f"{count:,} {op}" if count > 1 else op for op, count in counts.items()), most=3)


def bypass_data(step: Step) -> Bypass | None:
    if not (bypassed := step.bypassed_veto):
        return None
    pass_name, node = bypassed
    text = f"You skipped {pass_name} at {node}, but {step.pass_name} takes that op in step {step.number:,}."
    return {"text": text, "node": node.name, "position": step.number}


def _label(diff: TensorDiff) -> str:
    known = {"W′": "Weights", "b′": "Bias"}.get(diff.formula[:2])
    return known or (diff.name if len(diff.name) <= _LONGEST_LABEL else f"…{diff.name[-_LONGEST_LABEL:]}")


def verdict_data(identity: str, verdict: Verdict, rings: int) -> VerdictData:
    is_vetoed = (verdict.pass_name, verdict.node.name) in verdict.moment.timeline.skipped
    said = [text for check in verdict.failed[:1] for text in (check.seen, check.remedy) if text]
    return {
        "id": identity,
        "pass": verdict.pass_name,
        "summary": " ".join(said) or verdict.summary,
        "place": str(verdict.node),
        "outcome": _OUTCOMES[verdict.outcome],
        "picture": picture_data(verdict_diagram(verdict, rings)),
        "card": findings(verdict),
        "kept": next((each.blocker.name for each in verdict.failed if each.name == NOT_KEPT and each.blocker), None),
        "canApply": verdict.status == "ready" or (is_vetoed and len(verdict.failed) == 1),
        "canSkip": verdict.status == "ready",
        "remedy": remedy_of(verdict),
    }


def proof_data(comparison: Comparison) -> Proof:
    return {"tone": TONES[comparison.status], "brief": comparison.summary, "card": comparison_card(comparison)}


def export_data(diagrams: Sequence[Diagram], stem: str, form: str) -> Exported:
    """One diagram, or a step's two, as a file: "svg", "png", "dot" or "txt"."""
    whole = side_by_side(*diagrams) if len(diagrams) == 2 else diagrams[0]
    if form == "png":
        return {"name": f"{stem}.png", "base64": base64.b64encode(whole.png()).decode()}
    texts: dict[str, Callable[[], str]] = {"svg": whole.svg, "txt": whole.text, "dot": whole.dot}
    return {"name": f"{stem}.{form}", "text": texts[form]()}
