"""Makes decisions again on a timeline.

On the model that they were made for, each falls due at its own step. Another export may number its steps differently.
Then a decision is brought forward if a step would forestall it, and a match to apply waits until it is there.
"""

from collections.abc import Sequence
from dataclasses import replace

from explorer.passes import pipeline
from explorer.recipes.fitting import absence, judge_for, misfits, subject_of
from explorer.recipes.recipe import Decision
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline


def replay(timeline: Timeline, decisions: Sequence[Decision]) -> list[str]:
    """Work out the steps up to the last decision, and return a sentence for each one that does not fit.

    The graph ends up where it was. That must be at a step which the timeline holds and no decision comes before.
    """
    position = timeline.position
    timeline.move_to(timeline.step_at(len(timeline.steps)))
    unapplied = _make_all(timeline, sorted(decisions, key=lambda each: each.after_step))
    causes = {each: absence(timeline, each) or _obstacle(timeline, each) for each in unapplied}
    causes |= misfits(timeline, decisions)
    timeline.move_to(timeline.step_at(position))
    return [f"{decision}: {cause}" for decision, cause in causes.items() if not decision.optional]


def _make_all(timeline: Timeline, pending: list[Decision]) -> list[Decision]:
    """Returns those that could not be made."""
    while pending:
        due = (each for each in pending if each.after_step <= timeline.position)
        if made := next((each for each in due if _make(timeline, each)), None):
            pending.remove(made)
        elif step := timeline.extend():
            if early := [each for each in pending if each.after_step >= step.number and _forestalls(step, each)]:
                timeline.cut(step.number - 1)
                pending = _due_now(timeline, pending, early)
        elif late := [each for each in pending if each.after_step > timeline.position]:
            pending = _due_now(timeline, pending, late[:1])
        else:
            break
    return pending


def _due_now(timeline: Timeline, pending: list[Decision], chosen: list[Decision]) -> list[Decision]:
    return [replace(each, after_step=timeline.position) if each in chosen else each for each in pending]


def _forestalls(step: Step, decision: Decision) -> bool:
    """Never so on the model that the decision was made for."""
    graph, history = step.timeline.graph, step.timeline.history
    match decision.action:
        case "keep":
            return history.first_pass_on(decision.node) is step
        case "skip":
            takers = history.takers.get(decision.key, [])
            return step in takers[decision.taken_before :]
        case "apply":  # A name that a pass made up may go and come back.
            is_gone = decision.node in graph.original_names and graph.find(decision.node) is None
            return is_gone and history.next_remover(decision.node, step.number - 1) is step
    return False


def _make(timeline: Timeline, decision: Decision) -> bool:
    match decision.action:
        case "apply":
            return _apply(timeline, decision)
        case "keep":
            timeline.kept.add(decision.node)
        case "skip":
            timeline.skipped.add(decision.key)
        case "unskip":
            timeline.skipped.discard(decision.key)
        case "disable":
            timeline.judges = [judge for judge in timeline.judges if judge.name != decision.pass_name]
        case "passes":
            timeline.judges = [timeline.judge(each) for each in timeline.with_target_passes(pipeline(decision.passes))]
    timeline.cut(timeline.position)
    return True


def _apply(timeline: Timeline, decision: Decision) -> bool:
    """It is as good as made if the pass has taken that match in its turn."""
    node = timeline.graph.find(decision.node)
    if change := node and judge_for(timeline, decision.pass_name).change(node):
        timeline.take(change)
    return decision.key in timeline.history.takers


def _obstacle(timeline: Timeline, decision: Decision) -> str:
    if node := subject_of(timeline, decision):
        verdict = judge_for(timeline, decision.pass_name).verdict(node, timeline.now, near=True)
        return verdict.reason if verdict else f"{decision.pass_name} has no match there."
    removal = timeline.history.last_removal(decision.node, timeline.position)
    taker = f"step {removal.step.number} ({removal.step.pass_name})" if removal else "another pass"
    return f"{decision.pass_name} cannot be applied there before {taker} takes the op."
