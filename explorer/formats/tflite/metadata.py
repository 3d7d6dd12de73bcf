"""The metadata that says something about a model's ops or tensors, and so has to follow a rewrite."""

from collections.abc import Mapping, Sequence

import numpy as np

from explorer.errors import ModelError
from explorer.formats.tflite import operators, versions
from explorer.formats.tflite.decoding import Decoder
from explorer.formats.tflite.encoding import encode
from explorer.formats.tflite.schema import Table

LOOKUP = "lookup"
"""The field, which no schema has, in which a compressed tensor's table carries its entry of the metadata."""

_COMPRESSION = b"COMPRESSION_METADATA"
_MEMORY_PLAN = b"OfflineMemoryAllocation"
_RUNTIME_VERSION = b"min_runtime_version"
_RUNTIME_VERSION_BYTES = 16
_POSITIONAL = frozenset({_MEMORY_PLAN, b"model_control_dependencies", b"ONE_op_table", b"ONE_execution_plan_table"})
"""These list ops or tensors by position. After a rewrite they would mislead, and runtimes do without them."""


def has_binding_memory_plan(model: Table) -> bool:
    """Vela compiles the addresses from its plan into the commands for the Ethos-U, so no other plan will do."""
    has_plan = any(entry["name"] == _MEMORY_PLAN for entry in model["metadata"])
    return has_plan and ("ethos-u", operators.CUSTOM) in map(operators.op_type_of, model["operator_codes"])


def still_true(model: Table) -> list[Table]:
    """The entries that can stay once the graph has changed."""
    return [entry for entry in model["metadata"] if entry["name"] not in _POSITIONAL or has_binding_memory_plan(model)]


def mark_compressed(model: Table) -> None:
    """TFLite Micro packs some weights as indices into a table, and only the metadata tells which."""
    for entry in model["metadata"]:
        if entry["name"] != _COMPRESSION or entry["buffer"] >= len(model["buffers"]):
            continue
        for number, listing in enumerate(_compression(model["buffers"][entry["buffer"]])["subgraphs"]):
            tensors = model["subgraphs"][number]["tensors"] if number < len(model["subgraphs"]) else ()
            for lookup in listing["lut_tensors"]:
                if not 0 <= lookup["tensor"] < len(tensors) or lookup["value_buffer"] >= len(model["buffers"]):
                    raise ModelError("Its COMPRESSION_METADATA refers to a tensor or a buffer that is out of range.")
                tensors[lookup["tensor"]].fields[LOOKUP] = lookup


def lookup_buffers(model: Table) -> list[int]:
    lookups = (tensor.fields.get(LOOKUP) for graph in model["subgraphs"] for tensor in graph["tensors"])
    return [lookup["value_buffer"] for lookup in lookups if lookup]


def refreshed(
    model: Table, tensor_numbers: Sequence[Mapping[int, int]], buffer_numbers: Mapping[int, int], new_codes: list[Table]
) -> Table:
    """A rewritten model with its metadata up to date. The numbers map each old index to the new one."""
    buffers, entries = list(model["buffers"]), list(model["metadata"])
    used = {tensor["buffer"] for graph in model["subgraphs"] for tensor in graph["tensors"]}
    for place, entry in enumerate(entries):
        buffer = buffers[entry["buffer"]]
        if entry["name"] == _COMPRESSION:
            data = _renumbered(_compression(buffer), tensor_numbers, buffer_numbers)
        elif entry["name"] == _RUNTIME_VERSION:
            data = _raised(buffer["data"].tobytes(), new_codes)
        else:
            continue
        buffer = buffer.changed(data=np.frombuffer(data, np.uint8))
        if entry["buffer"] not in used:
            buffers[entry["buffer"]] = buffer
        elif data != buffers[entry["buffer"]]["data"].tobytes():
            entries[place] = entry.changed(buffer=len(buffers))
            buffers.append(buffer)
    return model.changed(buffers=buffers, metadata=entries) if entries else model


def _compression(buffer: Table) -> Table:
    try:
        return Decoder(memoryview(buffer["data"]), buffer.layout.schema).root("CompressionMetadata")
    except ModelError as error:
        raise ModelError(f"Its COMPRESSION_METADATA cannot be read. {error}") from None


def _renumbered(root: Table, tensor_numbers: Sequence[Mapping[int, int]], buffer_numbers: Mapping[int, int]) -> bytes:
    listings = list(root["subgraphs"])
    for number, listing in enumerate(listings):
        lookups = [
            each.changed(
                tensor=tensor_numbers[number][each["tensor"]], value_buffer=buffer_numbers[each["value_buffer"]]
            )
            for each in listing["lut_tensors"]
        ]
        listings[number] = listing.changed(lut_tensors=lookups) if lookups else listing
    return bytes(encode(root.changed(subgraphs=listings), root.layout.schema))


def _raised(stated: bytes, new_codes: list[Table]) -> bytes:
    """A model that states no release is left so, since the ops that it had may need any."""
    old = versions.parse_release(stated.rstrip(b"\0").decode(errors="replace"))
    needs = [versions.first_release(operators.op_type_of(code)[0], code["version"]) for code in new_codes]
    if not old or max(needs, default=old) <= old:
        return stated
    return ".".join(map(str, max(needs))).encode().ljust(_RUNTIME_VERSION_BYTES, b"\0")
