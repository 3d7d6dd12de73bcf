"""The timeline at a glance: its runs of steps, its passes, and what it does to the op counts."""

from collections import Counter
from itertools import groupby
from pathlib import PurePath

from explorer.formats.dispatch import FORMAT_TITLES
from explorer.ir import is_float
from explorer.passes import catalogue, pipeline
from explorer.passes.pipelines import PIPELINES
from explorer.render.messages import OpRow, OutlineData, TargetData
from explorer.render.view.target import lacking_count
from explorer.rewrite import Pass
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline

_MOST_WEIGHTY_STEPS = 500


class Outline:
    """It looks at each step once, and a pass keeps its colour when later steps are worked out again."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._steps: list[Step] = []
        self._ops = Counter(timeline.original_op_counts)
        self._weighty: list[int] = []
        self._lacking_changes: list[int] = []
        """What each step does to the number of ops that the target lacks."""
        self._colours: dict[str, int] = {}
        self._known: dict[str, Pass] = {}

    def known_passes(self) -> dict[str, Pass]:
        """Those that are or were in the pipeline, in their order there, and then the other built-in ones."""
        current = {judge.name: judge.definition for judge in self._timeline.judges}
        if [name for name in self._known if name in current] == list(current):
            self._known.update(current)
        else:
            others = {each.name: each for each in catalogue()} | self._known
            self._known = current | {name: each for name, each in others.items() if name not in current}
        return self._known

    def recolour(self) -> None:
        """Forget the passes that have no step any more."""
        self._catch_up()
        names = dict.fromkeys(step.pass_name for step in self._steps)
        self._colours = {name: colour for colour, name in enumerate(names)}

    def data(self, version: int, is_final: bool, halt: str) -> OutlineData:
        timeline, graph = self._timeline, self._timeline.graph
        self._catch_up()
        known, in_use = self.known_passes(), [judge.definition for judge in timeline.judges]
        runs = [(name, sum(1 for _ in steps)) for name, steps in groupby(step.pass_name for step in self._steps)]
        counts = Counter(step.pass_name for step in self._steps)
        skipped = sorted(name for name, node in timeline.skipped if not node)
        theirs = {step.pass_name for step in self._steps if step.changes[0].foreign}
        switchable = known.keys() - (theirs - {each.name for each in in_use})
        places = {name: place for place, name in enumerate(dict.fromkeys([*known, *self._colours, *skipped]))}
        named = (name for name in PIPELINES if timeline.with_target_passes(pipeline(name)) == in_use)
        return {
            "name": graph.name,
            "format": " → ".join(FORMAT_TITLES[each] for each in (graph.format, graph.destination) if each),
            "saveAs": f"{file_stem(graph.name)}.rewritten.{graph.saved_format}",
            "pipeline": next(named, "custom" if in_use or not timeline.counterpart else "no passes"),
            "pipelines": list(PIPELINES),
            "passes": [
                {
                    "name": name,
                    "summary": known[name].summary if name in known else "",
                    "isOn": name not in switchable or known[name] in in_use,
                    "isConversion": name not in switchable,
                    "isSkipped": name in skipped,
                    "steps": counts[name],
                    "colour": self._colours.get(name),
                }
                for name in places
            ],
            "runs": [(places[name], count) for name, count in runs],
            "steps": len(self._steps),
            "weighty": self._weighty[:_MOST_WEIGHTY_STEPS],
            "nodes": timeline.original_op_counts.total(),
            "finalNodes": self._ops.total(),
            "ops": op_rows(timeline.original_op_counts, self._ops),
            "version": version,
            "isFinal": is_final,
            "halt": halt,
            "hasSettings": not timeline.counterpart,
            "counterpart": timeline.counterpart.name if timeline.counterpart else None,
            "target": self._target_data(),
        }

    def _target_data(self) -> TargetData | None:
        timeline, changes = self._timeline, self._lacking_changes
        if not timeline.options.target:
            return None
        at_start = lacking_count(timeline) - sum(changes[: timeline.position])
        return {
            "title": str(timeline.options.target),
            "isConversion": bool(timeline.graph.destination),
            "atStart": at_start,
            "atEnd": at_start + sum(changes),
        }

    def _lacking_change(self, step: Step) -> int:
        if not (legality := self._timeline.legality):
            return 0
        return sum(
            sum(map(legality.lacks, each.added)) - sum(map(legality.lacks, each.removed)) for each in step.patches
        )

    def _catch_up(self) -> None:
        while self._steps and not self._timeline.holds(self._steps[-1]):
            self._count(self._steps.pop(), -1)
        del self._lacking_changes[len(self._steps) :]
        self._weighty = [number for number in self._weighty if number <= len(self._steps)]
        for step in self._timeline.steps[len(self._steps) :]:
            self._steps.append(step)
            self._count(step, 1)
            self._lacking_changes.append(self._lacking_change(step))
            self._colours.setdefault(step.pass_name, len(self._colours))
            made = (node.tensor for node in step.changes[0].patch.added if node.tensor)
            if any(tensor.derivation and tensor.derivation.before and is_float(tensor.dtype) for tensor in made):
                self._weighty.append(step.number)

    def _count(self, step: Step, sign: int) -> None:
        for patch in step.patches:
            for nodes, change in ((patch.added, sign), (patch.removed, -sign)):
                for node in nodes:
                    if node.is_op:
                        self._ops[node.op_type] += change


def op_rows(before: Counter[str], after: Counter[str]) -> list[OpRow]:
    """Each op with its two counts, the most changed first."""
    rows = [(op, before[op], after[op]) for op in before | after]
    return sorted(rows, key=lambda row: (-abs(row[1] - row[2]), -row[2], row[0]))


def file_stem(model_name: str) -> str:
    """A model's name may come from inside the file, so it cannot be trusted as a path."""
    return "".join(c if c.isalnum() or c in "-_" else "_" for c in PurePath(model_name).stem)[:80] or "model"
