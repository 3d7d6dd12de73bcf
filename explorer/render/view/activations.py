"""What a step's two sides computed, as a figure."""

from explorer.analysis.verification.results import Sample
from explorer.ir import Derivation, Tensor, Value, ValueType
from explorer.render.messages import Activations
from explorer.render.numbers import tensor_figure
from explorer.rewrite.change import TensorDiff

_ENOUGH_ROWS = 8


def activations_data(sample: Sample | str, down: int | None = None, across: int | None = None) -> Activations:
    """A string says why there is no sample."""
    if isinstance(sample, str):
        return {"absence": sample}
    name, before, after, is_real = sample
    value = Value(name, ValueType(after.dtype, after.shape))
    diff = TensorDiff(value, Tensor.of(after), Derivation("y′ − y", Tensor.of(before)))
    if down is None and after.ndim > 2:  # The first axis is the batch, of which there are one or two.
        down = max(range(1, after.ndim - 1), key=lambda axis: min(after.shape[axis], _ENOUGH_ROWS))
        down = down if after.shape[down] > 1 else None
    source = "what reaches them when the model runs" if is_real else "the same seeded numbers"
    return {"figure": tensor_figure(diff, down, across), "note": f"Both sides, run on {source}."}
