"""Moves a model to another opset, touching only the nodes whose spelling changes."""

import copy
from dataclasses import replace

import onnx

from explorer.errors import Decline, ExplorerError, ModelError
from explorer.formats.onnx.functions import key_of
from explorer.ir import ABSENT, CONSTANT, Graph, Node, Patch, Value, ValueType, in_order
from explorer.ir.node import Lineage
from explorer.ops.builder import Builder
from explorer.ops.draft import without_trailing_gaps
from explorer.ops.onnx.calls import function_of, require_inlinable, standard_ops_behind
from explorer.ops.onnx.dialect import OnnxDialect
from explorer.ops.onnx.schemas import NEWEST_OPSET, OLDEST_OPSET, find_schema, refused_type
from explorer.ops.onnx.signature import fault
from explorer.ops.onnx.versions.call import Call
from explorer.ops.onnx.versions.moves import IMPLIED
from explorer.ops.onnx.versions.respelling import NEWEST_KNOWN_OPSET, changes, respell
from explorer.wording import counted

_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def convert_opset(graph: Graph, opset: int) -> tuple[Patch, str] | None:
    if graph.format != "onnx":
        raise ExplorerError("Only ONNX models have an opset.")
    if not isinstance(opset, int) or not OLDEST_OPSET <= opset <= NEWEST_OPSET:
        raise ExplorerError(f"The opset has to be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {opset!r}.")
    current = graph.opsets.get("", opset)
    if current == opset:
        return None
    if current > NEWEST_OPSET:
        raise ModelError(f"The model has opset {current}, and the installed onnx package ends at {NEWEST_OPSET}.")
    _require_convertible_calls(graph, opset)
    patch = _Conversion(graph, opset).patch()
    count = counted(sum(node.is_op for node in patch.removed), "node")
    return patch, f"Converted the model from opset {current} to {opset}, which respells {count}."


def unconvertible_call(graph: Graph, opset: int | None) -> tuple[Node, str] | None:
    """A call that has to be inlined before the conversion, with the op in it that differs at `opset`.

    The types inside a function are unknown, so its ops may only gain types and attributes.
    """
    if graph.format != "onnx" or not graph.source.model.functions or not isinstance(opset, int):
        return None
    current = graph.opsets.get("", opset)
    calls = {key_of(node.source): node for node in graph.ops.values() if function_of(graph, node)}
    for call in calls.values() if current != opset else ():
        for kind in sorted(standard_ops_behind(graph, call)):
            old, new = (find_schema(kind, "", version) for version in (current, opset))
            is_same = old and new and old.since_version == new.since_version
            if not is_same and not (old and current < opset and _only_grows(kind, current, opset)):
                return call, kind
    return None


def _require_convertible_calls(graph: Graph, opset: int) -> None:
    if found := unconvertible_call(graph, opset):
        call, kind = found
        cause = "That call has to be inlined first, by inline_function."
        try:
            require_inlinable(graph, call)
        except Decline as decline:
            cause = f"It cannot be inlined either. {decline.reason}"
        raise ModelError(
            f"The model cannot be converted to opset {opset}: the function of {call} uses {kind}, which differs "
            f"there. {cause}"
        )


def _only_grows(kind: str, current: int, opset: int) -> bool:
    return all(
        not (change.rule or (kind, change.version) in IMPLIED or change.version > NEWEST_KNOWN_OPSET)
        and change.after
        and change.before.defaults.items() <= change.after.defaults.items()
        for change in changes(kind, current, opset)
    )


class _Conversion:
    def __init__(self, graph: Graph, opset: int) -> None:
        self._graph = graph
        self._current = graph.opsets[""]
        self._opset = opset
        converted = copy.copy(graph)
        converted.opsets = {**graph.opsets, "": opset}
        self._dialect = OnnxDialect(converted)
        self._names: set[str] = set()
        self._old_types: dict[Value, ValueType] = {}

    def patch(self) -> Patch:
        removed, added = [], []
        try:
            for node in in_order([*self._graph.ops.values(), *self._graph.by_kind[CONSTANT]]):
                nodes = self._respelled(node)
                if nodes:
                    removed.append(node)
                    added += nodes
                if self._current < OLDEST_OPSET and node.is_op:
                    self._learn_types(nodes[-1] if nodes else node)
            retyped = tuple((value, old, value.type) for value, old in self._old_types.items())
        finally:
            for value, old in self._old_types.items():
                value.type = old
        opsets = (self._graph.opsets, self._dialect.graph.opsets)
        return Patch(tuple(removed), tuple(added), retyped=retyped, opsets=opsets)

    def _learn_types(self, node: Node) -> None:
        """Nothing was inferred at so old an opset, and later nodes need their ranks."""
        for value, inferred in zip(node.outputs, self._dialect.infer(node), strict=True):
            if value is not ABSENT:
                self._old_types[value], value.type = value.type, inferred.with_symbols(value.serial)

    def _respelled(self, node: Node) -> list[Node]:
        """The nodes that take the place of `node`, or none if it can stay."""
        if node.domain:
            return []
        try:
            return self._op(node) if node.is_op else self._constant(node)
        except Decline as decline:
            cause = decline.reason
        except (*_MALFORMED, ExplorerError):
            cause = "It is malformed."
        raise ModelError(f"{node} cannot be converted from opset {self._current} to {self._opset}. {cause}")

    def _constant(self, node: Node) -> list[Node]:
        """An initializer holds what the Constant of an older opset cannot."""
        schema, source = find_schema("Constant", "", self._opset), node.source
        if self._opset > self._current or not isinstance(source, onnx.NodeProto) or schema is None:
            return []
        if source.attribute[0].name in schema.defaults and not refused_type(schema, [], [node.output.type]):
            return []
        if node.tensor is None:
            raise Decline(f"At opset {self._opset}, Constant has no attribute {source.attribute[0].name}.")
        return [replace(node, source=None, verbatim=False)]

    def _op(self, node: Node) -> list[Node]:
        old, new = (find_schema(node.op_type, "", opset) for opset in (self._current, self._opset))
        if old is None:
            raise Decline(f"Opset {self._current} has no such op, so what it does is not known.")
        if new and new.since_version == old.since_version:
            return []
        if not changes(node.kind, self._current, self._opset):
            self._require_valid(node)
            return []

        out = Builder(self._dialect, node, self._names)
        call = Call(node.kind, list(node.inputs), dict(node.attributes), node.outputs, self._current, self._opset, out)
        lineage = Lineage("convert_opset", (node,), 0)
        if result := respell(call):
            *parts, last = out.draft.needed_for([result])
            last = replace(last, name=node.name, outputs=node.outputs[:1])
        else:
            inputs = without_trailing_gaps(call.inputs)
            spelling = (call.kind, inputs, call.outputs, call.attributes)
            if spelling == (node.kind, without_trailing_gaps(node.inputs), node.outputs, node.attributes):
                self._require_valid(node)
                return []
            parts, last = out.draft.needed_for(inputs), node.rewired(inputs, call.outputs)
            last.op_type, last.kind, last.attributes = call.kind, call.kind, call.attributes
            self._require_valid(last)
        for part in (*parts, last):
            part.lineage = lineage
        return [*parts, last]

    def _require_valid(self, node: Node) -> None:
        schema = find_schema(node.op_type, "", self._opset)
        assert schema is not None
        flaw = fault(node, schema)
        if not flaw and len(node.outputs) > schema.max_output:
            flaw = f"gives at most {counted(schema.max_output, 'output')}"
        if not flaw and (name := refused_type(schema, [v.type for v in node.inputs], [v.type for v in node.outputs])):
            flaw = f"does not work with {name}"
        if flaw:
            raise Decline(f"At opset {self._opset}, {node.op_type} {flaw}.")
