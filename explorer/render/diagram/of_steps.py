"""The Before and After of a step."""

from __future__ import annotations

from collections import defaultdict

from explorer.formats import read
from explorer.ir import ABSENT, OUTPUT, Graph, Node, Patch, Scope, Value
from explorer.ops import families
from explorer.render.diagram.diagram import Diagram, overlaid
from explorer.render.diagram.neighbours import MOST_NEIGHBOURS, is_stored, key_of
from explorer.render.diagram.scene import Key
from explorer.render.diagram.scene_builder import Mark, SceneBuilder
from explorer.render.diagram.terms import by_terms
from explorer.rewrite import Pass
from explorer.rewrite.options import Options
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted

_MOST_CONNECTED = 16
_MOST_SCATTERED = 3
_MOST_SPELLED_OUT = 4
_WHOLE_EXAMPLE = 5
_WEIGHTED = families.LINEAR | families.NORMS


def step_diagrams(step: Step, rings: int = 1, match: int = 0) -> tuple[Diagram, Diagram]:
    """Two diagrams of one size, with `rings` of context in the same places. Of many matches, they show one.

    With the least context, a long match is drawn as the terms of its formula.
    """
    timeline, shown = step.timeline, step.changes[match]
    terms = shown.terms if rings <= 1 and len(shown.nodes) > _MOST_SPELLED_OUT else None
    with timeline.visiting(step.previous), timeline.applying(step.changes[:match]) as graph:
        change = _Change(shown.patch, next(iter(shown.nodes), None), graph, is_whole=bool(terms))
        before, after = (
            SceneBuilder(timeline.dialect, change.scope, side.marks, side.featured, side.other.ops)
            for side in change.sides
        )
        keys = [*before.neighbours.around(change.keys, rings), *change.staying]
        continued = {*change.keys, *change.crowded}
        with timeline.applying([shown]):
            keys += after.neighbours.around(change.keys, rings)
            last = after.scene("After", keys, continued)
            last = by_terms(last, terms, change.sides[1].ops.values()) if terms else last
        first = before.scene("Before", keys, continued)
        first = by_terms(first, terms, change.sides[0].ops.values()) if terms else first
    which = f"Number {match + 1:,}" if match else "The first"
    notes = [f"{which} of {step.match_count:,} matches in this step."] if step.match_count > 1 else []
    if change.left_out:
        notes.append(f"Not drawn: {counted(change.left_out, 'more node')} that this changes.")
    if not first.boxes and not last.boxes:
        notes.append("This step changes no node.")
    elif not last.boxes:
        last.notes.append("Nothing takes its place.")
    first.notes += notes
    last.notes += notes
    pair = overlaid(first, last)
    return pair[0], pair[1]


def schematic(definition: Pass) -> tuple[Diagram, Diagram] | None:
    """What a pass does to its own example. None if it has none, or leaves it alone."""
    model = definition.example_model()
    if not model:
        return None
    timeline = Timeline(read(model), [definition], Options(target=definition.example_target()))
    step = next((each for each in iter(timeline.extend, None) if each.pass_name == definition.name), None)
    return step_diagrams(step, rings=_WHOLE_EXAMPLE) if step else None


class _Side:
    """The nodes that one side of a patch has and the other lacks, as far as they are in one scope."""

    other: _Side

    def __init__(self, state: str, nodes: list[Node], scope: Scope) -> None:
        self.state = state
        self.nodes = [node for node in nodes if node.scope is scope]
        self.stored = {node.output for node in self.nodes if is_stored(node)}
        inputs = {value for node in self.nodes for value in node.inputs}
        # A constant that a changed op reads goes beside that op. Any other stands in the flow.
        self.boxed = {key_of(n): n for n in self.nodes if not (is_stored(n) and n.output in inputs)}
        self.ops = {node.name: node for node in self.boxed.values() if node.is_op}
        self.marks: dict[Key, Mark] = {}
        self.featured: dict[tuple[str, int], Mark] = {}

    def mark(self, key: Key, twin_of_the_rest: str) -> None:
        node = self.boxed[key]
        self.marks[key] = Mark("changed") if key in self.other.boxed else Mark(self.state, twin_of_the_rest)
        counterpart = self.other.boxed.get(key)
        for slot, value in enumerate(node.inputs):
            partner = counterpart and _partner(node, slot, counterpart)
            if value is ABSENT or not is_stored(value.producer) or (partner is value and value not in self.stored):
                continue
            if partner and is_stored(partner.producer):
                self.featured[node.name, slot] = Mark(
                    "changed",
                    f"input {0 if node.kind in families.COMMUTATIVE else slot} of {node.name}",
                    "′" if self.state == "added" and node.kind in _WEIGHTED else "",
                )
            else:
                self.featured[node.name, slot] = Mark(self.state if value in self.stored else "plain")


def _partner(node: Node, slot: int, counterpart: Node) -> Value | None:
    """The input of `counterpart` that plays the same part. A rewrite may turn a commutative op round."""
    stored = [value for value in counterpart.inputs if is_stored(value.producer)]
    return stored[0] if node.kind in families.COMMUTATIVE and len(stored) == 1 else counterpart.input(slot)


class _Change:
    """The part of a patch that is drawn: what hangs together with its root, up to a limit."""

    def __init__(self, patch: Patch, root: Node | None, graph: Graph, *, is_whole: bool) -> None:
        moved = [after for before, after in patch.rewired if before.scope is not after.scope]
        removed, added = ([n for n in nodes if n.kind != OUTPUT] for nodes in (patch.removed, (*patch.added, *moved)))
        root = root or next(iter(removed + added), None)
        self.scope = root.scope if root else graph.main
        before, after = self.sides = _Side("removed", removed, self.scope), _Side("added", added, self.scope)
        before.other, after.other = after, before
        everything = list(dict.fromkeys([*before.boxed, *after.boxed]))
        self.keys = everything if is_whole else self._nearest(everything)
        # What goes on inside an op that comes or goes is told on that op.
        is_told = any(node.bodies for node in removed + added)
        elsewhere = {node.name for node in removed + added if node.is_op and node.scope is not self.scope}
        self.left_out = len(everything) - len(self.keys) + (0 if is_told else len(elsewhere))
        for side in self.sides:
            for key in self.keys:
                if key in side.boxed:
                    side.mark(key, "the match")
        merged = [(going, staying) for going, staying in patch.merged if key_of(going.producer) in self.keys]
        self.staying = [key_of(staying.producer) for _, staying in merged]
        for going, staying in merged:
            if going.producer.kind == staying.producer.kind and staying not in going.producer.inputs:
                for side in self.sides:
                    side.marks.setdefault(key_of(staying.producer), Mark("kept", "the match"))
        self.crowded = [key_of(staying.producer) for going, staying in merged if len(going.uses) > MOST_NEIGHBOURS + 1]

    def _nearest(self, keys: list[Key]) -> list[Key]:
        if len(keys) <= _MOST_SCATTERED:
            return keys
        values_of: defaultdict[Key, list[Value]] = defaultdict(list)
        keys_at: defaultdict[Value, list[Key]] = defaultdict(list)
        for key, node in (item for side in self.sides for item in side.boxed.items()):
            for value in node.inputs + node.outputs:
                if value is not ABSENT and (value in node.outputs or not is_stored(value.producer)):
                    values_of[key].append(value)
                    keys_at[value].append(key)
        found: dict[Key, None] = {}
        queue = keys[:1]
        for key in queue:
            if key not in found and len(found) < _MOST_CONNECTED:
                found[key] = None
                queue += [each for value in values_of[key] for each in keys_at.pop(value, ())]
        return list(found)
