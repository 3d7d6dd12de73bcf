"""Whether a model has what the decisions speak of."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from explorer.errors import ExplorerError, unknown_name
from explorer.ir import Node
from explorer.passes import get_pass
from explorer.recipes.recipe import Decision
from explorer.rewrite.judge import Judge
from explorer.rewrite.timeline import Timeline
from explorer.targets.channels_last import TURNS


def judge_for(timeline: Timeline, name: str) -> Judge:
    """A pass that the timeline has met goes before another class of that name."""
    with suppress(StopIteration):
        return timeline.judge_named(name)
    return timeline.judge(get_pass(name))


def subject_of(timeline: Timeline, decision: Decision) -> Node | None:
    """The node that a decision names, if the graph has it now, and of the type stated."""
    node = timeline.graph.ops.get(decision.node) if decision.action == "keep" else timeline.graph.find(decision.node)
    return node if node and (not node.is_op or decision.op in ("", node.op_type)) else None


def misfits(timeline: Timeline, decisions: Sequence[Decision]) -> dict[Decision, str]:
    """The keeps and skips that apply at no step, each with the cause. Steps are worked out as far as that takes."""
    doubted = [each for each in decisions if each.action in ("keep", "skip") and each.node]
    with timeline.visiting(None if doubted else timeline.state):
        for _ in _each_state(timeline):
            doubted = [each for each in doubted if not _applies(timeline, each)]
            if not doubted:
                break
    found = {each: absence(timeline, each) or f"{each.pass_name} has no match there." for each in doubted}
    for each in decisions:
        if each.action == "keep" and (step := timeline.history.first_pass_on(each.node)):
            found[each] = f"The match of {step.pass_name} that is applied at step {step.number} takes it."
    return found


def absence(timeline: Timeline, decision: Decision) -> str:
    """Why no step has the node that a decision names, or nothing if one has."""
    types = op_types(timeline)
    if decision.node in types:
        actual = types[decision.node]
        return "" if decision.op in ("", actual) else f"That op is of type {actual}, and not {decision.op}."
    if decision.action != "keep" and decision.node in timeline.graph.original_names:
        return ""
    return str(unknown_name("op", decision.node, types))


def op_types(timeline: Timeline) -> dict[str, str]:
    """The first type of each op that the graph has at any step so far, by name."""
    patches = [patch for step in timeline.steps for patch in step.patches]
    nodes = [node for patch in patches for node in patch.removed]
    nodes += [*timeline.graph.ops.values(), *(node for patch in patches for node in patch.added)]
    return {node.name: node.op_type for node in reversed(nodes) if node.is_op}


def _each_state(timeline: Timeline) -> Iterator[None]:
    yield
    for step in list(timeline.steps):
        timeline.move_to(step)
        yield
    with suppress(ExplorerError):  # Passes that undo each other are reported when the user steps that far.
        while timeline.extend():
            yield


def _applies(timeline: Timeline, decision: Decision) -> bool:
    node = subject_of(timeline, decision)
    if node is None or decision.action == "keep" or decision.pass_name in TURNS:
        return node is not None
    return judge_for(timeline, decision.pass_name).verdict(node, timeline.now) is not None
