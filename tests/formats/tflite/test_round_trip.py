import io
import zipfile

import circle_schema.v0_10.circle as circle
import numpy as np
import pytest

import explorer
from explorer.formats.tflite import container
from tests import lite_models
from tests.lite_random_nets import RandomNet
from tests.lite_support import (
    Net,
    as_circle,
    op_types,
    packed,
    parsed,
    plain,
    rewritten,
    run,
    saved,
    schema,
    seeded_inputs,
)

MODELS = {
    "everything": lite_models.with_everything,
    "loop": lite_models.with_loop,
    "quantised": lite_models.quantised,
    "open batch": lite_models.flattening,
    "random": lambda: RandomNet(4).build(),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_start_of_the_timeline_has_the_tables_of_the_original(name):
    data = MODELS[name]()
    ex = explorer.load(data)
    assert plain(parsed(saved(ex))) == plain(parsed(data))
    assert ex.run().steps
    assert plain(parsed(saved(ex.goto(0)))) == plain(parsed(data))


@pytest.mark.parametrize("name", ["quantised", "open batch", "random"])
def test_an_untouched_model_gives_the_same_bits(name):
    data = MODELS[name]()
    inputs = seeded_inputs(data)
    assert plain(run(saved(explorer.load(data)), inputs)) == plain(run(data, inputs))


def test_a_rewrite_keeps_all_that_is_around_it():
    data = lite_models.with_everything()
    result = saved(explorer.load(data).run())
    before, after = parsed(data), parsed(result)
    assert op_types(result) == ["CONV_2D"]
    assert zipfile.ZipFile(io.BytesIO(result)).read("labels.txt") == lite_models.LABELS
    assert after.buffers[after.metadata[0].buffer].data.tobytes() == b"1.5.0"
    assert after.description == before.description
    (signature,), main = after.signatureDefs, after.subgraphs[0]
    assert [signature.inputs[0].tensorIndex, signature.outputs[0].tensorIndex] == [*main.inputs, *main.outputs]
    for number in (1, 2):
        assert _with_contents(after, number) == _with_contents(before, number)


def _with_contents(model, number):
    """A subgraph with its buffers and operator codes in place of their indices."""
    graph = plain(model.subgraphs[number])
    for tensor in graph["tensors"]:
        tensor["buffer"] = plain(model.buffers[tensor["buffer"]])
    for operator in graph["operators"]:
        operator["opcodeIndex"] = plain(model.operatorCodes[operator["opcodeIndex"]])
    return graph


def test_the_zip_counts_from_the_start_of_the_file():
    """Python's zipfile forgives a shifted directory, and the readers on phones do not."""
    result = saved(explorer.load(lite_models.with_everything()).run())
    directory = int.from_bytes(result[-6:-2], "little")
    member = int.from_bytes(result[directory + 42 : directory + 46], "little")
    assert (result[directory : directory + 4], result[member : member + 4]) == (b"PK\1\2", b"PK\3\4")


def test_weights_are_aligned():
    result = saved(explorer.load(explorer.example("lite_block")).run())
    start = np.frombuffer(result, np.uint8).ctypes.data
    places = [buffer.data.ctypes.data - start for buffer in parsed(result).buffers if buffer.data is not None]
    assert len(places) > 10
    assert not any(place % 16 for place in places)


def _with_weights_outside():
    n = Net()
    n.op("MUL", n.conv(n.input(1, 5, 7, 4)), n.weight(6))
    inside = n.bytes()
    kernel, n.model.buffers[1].data = n.model.buffers[1].data.tobytes(), None
    n.model.buffers[1].offset, n.model.buffers[1].size = 4096, len(kernel)
    return packed(n.model).ljust(4096, b"\0") + kernel, inside


def test_weights_behind_the_flatbuffer_stay_there():
    data, inside = _with_weights_outside()
    result, inputs = saved(explorer.load(data)), seeded_inputs(inside)
    kernel = parsed(result).buffers[1]
    assert (kernel.data, kernel.offset % 16, kernel.offset + kernel.size) == (None, 0, len(result))
    assert plain(run(result, inputs)) == plain(run(inside, inputs))
    assert op_types(rewritten(data)) == ["CONV_2D"]


def test_weights_move_out_when_a_flatbuffer_cannot_hold_them(monkeypatch):
    monkeypatch.setattr(container, "_MOST_BYTES_INSIDE", 100)
    result = rewritten(_with_weights_outside()[1])
    assert all(buffer.data is None for buffer in parsed(result).buffers)


def test_lists_by_position_go_once_positions_change():
    n = Net()
    n.op("MUL", n.conv(n.input(1, 5, 7, 4)), n.weight(6))
    n.model.metadata = [schema.MetadataT(name="OfflineMemoryAllocation", buffer=n.buffer(bytes(16)))]
    ex = explorer.load(n.bytes())
    assert parsed(saved(ex)).metadata
    assert not parsed(saved(ex.run())).metadata


def test_a_signature_that_names_an_inner_tensor_keeps_it():
    n = Net()
    inner = n.conv(n.input(1, 5, 7, 4))
    n.op("MUL", inner, n.weight(6))
    n.model.signatureDefs = [schema.SignatureDefT([], [schema.TensorMapT("inner", inner)], "peek", 0)]
    assert "output" in explorer.load(n.bytes()).run().declined()[0].reason


def test_repeated_and_missing_names_are_written_back_as_they_were():
    n = Net()
    n.op("TANH", n.op("MUL", n.conv(n.input(1, 5, 7, 4)), n.weight(6)))
    for index, tensor in enumerate(n.graph.tensors):
        tensor.name = None if index % 2 else b"same \xff"
    result = parsed(saved(explorer.load(packed(n.model)).run())).subgraphs[0]
    assert len(result.operators) == 2
    assert explorer.load(packed(n.model)).run().verify().ok
    assert result.tensors[result.inputs[0]].name == result.tensors[result.outputs[0]].name == b"same \xff"


def test_circle_stays_circle_with_its_own_words(tmp_path):
    (tmp_path / "in.CIRCLE").write_bytes(as_circle(lite_models.with_loop()))
    result = explorer.load(tmp_path / "in.CIRCLE", "lower").run().save(tmp_path / "out.circle").read_bytes()
    model = circle.Model.ModelT.InitFromPackedBuf(result, 0)
    options = model.subgraphs[2].operators[0].builtinOptions
    assert (result[4:8], model.version, options.adjointLhs, options.adjointRhs) == (b"CIR0", 0, True, False)


def test_circles_own_ops_are_named_and_kept():
    n = Net()
    n.op("TANH", n.input(3))
    model = parsed(as_circle(n.bytes()))
    model.operatorCodes[0].deprecatedBuiltinCode = -2
    ex = explorer.load(packed(model, b"CIR0")).run()
    assert [node.op_type for node in ex.nodes] == ["INSTANCE_NORM"]
    assert plain(parsed(saved(ex))) == plain(model)


def test_saving_over_the_source_is_safe(tmp_path):
    path = tmp_path / "модель 1.tflite"
    path.write_bytes(explorer.example("lite_block"))
    ex = explorer.load(path).run()
    ex.save(path)
    assert len(explorer.load(path).nodes) == len(ex.nodes)
    assert plain(parsed(saved(ex.goto(0)))) == plain(parsed(explorer.example("lite_block")))
