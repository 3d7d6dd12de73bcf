"""The steps of a lossy copy, ranked by the error that each adds."""

from dataclasses import dataclass

from explorer.display import Displayable, Listing
from explorer.rewrite.step import Step


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Loss(Displayable):
    """`error` is the root mean square of what `step` changes in its result, as a share of that of the result.

    The step is run on the first model's activations, so the errors of earlier steps do not count.
    """

    step: Step
    error: float

    @property
    def subject(self) -> str:
        """The op that the step is about: the first one with weights."""
        ops = self.step.removed or self.step.added
        weighted = (node for node in ops if any(value.is_constant and (value.rank or 0) > 1 for value in node.inputs))
        return str(next(weighted, ops[-1]))


def ranked_losses(steps: list[Step]) -> Listing[Loss]:
    losses = (Loss(step, foreign.loss) for step in steps if (foreign := step.changes[0].foreign) and foreign.loss)
    return Listing(sorted(losses, key=lambda each: -each.error))
