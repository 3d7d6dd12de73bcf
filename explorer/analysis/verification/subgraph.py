"""A private copy of part of a graph. It stays as it is while the graph moves on, so any thread may run it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from explorer.formats.tflite.operators import called_subgraphs
from explorer.ir import ABSENT, CONSTANT, INPUT, OUTPUT, Graph, Node, Scope, Value
from explorer.ir.order import reads

Producer = Callable[[Value], Node | None]
"""The node to copy for a value, or None where the subgraph takes that value as an input."""


def is_stored(value: Value) -> bool:
    return value.producer.kind == CONSTANT or value.producer.tensor is not None


def upstream(results: Iterable[Value], producer: Producer) -> tuple[list[Node], list[Value]]:
    """The nodes behind `results` in an order in which they can run, and the values at which the walk stopped."""
    nodes: list[Node] = []
    inputs: dict[Value, None] = {}
    seen: set[Node] = set()
    path: list[tuple[Node | None, Iterator[Value]]] = [(None, iter(results))]
    while path:
        reader, wanted = path[-1]
        for value in wanted:
            node = producer(value)
            if node is None:
                inputs[value] = None
            elif node not in seen:
                seen.add(node)
                path.append((node, reads(node)))
                break
        else:
            path.pop()
            nodes += [reader] if reader else []
    return nodes, list(inputs)


def subgraph(
    graph: Graph, results: Iterable[Value], producer: Producer, opsets: Mapping[str, int] | None = None
) -> Graph:
    """A graph that gives `results` under their own names. Nodes taken from a body land in its main scope."""
    results = list(dict.fromkeys(results))
    nodes, inputs = upstream(results, producer)
    copier, main = _Copier(), Scope("subgraph")
    for value in inputs:
        copier.add(Node("Input", INPUT, value.name, (), (value,), main, 0, source=value.source), main)
    for node in nodes:
        copier.add(node, main)
    copier.add(Node("Output", OUTPUT, "outputs", tuple(results), (), main, 0), main)
    scopes = [main]
    if graph.format != "onnx":
        copier.place(main, (nodes[-1] if nodes else results[0].producer).scope)
        if any(not node.domain and list(called_subgraphs(node.attributes)) for node in nodes):
            scopes += _other_subgraphs(graph, copier)
    return Graph(
        graph.name, graph.format, scopes, copier.nodes, opsets or graph.opsets, graph.source, graph.destination
    )


def copy_of(part: Graph) -> Graph:
    """Another copy of a subgraph, to alter."""
    return with_further_inputs(part, (), part.main.outputs)


def with_further_inputs(part: Graph, inputs: Collection[Value], results: Iterable[Value]) -> Graph:
    """A copy of what computes `results`, which is given `inputs` as well as the subgraph's own."""
    return subgraph(part, results, lambda v: None if v in inputs or v.producer.kind == INPUT else v.producer)


def _other_subgraphs(graph: Graph, copier: _Copier) -> list[Scope]:
    """TFLite calls subgraphs by number, so all of them come along."""
    separate = _Copier()
    scopes = [separate.scope(scope) for scope in graph.scopes[1:]]
    for copy, scope in zip(scopes, graph.scopes[1:], strict=True):
        separate.place(copy, scope)
    copier.nodes += separate.nodes
    return scopes


class _Copier:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._values = {ABSENT: ABSENT}

    def add(self, node: Node, scope: Scope) -> None:
        bodies = {body: self.scope(body) for body in node.bodies}
        attributes = {key: with_bodies(held, bodies) for key, held in node.attributes.items()} if bodies else None
        inputs, outputs = (tuple([self._value(value) for value in side]) for side in (node.inputs, node.outputs))
        copy = Node(
            *(node.op_type, node.kind, node.name, inputs, outputs, scope, len(self.nodes)),
            *(attributes or node.attributes, node.domain, node.tensor, tuple(bodies.values())),
            *(node.source, node.verbatim),
        )
        self.nodes.append(copy)

    def scope(self, scope: Scope) -> Scope:
        copy = Scope(scope.name, scope.source)
        for node in sorted(scope.nodes, key=Node.position):
            self.add(node, copy)
        return copy

    def place(self, copy: Scope, scope: Scope) -> None:
        """Tell a TFLite scope which tensors of the file its values are."""
        places = scope.source.places
        moved = {new: places[old] for old, new in self._values.items() if old in places}
        copy.source = scope.source._replace(places=moved)

    def _value(self, value: Value) -> Value:
        if value not in self._values:
            self._values[value] = Value(value.name, value.type, value.source)
        return self._values[value]


def with_bodies(attribute: Any, bodies: dict[Scope, Scope]) -> Any:
    if isinstance(attribute, tuple):
        return tuple(with_bodies(each, bodies) for each in attribute)
    return bodies[attribute] if isinstance(attribute, Scope) else attribute
