"""The choices made when a model is loaded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from explorer.errors import ExplorerError
from explorer.ir import Graph, Patch
from explorer.limits import DEFAULT_FOLD_LIMIT, MAX_FOLD_LIMIT
from explorer.ops.onnx.inputs import fix_input_shapes, freeze_inputs
from explorer.ops.onnx.opset import convert_opset

Conversion = Callable[[Graph], tuple[Patch, str] | None]
"""A change that the user asked for, with a sentence about it; None if the model is that way already."""


@dataclass(frozen=True)
class Options:
    opset: int | None = None
    freeze_inputs: bool = False
    input_shapes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    fold_limit: int = DEFAULT_FOLD_LIMIT

    def __post_init__(self) -> None:
        if not isinstance(self.fold_limit, int) or not 0 <= self.fold_limit <= MAX_FOLD_LIMIT:
            raise ExplorerError(f"fold_limit is a number of bytes from 0 to 2 GiB, not {self.fold_limit!r}.")

    def conversions(self) -> Iterator[tuple[str, Conversion]]:
        """The steps that come before any pass, by name."""
        if self.opset is not None:
            yield "convert_opset", partial(convert_opset, opset=self.opset)
        if self.freeze_inputs:
            yield "freeze_inputs", freeze_inputs
        if self.input_shapes:
            yield "fix_input_shapes", partial(fix_input_shapes, shapes=self.input_shapes)
