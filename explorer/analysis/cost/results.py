"""What `cost()` gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from explorer.display import Displayable, Listing
from explorer.rewrite.step import Step

if TYPE_CHECKING:
    from explorer.analysis.cost.meter import CostMeter


@dataclass(frozen=True, repr=False)
class CostChange(Displayable):
    """What one step adds, so a saving is negative."""

    step: Step
    macs: int
    parameters: int
    bytes_moved: int
    is_complete: bool
    """False if a match takes or makes an op that cannot be counted. Only its parameters are included then."""


@dataclass(frozen=True, repr=False)
class Cost(Displayable):
    """For one run of the model. The ops in `uncounted` add nothing, so each figure is then a lower bound."""

    macs: int
    parameters: int
    bytes_moved: int
    peak_activation_bytes: int
    uncounted: dict[str, str]
    """The cause, by the name of the op."""
    assumed_shapes: dict[str, tuple[int, ...]]
    """What was taken for each input that has open lengths."""
    meter: CostMeter = field(compare=False)
    state: Step | None = field(compare=False)

    @property
    def steps(self) -> Listing[CostChange]:
        """The change by each step that led here."""
        return Listing(self.meter.changes_up_to(self.state))
