"""Answers the questions of the Numbers tab, whose figures are drawn in another thread."""

from collections.abc import Callable
from functools import partial

from explorer.analysis.verification import StepChecker
from explorer.render.messages import Activations, Again, TensorFigure
from explorer.render.numbers import tensor_figure
from explorer.render.view.activations import activations_data
from explorer.rewrite.step import Step
from explorer.rewrite.timeline import Timeline
from explorer.ui.background import Background
from explorer.ui.replies import answers

_POLL_MS = 60


class NumbersPanel:
    def __init__(self, timeline: Timeline, checker: Callable[[], StepChecker]) -> None:
        self._timeline, self._checker = timeline, checker
        self._figures, self._activations = Background[TensorFigure](), Background[Activations]()

    @answers
    def figure(
        self, index: int = 0, match: int = 0, down: int | None = None, across: int | None = None
    ) -> TensorFigure | Again | None:
        step = self._timeline.state
        if step is None or match >= step.match_count or index >= len(step.changes[match].tensors):
            return None
        return self.drawn(step, index, match, down, across) or {"again": 0}

    @answers
    def activations(
        self, match: int = 0, down: int | None = None, across: int | None = None
    ) -> Activations | Again | None:
        def plan(step: Step) -> Callable[[], Activations]:
            sample = self._checker().plan_sample(step, match)
            return lambda: activations_data(sample(), down, across)

        step = self._timeline.state
        if step is None or match >= step.match_count:
            return None
        return self._activations.answer((step, match, down, across), partial(plan, step)) or {"again": _POLL_MS}

    def drawn(
        self, step: Step, index: int = 0, match: int = 0, down: int | None = None, across: int | None = None
    ) -> TensorFigure | None:
        """None while it is still being drawn."""
        draw = partial(tensor_figure, step.changes[match].tensors[index], down, across)
        return self._figures.answer((step, index, match, down, across), lambda: draw)
