"""Every pass's verdict on one node: at the cursor, earlier, and later."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from explorer.analysis.broken_patterns import broken_patterns
from explorer.analysis.unmatched import unmatched
from explorer.analysis.unsupported import with_target
from explorer.display import Listing
from explorer.errors import ExplorerError, unknown_name
from explorer.ir import ABSENT, Node, Patch, Value, is_float
from explorer.passes import catalogue
from explorer.rewrite.judge import NOT_KEPT, Judge, Kept
from explorer.rewrite.matcher import WRONG_NEIGHBOUR
from explorer.rewrite.neighbourhood import roots_around
from explorer.rewrite.timeline import Timeline
from explorer.rewrite.verdict import Moment, Verdict, Verdicts
from explorer.wording import listed

_MOST_NODES_TO_RUN_AHEAD = 1000
_MOST_NEAR_MISSES = 3
_LONGEST_REACH = 8
_FEWEST_OPS_OF_A_LONG_FIT = 3
_ORDER = {"invalid": 0, "ready": 1, "declined": 2, "skipped": 3}


def explain(timeline: Timeline, name: str) -> Verdicts:
    if not isinstance(name, str):
        raise ExplorerError(f"why takes the name of a node or of a value, not {type(name).__name__}.")
    graph = timeline.graph
    node = graph.find(name)
    past = _last_change(timeline, name)
    if node is None and past is None:
        raise _unknown(timeline, name)
    present = _at_cursor(timeline, node) if node else []
    if node and timeline.legality:
        present = with_target(timeline, node, present)
    if present and len(graph.ops) <= _MOST_NODES_TO_RUN_AHEAD:
        _run_ahead(timeline)
    present = with_outlook(timeline, present)
    if node and node.name in timeline.kept and not any(each.cause == NOT_KEPT for each in present):
        present.insert(0, Verdict("keep", "declined", (node,), Listing([Kept(node).check]), timeline.now))
    history = [past] if past else []
    return Verdicts([*present, *history] if name in graph.ops else [*history, *present])


def _at_cursor(timeline: Timeline, node: Node) -> list[Verdict]:
    """A pass outside the pipeline counts only if it would take the node."""
    now, found, misses = timeline.now, [], []
    for judge in timeline.advisers:
        for root in roots_around(timeline.graph, node, judge.depth, judge.kinds):
            if verdict := judge.verdict(root, now, around=node):
                found.append(verdict)
            elif verdict := judge.verdict(root, now, near=True, around=node):
                misses.append((verdict, judge))
        if node.kind in judge.definition.also_rewrites:
            found += _reaching(timeline, judge, node)
    used = {judge.name for judge in timeline.advisers}
    for judge in (timeline.judge(each) for each in catalogue() if each.name not in used):
        for root in roots_around(timeline.graph, node, judge.depth, judge.kinds):
            if (verdict := judge.verdict(root, now, around=node)) and verdict.status == "ready":
                outlook = f"{judge.name} would take this, but it is not in the pipeline. Add it to passes=."
                found.append(replace(verdict, outlook=outlook))
    found.sort(key=lambda each: (each.pass_name not in used, _ORDER[each.status], each.node is not node))
    broken = broken_patterns(timeline, node) if node.is_op else []
    ranked = _ranked([each for each in misses if all(each[1].name != v.pass_name for v in broken)], node)
    near = [each for each in ranked if _is_near(each)][:_MOST_NEAR_MISSES]
    if found or near or broken:
        # A pattern that is gone says more than any decline of another pass, and less than one of its own.
        first = [v for v in found if v.status != "declined" or any(v.pass_name == each.pass_name for each in broken)]
        return [*first, *broken, *(each for each in found if each not in first), *near]
    if not node.is_op:
        return ranked[:_MOST_NEAR_MISSES]
    # With two computed operands, an op is no more a failed scale or shift than any other.
    is_plain = sum(value is not ABSENT and not value.is_constant for value in node.inputs) == 1
    return [unmatched(timeline, node), *(ranked[: _MOST_NEAR_MISSES - 1] if is_plain else ())]


def _reaching(timeline: Timeline, judge: Judge, node: Node) -> Iterator[Verdict]:
    """The matches further down that would rewrite the node along with their pattern, or that it holds up."""
    for root in roots_around(timeline.graph, node, _LONGEST_REACH, judge.kinds):
        if root is not node and (verdict := judge.verdict(root, timeline.now)):
            change = judge.change(root) if verdict.status == "ready" else None
            if (change and node in change.patch.removed) or any(each.blocker is node for each in verdict.failed):
                yield verdict


def _ranked(misses: list[tuple[Verdict, Judge]], node: Node) -> list[Verdict]:
    """Nearest first. That an op cannot be folded is news only if it has constant numbers to work on."""

    def remoteness(miss: tuple[Verdict, Judge]) -> tuple[int, ...]:
        verdict, judge = miss
        return not _is_near(verdict), verdict.distance, -len(verdict.nodes), judge.depth, verdict.node is not node

    has_numbers = not node.is_op or any(value.is_constant and is_float(value.dtype) for value in node.inputs)
    distinct: dict[str, Verdict] = {}
    for verdict, judge in sorted(misses, key=remoteness):
        if judge.kinds is not None or judge.depth > 1 or has_numbers:
            distinct.setdefault(verdict.reason, verdict)
    return list(distinct.values())


def _is_near(miss: Verdict) -> bool:
    """Nearly every op has a neighbour of the wrong kind for some pass, so that counts only in a longer pattern."""
    return miss.distance < WRONG_NEIGHBOUR or len(miss.nodes) >= _FEWEST_OPS_OF_A_LONG_FIT


def _run_ahead(timeline: Timeline) -> None:
    with timeline.visiting(timeline.state):
        try:
            while not timeline.is_complete and timeline.extend():
                pass
        except ExplorerError:
            pass  # Passes that undo each other are reported when the user steps that far.


def with_outlook(timeline: Timeline, verdicts: Iterable[Verdict]) -> Verdicts:
    """The verdicts, each with what the steps after the cursor do about it."""
    return Verdicts(replace(each, outlook=text) if (text := _outlook(timeline, each)) else each for each in verdicts)


def _outlook(timeline: Timeline, verdict: Verdict) -> str:
    if verdict.outlook or verdict.status == "invalid":
        return ""
    history, position = timeline.history, timeline.position
    taker = history.next_taker(verdict.pass_name, verdict.node.name, position)
    if verdict.status == "ready" and timeline.counterpart and not timeline.judges:
        if remover := history.next_remover(verdict.node.name, position):
            return f"Step {remover.number} ({remover.pass_name}) rewrites {verdict.node}."
        is_left = timeline.is_complete
        return f'{timeline.counterpart.name} leaves this. To take it, set passes = "simplify".' if is_left else ""
    if verdict.status == "ready":
        return f"Step {taker.number} takes it." if taker else ""
    blocker = verdict.failed[0].blocker
    blocker = blocker.producer if isinstance(blocker, Value) else blocker
    if taker:
        opener = history.next_remover(blocker.name, position) if blocker else None
        if opener and opener.number < taker.number:
            return (
                f"Later, step {opener.number} ({opener.pass_name}) opens this match, and step {taker.number} takes it."
            )
        return f"A later step opens this match, and step {taker.number} takes it."
    if remover := history.next_remover(verdict.node.name, position):
        return f"Later, step {remover.number} ({remover.pass_name}) rewrites {verdict.node}."
    if blocker and blocker is not verdict.node and blocker.is_op and not timeline.is_complete:
        for judge in timeline.advisers:
            if (judge.kinds is None or blocker.kind in judge.kinds) and judge.change(blocker):
                return f"A later step of {judge.name} can rewrite {blocker}, which may open this match."
    return ""


def _last_change(timeline: Timeline, name: str) -> Verdict | None:
    """The latest step before the cursor that took a node or value of this name."""
    removal = timeline.history.last_removal(name, timeline.position)
    if removal is None:
        return None
    step, change, node = removal
    patch = change.patch
    if node in patch.removed:
        outlook = f"Step {step.number} ({step.pass_name}) took {node}{_fate(node, patch)}. {step.note}".strip()
    else:
        staying = next(staying for going, staying in patch.merged if going.name == name)
        outlook = f"Since step {step.number} ({step.pass_name}), {name} goes by the name {staying}."
    nodes, checks, moment = change.nodes or (node,), Listing(change.checks), Moment(timeline, step.previous)
    return Verdict(step.pass_name, "applied", nodes, checks, moment, change.summary, outlook, step=step)


def _fate(node: Node, patch: Patch) -> str:
    if ops := [each for each in patch.added if each.is_op]:
        return f", which became {'part of ' if sum(n.is_op for n in patch.removed) > 1 else ''}{listed(ops)}"
    if patch.added:
        constant = f"the constant {listed(each.name for each in patch.added)}"
        return f", which became {constant}" if node.is_op else f", which became part of {constant}"
    staying = next((staying for going, staying in patch.merged if going in node.outputs), None)
    return f", and its readers now read {staying}" if staying else ", and nothing was needed in its place"


def _unknown(timeline: Timeline, name: str) -> ExplorerError:
    for step in timeline.steps[timeline.position :]:
        added = (node for patch in step.patches for node in patch.added)
        if any(name in (node.name, *(value.name for value in node.outputs)) for node in added):
            return ExplorerError(
                f"{name!r} is made by step {step.number} ({step.pass_name}), and the cursor is at {timeline.position}."
            )
    graph = timeline.graph
    return unknown_name("node or value", name, [*graph.ops, *graph.values], f"The nodes are {listed(graph.ops)}.")
