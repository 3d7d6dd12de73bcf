"""What must be true of a graph after every patch. `conftest.py` asserts it throughout the tests."""

from contextlib import contextmanager
from graphlib import TopologicalSorter
from itertools import islice
from unittest import mock

from explorer.ir import ABSENT, OUTPUT, Graph

MOST_CHECKED_WHOLE = 40
"""A graph with more values is checked near the patch, so that the cost follows the patch."""


@contextmanager
def checking_every_patch():
    apply, revert = Graph.apply, Graph.revert

    def checked_apply(graph, patch):
        apply(graph, patch)
        assert_sound_after(graph, patch)

    def checked_revert(graph, patch):
        revert(graph, patch)
        assert_sound_after(graph, patch.inverse())

    with mock.patch.multiple(Graph, apply=checked_apply, revert=checked_revert):
        yield


def assert_sound(graph):
    nodes = list(graph.walk())
    assert len(nodes) == len(set(nodes)), "A body has two owners"
    assert set(nodes) == {node for group in graph.by_kind.values() for node in group}, "by_kind is out of date"
    assert set(graph.ops.values()) == {node for node in nodes if node.is_op}, "ops is out of date"
    assert set(graph.values.values()) == {value for node in nodes for value in _given(node.outputs)}
    _assert_sound_nodes(graph, nodes)


def assert_sound_after(graph, patch):
    for node in (*patch.removed, *(before for before, _ in patch.rewired)):
        _assert_gone(graph, node)
    if len(graph.values) <= MOST_CHECKED_WHOLE:
        assert_sound(graph)
    else:
        _assert_sound_nodes(graph, [*patch.added, *(after for _, after in patch.rewired)])


def _assert_gone(graph, node):
    assert node not in graph, f"{node} is still in its scope"
    assert node not in graph.by_kind[node.kind], f"{node} is still indexed by kind"
    assert graph.ops.get(node.name) is not node, f"{node} is still indexed by name"
    assert not any(node in value.uses for value in node.inputs), f"{node} still counts as a reader"
    for value in _given(node.outputs):
        if value.producer is node:
            assert not value.uses, f"{value} is gone, and {list(islice(value.uses, 3))} read it"
            assert graph.values.get(value.name) is not value, f"{value} is still indexed"
    for body in node.bodies:
        assert body.owner in graph or not body.nodes, f"The body of {node} outlives it"


def _assert_sound_nodes(graph, nodes):
    for node in nodes:
        assert node in graph, f"{node} is not in its scope"
        assert node in graph.by_kind[node.kind], f"{node} is not indexed by kind"
        assert not node.is_op or graph.ops.get(node.name) is node, f"The name of {node} is not its own"
        assert (node.kind == OUTPUT) == (node in node.scope.sinks)
        owner = node.scope.owner
        assert owner in graph if owner else node.scope in graph.scopes, f"{node} is in a scope that is gone"
        assert not (owner and node.is_op) or node.order <= owner.order, f"{node} comes after its owner"
        assert all(body.owner is node for body in node.bodies), f"{node} does not own its bodies"
        for value in _given(node.inputs):
            _assert_edge(graph, value, node)
        for value in _given(node.outputs):
            assert value.producer is node, f"{value} has two producers"
            assert graph.values.get(value.name) is value, f"The name of {value} is not its own"
            for use in value.uses:
                assert use in graph, f"{use} is gone, and counts as a reader of {value}"
                assert value in use.inputs, f"{use} does not read {value}"
                _assert_edge(graph, value, use)
    _assert_acyclic(nodes)


def _assert_edge(graph, value, reader):
    producer = value.producer
    assert reader in value.uses, f"{reader} does not count as a reader of {value}"
    assert producer in graph, f"{reader} reads {value}, which nothing gives"
    assert producer.scope is reader.scope or producer.scope in reader.scope.enclosing(), f"{reader} cannot see {value}"
    if producer.is_op and reader.is_op:
        assert producer.order <= reader.order, f"{reader} comes before {producer}, which it reads"


def _assert_acyclic(nodes):
    """As the order never decreases, a cycle can only run through nodes that share one place in it."""
    ties, waiting = {}, [node for node in nodes if node.is_op]
    while waiting:
        node = waiting.pop()
        if node not in ties:
            needed = [value.producer for value in node.inputs] + [n for body in node.bodies for n in body.nodes]
            ties[node] = [each for each in needed if each.order == node.order or each.kind == OUTPUT]
            waiting += ties[node]
    if any(ties.values()):
        TopologicalSorter(ties).prepare()


def _given(values):
    return [value for value in values if value is not ABSENT]
