"""What `profile()` gives. Times are seconds for one run of the model."""

from dataclasses import dataclass
from typing import Literal

from explorer.display import Displayable, Listing
from explorer.rewrite.step import Step


@dataclass(frozen=True, repr=False)
class Timing(Displayable):
    before: float
    after: float
    noise: float
    """The largest difference between the two that chance would explain."""

    @property
    def status(self) -> Literal["faster", "slower", "within noise"]:
        if abs(self.after - self.before) <= self.noise:
            return "within noise"
        return "faster" if self.after < self.before else "slower"


@dataclass(frozen=True, repr=False)
class PassTiming(Timing):
    """Steps that one pass takes in a row. A pass that has several turns has a row for each."""

    pass_name: str
    steps: Listing[Step]


@dataclass(frozen=True, repr=False)
class Profile(Timing):
    """With the runtime's own optimisations on, as users run it. `unoptimized` has the same with them off."""

    passes: Listing[PassTiming]
    runtime: str
    notes: tuple[str, ...]
    unoptimized: "Profile | None" = None
