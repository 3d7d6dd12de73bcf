"""Some nodes of a graph as a TFLite model of their own, which LiteRT can run."""

import io
import struct
from collections.abc import Iterable, Sequence

import numpy as np

from explorer.errors import Decline, ModelError
from explorer.formats.tflite import container, converted, metadata, operators, tensors
from explorer.formats.tflite.schema import SCHEMA_VERSION, Table, schema_of
from explorer.formats.tflite.writer import Assembler, model_table
from explorer.ir import ABSENT, INPUT, Graph, Node, Value, in_order
from explorer.ops import families
from explorer.ops.builder import Builder
from explorer.ops.runtime import RuntimeRefusal
from explorer.ops.tflite import spelling
from explorer.ops.tflite.dialect import LiteDialect

_MEDIAPIPE_OPTIONS = struct.Struct("<3i")
"""MediaPipe keeps the padding (1 for SAME, 2 for VALID) and the strides across and down as a C struct."""


def region_model(graph: Graph, nodes: Iterable[Node], inputs: Sequence[Value], outputs: Sequence[Value]) -> bytes:
    """The model that computes `outputs` from `inputs` with these nodes of one subgraph, as the graph stands now.

    Constants come along, and so do the ops that widen them and the subgraphs that are called.
    """
    if graph.destination:
        ops = _with_their_constants(nodes, inputs, outputs)
        return _packed(converted.model_of(ops, inputs, outputs, schema_of("tflite"), {}), ())
    schema, assembler = graph.source.schema, Assembler(graph)
    ops = _with_their_constants(nodes, inputs, outputs)
    scope = (ops[0] if ops else outputs[0].producer).scope
    tables = {0: assembler.region(scope, _with_meanings(graph, ops), inputs, outputs)}
    for op in ops:  # The list grows by the ops of each subgraph that is called.
        for index in set(() if op.domain else operators.called_subgraphs(op.attributes)) - tables.keys():
            called = graph.scopes[index]
            body = [node for node in in_order(called.nodes) if node.is_op]
            tables[index] = assembler.region(called, _with_meanings(graph, body), called.inputs, called.outputs)
            ops += body
    unused = schema.table("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
    parts, _ = assembler.numbered([tables.get(index, unused) for index in range(max(tables) + 1)])
    return _packed(schema.table("Model", version=SCHEMA_VERSION, **parts), ops)


def saved_model(graph: Graph) -> bytes:
    """The model that `save` writes. Circle, and custom ops that we can spell out, are translated for LiteRT."""
    if graph.destination:
        return _packed(converted.converted_model(graph, schema_of("tflite")), ())
    main = graph.main
    if graph.format == "circle" or any(graph.by_kind.get(kind) for kind in _MEANINGS):
        return region_model(graph, main.nodes, main.inputs, main.outputs)
    model = model_table(graph)
    first, *others = model["subgraphs"]
    outputs = list(first["outputs"])
    signatures = [each for each in model["signature_defs"] if not each["subgraph_index"]]
    old_signatures = [each for each in graph.source.model["signature_defs"] if not each["subgraph_index"]]
    moved = {
        old["tensor_index"]: new["tensor_index"]
        for before, after in zip(old_signatures, signatures, strict=True)
        for old, new in zip(before["outputs"], after["outputs"], strict=True)
    }
    outputs += [moved[index] for index in main.source.sinks[len(outputs) :]]  # Those that only a signature names.
    first = first.changed(inputs=list(dict.fromkeys(first["inputs"])), outputs=outputs)
    return _packed(model.changed(subgraphs=[first, *others]), ())


def _packed(model: Table, ops: Iterable[Node]) -> bytes:
    file = io.BytesIO()
    try:
        subgraphs = [table.changed(tensors=list(map(_for_litert, table["tensors"]))) for table in model["subgraphs"]]
        if model.layout.schema.format == "circle":
            _require_tflite_ops(ops)
        container.pack(model.changed(subgraphs=subgraphs), schema_of("tflite"), file)
    except ModelError as error:
        raise RuntimeRefusal(str(error), is_unsupported=True) from None
    return file.getvalue()


def _with_their_constants(nodes: Iterable[Node], inputs: Sequence[Value], outputs: Sequence[Value]) -> list[Node]:
    ops, given = {node: None for node in nodes if node.is_op}, {ABSENT, *inputs}
    given.update(value for node in ops for value in node.outputs)
    needed = [*outputs, *(value for node in ops for value in node.inputs)]
    for value in needed:
        if value not in given and value.producer.kind == INPUT:
            raise ValueError(f"The region reads the input {value}, which is not among its own")
        if value not in given and value.producer.is_op:
            ops[value.producer] = None
            given.update(value.producer.outputs)
            needed += value.producer.inputs
    return in_order(ops)


def _with_meanings(graph: Graph, ops: Sequence[Node]) -> list[Node]:
    """Custom ops that we know are spelled out in built-in ones, as LiteRT has no kernels for them."""
    spelled: list[Node] = []
    dialect = None
    for op in ops:
        meaning = _MEANINGS.get(op.kind)
        if meaning is None or len(op.outputs) != 1:
            spelled.append(op)
            continue
        dialect = dialect or LiteDialect(graph)
        out = Builder(dialect, op)
        try:
            last = meaning(out, op).producer
        except (Decline, ValueError, struct.error):
            spelled.append(op)
        else:
            spelled += [*(node for node in out.draft.nodes if node.is_op and node is not last)]
            spelled.append(last.rewired(last.inputs, op.outputs))
    return spelled


def _batch_matmul(out: Builder, op: Node) -> Value:
    """Flags become transposes where they can, so that this does not merely repeat the pass that it checks."""
    factors, flags = [], {}
    for value, name, is_set in zip(op.inputs, ("adj_x", "adj_y"), out.draft.dialect.adjoint_flags(op), strict=True):
        rank = value.rank or 0
        flags[name] = is_set and rank < 2
        is_swapped = is_set and rank >= 2
        factors.append(out.op("Transpose", value, perm=(*range(rank - 2), rank - 1, rank - 2)) if is_swapped else value)
    return spelling.add_op(out, "BATCH_MATMUL", factors, flags, "product")


def _transposed_conv(out: Builder, op: Node) -> Value:
    data, weight, bias = op.inputs
    padding, across, down = _MEDIAPIPE_OPTIONS.unpack_from(op.source["custom_options"].tobytes())
    if op.output.type.static_shape is None or padding not in (1, 2):
        raise Decline("The size of the result is open.")
    shape = out.constant(np.array(op.output.shape, np.int32))
    options = {"padding": "SAME" if padding == 1 else "VALID", "stride_w": across, "stride_h": down}
    return spelling.add_op(out, "TRANSPOSE_CONV", [shape, weight, data, bias], options, "conv")


_MEANINGS = dict.fromkeys(families.CUSTOM_BATCH_MATMULS, _batch_matmul)
_MEANINGS["custom.Convolution2DTransposeBias"] = _transposed_conv


def _for_litert(tensor: Table) -> Table:
    """Circle numbers some types differently, and LiteRT's Python side takes only names in UTF-8."""
    numbers, name = schema_of("tflite").numbers("TensorType"), tensors.type_name(tensor)
    if name not in numbers:
        raise ModelError(f"LiteRT has no tensors of {name}.")
    if metadata.LOOKUP in tensor.fields:
        raise ModelError(f"Only TFLite Micro reads compressed tensors such as {tensors.tensor_name(tensor)}.")
    return tensor.changed(type=numbers[name], name=tensors.tensor_name(tensor).encode())


def _require_tflite_ops(ops: Iterable[Node]) -> None:
    for op in ops:
        if not op.domain and op.op_type not in schema_of("tflite").numbers("BuiltinOperator"):
            raise ModelError(f"LiteRT lacks Circle's op {op.op_type}.")
