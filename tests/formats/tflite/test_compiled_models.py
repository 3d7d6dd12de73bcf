"""Files that a later tool has prepared for a device: NPU code, Vela's memory plan, TFLite Micro's compression."""

import io
import zipfile

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers

import explorer
from tests.lite_support import Net, op_types, packed, parsed, plain, saved, schema
from tests.support import reason_declined

PROGRAMS = {4096: b"first program", 8192: b"the second program"}


def precompiled(starts=(4096, 8192, 4096)):
    """Behind the flatbuffer lie the programs, then a weight, then a zip."""
    n = Net()
    y = n.op("MUL", n.op("MUL", n.input(3), n.weight(3), shape=(3,)), n.weight(3), shape=(3,))
    for start in starts:
        y = n.op("DISPATCH_OP", y, shape=(3,), bytecode_offset=start, bytecode_size=len(PROGRAMS[start]), name_="part")
    n.op("ADD", y, n.constant([1, 2, 3]), shape=(3,))
    weight = n.model.buffers[-1]
    parts = PROGRAMS | {9000: weight.data.tobytes()}
    weight.data, weight.offset, weight.size = None, 9000, 12
    data = packed(n.model)
    for start, part in parts.items():
        data = data.ljust(start, b"\0") + part
    file = io.BytesIO(data)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat")
    return file.getvalue()


@pytest.mark.parametrize("steps", [0, 1])
def test_each_dispatch_op_still_finds_its_code(steps):
    result = saved(explorer.load(precompiled(), "merge_scales").run().goto(steps))
    model = parsed(result)
    calls = [flexbuffers.Loads(op.customOptions.tobytes()) for op in model.subgraphs[0].operators[2 - steps : -1]]
    found = [result[call["bytecode_offset"] :][: call["bytecode_size"]] for call in calls]
    assert found == [PROGRAMS[start] for start in (4096, 8192, 4096)]
    assert {(call["bytecode_offset"] % 4096, call["name_"]) for call in calls} == {(0, "part")}
    assert result.count(PROGRAMS[4096]) == 1
    (weight,) = (buffer for buffer in model.buffers if buffer.offset)
    assert np.frombuffer(result, np.float32, 3, weight.offset).tolist() == [1, 2, 3]
    assert zipfile.ZipFile(io.BytesIO(result)).read("labels.txt") == b"cat"


@pytest.mark.parametrize(("start", "words"), [(8192, "NPU should lie at bytes 8,192"), ("far", "are unreadable")])
def test_code_that_is_cut_off_or_cannot_be_found_is_refused(start, words):
    n = Net()
    n.op("DISPATCH_OP", n.input(3), shape=(3,), bytecode_offset=start, bytecode_size=8)
    with pytest.raises(explorer.ModelError, match=words):
        explorer.load(packed(n.model))


def compiled_by_vela(has_plan=True):
    n = Net()
    scratch = [n.tensor("scratch", (64,), np.uint8) for _ in range(2)]
    y = n.op("ethos-u", n.constant([1, 2], np.uint8), *scratch, n.input(2, 3), shape=(2, 3))
    n.op("TANH", n.op("RESHAPE", y, n.ints([2, 3]), shape=(2, 3)), shape=(2, 3))
    plan = np.array([0, 1, len(n.graph.tensors), *range(len(n.graph.tensors))], np.int32).tobytes()
    n.model.metadata = [schema.MetadataT(name="OfflineMemoryAllocation", buffer=n.buffer(plan))] if has_plan else None
    return packed(n.model)


def test_a_vela_model_keeps_its_plan_and_says_why_it_is_left_alone():
    data = compiled_by_vela()
    assert plain(parsed(saved(explorer.load(data).run()))) == plain(parsed(data))
    assert "fixed the address of every tensor" in reason_declined(data, "remove_no_op")


def test_scratch_tensors_stay_apart_and_without_data():
    result = saved(explorer.load(compiled_by_vela(has_plan=False)).run())
    model = parsed(result)
    main = model.subgraphs[0]
    scratch = set(main.operators[0].inputs[1:3])
    assert op_types(result) == ["CUSTOM", "TANH"]
    assert [model.buffers[main.tensors[index].buffer].data for index in scratch] == [None, None]


def compression_metadata(entries):
    builder = flatbuffers.Builder()

    def table_of_list(slot, members):
        builder.StartVector(4, len(members), 4)
        for member in reversed(members):
            builder.PrependUOffsetTRelative(member)
        vector = builder.EndVector()
        builder.StartObject(2)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        return builder.EndObject()

    lookups = []
    for tensor, values in entries:
        builder.StartObject(3)
        builder.PrependInt32Slot(0, tensor, 0)
        builder.PrependUint32Slot(1, values, 0)
        builder.PrependUint8Slot(2, 2, 0)
        lookups.append(builder.EndObject())
    builder.Finish(table_of_list(1, [table_of_list(0, lookups)]))
    return bytes(builder.Output())


def compressed_tensors(model):
    """The name of each, with its table of values and the width of an index."""
    data = bytearray(model.buffers[model.metadata[0].buffer].data)

    def members(table, slot):
        field = table.Offset(4 + 2 * slot)
        places = (table.Indirect(table.Vector(field) + 4 * at) for at in range(table.VectorLen(field)))
        return [flatbuffers.table.Table(data, place) for place in places]

    (subgraph,) = members(flatbuffers.table.Table(data, int.from_bytes(data[:4], "little")), 1)
    flags = flatbuffers.number_types
    fields = (4, flags.Int32Flags), (6, flags.Uint32Flags), (8, flags.Uint8Flags)
    rows = [[lookup.GetSlot(slot, 0, kind) for slot, kind in fields] for lookup in members(subgraph, 0)]
    return [(model.subgraphs[0].tensors[t].name, model.buffers[b].data.tobytes(), bits) for t, b, bits in rows]


def compressed(weight_bytes=3, shift=0):
    n = Net()
    y = n.op("MUL", n.op("MUL", n.input(1, 4), n.weight(4), shape=(1, 4)), n.weight(4), shape=(1, 4))
    entries = []
    for rows in (3, 2):  # Nothing reads the second.
        weight = n.tensor("packed", (rows, 4))
        n.graph.tensors[weight].buffer = n.buffer(bytes(weight_bytes))
        entries.append((weight + shift, n.buffer(np.arange(rows, rows + 4, dtype=np.float32).tobytes())))
    n.op("FULLY_CONNECTED", y, weight - 1, -1, shape=(1, 3))
    n.model.metadata = [schema.MetadataT(name="COMPRESSION_METADATA", buffer=n.buffer(compression_metadata(entries)))]
    return packed(n.model)


@pytest.mark.parametrize("weight_bytes", [3, 48])
def test_compressed_weights_are_not_read_and_their_indices_follow(weight_bytes):
    data = compressed(weight_bytes)
    ex = explorer.load(data).run()
    result = saved(ex)
    assert op_types(result) == ["MUL", "FULLY_CONNECTED"]
    assert compressed_tensors(parsed(result)) == compressed_tensors(parsed(data))
    assert ex.verify().status == "not checked"
    assert plain(parsed(saved(ex.goto(0)))) == plain(parsed(data))


def test_compression_of_a_tensor_that_is_not_there_is_refused():
    with pytest.raises(explorer.ModelError, match="COMPRESSION_METADATA refers to a tensor"):
        explorer.load(compressed(shift=50))
