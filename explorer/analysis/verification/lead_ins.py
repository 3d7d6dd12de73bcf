"""The real activations of values that steps have made, and that the original model therefore lacks."""

from collections import OrderedDict
from typing import Any

from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.claims import Claim
from explorer.analysis.verification.program import Program
from explorer.analysis.verification.subgraph import subgraph
from explorer.ir import INPUT, Value
from explorer.ops.runtime import Arrays

_MEMORY_BUDGET = 128 * 2**20


class LeadIns:
    """In a conversion nearly every value is new. Keeping the latest spares each step a run of all that precedes it."""

    def __init__(self, activations: Activations) -> None:
        self._activations = activations
        self._kept: OrderedDict[Value, Any] = OrderedDict()
        self._bytes = 0

    def inputs_of(self, claim: Claim) -> Arrays | None:
        """None if they start at the input of a body that came out of a function. Raises `CannotRun`."""
        if (part := claim.lead_in) is None:
            return {}
        if any(value.name not in self._activations.graph.values for value in part.main.inputs):
            return None
        kept = {name: self._kept[value] for name, value in claim.new_values.items() if value in self._kept}
        if kept:
            part = subgraph(
                part, part.main.outputs, lambda v: None if v.name in kept or v.producer.kind == INPUT else v.producer
            )
        originals = self._activations.get(value.name for value in part.main.inputs if value.name not in kept)
        arrays = Program(part).run(kept | originals)
        for name in arrays.keys() & claim.new_values.keys():
            self._keep(claim.new_values[name], arrays[name])
        return arrays

    def _keep(self, value: Value, array: Any) -> None:
        self._bytes += getattr(array, "nbytes", 0) - getattr(self._kept.pop(value, None), "nbytes", 0)
        self._kept[value] = array
        while self._bytes > _MEMORY_BUDGET:
            self._bytes -= getattr(self._kept.popitem(last=False)[1], "nbytes", 0)
