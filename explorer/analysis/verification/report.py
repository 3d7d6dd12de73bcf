"""Checks every step and the whole model, and says exactly what that proved."""

from __future__ import annotations

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

from explorer.analysis.quantization import harm
from explorer.analysis.verification.feeds import checked_feeds
from explorer.analysis.verification.outputs import Inside, WholeModel
from explorer.analysis.verification.program import Arrays, CannotRun
from explorer.analysis.verification.results import Comparison, Status, Verification, unchecked
from explorer.analysis.verification.rounding import agreement, figure
from explorer.analysis.verification.steps import StepChecker
from explorer.display import Listing
from explorer.errors import ExplorerError
from explorer.ir import Node, is_float, shape_text
from explorer.progress import progress
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted, listed, printable

_JUMPING = frozenset({"Floor", "Ceil", "Round", "Sign", "Mod", "TopK", "Hardmax", "If", "Loop", "ThresholdedRelu"})


def verify(timeline: Timeline, inputs: Mapping[str, Any] | None) -> Verification:
    feeds = None if inputs is None else checked_feeds(timeline.graph, inputs)
    return _Report(timeline, feeds).verification()


class _Report:
    def __init__(self, timeline: Timeline, feeds: Arrays | None) -> None:
        self._timeline = timeline
        self._checker = StepChecker(timeline, feeds)
        self._steps = timeline.steps[: timeline.position]
        self._notes: list[str] = []
        self._caveat = ""
        self._step: Step | None = None
        self._tensor: str | None = None

    def verification(self) -> Verification:
        self._settle_inputs()
        steps = self._checked_steps()
        for step, comparison in zip(self._steps, steps, strict=True):
            if comparison.status == "differs" and not self._step:
                self._step, self._tensor = step, comparison.tensor
        outputs = self._checked_outputs()
        statuses = {comparison.status for comparison in (*steps, *outputs)} or {"not checked"}
        status: Status = "differs" if "differs" in statuses else "not checked" if "not checked" in statuses else "same"
        summary = (
            self._mismatch(steps, outputs)
            if status == "differs"
            else f"{_extent(steps, outputs)} {self._caveat}".strip()
        )
        warnings = (
            f"Step {step.number}, {step.pass_name}: {found.warning}"
            for step in self._steps
            for found in map(harm, step.tensors)
            if found and found.warning
        )
        return Verification(status, summary, self._step, self._tensor, outputs, steps, (*self._notes,), (*warnings,))

    def _settle_inputs(self) -> None:
        original = self._checker.original
        activations = original.activations
        if activations is None:
            return
        fault = original.fault(activations)
        if original.given_feeds is not None:
            if fault:
                raise ExplorerError(printable(f"The original model does not run on these inputs. {fault}"))
        elif fault:
            self._notes.append("The original model ran on none of the inputs tried. Give it your own.")
        elif activations.feeds:
            described = (
                f"{name} {shape_text(getattr(each, 'shape', None))}" for name, each in activations.feeds.items()
            )
            self._notes.append(f"The inputs were generated: {listed(described)}.")
        if others := len(original.graph.scopes) - 1:
            self._notes.append(
                f"The outputs are those of the first subgraph. Steps in the {counted(others, 'other')} were checked on "
                "seeded values."
            )

    def _checked_steps(self) -> Listing[Comparison]:
        comparisons: Listing[Comparison] = Listing()
        with self._timeline.visiting(None), progress("Verifying", "step", len(self._steps)) as advance:
            for step in self._steps:
                comparisons.append(self._checker.plan(step)())
                self._timeline.move_to(step)
                advance()
        return comparisons

    def _checked_outputs(self) -> Listing[Comparison]:
        graph, activations = self._timeline.graph, self._checker.original.activations
        names = [value.name for value in graph.main.outputs]
        if activations is None:
            return Listing(unchecked(name, "the model's inputs are too large to make up") for name in names)
        whole = WholeModel(activations, self._checker.original.outputs(activations.feeds), graph)
        outputs: Listing[Comparison] = Listing()
        mute = []
        for slot, name in enumerate(names):
            try:
                found = whole.compare_output(slot)
            except CannotRun as failure:
                outputs.append(unchecked(name, str(failure)))
                continue
            summary = f"differs: it {found.mismatch}" if found.mismatch else agreement(found.error)
            if found.drift and not found.mismatch:
                summary += f"; one ulp moves the original by {figure(found.drift)} out of {figure(found.peak, 3)}"
            if not found.mismatch and (flaw := "swamped by rounding" if found.is_drowned else whole.flatness(slot)):
                mute.append(f"{name} is {flaw}")
                summary += f"; it is {flaw}, which proves little"
            status: Status = "differs" if found.mismatch else "same"
            outputs.append(Comparison(name, status, summary, found.error, found.tolerance, name))
            if random := whole.random_op(slot):
                self._notes.append(f"On these inputs the random numbers of {random} do not reach {name}.")
        if not self._step and (mute or any(each.status == "differs" for each in outputs)):
            with progress("Comparing", "tensor") as advance:
                inside = whole.inside(advance)
            outputs = self._in_light_of(inside, whole, outputs)
            if mute and not inside.diverging:
                instead = f"The {counted(inside.agreeing, 'inner tensor')} compared instead showed no difference."
                self._caveat = f"On these inputs {listed(mute)}, which proves little. "
                self._caveat += instead if inside.agreeing else "No inner tensor says more."
                self._notes.append(self._caveat)
        return outputs

    def _in_light_of(self, inside: Inside, whole: WholeModel, outputs: Listing[Comparison]) -> Listing[Comparison]:
        """No step differs on its own. Either rounding was amplified, or the fault is in a step that was not checked."""
        value, found = inside.diverging, inside.difference
        differing = [each.subject for each in outputs if each.status == "differs"]
        if value and _jumps(value.producer):
            cause = f"rounding tips {value.producer} to another result; every tensor before it agrees. Try other inputs"
            self._notes.append(f"The comparison stops at {value}: {cause}.")
            return Listing(unchecked(each.subject, cause) if each.status == "differs" else each for each in outputs)
        if value and found and value.name not in differing:
            summary = f"differs: this inner tensor {found.mismatch}"
            outputs.append(Comparison(value.name, "differs", summary, found.error, found.tolerance, value.name))
        if value or differing:
            self._tensor = value.name if value else differing[0]
            self._step = self._first_step_changing(self._tensor, whole)
        return outputs

    def _first_step_changing(self, name: str, whole: WholeModel) -> Step | None:
        def has_changed(step: Step) -> bool:
            with self._timeline.visiting(step) as graph:
                return name in graph.values and whole.differs_in(graph, name)

        place = bisect.bisect_left(self._steps, True, key=has_changed)
        return self._steps[place] if place < len(self._steps) else None

    def _mismatch(self, steps: Sequence[Comparison], outputs: Sequence[Comparison]) -> str:
        shown = next((each for each in outputs if each.status == "differs"), None)
        effect = f"{shown.subject} {shown.summary}." if shown else ""
        if self._step is None:
            return f"No step is wrong on its own, but {effect}"
        own = steps[self._step.number - 1]
        title = f"Step {self._step.number}, {self._step.pass_name},"
        if own.status != "differs":
            return f"{title} is the first after which {self._tensor} diverges. In the whole model {effect}"
        more = sum(each.status == "differs" for each in steps) - 1
        later = f" So {'do' if more > 1 else 'does'} {counted(more, 'later step')}." if more else ""
        if shown:
            reach = f"It reaches the output {shown.subject}."
        elif all(each.status == "same" for each in outputs):
            reach = "On these inputs the outputs do not show it."
        else:
            reach = "The outputs could not be checked."
        return f"{title} {own.summary.rstrip('.')}.{later} {reach}"


def _jumps(node: Node) -> bool:
    """Whether the smallest change to an input can change the result by a whole step."""
    reads_floats = any(is_float(value.dtype) for value in node.inputs)
    gives_others = any(value.dtype is not None and not is_float(value.dtype) for value in node.outputs)
    return node.lineage is None and (node.kind in _JUMPING or (reads_floats and gives_others))


def _extent(steps: Sequence[Comparison], outputs: Sequence[Comparison]) -> str:
    """What was proven and what was not, where nothing differs."""
    sentences = []
    open_steps = [each for each in steps if each.status != "same"]
    if not steps:
        sentences.append("No step has been taken.")
    elif open_steps:
        first, proven = open_steps[0], len(steps) - len(open_steps)
        if proven:
            sentences.append(f"{proven:,} of {len(steps):,} steps give the same result on their own.")
        others = (
            f" Nor {'were' if len(open_steps) > 2 else 'was'} {len(open_steps) - 1:,} more." if open_steps[1:] else ""
        )
        sentences.append(f"S{first.subject[1:]}, was {first.summary}.{others}")
    else:
        every = "The one step" if len(steps) == 1 else f"Each of the {len(steps):,} steps"
        sentences.append(f"{every} gives the same result on its own.")
    proven_outputs = [each for each in outputs if each.status == "same"]
    if proven_outputs:
        error = max(each.error or 0 for each in proven_outputs)
        subject = listed(each.subject for each in proven_outputs)
        subject = f"The output {subject} is" if len(proven_outputs) == 1 else f"The outputs {subject} are"
        sentences.append(f"{subject} {f'the same within {figure(error)}' if error else 'exactly the same'}.")
    if open_outputs := [each for each in outputs if each.status != "same"]:
        others = f" Nor {'were' if open_outputs[2:] else 'was'} {listed(each.subject for each in open_outputs[1:])}."
        first = open_outputs[0]
        sentences.append(f"The output {first.subject} was {first.summary}.{others if open_outputs[1:] else ''}")
    return " ".join(sentences)
