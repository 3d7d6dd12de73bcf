"""Checks every step and the whole model, and says exactly what that proved."""

import bisect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from explorer.analysis.losses import ranked_losses
from explorer.analysis.quantization import harm
from explorer.analysis.verification.feeds import checked_feeds
from explorer.analysis.verification.outputs import Inside, WholeModel
from explorer.analysis.verification.program import CannotRun
from explorer.analysis.verification.results import Comparison, Status, Verification, unchecked
from explorer.analysis.verification.step_checker import StepChecker
from explorer.analysis.verification.summary import of_agreement, of_losses, of_mismatch, of_outputs
from explorer.analysis.verification.tolerance import Difference, agreement, figure
from explorer.analysis.verification.traits import jumps
from explorer.display import Listing
from explorer.ir import shape_text
from explorer.ops.runtime import Arrays
from explorer.process import young_collections_only
from explorer.progress import progress
from explorer.rewrite.counterpart import Counterpart
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.wording import counted, listed


def verify(timeline: Timeline, inputs: Mapping[str, Any] | None) -> Verification:
    feeds = None if inputs is None else checked_feeds(timeline.graph, inputs)
    with young_collections_only():
        return _Verifier(timeline, feeds).verification()


class _Verifier:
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
        outputs = self._checked_outputs(steps_agree=all(comparison.status == "same" for comparison in steps))
        statuses = {comparison.status for comparison in (*steps, *outputs)} or {"not checked"}
        status: Status = "differs" if "differs" in statuses else "not checked" if "not checked" in statuses else "same"
        if status == "differs":
            summary = of_mismatch(self._step, self._tensor, steps, outputs)
        else:
            summary = f"{of_agreement(steps, outputs)} {self._caveat}".strip()
        if counterpart := self._timeline.counterpart:
            status, summary = self._of_comparison(counterpart, status, summary, outputs)
        warnings = (
            f"Step {step.number}, {step.pass_name}: {found.warning}"
            for step in self._steps
            for found in map(harm, step.tensors)
            if found and found.warning
        )
        return Verification(status, summary, self._step, self._tensor, outputs, steps, (*self._notes,), (*warnings,))

    def _of_comparison(
        self, counterpart: Counterpart, status: Status, summary: str, outputs: Listing[Comparison]
    ) -> tuple[Status, str]:
        """Short of its last step, a comparison has said nothing of the second model."""
        timeline = self._timeline
        self._notes += counterpart.notes
        if counterpart.is_equal and not self._steps:
            return status, f"{counterpart.equality(timeline.graph.name)} {of_outputs(outputs)}"
        if status == "differs":
            if counterpart.is_lossy and (losses := ranked_losses(self._steps)):
                self._step, self._tensor = losses[0].step, losses[0].step.removed[-1].output.name
                return status, of_losses(counterpart.name, losses, outputs)
            return status, summary
        with timeline.visiting(timeline.state):
            is_short = len(self._steps) < len(timeline.steps) or timeline.extend()
        if not is_short or timeline.steps[len(self._steps)].is_by_pass:
            return status, summary
        advice = f"The cursor stands before the end, so this is not yet {counterpart.name}: call run() first."
        return (status, f"{summary} {advice}") if self._steps else ("not checked", advice)

    def _settle_inputs(self) -> None:
        original = self._checker.original
        activations = original.activations
        if activations is None:
            return
        if original.given_feeds is not None:
            original.require_fitting_feeds()
        elif original.fault(activations):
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

    def _checked_outputs(self, *, steps_agree: bool) -> Listing[Comparison]:
        graph, activations = self._timeline.graph, self._checker.original.activations
        names = [value.name for value in graph.main.outputs]
        if activations is None:
            return Listing(unchecked(name, "the model's inputs are too large to make up") for name in names)
        whole = WholeModel(activations, self._checker.original.whole_run(), graph, steps_agree=steps_agree)
        outputs: Listing[Comparison] = Listing()
        mute = []
        for slot, name in enumerate(names):
            try:
                found = whole.compare_output(slot)
            except CannotRun as failure:
                outputs.append(unchecked(name, str(failure)))
                continue
            flaw = "" if found.mismatch else "swamped by rounding" if found.is_swamped else whole.flatness(slot)
            outputs.append(_of_output(name, found, flaw, whole.refusal))
            if flaw:
                mute.append(f"{name} is {flaw}")
            if random := whole.random_op(slot):
                self._notes.append(f"On these inputs the random numbers of {random} do not reach {name}.")
        if not self._step and (mute or any(each.status == "differs" for each in outputs)):
            with progress("Comparing", "tensor") as advance:
                inside = whole.inside(advance)
            outputs = self._in_light_of(inside, whole, outputs)
            if mute and not self._tensor:
                instead = f"The {counted(inside.agreeing, 'inner tensor')} compared instead showed no difference."
                self._caveat = f"On these inputs {listed(mute)}, which proves little. "
                self._caveat += instead if inside.agreeing else "No inner tensor says more."
        if not self._step and (breakage := whole.breakage) and (step := self._first_step_breaking(whole)):
            self._step, self._tensor = step, self._tensor or names[0]
            found = Difference(None, None, f"can no longer be computed. {breakage}")
            return Listing(_of_output(name, found, "", None) for name in names)
        return outputs

    def _in_light_of(self, inside: Inside, whole: WholeModel, outputs: Listing[Comparison]) -> Listing[Comparison]:
        """No step differs on its own. Either rounding was amplified, or the fault is in a step that was not checked."""
        value, found = inside.diverging, inside.difference
        differing = [each.subject for each in outputs if each.status == "differs"]
        if value and ((value.producer.lineage is None and jumps(value.producer)) or whole.amplifies(value)):
            cause = f"rounding tips {value.producer} to another result; every tensor before it agrees. Try other inputs"
            self._notes.append(f"The comparison stops at {value}: {cause}.")
            return _excused(outputs, cause)
        if not value and differing and all(tips := [whole.hidden_tip(name) for name in differing]):
            cause = f"rounding tips {tips[0]} to another result; run a few ops at a time, all agree. Try other inputs"
            return _excused(outputs, cause)
        if not value and differing and all(overflows := [whole.hidden_overflow(name) for name in differing]):
            cause = f"{overflows[0]} overflows float16 in the original; run a few ops at a time, all agree"
            return _excused(outputs, f"{cause}. Try other inputs")
        if value or differing:
            self._tensor = value.name if value else differing[0]
            self._step = self._first_step_changing(self._tensor, whole)
        if self._step and self._step in self._checker.swamped:
            cause = f"the result of step {self._step.number} is mostly rounding, which reaches it. Try other inputs"
            self._step = self._tensor = None
            return _excused(outputs, cause)
        if value and found and value.name not in differing:
            summary = f"differs: this inner tensor {found.mismatch}"
            outputs.append(Comparison(value.name, "differs", summary, found.error, found.tolerance, value.name))
        return outputs

    def _first_step_breaking(self, whole: WholeModel) -> Step | None:
        """None for a conversion, since the runtime may well lack kernels at the opset that the user asked for."""

        def is_broken(step: Step) -> bool:
            with self._timeline.visiting(step) as graph:
                return not whole.runs(graph)

        step = next(iter(self._steps[bisect.bisect_left(self._steps, True, key=is_broken) :]), None)
        return None if step is None or any(change.patch.opsets for change in step.changes) else step

    def _first_step_changing(self, name: str, whole: WholeModel) -> Step | None:
        def has_changed(step: Step) -> bool:
            with self._timeline.visiting(step) as graph:
                return name in graph.values and whole.differs_in(graph, name)

        place = bisect.bisect_left(self._steps, True, key=has_changed)
        return self._steps[place] if place < len(self._steps) else None


def _excused(outputs: Listing[Comparison], cause: str) -> Listing[Comparison]:
    return Listing(unchecked(each.subject, cause) if each.status == "differs" else each for each in outputs)


def _of_output(name: str, found: Difference, flaw: str, refusal: CannotRun | None) -> Comparison:
    if found.mismatch:
        return Comparison(name, "differs", f"differs: it {found.mismatch}", found.error, found.tolerance, name)
    drift = f"one ulp moves the original by {figure(found.drift)} out of {figure(found.peak, 3)}"
    if found.is_swamped:
        cause = drift if found.drift else f"it stays below {figure(found.peak)}"
        return replace(
            unchecked(name, f"{cause}, so an error would not show"), error=found.error, tolerance=found.tolerance
        )
    if refusal:
        by_parts = f"Run a few ops at a time, it gives the {agreement(found.error)}"
        return unchecked(name, f"the original does not run in one piece. {str(refusal).rstrip('.')}. {by_parts}")
    remarks = [agreement(found.error), drift if found.drift else "", flaw and f"it is {flaw}, which proves little"]
    return Comparison(name, "same", "; ".join(filter(None, remarks)), found.error, found.tolerance, name)
