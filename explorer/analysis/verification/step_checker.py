"""Checks each step on its own."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from explorer.analysis.verification.claims import Claim, claims_of
from explorer.analysis.verification.original import Original
from explorer.analysis.verification.program import CannotRun, Swamped
from explorer.analysis.verification.results import Comparison, Sample, unchecked
from explorer.analysis.verification.sides import Finding
from explorer.analysis.verification.tolerance import agreement
from explorer.analysis.verification.trials import Passed, Trials
from explorer.errors import ModelError
from explorer.ops.runtime import Arrays
from explorer.process import collector_paused, uninterrupted
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline


class StepChecker:
    """Remembers its result for each step, and the activations of the original model that it has needed."""

    def __init__(self, timeline: Timeline, feeds: Arrays | None = None) -> None:
        if feeds is None and timeline.counterpart:
            feeds = timeline.counterpart.feeds
        self.original = Original(timeline, feeds)
        self._timeline = timeline
        self._results: dict[Step, Comparison] = {}
        self._passed: Passed = {}
        self.swamped: set[Step] = set()
        """The steps that were not checked because their result is mostly rounding."""
        self._lock = threading.Lock()

    def known(self, step: Step) -> Comparison | None:
        return self._results.get(step)

    def plan(self, step: Step) -> Callable[[], Comparison]:
        """Copy what the step changes, which needs the graph's own thread. What it returns may run in any."""
        if known := self._results.get(step):
            return lambda: known
        return partial(self._check, step, self._claims(step))

    def witness(self, step: Step) -> tuple[Claim, Finding]:
        """The claim and the trial that show a step to be wrong, or else its first. Raises `CannotRun`."""
        first = None
        for claim in self._claims(step):
            findings = self._findings(claim)
            if findings[-1].difference.mismatch:
                return claim, findings[-1]
            first = first or next(((claim, each) for each in findings if len(each.inputs) >= len(claim.inputs)), None)
        if first is None:
            raise CannotRun("it computes nothing in another way.", is_unsupported=True)
        return first

    def plan_sample(self, step: Step, match: int = 0) -> Callable[[], Sample | str]:
        """As `plan`, for the numbers that one match computes before and after, or a sentence on why there are none."""
        timeline, change = self._timeline, step.changes[match]
        with timeline.visiting(step.previous), timeline.applying(step.changes[:match]):
            claim = next(claims_of(timeline.dialect, change), None)
        return partial(self._sample, claim)

    def _sample(self, claim: Claim | None) -> Sample | str:
        if claim is None:
            return "Nothing that is read is computed in another way."
        with self._lock:
            try:
                return Trials(claim, self.original, self._passed).sample()
            except (CannotRun, ModelError) as failure:
                return f"The two sides were not run, because {str(failure).rstrip('.')}."

    def _claims(self, step: Step) -> list[Claim]:
        claims: list[Claim] = []
        applied = []
        with uninterrupted(), collector_paused(), self._timeline.visiting(step.previous) as graph:
            try:
                for change in step.changes:
                    claims += claims_of(self._timeline.dialect, change)
                    graph.apply(change.patch)
                    applied.append(change.patch)
            finally:
                for patch in reversed(applied):
                    graph.revert(patch)
        return claims

    def _check(self, step: Step, claims: Sequence[Claim]) -> Comparison:
        subject = f"step {step.number}, {step.pass_name}"
        with self._lock:
            if step not in self._results:
                try:
                    self._results[step] = self._compared(step, subject, claims)
                except ModelError as error:  # The weights' file has changed or is corrupt.
                    return unchecked(subject, str(error))
            return self._results[step]

    def _findings(self, claim: Claim) -> list[Finding]:
        """A mismatch on made-up values does not count if the ops before the step cannot give such values."""
        findings = Trials(claim, self.original, self._passed).findings()
        if claim.in_context and findings[-1].difference.mismatch and not findings[-1].is_real:
            with suppress(CannotRun):
                wider = Trials(claim.in_context, self.original, self._passed).findings()
                if not wider[-1].difference.mismatch and not wider[-1].is_real:
                    return wider
        return findings

    def _compared(self, step: Step, subject: str, claims: Sequence[Claim]) -> Comparison:
        if not claims:
            return Comparison(subject, "same", "same result: nothing that is read is computed in another way")
        findings: list[Finding] = []
        gap = None
        for claim in claims:
            try:
                findings += self._findings(claim)
            except CannotRun as failure:
                gap = gap or (None if claim.is_incidental and findings else failure)
                continue
            tensor, found, is_real, _ = findings[-1]
            if found.mismatch:
                summary = f"differs{'' if is_real else ' on seeded values'}: {tensor} {found.mismatch}"
                return Comparison(subject, "differs", summary, found.error, found.tolerance, tensor)
        if isinstance(gap, Swamped):
            self.swamped.add(step)
        if gap:
            return unchecked(subject, str(gap))
        real = [finding for finding in findings if finding.is_real]
        tensor, found, *_ = max(real or findings, key=lambda finding: finding.difference.error or 0)
        summary = agreement(found.error) + ("" if real else ", on seeded values")
        return Comparison(subject, "same", summary, found.error, found.tolerance, tensor)
