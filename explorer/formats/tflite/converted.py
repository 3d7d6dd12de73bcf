"""Ops that came from ONNX as a TFLite or Circle model. There is no source file, so every table is new."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from explorer.errors import ModelError
from explorer.formats import mixed
from explorer.formats.tflite import operators, tensors
from explorer.formats.tflite.schema import SCHEMA_VERSION, Schema, Table
from explorer.formats.tflite.versions import converted_version
from explorer.formats.tflite.writer import signature_of
from explorer.ir import ABSENT, Graph, Node, Value, in_order

_SIGNATURE_KEY = b"serving_default"


def converted_model(graph: Graph, schema: Schema) -> Table:
    """The whole graph, whose ops must all be converted, with the ONNX model's inputs and outputs as its signature."""
    main, turned = graph.main, mixed.turned(graph)
    ops = [node for node in in_order(main.nodes) if node.is_op and not mixed.is_boundary(node)]
    inputs, outputs = ([turned.get(value, value) for value in side] for side in (main.inputs, main.outputs))
    model = model_of(ops, inputs, outputs, schema, {new: old.name for old, new in turned.items()})
    (subgraph,) = model["subgraphs"]

    def entries(values: Sequence[Value], indices: Sequence[int]) -> list[Table]:
        named = {value.name.encode(): index for value, index in zip(values, indices, strict=True)}
        return [schema.table("TensorMap", name=name, tensor_index=index) for name, index in named.items()]

    sides = {"inputs": entries(main.inputs, subgraph["inputs"]), "outputs": entries(main.outputs, subgraph["outputs"])}
    signature = schema.table("SignatureDef", signature_key=_SIGNATURE_KEY, **sides)
    return model.changed(signature_defs=[signature], description=b"Converted from ONNX by Rewrite Explorer.")


def model_of(
    ops: Sequence[Node], inputs: Sequence[Value], outputs: Sequence[Value], schema: Schema, names: Mapping[Value, str]
) -> Table:
    """The `ops` are in the order they run. Some values may have other `names` in the file."""
    touched = (value for op in ops for value in op.inputs + op.outputs if value is not ABSENT)
    numbers = {value: number for number, value in enumerate(dict.fromkeys([*inputs, *touched, *outputs]))}
    computed = {value for op in ops for value in op.outputs}.union(inputs)
    buffers, tables = [schema.table("Buffer")], []
    for value in numbers:
        tables.append(tensors.new_tensor(names.get(value, value.name), value.type, schema))
        if value not in computed:
            tables[-1].fields["buffer"] = len(buffers)
            buffers.append(_buffer(value, schema))

    versions: dict[str, int] = {}  # TensorFlow's converter also gives all ops of a type the highest that one needs.
    for op in ops:
        versions[op.op_type] = max(converted_version(signature_of(op)), versions.get(op.op_type, 1))
    code_numbers = {op_type: number for number, op_type in enumerate(versions)}
    calls = [
        schema.table(
            "Operator",
            opcode_index=code_numbers[op.op_type],
            inputs=[numbers.get(value, -1) for value in op.inputs],
            outputs=[numbers[value] for value in op.outputs],
            **operators.options_fields(op.op_type, op.attributes, None, schema),
        )
        for op in ops
    ]
    sides = {"inputs": [numbers[value] for value in inputs], "outputs": [numbers[value] for value in outputs]}
    return schema.table(
        "Model",
        version=SCHEMA_VERSION if schema.format == "tflite" else None,
        operator_codes=[operators.new_code(op_type, version, schema) for op_type, version in versions.items()],
        subgraphs=[schema.table("SubGraph", name=b"main", tensors=tables, operators=calls, **sides)],
        buffers=buffers,
    )


def _buffer(value: Value, schema: Schema) -> Table:
    if not value.is_constant or not tensors.is_storable(value.dtype, schema):
        raise ModelError(f"{value!r} is no constant that a {schema.format} file can hold.")
    return tensors.buffer_of(value.tensor, schema)
