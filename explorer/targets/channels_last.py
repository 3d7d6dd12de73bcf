"""The steps that turn a converted model's inputs and outputs of rank 4 to NHWC."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from explorer.formats import mixed
from explorer.ir import OUTPUT, Node, Patch, Value
from explorer.rewrite import Builder
from explorer.rewrite.change import Change
from explorer.targets.converters.builder import LiteBuilder

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline


def turns(timeline: Timeline) -> Iterator[list[Change]]:
    """Each adds a TRANSPOSE that undoes the caller's, and which the passes then cancel against the model's own."""
    graph = timeline.graph
    for turn, values in ((_turn_input, graph.main.inputs), (_turn_output, graph.main.outputs)):
        for value in values:
            if value.rank == 4 and value not in mixed.turned(graph):
                change = turn(value, LiteBuilder(Builder(timeline.dialect, value.producer)))
                if change.key not in timeline.skipped:
                    yield [change]


def _turn_input(value: Value, out: LiteBuilder) -> Change:
    given = out.draft.node(mixed.NHWC_INPUT, mixed.NHWC_INPUT, [value], {}, "nhwc").output
    as_before = out.to_nchw(given)
    readers = tuple(value.readers)
    moved = (_between(reader, value, as_before) for reader in readers)
    patch = Patch(readers, (*out.draft.needed_for([as_before if readers else given]), *moved))
    summary = f"The caller now gives {value} with channels last, as {given.type}, and a TRANSPOSE turns it back."
    return Change("turn_input", patch, summary, (value.producer,))


def _turn_output(value: Value, out: LiteBuilder) -> Change:
    producer, as_before = value.producer, Value(out.draft.name(f"{value}_nchw"), value.type)
    as_before.producer = _between(producer, value, as_before)
    if not producer.is_op:
        as_before.producer.name = as_before.name
    given = out.to_nhwc(as_before)
    boundary = out.draft.node(mixed.NHWC_OUTPUT, mixed.NHWC_OUTPUT, [given], {}, "nhwc")
    added = (as_before.producer, *out.draft.nodes[:-1], boundary.rewired(boundary.inputs, (value,)))
    rewired = tuple((use, _between(use, value, as_before)) for use in value.uses if use.kind != OUTPUT)
    summary = f"The caller now gets {value} with channels last, as {given.type}, from a TRANSPOSE."
    return Change("turn_output", Patch((producer,), added, rewired), summary, (producer,))


def _between(node: Node, old: Value, new: Value) -> Node:
    inputs, outputs = (tuple(new if value is old else value for value in side) for side in (node.inputs, node.outputs))
    return node.rewired(inputs, outputs)
