"""The functions that a model defines for itself, and the ops that a call of one stands for."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import onnx
from onnx import AttributeProto, FunctionProto, NodeProto

from explorer.formats.onnx.references import nested_nodes

Key = tuple[str, str, str]
"""A function's domain, name and overload."""


def key_of(message: FunctionProto | NodeProto) -> Key:
    name = message.name if isinstance(message, FunctionProto) else message.op_type
    return message.domain, name, message.overload


class Functions:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._defined = {key_of(function): function for function in model.functions}
        self._ops = {key: [key_of(node) for node in nested_nodes(each.node)] for key, each in self._defined.items()}
        self._sizes = self._expanded_sizes()

    def called_by(self, message: object) -> FunctionProto | None:
        return self._defined.get(key_of(message)) if self._defined and isinstance(message, NodeProto) else None

    def size(self, function: FunctionProto) -> int | None:
        """How many nodes it has with all calls inside it spelled out. None if they never end."""
        return self._sizes.get(key_of(function))

    def reached_from(self, nodes: Sequence[NodeProto]) -> dict[Key, FunctionProto]:
        """The functions that these nodes call, directly or through others."""
        reached: dict[Key, FunctionProto] = {}
        waiting = [key_of(node) for node in nested_nodes(nodes)]
        for key in waiting:
            if key in self._defined and key not in reached:
                reached[key] = self._defined[key]
                waiting += self._ops[key]
        return reached

    def _expanded_sizes(self) -> dict[Key, int]:
        callees_first = TopologicalSorter({key: self._defined.keys() & ops for key, ops in self._ops.items()})
        with suppress(CycleError):  # What does not lead into the cycle is still handed out.
            callees_first.prepare()
        sizes: dict[Key, int] = {}
        while ready := callees_first.get_ready():
            sizes |= {
                key: _node_count(self._defined[key]) + sum(sizes.get(op, 0) for op in self._ops[key]) for key in ready
            }
            callees_first.done(*ready)
        return sizes


def _node_count(function: FunctionProto) -> int:
    """The inputs, initializers and outputs of bodies are nodes too."""
    nodes = list(nested_nodes(function.node))
    bodies = [body for node in nodes for body in _bodies(node)]
    return len(nodes) + sum(
        len(each.input) + len(each.initializer) + len(each.sparse_initializer) + 1 for each in bodies
    )


def _bodies(node: NodeProto) -> list[onnx.GraphProto]:
    return [body for each in node.attribute for body in ([each.g] if each.HasField("g") else each.graphs)]


def instantiated(function: FunctionProto, call: NodeProto, new_name: Callable[[str], str]) -> onnx.GraphProto:
    """The function's body with the call's operands and attributes filled in, and new names for all that it defines.

    Its outputs are those that the call asks for.
    """
    settings = {each.name: each for each in (*function.attribute_proto, *call.attribute)}
    operands = dict.fromkeys(function.input, "") | dict(zip(function.input, call.input, strict=False))
    results = [
        onnx.ValueInfoProto(name=name) for name, asked in zip(function.output, call.output, strict=False) if asked
    ]
    graph = onnx.GraphProto(name=function.name, node=function.node, output=results, value_info=function.value_info)
    _rename(graph, ChainMap(operands), new_name)
    for node in nested_nodes(graph.node):
        _fill_in(node, settings)
    return graph


def _rename(graph: onnx.GraphProto, outer: ChainMap[str, str], new_name: Callable[[str], str]) -> None:
    stored = [*graph.input, *graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)]
    defined = dict.fromkeys([*(each.name for each in stored), *(name for node in graph.node for name in node.output)])
    names = outer.new_child({name: new_name(name) for name in defined if name})

    def renamed(old: Iterable[str]) -> list[str]:
        return [name and names[name] for name in old]

    for each in (*stored, *graph.output):
        each.name = names[each.name]
    for info in graph.value_info:
        info.name = names.get(info.name, "")
    for node in graph.node:
        node.name = new_name(node.name or node.op_type)
        node.input[:], node.output[:] = renamed(node.input), renamed(node.output)
        for body in _bodies(node):
            _rename(body, names, new_name)


def _fill_in(node: NodeProto, settings: dict[str, AttributeProto]) -> None:
    """An attribute that refers to one of the function's, which has no setting, is left out."""
    for attribute in [each for each in node.attribute if each.ref_attr_name]:
        name, setting = attribute.name, settings.get(attribute.ref_attr_name)
        if setting is None:
            node.attribute.remove(attribute)
        else:
            attribute.CopyFrom(setting)
            attribute.name = name
