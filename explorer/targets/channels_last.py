"""The steps that turn a converted model's inputs and outputs of rank 4 to NHWC."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from explorer.formats import mixed
from explorer.ir import OUTPUT, Node, Patch, Value
from explorer.ir.node import Lineage
from explorer.rewrite import Builder
from explorer.rewrite.change import Change

if TYPE_CHECKING:
    from explorer.rewrite.timeline import Timeline

TURNS = ("turn_input", "turn_output")
"""The names of these steps."""


def turns(timeline: Timeline) -> Iterator[list[Change]]:
    """Each adds a Transpose that undoes the caller's, and which the passes then cancel against the model's own."""
    graph = timeline.graph
    for turn, values in ((_turn_input, graph.main.inputs), (_turn_output, graph.main.outputs)):
        for value in values:
            if value.rank == 4 and value not in mixed.turned(graph) and not mixed.has_default(value):
                change = turn(value, Builder(timeline.dialect, value.producer))
                if change.key not in timeline.skipped:
                    yield [change]


def _turn_input(value: Value, out: Builder) -> Change:
    given = out.draft.node(mixed.NHWC_INPUT, mixed.NHWC_INPUT, [value], {}, "nhwc").output
    as_before = out.op("Transpose", given, perm=mixed.TO_NCHW, name="to_nchw")
    readers = tuple(value.readers)
    made = _made_by("turn_input", value.producer, out.draft.needed_for([as_before if readers else given]))
    patch = Patch(readers, (*made, *(_between(reader, value, as_before) for reader in readers)))
    summary = f"The caller now gives {value} with channels last, as {given.type}, and a Transpose turns it back."
    return Change("turn_input", patch, summary, (value.producer,))


def _turn_output(value: Value, out: Builder) -> Change:
    """The output keeps its name and its numbers, so the op that gave it gets another result."""
    producer, as_before = value.producer, Value(out.draft.name(f"{value}_nchw"), value.type)
    as_before.producer = _between(producer, value, as_before)
    if not producer.is_op:
        as_before.producer.name, as_before.producer.source = as_before.name, None
    given = out.op("Transpose", as_before, perm=mixed.TO_NHWC, name="to_nhwc")
    boundary = out.draft.node(mixed.NHWC_OUTPUT, mixed.NHWC_OUTPUT, [given], {}, "nhwc")
    made = _made_by("turn_output", producer, [given.producer, boundary.rewired(boundary.inputs, (value,))])
    rewired = tuple((use, _between(use, value, as_before)) for use in value.uses if use.kind != OUTPUT)
    summary = f"The caller now gets {value} with channels last, as {given.type}, from a Transpose."
    return Change("turn_output", Patch((producer,), (as_before.producer, *made), rewired), summary, (producer,))


def _made_by(origin: str, parent: Node, nodes: Sequence[Node]) -> Sequence[Node]:
    for node in nodes:
        node.lineage = Lineage(origin, (parent,), 0)
    return nodes


def _between(node: Node, old: Value, new: Value) -> Node:
    inputs, outputs = (tuple(new if value is old else value for value in side) for side in (node.inputs, node.outputs))
    return node.rewired(inputs, outputs)
