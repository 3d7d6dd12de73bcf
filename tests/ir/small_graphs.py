"""Graphs made from the IR alone, with no format and no op meanings."""

import itertools

from explorer.ir import INPUT, OUTPUT, Graph, Node, Scope, Value

_orders = itertools.count()


def node(kind, name, scope, *inputs, gives=None, **fields):
    made = Node(kind, kind, name, inputs, (gives or Value(f"{name}_out"),), scope, next(_orders), **fields)
    if gives is None:
        made.output.producer = made
    return made


def chain(*kinds):
    """An input and then one op of each kind, named a, b, c and so on."""
    scope = Scope("main")
    nodes = [node(INPUT, "x", scope, gives=Value("x"))]
    for name, kind in zip("abcdef", kinds, strict=False):
        nodes.append(node(kind, name, scope, nodes[-1].output))
    nodes.append(Node(OUTPUT, OUTPUT, "outputs", (nodes[-1].output,), (), scope, next(_orders)))
    return Graph("chain", "test", [scope], nodes, {"": 1}, None)


def snapshot(graph):
    values = {name: (each, each.producer, set(each.uses), each.type) for name, each in graph.values.items()}
    kinds = {kind: set(nodes) for kind, nodes in graph.by_kind.items() if nodes}
    return set(graph.walk()), dict(graph.ops), values, kinds, set(graph.main.sinks), graph.opsets
