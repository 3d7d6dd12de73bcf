"""The model as its file has it, and inputs on which it runs."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from explorer.analysis.verification.activation_cache import Activations
from explorer.analysis.verification.feeds import chosen_size, guessed_feeds, opposite
from explorer.analysis.verification.lead_ins import LeadIns
from explorer.analysis.verification.program import CannotRun, Program, RuntimePool, SavedModel, Undefined, input_screen
from explorer.analysis.verification.recent import Recent
from explorer.errors import ExplorerError
from explorer.formats.dispatch import reread
from explorer.ir import Graph, Shape, Value
from explorer.ops import dialect_of
from explorer.ops.propagation import infer_all
from explorer.ops.runtime import Arrays
from explorer.rewrite.timeline import Timeline
from explorer.wording import printable

_MOST_POOLED = 512
_BYTES_OF_PROGRAMS = 96 * 2**20
_SHORT = 256
_LARGEST_GUESSED = 2**26
"""The most elements in one activation, on inputs whose lengths we chose."""


class Original:
    """It reads the file's contents afresh, so it shares nothing with the graph that moves along the timeline."""

    def __init__(self, timeline: Timeline, feeds: Arrays | None) -> None:
        self._moving = timeline.graph
        self._steps = timeline.steps
        self._shapes = timeline.options.input_shapes
        self.given_feeds = feeds
        self.pool: RuntimePool = Recent(_MOST_POOLED)
        self._programs: Recent[Program] = Recent(_BYTES_OF_PROGRAMS)
        self._lead_ins: dict[Activations, LeadIns] = {}
        self._whole_run: list[Any] | CannotRun | None = None

    @cached_property
    def graph(self) -> Graph:
        graph = reread(self._moving)
        infer_all(dialect_of(graph))
        return graph

    @cached_property
    def activations(self) -> Activations | None:
        """On the user's inputs, or else the first guess that the model takes. None if its inputs are too large."""
        return self.on_guessed_feeds() if self.given_feeds is None else self._on(self.given_feeds)

    @cached_property
    def other_activations(self) -> list[Activations]:
        """On the same inputs with their signs and flags turned round, and on guesses of other lengths."""
        if self.activations is None:
            return []
        others = [opposite(self.activations.feeds), *itertools.islice(self.feeds_of_other_lengths(), 2)]
        return [self._on(each) for each in others]

    def whole_run(self, model: SavedModel | None = None) -> list[Any] | CannotRun:
        """The outputs of the model in one piece, on the inputs of `activations`. A `model` must not have run yet."""
        assert self.activations
        if self._whole_run is None:
            self._whole_run = (model or SavedModel(self.graph)).attempt(self.activations.feeds)
        return self._whole_run

    def lead_ins(self, activations: Activations) -> LeadIns:
        return self._lead_ins.setdefault(activations, LeadIns(activations, self.pool))

    def feeds_of_other_lengths(self) -> Iterator[Arrays]:
        own = _shapes(self.activations.feeds) if self.activations else None
        model = SavedModel(self.graph)
        for feeds in (each for each in self._guesses([]) if _shapes(each) != own):
            if self.activations:
                self.whole_run(model)  # While it is loaded anyway, and before a run can leave a state behind.
            if not isinstance(model.attempt(feeds), CannotRun):
                yield feeds

    def require_fitting_feeds(self) -> None:
        """If it runs on no other inputs either, the fault may be the runtime's, and steps can still be checked."""
        fault = self.given_feeds is not None and self.activations and self.fault(self.activations)
        if fault and (guessed := self.on_guessed_feeds()) and not self.fault(guessed):
            raise ExplorerError(printable(f"The original model does not run on these inputs. {fault}"))

    def on_guessed_feeds(self) -> Activations | None:
        first = screen = None
        complaints: list[str] = []
        for feeds in self._guesses(complaints):
            activations = self._on(feeds)
            fault = (screen and screen(feeds)) or self.fault(activations)
            if not fault:
                return activations
            complaints.append(str(fault))
            first, screen = first or activations, screen or input_screen(self.graph)
        return first

    def fault(self, activations: Activations) -> CannotRun | None:
        """What keeps the model from running on these inputs, if others might do."""
        names = [value.name for value in self.graph.main.outputs]
        with suppress(CannotRun):
            activations.get(names)
            return None
        for name in names:
            try:
                activations[name]
            except CannotRun as failure:
                if isinstance(failure, Undefined):
                    return failure
                if not failure.is_unsupported:
                    # Ops that share a state, such as TFLite's variables, run only in one piece.
                    return failure if isinstance(SavedModel(self.graph).attempt(activations.feeds), CannotRun) else None
        return None

    def _on(self, feeds: Arrays) -> Activations:
        return Activations(self.graph, feeds, programs=self._programs, unlikely=self._fused_away)

    @cached_property
    def _fused_away(self) -> set[str]:
        """Activations that the steps so far remove and never start from. They cost more to fetch than to compute."""
        inner: set[Value] = set()
        outer: set[Value] = set()
        for patch in (patch for step in self._steps for patch in step.patches):
            results = {value for node in patch.removed if node.is_op for value in node.outputs}
            inner |= results.difference(*(node.outputs for node in patch.added))
            outer |= {value for node in patch.removed for value in node.inputs} - results
        return {value.name for value in inner - outer if value.dtype == np.float32}

    def _guesses(self, complaints: Sequence[str]) -> Iterator[Arrays]:
        doubtful = []
        for feeds in guessed_feeds(self.graph, self._shapes, complaints):
            shapes = self._activation_shapes(feeds)
            if any(math.prod(dim for dim in shape if isinstance(dim, int)) > _LARGEST_GUESSED for shape in shapes):
                continue
            if any(map(_squares_a_length, shapes)):
                doubtful.append(feeds)
            else:
                yield feeds
        yield from doubtful

    def _activation_shapes(self, feeds: Arrays) -> list[Shape]:
        """Attention grows with the square of a length, so a long guess is first tried on the shapes alone."""
        inputs = [value for value in self.graph.main.inputs if value.name in feeds and not value.type.opaque]
        if all(chosen_size(value, feeds[value.name].shape) <= _SHORT for value in inputs):
            return []
        graph = reread(self._moving)
        for value in inputs:
            graph.values[value.name].type = value.type._replace(shape=feeds[value.name].shape)
        infer_all(dialect_of(graph))
        return [value.shape or () for node in graph.ops.values() for value in node.outputs if not value.is_constant]


def _squares_a_length(shape: Shape) -> bool:
    unknown = [dim for dim in shape if isinstance(dim, str)]
    return len(set(unknown)) < len(unknown)


def _shapes(feeds: Arrays) -> list[object]:
    return [getattr(each, "shape", None) for each in feeds.values()]
