"""A TFLite or Circle model as a graph. Every node and value keeps the table that it came from."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from explorer.errors import ModelError
from explorer.formats.names import UniqueNames
from explorer.formats.tflite import operators, tensors
from explorer.formats.tflite.container import Appendix
from explorer.formats.tflite.schema import Schema, Table
from explorer.ir import ABSENT, CONSTANT, INPUT, OUTPUT, Graph, Node, Scope, Tensor, Value, topological
from explorer.ir.node import NO_ATTRIBUTES
from explorer.limits import MAX_NODES

VARIABLE = "Variable"
"""The `op_type` of a tensor that ops change in place. Like a constant that we cannot read, it has no `tensor`."""

_Item = TypeVar("_Item")


class LiteSource(NamedTuple):
    model: Table
    appendix: Appendix

    @property
    def schema(self) -> Schema:
        return self.model.layout.schema


class Subgraph(NamedTuple):
    """The source of a scope. `places` has the index of each value's tensor, and `sinks` those that must stay."""

    table: Table
    places: dict[Value, int]
    sinks: list[int]


def read_model(model: Table, appendix: Appendix, name: str) -> Graph:
    if not model["subgraphs"]:
        raise ModelError("It holds no subgraph, so it is corrupt or was not exported in full.")
    if sum(len(table["operators"]) for table in model["subgraphs"]) > MAX_NODES:
        raise ModelError(f"It has more than {MAX_NODES:,} operators, which is the limit.")
    for index in (*_indices(model["metadata_buffer"]), *(entry["buffer"] for entry in model["metadata"])):
        _pick(model["buffers"], index, "Its metadata", "buffer")
    for signature in model["signature_defs"]:
        table = _pick(model["subgraphs"], signature["subgraph_index"], "A signature", "subgraph")
        for entry in (*signature["inputs"], *signature["outputs"]):
            _pick(table["tensors"], entry["tensor_index"], "A signature", "tensor")
    reader = _Reader(model)
    scopes = [reader.read_scope(number) for number in range(len(model["subgraphs"]))]
    source = LiteSource(model, appendix)
    return Graph(name, source.schema.format, scopes, list(_numbered(scopes)), {}, source)


def _numbered(scopes: list[Scope]) -> Iterator[Node]:
    numbers = itertools.count()
    for scope in scopes:
        for node in topological(list(scope.nodes)):
            node.order = next(numbers)
            yield node


def _pick(items: Sequence[_Item], index: int, user: str, noun: str) -> _Item:
    if not 0 <= index < len(items):
        raise ModelError(f"{user} refers to {noun} {index}, which is out of range: there are {len(items):,}.")
    return items[index]


def _indices(vector: np.ndarray) -> list[int]:
    if len(vector) > MAX_NODES:
        raise ModelError(f"It has a list of more than {MAX_NODES:,} indices, which is the limit.")
    return vector.tolist()


class _Reader:
    def __init__(self, model: Table) -> None:
        self._model = model
        self._buffers = model["buffers"] or [model.layout.schema.table("Buffer")]
        self._op_types = [operators.op_type_of(code) for code in model["operator_codes"]]
        self._marks_ranks = tensors.marks_ranks(model)
        self._names = UniqueNames(
            tensors.tensor_name(tensor) for table in model["subgraphs"] for tensor in table["tensors"]
        )

    def read_scope(self, number: int) -> Scope:
        table = self._model["subgraphs"][number]
        scope = Scope((table["name"] or b"").decode(errors="backslashreplace") or f"subgraph {number}")
        title = f"Subgraph {number}"
        values = [self._read_value(tensor, index, table) for index, tensor in enumerate(table["tensors"])]
        is_entry = not number or any(each["subgraph_index"] == number for each in self._model["signature_defs"])
        for index in dict.fromkeys(_indices(table["inputs"])):
            value = _pick(values, index, f"{title}'s list of inputs", "tensor")
            is_unranked = self._marks_ranks or len(value.source["shape_signature"])
            if value.shape is None and is_entry and not is_unranked:
                value.type = value.type._replace(shape=())
            _add(Node("Input", INPUT, value.name, (), (value,), scope, 0, source=value.source, verbatim=True))

        prefix = f"op{number}." if number else "op"
        ops = [self._read_op(each, f"{prefix}{index}", values, scope) for index, each in enumerate(table["operators"])]
        sinks = _indices(table["outputs"])
        sinks += sorted(set(self._signature_outputs(number)) - set(sinks))
        results = tuple(_pick(values, index, f"{title}'s list of outputs", "tensor") for index in sinks)
        read = {value for op in ops for value in op.inputs}.union(results)
        made = {value for op in ops for value in op.outputs}
        seen_by_builtins = {value for op in ops if not op.domain for value in op.inputs}.union(results)
        aside = {index for tensor in table["tensors"] for index in tensors.scale_tensors(tensor).values()}
        for index, value in enumerate(values):
            if value not in made and not hasattr(value, "producer") and (value in read or index not in aside):
                self._read_stored(value, scope, is_read=value in read, is_scratch=value not in seen_by_builtins)
        for op in ops:
            _add(op)
            _see_through_half_precision(op)
        _add(Node("Output", OUTPUT, "outputs", results, (), scope, 0))
        places = {value: index for index, value in enumerate(values) if hasattr(value, "producer")}
        scope.source = Subgraph(table, places, sinks)
        return scope

    def _signature_outputs(self, number: int) -> Iterable[int]:
        for signature in self._model["signature_defs"]:
            if signature["subgraph_index"] == number:
                yield from (entry["tensor_index"] for entry in signature["outputs"])

    def _read_value(self, tensor: Table, index: int, subgraph: Table) -> Value:
        name = tensors.tensor_name(tensor)
        value = Value(self._names.claim(name or f"tensor{index}"), source=tensor)
        tensors.require_sane_rank(tensor)
        _pick(self._buffers, tensor["buffer"], f"The tensor {value}", "buffer")
        for other in tensors.scale_tensors(tensor).values():
            _pick(subgraph["tensors"], other, f"The quantisation of {value}", "tensor")
        value.type = tensors.read_type(tensor).with_symbols(value.serial)
        return value

    def _read_stored(self, value: Value, scope: Scope, *, is_read: bool, is_scratch: bool) -> None:
        """Add the node of a tensor that no op makes. One that is neither read nor filled stays out of the graph.

        A custom op may take a tensor without data as room to work in, as those for the Ethos-U do.
        """
        table = value.source
        buffer, tensor = self._buffers[table["buffer"]], None
        is_filled = len(buffer["data"]) or table["sparsity"] or table.fields.get("external_buffer")
        if not is_filled and not is_read:
            return
        is_variable = table["is_variable"] or tensors.type_name(table) in ("RESOURCE", "VARIANT")
        is_undefined = not (is_filled or is_variable or 0 in table["shape"])
        if is_undefined and is_scratch:
            form: Mapping[str, str] = {"form": "scratch memory"}
            _add(Node(VARIABLE, CONSTANT, value.name, (), (value,), scope, 0, form, "", None, (), table, True))
            return
        if is_undefined:
            raise ModelError(f"The tensor {value} is undefined: no input or operator gives it, and it has no data.")
        if not is_variable and tensors.is_plain(table):
            tensor = tensors.read_tensor(table, buffer)
            if value.type.shape != tensor.shape:
                value.type = value.type._replace(shape=tensor.shape)
        op_type = VARIABLE if is_variable else "Constant"
        form = NO_ATTRIBUTES if tensor else {"form": "a variable" if is_variable else tensors.storage_text(table)}
        _add(Node(op_type, CONSTANT, value.name, (), (value,), scope, 0, form, "", tensor, (), table, True))

    def _read_op(self, table: Table, name: str, values: list[Value], scope: Scope) -> Node:
        op_type, domain = _pick(self._op_types, table["opcode_index"], f"Operator {name}", "operator code")
        name = self._names.claim(name)
        title = f"{op_type} {name}"
        inputs, outputs, _ = (
            [ABSENT if index == -1 else _pick(values, index, title, "tensor") for index in _indices(table[field])]
            for field in ("inputs", "outputs", "intermediates")
        )
        while inputs and inputs[-1] is ABSENT:
            inputs.pop()
        attributes = operators.read_attributes(table, op_type, domain)
        for index in () if domain else operators.called_subgraphs(attributes):
            _pick(self._model["subgraphs"], index, title, "subgraph")
        kind = operators.kind_of(op_type, domain)
        return Node(
            *(op_type, kind, name, tuple(inputs), tuple(outputs) or (ABSENT,), scope, 0, attributes, domain),
            source=table,
            verbatim=True,
        )


def _add(node: Node) -> None:
    node.scope.nodes[node] = None
    for value in node.outputs:
        if value is not ABSENT:
            if hasattr(value, "producer"):
                raise ModelError(f"The tensor {value} is given twice, by {value.producer} and by {node}.")
            value.producer = node


def _see_through_half_precision(op: Node) -> None:
    """A float16 constant behind DEQUANTIZE is how the file stores a float32 constant."""
    if op.kind != "DEQUANTIZE" or len(op.inputs) != 1 or len(op.outputs) != 1 or op.output.dtype != np.float32:
        return
    stored = op.inputs[0].producer.tensor if hasattr(op.inputs[0], "producer") else None
    if stored and stored.dtype == np.float16:
        op.tensor = widened(stored)


def widened(half: Tensor) -> Tensor:
    tensor = Tensor(np.dtype(np.float32), half.shape, lambda: half.array.astype(np.float32))
    tensor.derivation = half.derivation
    return tensor
