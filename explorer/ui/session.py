"""Answers a view's questions about one explorer. Long work comes in slices, which an idle view asks for."""

import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial

from explorer.analysis.verification import StepChecker
from explorer.analysis.why import with_outlook
from explorer.api import Explorer
from explorer.errors import ExplorerError
from explorer.ir import Graph
from explorer.ops.runtime import Arrays
from explorer.render import messages
from explorer.render.cards.pass_cards import pass_card
from explorer.render.diagram import step_diagrams, verdict_diagram
from explorer.render.markup import tag
from explorer.render.messages import Again, Frame, Proof
from explorer.render.numbers import tensor_figure
from explorer.render.view import nodes, stage
from explorer.render.view.matches import marks_of, matches_data, verdict_rows
from explorer.render.view.outline import Outline, file_stem
from explorer.render.view.target import lacking_marks
from explorer.rewrite.options import Options
from explorer.rewrite.step import Step
from explorer.rewrite.verdict import Verdict
from explorer.ui.background import Background
from explorer.ui.cost_panel import CostPanel
from explorer.ui.decisions_panel import DecisionsPanel
from explorer.ui.findings import FindingsPanel
from explorer.ui.graph_panel import GraphPanel
from explorer.ui.numbers_panel import NumbersPanel
from explorer.ui.place import keeping_place
from explorer.ui.replies import answers, explained
from explorer.ui.settings import SettingsPanel
from explorer.ui.target_panel import TargetPanel

_SLICE_SECONDS = 0.025
_AWAITED_SLICE_SECONDS = 0.525
_SECONDS_FOR_A_MATCH_ON_THE_WAY = 1e-4
_MOST_PINS = 8
_PROOF_POLL_MS = 80

_serials = itertools.count(1)


class _Serial:
    """A number that changes whenever its subject does, and that no other subject ever gets."""

    def __init__(self) -> None:
        self._subject: object = None
        self._number = 0

    def of(self, *subject: object) -> int:
        if subject != self._subject:
            self._subject, self._number = subject, next(_serials)
        return self._number


class ViewSession:
    def __init__(self, explorer: Explorer, feeds: Arrays | None = None) -> None:
        self.explorer = explorer
        self.feeds = feeds
        self.rings = 1
        self._timeline = explorer.timeline
        self._outline = Outline(self._timeline)
        self._stamps, self._versions, self._plans = _Serial(), _Serial(), _Serial()
        self._halt = (0, "")
        self._verdicts: dict[str, Verdict] = {}
        self._pins: dict[int, Step | None] = {}
        self._marks: tuple[int, dict[str, str]] = (0, {})
        self._proofs = Background[Proof]()
        self._numbers = NumbersPanel(self._timeline, lambda: self.checker)
        self._checker: tuple[Options, StepChecker] | None = None
        self.costs = CostPanel(self._timeline, feeds)
        findings = FindingsPanel(explorer, lambda: self.checker)
        graph = GraphPanel(self._timeline, self._current_marks)
        target = TargetPanel(self._timeline, lambda: self.stamp, self.register)
        decisions, settings = DecisionsPanel(explorer), SettingsPanel(explorer)
        self.panels = [self.costs, decisions, settings, findings, self._numbers, graph, target]
        """They answer the questions of one part of the view each."""

    @property
    def stamp(self) -> int:
        """Stands for everything that a view shows, so that it can tell when to ask again."""
        timeline = self._timeline
        return self._stamps.of(timeline.state, timeline.rules, timeline.options)

    @answers
    def frame(self, to: int | None = None, rings: int = 1, known: int | None = None, has_step: bool = False) -> Frame:
        """The step at the cursor, after moving it if asked. What the view has already is left out."""
        self.rings, timeline = rings, self._timeline
        if to is not None:
            while to > len(timeline.steps) and not self._is_final:
                self._work(0)
            self.explorer.goto(min(to, len(timeline.steps)))
        frame: Frame = {"stamp": self.stamp, "position": timeline.position}
        if known != self._version:
            frame["outline"] = self.outline()
        elif has_step and to == timeline.position:
            return frame
        try:
            return frame | stage.frame_data(timeline, rings)
        except Exception as error:  # The user must be able to step past it.
            return frame | stage.bare_frame_data(timeline, explained(error))

    @answers
    def preview(self, position: int, rings: int = 1) -> Frame | Again | None:
        """The frame of a step next to the cursor, so that the view can show it the moment a key is pressed."""
        if not 0 < position <= len(self._timeline.steps):
            return None
        step = self._timeline.steps[position - 1]
        has_tensors = bool(step.changes[0].tensors)
        figure = self._numbers.drawn(step) if has_tensors else None
        if has_tensors and figure is None:
            return {"again": 0}
        with self._timeline.visiting(step):
            frame = stage.frame_data(self._timeline, rings)
        return {**frame, "step": {**(frame["step"] or {}), "figure": figure}, "version": self._version}

    @answers
    def work(self, is_awaited: bool = False) -> messages.OutlineData:
        """The graph travels to the last step and back for each slice, so a long way earns a longer slice."""
        way = sum(step.match_count for step in self._timeline.steps[self._timeline.position :])
        seconds = _AWAITED_SLICE_SECONDS if is_awaited else _SLICE_SECONDS
        self._work(seconds + way * _SECONDS_FOR_A_MATCH_ON_THE_WAY)
        return self.outline()

    def outline(self) -> messages.OutlineData:
        return self._outline.data(self._version, self._is_final, self._halted)

    @answers
    def matches(self, most: int = 40) -> messages.Matches | Again:
        survey = self.explorer.cursor.survey
        if not survey.refresh(_SLICE_SECONDS):
            return {"again": 0}
        ready, declined = survey.verdicts("ready"), survey.verdicts("declined", "invalid")
        self._marks = self.stamp, marks_of(ready, declined)
        return matches_data(ready, declined, self.register, most)

    @answers
    def verdict(self, which: str, rings: int = 1) -> messages.VerdictData:
        (verdict,) = with_outlook(self._timeline, [self._registered(which)])
        return stage.verdict_data(which, verdict, rings)

    @answers
    def match(self, match: int, rings: int = 1) -> messages.StepData | None:
        """Another of the matches of the step at the cursor."""
        step = self._timeline.state
        return stage.step_data(step, rings, match) if step and match < step.match_count else None

    @answers
    def proof(self) -> Proof | Again | None:
        def plan(step: Step) -> Callable[[], Proof]:
            check = self.checker.plan(step)
            return lambda: stage.proof_data(check())

        if step := self._timeline.state:
            return self._proofs.answer(step, partial(plan, step)) or {"again": _PROOF_POLL_MS}
        return None

    @answers
    def node(
        self, name: str, is_before: bool = False, down: int | None = None, across: int | None = None
    ) -> messages.NodeData:
        """As it was before the step at the cursor, if that is asked for or the step removed it."""
        timeline, step = self._timeline, self._timeline.state
        is_gone = timeline.graph.find(name) is None
        with timeline.visiting(step.previous if step and (is_gone or is_before) else step) as graph:
            if (node := graph.find(name)) is None:
                return {"absence": "The graph has no such node at this step."}
            data = nodes.node_data(node, timeline.history)
            data["isKept"] = node.name in timeline.kept if node.is_op else None
            constant = nodes.constant_of(node)
            figure = tensor_figure(constant, down, across) if constant else None
        verdicts: list[Verdict] = []
        with suppress(ExplorerError):  # A value that was only renamed has no history of its own.
            verdicts = self.explorer.why(name)
        remark = f"As it was before step {timeline.position}." if is_before else ""
        if is_gone:
            remark = "This step removed it. It is shown as it was."
        return data | {"remark": remark, "figure": figure, "verdicts": verdict_rows(verdicts, self.register)}

    @answers
    def page(self, name: str) -> str:
        if definition := self._outline.known_passes().get(name):
            return pass_card(definition, with_source=True)
        if self._timeline.counterpart:
            return tag("p.note", f"None of our passes makes this change, so “{name}” only says what happened.")
        return tag("p.note", f"{name} is no pass of the pipeline: it was asked for when loading, or applied by hand.")

    @answers
    def export(self, form: str, which: str | None = None, rings: int = 1, match: int = 0) -> messages.Exported:
        step, stem = self._timeline.state, file_stem(self._timeline.graph.name)
        if which:
            verdict = self._registered(which)
            return stage.export_data([verdict_diagram(verdict, rings)], f"{stem}-{verdict.pass_name}", form)
        diagrams = step_diagrams(step, rings, match) if step else [stage.opening_diagram(self._timeline)]
        return stage.export_data(diagrams, f"{stem}-step-{self._timeline.position}", form)

    @answers
    def pin(self) -> messages.Pin:
        """Remember the graph at the cursor, since a cell or another view may move on before it is saved."""
        pin = next(_serials)
        self._pins = dict([*self._pins.items(), (pin, self._timeline.state)][-_MOST_PINS:])
        return {"pin": pin, "position": self._timeline.position}

    def pinned(self, pin: int | None) -> AbstractContextManager[Graph]:
        """That graph, or without a pin the one at the cursor, for the length of a block."""
        if pin is not None and pin not in self._pins:
            raise ExplorerError("That step is no longer kept. Close this window and save again.")
        return self._timeline.visiting(self._timeline.state if pin is None else self._pins[pin])

    @answers
    def apply(self, which: str) -> None:
        self.explorer.apply(self._registered(which))

    @answers
    def skip(self, position: int, which: str | None = None) -> str:
        """After skipping the step in view, the step that now has its number takes its place."""
        subject = self._registered(which) if which else self._timeline.state
        if subject is None or position != self._timeline.position:
            raise ExplorerError("The cursor has moved, so nothing was skipped.")
        self.explorer.skip(subject)
        if isinstance(subject, Step):
            self._work(0)
            self.explorer.goto(min(subject.number, len(self._timeline.steps)))
        if isinstance(subject, Step) and self._timeline.counterpart and not subject.is_by_pass:
            return f"Skipped that step. The rest of {self._timeline.counterpart.name} stays."
        if isinstance(subject, Step) and not subject.is_by_pass:
            return f"Skipped {subject.pass_name}. To take it after all, see Passes."
        return f"Skipped that match of {subject.pass_name}. To take it after all, apply it from Declined."

    @answers
    def switch(self, name: str, is_on: bool) -> None:
        in_use = {each.name for each in self.explorer.passes} - {name} | ({name} if is_on else set())
        self.explorer.passes = [each for key, each in self._outline.known_passes().items() if key in in_use]

    @answers
    def drop(self, name: str) -> None:
        """Work the steps out again from the first that a pass took, which has since been switched off."""
        if first := next((step for step in self._timeline.steps if step.pass_name == name), None):
            with keeping_place(self.explorer):
                self.explorer.cursor.cut(first.number - 1)

    @answers
    def pipeline(self, name: str) -> None:
        self.explorer.passes = name
        self._outline.recolour()

    @property
    def checker(self) -> StepChecker:
        """Its inputs follow the options, which the settings panel may change."""
        options = self._timeline.options
        if self._checker is None or self._checker[0] is not options:
            self._checker = options, StepChecker(self._timeline, self.feeds)
        return self._checker[1]

    def register(self, verdict: Verdict) -> str:
        """An id holds while the stamp does."""
        prefix = f"{self.stamp} "
        if not next(iter(self._verdicts), prefix).startswith(prefix):
            self._verdicts.clear()
        identity = f"{prefix}{verdict.pass_name} {verdict.status} {verdict.node.serial}"
        self._verdicts[identity] = verdict
        return identity

    def _current_marks(self) -> dict[str, str]:
        stamp, marks = self._marks
        return (marks if stamp == self.stamp else {}) | lacking_marks(self._timeline)

    def _registered(self, identity: str) -> Verdict:
        if identity not in self._verdicts or not identity.startswith(f"{self.stamp} "):
            raise ExplorerError("The graph has changed since that match was listed. Choose it again.")
        return self._verdicts[identity]

    def _work(self, seconds: float) -> None:
        try:
            if not self._halted:
                self.explorer.cursor.work_ahead(seconds)
        except ExplorerError as error:
            self._halt = self._plan, str(error)

    @property
    def _plan(self) -> int:
        timeline = self._timeline
        return self._plans.of(timeline.steps[-1:], timeline.rules, timeline.options)

    @property
    def _halted(self) -> str:
        """Why no further step can be worked out, until the steps or the passes change."""
        return self._halt[1] if self._halt[0] == self._plan else ""

    @property
    def _is_final(self) -> bool:
        return self._timeline.is_complete or bool(self._halted)

    @property
    def _version(self) -> int:
        return self._versions.of(self._plan, self._is_final)
