"""The model as its file has it, and inputs on which it runs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from explorer.analysis.verification.activations import Activations
from explorer.analysis.verification.feeds import guessed_feeds
from explorer.analysis.verification.program import Arrays, CannotRun, run_as_saved
from explorer.formats.onnx import reader as onnx_reader
from explorer.ir import Graph
from explorer.ops import dialect_of
from explorer.ops.propagation import infer_all
from explorer.rewrite.timeline import Timeline


class Original:
    """It reads the file's contents afresh, so it shares nothing with the graph that moves along the timeline."""

    def __init__(self, timeline: Timeline, feeds: Arrays | None) -> None:
        self._format, self._name, self._source = timeline.graph.format, timeline.graph.name, timeline.graph.source
        self._shapes = timeline.options.input_shapes
        self.given_feeds = feeds

    @cached_property
    def graph(self) -> Graph:
        source = self._source
        if self._format == "onnx":
            graph = onnx_reader.read_model(source.model, self._name, source.folder)
        else:
            from explorer.formats.tflite.reader import read_model

            graph = read_model(source.model, source.appendix, self._name)
        infer_all(dialect_of(graph))
        return graph

    @cached_property
    def activations(self) -> Activations | None:
        """On the user's inputs, or else the first guess that the model takes. None if its inputs are too large."""
        return self.on_guessed_feeds() if self.given_feeds is None else Activations(self.graph, self.given_feeds)

    def on_guessed_feeds(self) -> Activations | None:
        first = None
        complaints: list[str] = []
        for feeds in guessed_feeds(self.graph, self._shapes, complaints):
            activations = Activations(self.graph, feeds)
            fault = self.fault(activations)
            if not fault:
                return activations
            complaints.append(str(fault))
            first = first or activations
        return first

    def fault(self, activations: Activations) -> CannotRun | None:
        """What keeps the model from running on these inputs, if others might do."""
        for value in self.graph.main.outputs:
            try:
                activations[value.name]
            except CannotRun as failure:
                if not failure.is_unsupported:
                    # Ops that share a state, such as TFLite's variables, run only in one piece.
                    return failure if self.outputs(activations.feeds) is None else None
        return None

    def outputs(self, feeds: Arrays) -> list[Any] | None:
        """From the file in one piece, if the runtime takes that."""
        try:
            return run_as_saved(self.graph, feeds)
        except CannotRun:
            return None

    def real(self, names: Iterable[str]) -> Arrays:
        if self.activations is None:
            raise CannotRun("the model's inputs are too large to make up", is_unsupported=True)
        return self.activations.get(names)
