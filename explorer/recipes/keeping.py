"""Protects an op from every pass, and ends that."""

from explorer.errors import ExplorerError, unknown_name
from explorer.ir import Node, Value
from explorer.recipes.fitting import op_types
from explorer.recipes.recording import applied_out_of_turn
from explorer.recipes.replay import replay
from explorer.rewrite.cursor import Cursor, tell
from explorer.rewrite.timeline import Timeline
from explorer.wording import listed


def keep(cursor: Cursor, which: str | Node | Value) -> None:
    timeline = cursor.timeline
    name = _op_name(timeline, which)
    if name in timeline.kept:
        return
    first, last = timeline.history.first_pass_on(name), timeline.history.last_removal(name, timeline.position)
    if not first and last and name not in timeline.graph.ops:
        step = last.step
        raise ExplorerError(
            f"Step {step.number} ({step.pass_name}) takes {last.node}, and keep holds back passes only."
        )
    timeline.kept.add(name)
    _redo_after(cursor, first.number - 1 if first else len(timeline.steps))


def release(cursor: Cursor, which: str | Node | Value) -> None:
    timeline = cursor.timeline
    name = which if isinstance(which, str) and which in timeline.kept else _op_name(timeline, which)
    if name not in timeline.kept:
        others = f"The kept ops are {listed(sorted(timeline.kept))}." if timeline.kept else "No op is."
        raise ExplorerError(f"{name} is not kept. {others}")
    timeline.kept.remove(name)
    first = next((step for step in timeline.steps if step.new_rules and name in step.new_rules.kept), None)
    _redo_after(cursor, first.number - 1 if first else len(timeline.steps))


def _redo_after(cursor: Cursor, length: int) -> None:
    """Later matches that were applied out of turn are applied again."""
    applied = applied_out_of_turn(cursor.timeline.steps[length:])
    cursor.cut(length)
    for misfit in replay(cursor.timeline, applied):
        tell(f"A decision no longer fits, and is undone. {misfit}")


def _op_name(timeline: Timeline, which: str | Node | Value) -> str:
    """An op of any step, given by its own name or by that of a result."""
    if not isinstance(which, str | Node | Value):
        raise ExplorerError(f"An op is given by its name or as one of ex.nodes, and not as {type(which).__name__}.")
    name = which if isinstance(which, str) else which.name
    if not timeline.graph.is_name_taken(name) and name not in timeline.history.removals:
        with timeline.visiting(timeline.state):  # A later step may make it.
            while timeline.graph.find(name) is None and timeline.extend():
                pass
    known = op_types(timeline)
    if name in known and not isinstance(which, Value):
        return name
    changed = (node for step in timeline.steps for patch in step.patches for node in (*patch.removed, *patch.added))
    makers = (node for node in changed if any(value.name == name for value in node.outputs))
    node = timeline.graph.find(name) or next(makers, None)
    if node is None:
        raise unknown_name("op", name, known, f"The ops are {listed(timeline.graph.ops)}.")
    if not node.is_op:
        raise ExplorerError(f"{name} is a constant or an input, and only an op can be kept. Keep one that reads it.")
    return node.name
