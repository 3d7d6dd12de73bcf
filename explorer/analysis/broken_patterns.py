"""Matches around a node that an earlier step broke up."""

from collections.abc import Iterator
from itertools import islice

from explorer.display import Listing
from explorer.ir import ABSENT, Node
from explorer.rewrite.judge import Judge
from explorer.rewrite.neighbourhood import roots_around
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Check, Verdict
from explorer.wording import listed

_MOST_NEIGHBOURS = 16
_MOST_SUSPECTS = 8
_MOST_MATCHES_UNDONE = 5000
_NOT_BROKEN = "No earlier step broke the pattern"


def broken_patterns(timeline: Timeline, node: Node) -> list[Verdict]:
    """At most one for each pass. It shows the match as it stood, and its `step` is the one that broke it."""
    graph = timeline.graph
    left, found = {each.name for each in _neighbours(node)}, dict[str, Verdict]()
    suspects = _suspects(timeline, node)
    if not suspects:
        return []
    judges = [each for each in timeline.judges if each.depth > 1]
    standing = {judge: _hope(_best_match(timeline, judge, node.name)) for judge in judges}
    with timeline.visiting(timeline.state):
        for step in suspects:
            timeline.move_to(step.previous)
            before = {
                judge: match
                for judge in judges
                if judge.name not in found and judge.name != step.pass_name and node.name in graph.ops
                if (match := _best_match(timeline, judge, node.name)) and _hope(match) > standing[judge]
                if _is_a_loss(timeline, match, left, step)
            }
            if before:
                timeline.move_to(step)
            for judge, match in before.items():
                if _hope(_best_match(timeline, judge, node.name)) < _hope(match):
                    found[judge.name] = _broken(match, step)
    return sorted(found.values(), key=lambda each: -len(each.nodes))


def _neighbours(node: Node) -> list[Node]:
    """The nearest ops, on either side."""
    found = [node]
    for each in found:
        readers = (use for value in each.outputs for use in islice(value.uses, _MOST_NEIGHBOURS))
        for other in (*(value.producer for value in each.inputs), *readers):
            if other.is_op and other.name and other not in found and len(found) < _MOST_NEIGHBOURS:
                found.append(other)
    return found


def _suspects(timeline: Timeline, node: Node) -> list[Step]:
    """The steps that changed ops nearest to the node, the latest first."""
    history, names = timeline.history, dict.fromkeys(_value_names(_neighbours(node)))
    near = dict.fromkeys(step for name in names for step in reversed(history.rewriters.get(name, ())))
    reach, undone = timeline.position, 0
    while reach and (undone := undone + timeline.steps[reach - 1].match_count) <= _MOST_MATCHES_UNDONE:
        reach -= 1
    suspects = islice((step for step in near if reach < step.number <= timeline.position), _MOST_SUSPECTS)
    return sorted(suspects, key=lambda step: -step.number)


def _value_names(nodes: list[Node]) -> Iterator[str]:
    return (value.name for node in nodes for value in node.inputs + node.outputs if value is not ABSENT)


def _best_match(timeline: Timeline, judge: Judge, name: str) -> Verdict | None:
    node = timeline.graph.ops.get(name)
    roots = roots_around(timeline.graph, node, judge.depth, judge.kinds) if node else []
    return max((judge.verdict(root, timeline.now, around=node) for root in roots), key=_hope, default=None)


def _hope(match: Verdict | None) -> int:
    """2 if it can be taken, and 1 if the user can lift what is in its way, as with a newer opset."""
    if match is None or match.status == "invalid":
        return 0
    return 2 if match.status == "ready" else int(all(check.remedy for check in match.failed))


def _is_a_loss(timeline: Timeline, match: Verdict, left: set[str], step: Step) -> bool:
    """None is lost if other steps took the ops that this pass would have, or if the pass got its turn after all."""
    is_taken_later = timeline.history.next_taker(match.pass_name, match.node.name, step.number - 1)
    return sum(node.name in left for node in match.nodes) > 1 and not is_taken_later


def _broken(match: Verdict, step: Step) -> Verdict:
    removed = {node.name for node in step.removed}
    taken = [node for node in match.nodes if node.name in removed]
    deed = f"rewrote {listed(taken)}" if taken else "changed the ops beside it"
    seen = f"Step {step.number} ({step.pass_name}) {deed}, which broke the pattern of {match.pass_name}."
    if match.status == "ready":
        remedy = f"Skip that step, or run {match.pass_name} first."
    else:
        remedy = f"Until then it was here, and declined. {match.reason}"
    check = Check(_NOT_BROKEN, "failed", seen, remedy, taken[0] if taken else None)
    return Verdict(match.pass_name, "skipped", match.nodes, Listing([check]), match.moment, step=step)
