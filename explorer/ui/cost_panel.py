"""Answers the view's questions about costs and times."""

from explorer.analysis.cost import CostMeter, meter_of
from explorer.analysis.timing import profile
from explorer.ops.runtime import Arrays
from explorer.render.cards.costs import cost_card, profile_card
from explorer.render.markup import Html
from explorer.render.messages import Again, CostData, CostPlot, Timed
from explorer.render.quantities import change_text
from explorer.rewrite.timeline import Timeline
from explorer.ui.replies import answers

_SLICE_SECONDS = 0.025
_SECONDS_FOR_A_STEP_ON_THE_WAY = 2e-4
"""The graph travels from the cursor and back for each slice, so a long timeline earns longer ones."""


class CostPanel:
    def __init__(self, timeline: Timeline, feeds: Arrays | None) -> None:
        self._timeline = timeline
        self._feeds = feeds

    @answers
    def plot(self) -> CostPlot | Again:
        return self.whole_plot() if self._has_caught_up() else {"again": 0}

    @answers
    def cost(self, has_card: bool = False) -> CostData | Again:
        if not self._has_caught_up():
            return {"again": 0}
        return {"change": self.change(), "card": self.card() if has_card else None}

    @answers
    def profile(self) -> Timed:
        return {"card": profile_card(profile(self._timeline, self._feeds)), "position": self._timeline.position}

    def whole_plot(self) -> CostPlot:
        changes = self._meter.changes_up_to(self._timeline.step_at(len(self._timeline.steps)))
        return {
            "bytes": [(each.step.number, each.bytes_moved) for each in changes if each.bytes_moved],
            "macs": [(each.step.number, each.macs) for each in changes if each.macs],
            "parameters": [(each.step.number, each.parameters) for each in changes if each.parameters],
        }

    def change(self) -> str:
        step = self._timeline.state
        return change_text(self._meter.change(step)) if step else ""

    def card(self) -> Html:
        """The steps that matter include those beyond the cursor."""
        timeline, meter = self._timeline, self._meter
        return cost_card(meter.cost(timeline.state), meter.changes_up_to(timeline.step_at(len(timeline.steps))))

    @property
    def _meter(self) -> CostMeter:
        return meter_of(self._timeline, self._feeds)

    def _has_caught_up(self) -> bool:
        return self._meter.catch_up(_SLICE_SECONDS + len(self._timeline.steps) * _SECONDS_FOR_A_STEP_ON_THE_WAY)
