"""Calls of a model's own functions, and how one is replaced by the ops that it stands for."""

from onnx import FunctionProto

from explorer.errors import Decline, ModelError
from explorer.formats.onnx.functions import instantiated
from explorer.formats.onnx.lowered import LOWERED_POOL_KIND
from explorer.formats.onnx.reader import imported_opsets, read_function_body, standard_domain
from explorer.formats.onnx.references import nested_nodes
from explorer.formats.onnx.writer import node_message
from explorer.ir import ABSENT, Graph, Node, Value
from explorer.ir.patch import filling_bodies
from explorer.limits import MAX_NODES
from explorer.ops.draft import Draft
from explorer.ops.onnx.schemas import find_schema
from explorer.ops.propagation import infer_afresh

_RUNTIME_DOMAINS = ("com.microsoft", "ai.onnx")


def function_of(graph: Graph, node: Node) -> FunctionProto | None:
    return graph.source.functions.called_by(node.source) if node.domain else None


def standard_ops_behind(graph: Graph, call: Node) -> set[str]:
    functions = graph.source.functions.reached_from([call.source]).values()
    return {node.op_type for each in functions for node in nested_nodes(each.node) if not standard_domain(node.domain)}


def require_inlinable(graph: Graph, call: Node) -> None:
    function = function_of(graph, call)
    assert function is not None
    if call.kind == LOWERED_POOL_KIND or call.domain.startswith(_RUNTIME_DOMAINS):
        reason = f"{call} is an op of {call.domain}, and its function is there only for runtimes that lack its kernel."
        raise Decline(reason, blame=call)
    size = graph.source.functions.size(function)
    if size is None:
        raise Decline(f"The function {function.name} leads to one that calls itself, and so never ends.", blame=call)
    if len(graph.ops) + size > MAX_NODES:
        raise Decline(f"With {call} spelled out, the model would pass the limit of {MAX_NODES:,} nodes.", blame=call)
    if len(call.inputs) > len(function.input) or len(call.outputs) > len(function.output):
        raise Decline(f"{call} has more inputs or outputs than the function {function.name}.", blame=call)
    if call.bodies:
        raise Decline(f"{call} hands a subgraph to its function, which may use it in several places.", blame=call)
    _require_same_opsets(graph, call, function)


def _require_same_opsets(graph: Graph, call: Node, function: FunctionProto) -> None:
    """The file's opsets count, since a conversion keeps only the functions whose ops it leaves as they are."""
    own = {standard_domain(entry.domain): entry.version for entry in function.opset_import}
    outer = imported_opsets(graph.source.model)
    for node in nested_nodes(function.node):
        domain = standard_domain(node.domain)
        if domain not in own or own[domain] == outer[domain] or graph.source.functions.called_by(node):
            continue
        inside, outside = (find_schema(node.op_type, domain, each[domain]) for each in (own, outer))
        if not inside or not outside or inside.since_version != outside.since_version:
            raise Decline(
                f"The function {function.name} uses the {node.op_type} of opset {own[domain]}, which may differ from "
                f"that of the model's opset {outer[domain]}.",
                blame=call,
            )


def expand(draft: Draft, call: Node) -> list[Value | None]:
    graph = draft.dialect.graph
    function = function_of(graph, call)
    assert function is not None
    try:
        message = instantiated(function, node_message(call), lambda name: draft.name(f"{call.name}/{name.lstrip('/')}"))
        nodes, results = read_function_body(message, call, graph.source)
    except KeyError as error:
        raise Decline(f"The function {function.name} uses {error}, which it does not define.", blame=call) from None
    except (ModelError, TypeError, ValueError) as error:
        raise Decline(f"The function {function.name} is malformed. {error}", blame=call) from None
    with filling_bodies(nodes):
        infer_afresh(draft.dialect, (node for node in nodes if node.is_op))
    draft.expand(nodes)
    given = iter(results)
    return [None if value is ABSENT else next(given) for value in call.outputs]
