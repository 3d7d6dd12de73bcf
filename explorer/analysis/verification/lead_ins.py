"""The real activations of values that steps have made, and that the original model therefore lacks."""

from typing import Any

from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.program import Program, RuntimePool
from explorer.analysis.verification.recent import Recent
from explorer.analysis.verification.subgraph import subgraph
from explorer.ir import INPUT
from explorer.ops.runtime import Arrays

_MEMORY_BUDGET = 128 * 2**20


class LeadIns:
    """In a conversion nearly every value is new. Keeping the latest spares each step a run of all that precedes it."""

    def __init__(self, activations: Activations, pool: RuntimePool) -> None:
        self._activations = activations
        self._pool = pool
        self._kept: Recent[Any] = Recent(_MEMORY_BUDGET)

    def inputs_of(self, claim: Claim) -> Arrays | None:
        """None if they start at the input of a body that came out of a function. Raises `CannotRun`."""
        if (part := claim.lead_in) is None:
            return {}
        if any(value.name not in self._activations.graph.values for value in part.main.inputs):
            return None
        kept = {name: each for name, value in claim.new_values.items() if (each := self._kept.find(value)) is not None}
        if kept:
            part = subgraph(
                part, part.main.outputs, lambda v: None if v.name in kept or v.producer.kind == INPUT else v.producer
            )
        originals = self._activations.get(value.name for value in part.main.inputs if value.name not in kept)
        arrays = Program(part, pool=self._pool).run(kept | originals)
        for name in arrays.keys() & claim.new_values.keys():
            self._kept.keep(claim.new_values[name], arrays[name], getattr(arrays[name], "nbytes", 0))
        return arrays
