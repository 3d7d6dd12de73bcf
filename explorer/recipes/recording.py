"""Reads the decisions off a timeline: wherever its search began afresh, how the rules had changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.passes import PassChoice, pipeline
from explorer.passes.pipelines import PIPELINES
from explorer.recipes.fitting import misfits, op_types
from explorer.recipes.recipe import Decision, Recipe
from explorer.rewrite import Pass
from explorer.rewrite.step import Rules, Step
from explorer.rewrite.timeline import Timeline


def recipe_of(timeline: Timeline) -> Recipe:
    """All decisions, also those beyond the cursor. One that later decisions have left idle is marked optional."""
    first = timeline.steps[0].new_rules if timeline.steps else None
    passes, disabled = _spelled(timeline, (first or timeline.rules).passes)
    decisions = [*(Decision("disable", name) for name in disabled), *_decisions(timeline, first or timeline.rules)]
    idle, types = misfits(timeline, decisions), op_types(timeline)
    described = (replace(each, op=types.get(each.node, ""), optional=each in idle) for each in decisions)
    return Recipe(timeline.options.chosen, passes, tuple(described))


def applied_out_of_turn(steps: Sequence[Step]) -> list[Decision]:
    return [
        Decision("apply", *each.changes[0].key, after_step=each.number - 1) for each in steps if each.is_out_of_turn
    ]


def _decisions(timeline: Timeline, first: Rules) -> Iterator[Decision]:
    rules = Rules(first.passes, frozenset(), frozenset())
    restarts = [(step.number - 1, step.new_rules, [step]) for step in timeline.steps if step.new_rules]
    for position, new_rules, steps in [*restarts, (len(timeline.steps), timeline.rules, [])]:
        applied = applied_out_of_turn(steps)
        changes = [*_differences(timeline, rules, new_rules, position), *applied]
        previous = timeline.step_at(position)
        if not changes and previous and not previous.is_out_of_turn and (steps or timeline.will_restart):
            changes = [Decision("restart")]
        yield from (replace(each, after_step=position) for each in changes)
        rules = new_rules._replace(skipped=new_rules.skipped - {each.key for each in applied})


def _differences(timeline: Timeline, old: Rules, new: Rules, position: int) -> Iterator[Decision]:
    disabled = _left_out(old.passes, new.passes)
    if disabled is None:
        passes, disabled = _spelled(timeline, new.passes)
        yield Decision("passes", passes=passes)
    yield from (Decision("disable", name) for name in disabled)
    yield from (Decision("keep", node=name) for name in sorted(new.kept - old.kept))
    yield from (Decision("unskip", *key) for key in sorted(old.skipped - new.skipped))
    for key in sorted(new.skipped - old.skipped):
        earlier = sum(step.number <= position for step in timeline.history.takers.get(key, ()))
        yield Decision("skip", *key, taken_before=earlier)


def _spelled(timeline: Timeline, passes: Sequence[Pass]) -> tuple[tuple[PassChoice, ...], list[str]]:
    """In few words: a built-in pipeline with what follows it, and the names of those that it lacks."""
    joining = timeline.with_target_passes([])
    spellings: list[tuple[tuple[PassChoice, ...], list[str]]] = [
        (tuple(passes), [each.name for each in joining if each not in passes])
    ]
    for name in PIPELINES:
        members = [*pipeline(name), *joining]
        choices: tuple[PassChoice, ...] = (name, *(each for each in passes if each not in members))
        if (lacking := _left_out(timeline.with_target_passes(pipeline(choices)), passes)) is not None:
            spellings.append((choices, lacking))
    return min(spellings, key=lambda each: len(each[0]) + len(each[1]))


def _left_out(whole: Sequence[Pass], part: Sequence[Pass]) -> list[str] | None:
    """The names to take from `whole` to get `part`, or None if it takes more than that."""
    if [each for each in whole if each in part] != list(part):
        return None
    return [each.name for each in whole if each not in part]
