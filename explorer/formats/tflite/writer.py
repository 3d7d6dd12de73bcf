"""A graph as the tables of a TFLite or Circle model. Whatever no step touched is written as it was read."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from explorer.formats.tflite import metadata, operators, tensors
from explorer.formats.tflite.reader import LiteSource, Subgraph
from explorer.formats.tflite.schema import Table
from explorer.formats.tflite.versions import OpSignature, needed_version
from explorer.ir import ABSENT, INPUT, Graph, Node, Scope, Value, in_order


def model_table(graph: Graph) -> Table:
    assembler, model = Assembler(graph), graph.source.model
    parts = [assembler.whole(scope) for scope in graph.scopes]
    entries = metadata.still_true(model) if graph.patches_applied else model["metadata"]
    old_buffers = assembler.buffers
    described = [*(entry["buffer"] for entry in entries), *model["metadata_buffer"].tolist()]
    described += metadata.lookup_buffers(model)
    freed_buffers = {tensor["buffer"] for table in model["subgraphs"] for tensor in table["tensors"]}
    freed_buffers |= {entry["buffer"] for entry in model["metadata"]}
    freed_codes = {op["opcode_index"] for table in model["subgraphs"] for op in table["operators"]}
    result, buffer_numbers = assembler.numbered(
        [table for table, _ in parts],
        kept_buffers=_without(old_buffers, freed_buffers.difference(described)),
        kept_codes=_without(model["operator_codes"], freed_codes),
    )

    def renumbered(signature: Table) -> Table:
        numbers = parts[signature["subgraph_index"]][1]
        sides = {
            side: [entry.changed(tensor_index=numbers[entry["tensor_index"]]) for entry in signature[side]]
            for side in ("inputs", "outputs")
        }
        return _updated(signature, **sides)

    new_index = {index: buffer_numbers[old_buffers[index]] for index in described}
    written = _updated(
        model,
        **result,
        metadata=[entry.changed(buffer=new_index[entry["buffer"]]) for entry in entries],
        metadata_buffer=[new_index[index] for index in model["metadata_buffer"]],
        signature_defs=[renumbered(signature) for signature in model["signature_defs"]],
    )
    if not graph.patches_applied:
        return written
    return metadata.refreshed(written, [moved for _, moved in parts], new_index, list(assembler.chosen_codes))


def _without(tables: Sequence[Table], indices: set[int]) -> list[Table]:
    return [table for index, table in enumerate(tables) if index not in indices]


def _updated(table: Table, **lists: Collection[object]) -> Table:
    """A copy with other lists. One that was left out and is still empty stays out."""
    return table.changed(**{name: items for name, items in lists.items() if len(items) or name in table.fields})


class Assembler:
    """Builds subgraph tables. Until `numbered`, tensors hold their buffer and operators their code, not an index."""

    def __init__(self, graph: Graph) -> None:
        source: LiteSource = graph.source
        self._schema = source.schema
        self._codes: Sequence[Table] = source.model["operator_codes"]
        self._code_for = {(operators.op_type_of(code), code["version"]): code for code in self._codes}
        self.buffers: Sequence[Table] = source.model["buffers"] or [self._schema.table("Buffer")]
        self.chosen_codes: dict[Table, None] = {}
        """Those of the ops that are new, or need a higher version than they had."""
        self._marks_ranks = tensors.marks_ranks(source.model)
        self._is_resized = any(_is_resized(value) for value in graph.main.inputs)

    def whole(self, scope: Scope) -> tuple[Table, dict[int, int]]:
        """A scope's table, and the new index of each tensor that a signature may name."""
        old: Subgraph = scope.source
        values = [value for node in scope.nodes for value in node.outputs if value is not ABSENT]
        ops = [node for node in in_order(scope.nodes) if node.is_op]
        unmodelled = set(range(len(old.table["tensors"]))).difference(old.places.values())
        # The metadata lists compressed tensors, so they stay even where nothing reads them any more.
        unmodelled |= {index for index, tensor in enumerate(old.table["tensors"]) if metadata.LOOKUP in tensor.fields}
        table, moved, numbers = self._subgraph(scope, ops, values, (), unmodelled)
        outputs = [numbers[value] for value in scope.outputs]
        inputs = [moved[index] for index in old.table["inputs"]]
        table = _updated(table, inputs=inputs, outputs=outputs[: len(old.table["outputs"])])
        return table, moved | dict(zip(old.sinks, outputs, strict=True))

    def region(self, scope: Scope, ops: Sequence[Node], inputs: Sequence[Value], outputs: Sequence[Value]) -> Table:
        touched = (value for op in ops for value in op.inputs + op.outputs if value is not ABSENT)
        values = list(dict.fromkeys([*inputs, *touched, *outputs]))
        table, _, numbers = self._subgraph(scope, ops, values, set(inputs), set())
        sides = {"inputs": [numbers[value] for value in inputs], "outputs": [numbers[value] for value in outputs]}
        return table.changed(**sides, operators=list(table["operators"]))

    def numbered(
        self, subgraphs: Sequence[Table], kept_buffers: Iterable[Table] = (), kept_codes: Iterable[Table] = ()
    ) -> tuple[dict[str, list[Table]], dict[Table, int]]:
        """The model's lists of subgraphs, buffers and operator codes, and the index of each buffer."""
        used_buffers = (tensor["buffer"] for table in subgraphs for tensor in table["tensors"])
        buffers = _numbering(self.buffers, [self.buffers[0], *kept_buffers, *used_buffers])
        used_codes = (op["opcode_index"] for table in subgraphs for op in table["operators"])
        codes = _numbering(self._codes, [*kept_codes, *used_codes])
        finished = [
            _updated(
                table,
                tensors=[tensor.changed(buffer=buffers[tensor["buffer"]] or None) for tensor in table["tensors"]],
                operators=[op.changed(opcode_index=codes[op["opcode_index"]] or None) for op in table["operators"]],
            )
            for table in subgraphs
        ]
        return {"subgraphs": finished, "buffers": list(buffers), "operator_codes": list(codes)}, buffers

    def _subgraph(
        self, scope: Scope, ops: Sequence[Node], values: list[Value], fed: Collection[Value], extra: set[int]
    ) -> tuple[Table, dict[int, int], dict[Value, int]]:
        """Old tensors keep their order and new ones follow. Also gives the new index of each old one and value."""
        old: Subgraph = scope.source
        tables = old.table["tensors"]
        value_at = {old.places[value]: value for value in values if value in old.places}
        kept = extra.union(value_at, *(op.source["intermediates"].tolist() for op in ops if op.source)) - {-1}
        kept = kept.union(*(tensors.scale_tensors(tables[index]).values() for index in kept))
        moved = {index: number for number, index in enumerate(sorted(kept))} | {-1: -1}
        fresh = [value for value in values if value not in old.places]
        numbers = {value: moved[index] for index, value in value_at.items()} | {ABSENT: -1}
        numbers |= {value: number for number, value in enumerate(fresh, len(kept))}

        computed = {value for op in ops for value in op.outputs}.union(fed)
        listed = []
        for index in sorted(kept):
            table = _with_moved_scales(tables[index], moved).changed(buffer=self.buffers[tables[index]["buffer"]])
            listed.append(self._old_tensor(value_at[index], table, computed, fed) if index in value_at else table)
        for value in fresh:
            tensor = None if value in computed else value.producer.tensor
            buffer = tensors.buffer_of(tensor, self._schema) if tensor else self._schema.table("Buffer")
            listed.append(tensors.new_tensor(value.name, value.type, self._schema).changed(buffer=buffer))
        if not self._marks_ranks:  # One mark would turn the file's scalar inputs into ones of unknown rank.
            listed = [table.changed(has_rank=None) if table["has_rank"] else table for table in listed]
        table = _updated(old.table, tensors=listed, operators=[self._operator(op, numbers, moved) for op in ops])
        return table, moved, numbers

    def _old_tensor(self, value: Value, table: Table, computed: Collection[Value], fed: Collection[Value]) -> Table:
        """A tensor keeps what the file declares of it, unless it became a constant or the inputs were resized."""
        tensor = None if value in computed else value.producer.tensor
        if tensor and tensor.source is not table["buffer"]:
            return table.changed(buffer=tensors.buffer_of(tensor, self._schema), **tensors.shape_fields(tensor.shape))
        if value in fed:
            table = table.changed(buffer=self._schema.table("Buffer"))
        is_outdated = self._is_resized and (value in computed or value.producer.kind == INPUT)
        return table.changed(**tensors.shape_fields(value.shape)) if is_outdated and value.shape else table

    def _operator(self, node: Node, numbers: dict[Value, int], moved: dict[int, int]) -> Table:
        old: Table | None = node.source
        table = old or self._schema.table("Operator")
        is_adopted = isinstance(table["opcode_index"], Table)
        code = self._code_of(old) if old else None
        if not node.verbatim and not node.domain and not (is_adopted and node.attributes == _attributes_as_read(node)):
            attributes, before = _true_attributes(node), old and not is_adopted and _signature_as_read(node)
            if not before or attributes != before.attributes:
                table = table.changed(**operators.options_fields(node.op_type, attributes, old, self._schema))
            version = needed_version(signature_of(node))
            # What the file declared goes on serving for all that the op could do before.
            if not code or not before or version > max(code["version"], needed_version(before)):
                code = self._code(node.op_type, version)
        inputs = [numbers[value] for value in node.inputs]
        inputs += [-1] * _trailing_gaps(table["inputs"], len(inputs))
        outputs = [numbers[value] for value in node.outputs] if not old or len(old["outputs"]) else []
        intermediates = [moved[index] for index in table["intermediates"].tolist()]
        return _updated(table, inputs=inputs, outputs=outputs, intermediates=intermediates).changed(opcode_index=code)

    def _code_of(self, operator: Table) -> Table:
        """An op that was adopted from another model holds its code, and not an index."""
        code = operator["opcode_index"]
        if not isinstance(code, Table):
            return self._codes[code]
        return self._code_for.setdefault((operators.op_type_of(code), code["version"]), code)

    def _code(self, op_type: str, version: int) -> Table:
        key = (op_type, ""), version
        if key not in self._code_for:
            self._code_for[key] = operators.new_code(op_type, version, self._schema)
        self.chosen_codes[self._code_for[key]] = None
        return self._code_for[key]


def signature_of(node: Node) -> OpSignature:
    inputs, outputs = ([value.type for value in side if value is not ABSENT] for side in (node.inputs, node.outputs))
    return OpSignature(node.op_type, inputs, outputs, node.attributes)


def _signature_as_read(node: Node) -> OpSignature:
    tables = node.scope.source.table["tensors"]
    inputs, outputs = (
        [tensors.read_type(tables[index]) for index in node.source[side].tolist() if index >= 0]
        for side in ("inputs", "outputs")
    )
    return OpSignature(node.op_type, inputs, outputs, _attributes_as_read(node))


def _attributes_as_read(node: Node) -> dict[str, Any]:
    return operators.read_attributes(node.source, node.op_type, "")


def _true_attributes(node: Node) -> dict[str, Any]:
    """Some options repeat what the operands say. LiteRT ignores them, and other readers of the file do not."""
    attributes = dict(node.attributes)
    if node.op_type == "CAST" and "in_data_type" in attributes and node.input(0):
        for name, value in (("in_data_type", node.inputs[0]), ("out_data_type", node.output)):
            attributes[name] = tensors.TYPE_NAMES.get(value.dtype, attributes[name])
    target = node.input(1)
    if "new_shape" in attributes and target and target.is_constant and (target.dtype, target.rank) == (np.int32, 1):
        attributes["new_shape"] = tuple(target.array.tolist())
    return attributes


def _numbering(originals: Sequence[Table], used: list[Table]) -> dict[Table, int]:
    wanted = dict.fromkeys(used)
    ordered = dict.fromkeys(table for table in originals if table in wanted) | wanted
    return {table: number for number, table in enumerate(ordered)}


def _trailing_gaps(old_inputs: np.ndarray, count: int) -> int:
    """Some kernels want their optional inputs listed, so the ones that the file listed as left out stay so."""
    return max(len(old_inputs) - count, 0) if len(old_inputs) and old_inputs[-1] == -1 else 0


def _with_moved_scales(tensor: Table, moved: dict[int, int]) -> Table:
    scales = {name: moved[index] for name, index in tensors.scale_tensors(tensor).items()}
    if not scales:
        return tensor
    quantization = tensor["quantization"]
    return tensor.changed(quantization=quantization.changed(details=quantization["details"].changed(**scales)))


def _is_resized(value: Value) -> bool:
    """Whether an input was given another shape than the file declares."""
    shapes = value.shape, tensors.declared_shape(value.source)
    now, declared = ([length if isinstance(length, int) else -1 for length in shape or ()] for shape in shapes)
    return now != declared
