import struct
import subprocess
import sys
from collections import Counter

import flatbuffers
import pytest

import explorer
from explorer import ModelError
from tests import lite_models, lite_mutations
from tests.lite_support import Net, as_circle, packed, schema


def _sound():
    n = Net()
    n.op("TANH", n.op("MUL", n.input(2, 3), n.weight(3), act="RELU"))
    return n


def _set(table, **fields):
    vars(table).update(fields)


DAMAGE = {
    "refers to tensor 9, which is out of range": lambda n: _set(n.graph.operators[0], inputs=[0, 9]),
    "refers to tensor -2": lambda n: _set(n.graph, outputs=[-2]),
    "refers to buffer 7": lambda n: _set(n.graph.tensors[1], buffer=7),
    "refers to operator code 5": lambda n: _set(n.graph.operators[0], opcodeIndex=5),
    "refers to subgraph 4": lambda n: n.op("WHILE", 0, condSubgraphIndex=4),
    "A signature refers to tensor 8": lambda n: _set(
        n.model, signatureDefs=[schema.SignatureDefT([schema.TensorMapT("x", 8)], [], "serve", 0)]
    ),
    "12 bytes of data do not fit": lambda n: _set(n.graph.tensors[1], shape=[2**30, 2**20]),
    "is undefined": lambda n: _set(n.graph.tensors[1], buffer=0),
    "has a cycle": lambda n: _set(n.graph.operators[0], inputs=[0, 3]),
    "is given twice": lambda n: _set(n.graph.operators[1], outputs=[3, 2]),
    "more than 32 axes": lambda n: _set(n.graph.tensors[0], shape=[1] * 40),
    "holds no subgraph": lambda n: _set(n.model, subgraphs=[]),
    "data behind the flatbuffer should lie at": lambda n: _set(n.model.buffers[1], data=None, offset=64, size=2**40),
    "newer schema": lambda n: _set(n.graph.operators[0], builtinOptionsType=250),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_the_message_names_the_cause(cause):
    n = _sound()
    DAMAGE[cause](n)
    with pytest.raises(ModelError, match=cause):
        explorer.load(packed(n.model))


def test_a_file_cut_anywhere_is_refused():
    data = explorer.example("lite_block")
    for length in [*range(8, len(data) - 16, 211), len(data) - 16]:
        with pytest.raises(ModelError, match="truncated or corrupt"):
            explorer.load(data[:length])


def test_a_cut_in_the_appended_zip_is_refused():
    with pytest.raises(ModelError, match="zip of files at its end"):
        explorer.load(lite_models.with_everything()[:-30])


def test_a_field_from_a_newer_schema_is_not_lost_in_silence():
    builder = flatbuffers.Builder()
    builder.StartObject(30)
    builder.PrependInt32Slot(29, 1, 0)
    builder.Finish(builder.EndObject(), b"TFL3")
    with pytest.raises(ModelError, match=r"field 29 of Model.*saving would lose.*upgrade ai-edge-litert"):
        explorer.load(bytes(builder.Output()))


def test_tables_that_unfold_to_a_huge_model_are_refused():
    builder = flatbuffers.Builder()

    def table_with(slot, member):
        builder.StartVector(4, 3000, 4)
        for _ in range(3000):
            builder.PrependUOffsetTRelative(member)
        members = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, members, 0)
        return builder.EndObject()

    builder.StartObject(0)
    builder.Finish(table_with(2, table_with(0, builder.EndObject())), b"TFL3")
    with pytest.raises(ModelError, match="over and over"):
        explorer.load(bytes(builder.Output()))


def test_another_file_under_the_suffix_is_called_that(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(struct.pack("<4I", 20, 7, 7, 7))
    with pytest.raises(ModelError, match="lacks the mark that every TFLite file has"):
        explorer.load(path)
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ModelError, match="Git LFS"):
        explorer.load(path)


@pytest.mark.parametrize(("is_circle", "suffix"), [(False, "onnx"), (False, "circle"), (True, "tflite")])
def test_a_model_is_not_converted(tmp_path, is_circle, suffix):
    data = _sound().bytes()
    with pytest.raises(ModelError, match=r"The model stays \w+, so save it as"):
        explorer.load(as_circle(data) if is_circle else data).save(tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


def test_an_opset_is_for_onnx_alone():
    with pytest.raises(explorer.ExplorerError, match="ONNX"):
        explorer.load(_sound().bytes(), opset=17)


def test_damaged_files_give_a_model_or_a_clear_error():
    outcomes = Counter(lite_mutations.outcome(lite_mutations.mutant(seed)) for seed in range(300))
    assert min(outcomes["opened"], outcomes["refused"]) > 60


_WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(ai_edge_litert=None, circle_schema=None)
import explorer
assert explorer.load(explorer.example("mobile_block")).run().verify().steps
assert all(str(each) for each in explorer.catalogue())
for attempt in (lambda: explorer.load(bytes(4) + b"TFL3"), lambda: explorer.example("lite_block")):
    try:
        attempt()
    except explorer.ModelError as error:
        print(error)
"""


def test_without_the_extra_onnx_works_and_the_message_gives_the_command():
    result = subprocess.run([sys.executable, "-c", _WITHOUT_THE_EXTRA], capture_output=True, text=True)
    assert result.stdout.count('pip install "rewrite-explorer[tflite]"') == 2, result.stderr
