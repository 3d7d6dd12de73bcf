"""What verification finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from explorer.display import Displayable, Listing
from explorer.rewrite.step import Step

Status = Literal["same", "differs", "not checked"]


@dataclass(frozen=True, slots=True, repr=False)
class Comparison(Displayable):
    """One step or one output, before and after.

    `error` is an absolute difference, `tolerance` what rounding could explain at the same place, and `tensor` the
    name of the tensor that they were measured on. They are None where no numbers were compared.
    """

    subject: str
    status: Status
    summary: str
    error: float | None = None
    tolerance: float | None = None
    tensor: str | None = None


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Verification(Displayable):
    """The graph at the cursor against the original: every output, and every step on its own.

    `step` and `tensor` are the first that diverge. `notes` say how the check was made and what it cannot show,
    and `warnings` name the steps that are exact but harm quantisation.
    """

    status: Status
    summary: str
    step: Step | None
    tensor: str | None
    outputs: Listing[Comparison]
    steps: Listing[Comparison]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether everything was compared and agrees. What could not be checked is never a pass."""
        return self.status == "same"

    def __bool__(self) -> bool:
        return self.ok


class Sample(NamedTuple):
    """One tensor as the two sides of a step compute it, on the model's activations or on seeded values."""

    tensor: str
    before: np.ndarray
    after: np.ndarray
    is_real: bool


def unchecked(subject: str, cause: str) -> Comparison:
    return Comparison(subject, "not checked", f"not checked, because {cause.rstrip('.')}")
