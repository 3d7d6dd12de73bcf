"""The choices made when a model is loaded."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import partial
from typing import TYPE_CHECKING, Any

from explorer.errors import ExplorerError
from explorer.ir import Graph, Patch
from explorer.limits import DEFAULT_FOLD_LIMIT, MAX_FOLD_LIMIT
from explorer.ops.onnx.graph_inputs import InputShapes, fix_input_shapes, freeze_inputs
from explorer.ops.onnx.opset import convert_opset, unconvertible_call
from explorer.rewrite.change import Change

if TYPE_CHECKING:
    from explorer.rewrite.legality import Goal
    from explorer.rewrite.timeline import Timeline

Plan = Callable[[Graph], tuple[Patch, str] | None]
"""A change that the user asked for, with a sentence about it; None if the model is that way already."""


@dataclass(frozen=True)
class Options:
    opset: int | None = None
    freeze_inputs: bool = False
    input_shapes: InputShapes = field(default_factory=dict)
    fold_limit: int = DEFAULT_FOLD_LIMIT
    target: Goal | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.fold_limit, int) or not 0 <= self.fold_limit <= MAX_FOLD_LIMIT:
            raise ExplorerError(f"fold_limit is a number of bytes from 0 to 2 GiB, not {self.fold_limit!r}.")

    @property
    def chosen(self) -> dict[str, Any]:
        """Those that differ from their defaults, by name."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value != getattr(Options(), name)}


class Conversions:
    """The source of the steps that options ask for, which come before any pass."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self._plans: dict[str, Plan] = {}
        if options.opset is not None:
            self._plans["convert_opset"] = partial(convert_opset, opset=options.opset)
        if options.freeze_inputs:
            self._plans["freeze_inputs"] = freeze_inputs
        if options.input_shapes:
            self._plans["fix_input_shapes"] = partial(fix_input_shapes, shapes=options.input_shapes)
        # Planned at once, so that a request that cannot be met fails now, and not at some later step.
        waiting = {"convert_opset"} if unconvertible_call(graph, options.opset) else set()
        self._at_start = {name: plan(graph) for name, plan in self._plans.items() if name not in waiting}

    def __call__(self, timeline: Timeline) -> Iterator[list[Change]]:
        settled = timeline.skipped | {step.changes[0].key for step in timeline.steps}
        for name, plan in self._plans.items():
            if (name, "") in settled:
                continue
            if (
                planned := self._at_start[name]
                if name in self._at_start and not timeline.state
                else plan(timeline.graph)
            ):
                yield [Change(name, *planned)]
