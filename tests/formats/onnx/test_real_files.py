"""Models as people really have them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import explorer
from explorer.formats.onnx import writer
from tests.support import assert_close, op_counts, rewritten, run, saved, seeded_inputs, sketched


def fusable(**options):
    def build(g):
        y = g.Mul(g.MatMul(g.input(2, 32), g.weight(32, 32)), g.weight(32))
        return g.MatMul(g.Relu(y), g.weight(32, 32))

    return sketched(build, **options)


def external(folder, name="model.onnx", location="model.onnx.data"):
    onnx.save(fusable(), folder / name, save_as_external_data=True, location=location)
    return folder / name


def assert_same_results(path):
    inputs = seeded_inputs(fusable())
    assert_close(run(str(path), inputs), run(fusable(), inputs))


def test_everything_that_no_step_touches_is_written_back(tmp_path):
    model = fusable(opset=21)
    model.doc_string = model.graph.doc_string = model.graph.node[-1].doc_string = "kept"
    model.metadata_props.add(key="licence", value="MIT")
    graph = model.graph
    for code in helper.get_all_tensor_dtypes():
        array = (
            np.array(["a", "é"], object)
            if code == TensorProto.STRING
            else np.ones(5, helper.tensor_dtype_to_np_dtype(code))
        )
        graph.initializer.append(numpy_helper.from_array(array, f"type_{code}"))
    indices = numpy_helper.from_array(np.int64([1]))
    graph.sparse_initializer.append(
        helper.make_sparse_tensor(numpy_helper.from_array(np.float32([2]), "s"), indices, [3])
    )
    graph.node.append(helper.make_node("Mine", ["x"], ["z"], domain="local", kind=graph.input[0].type))
    model.functions.append(
        helper.make_function("local", "Mine", ["a"], ["b"], [helper.make_node("Neg", ["a"], ["b"])], model.opset_import)
    )
    model.opset_import.add(domain="local", version=1)

    ex = explorer.load(model, "fuse_conv_mul")
    assert saved(ex) == model
    data = ex.run().save(tmp_path / "out.onnx").read_bytes()
    result = onnx.load_from_string(data)
    assert result.SerializeToString() == data
    assert list(result.graph.node[-2:]) == list(graph.node[-2:])
    assert [tensor for tensor in result.graph.initializer if tensor in graph.initializer] == list(graph.initializer[2:])
    for message in (result, model):
        message.graph.ClearField("node")
        message.graph.ClearField("initializer")
    assert result == model


@pytest.mark.parametrize("name", ["", "same"])
def test_nodes_may_be_nameless_or_alike_and_in_any_order(name):
    model = fusable()
    for node in model.graph.node:
        node.name = name
    model.graph.node.reverse()
    ex = explorer.load(model)
    assert saved(ex) == model
    assert op_counts(ex.run()) == {"MatMul": 2, "Relu": 1}
    assert [node.op_type for node in saved(ex).graph.node] == ["MatMul", "Relu", "MatMul"]


def test_a_model_without_shapes_still_fuses():
    model = fusable()
    inputs = seeded_inputs(model)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    ex = explorer.load(model).run()
    assert "Mul" not in op_counts(ex)
    assert_close(run(saved(ex), inputs), run(model, inputs))


@pytest.mark.parametrize("literal", [{"value_float": 2.0}, {"value_floats": [1.0, 2.0, 3.0]}])
def test_constant_nodes_of_every_spelling_are_constants(literal):
    model = sketched(lambda g: g.Mul(g.Constant(**literal), g.MatMul(g.input(2, 3), g.weight(3, 3))))
    assert op_counts(rewritten(model)) == {"MatMul": 1}


def test_maps_and_sequences_pass_through():
    g = explorer.Sketch()
    scores = g.Identity(g.Mul(g.MatMul(g.input(2, 3), g.weight(3, 2)), 2.0))
    model = g.model(scores)
    model.graph.node.append(helper.make_node("ZipMap", [scores], ["p"], domain="ai.onnx.ml", classlabels_int64s=[4, 7]))
    entry = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    model.graph.output[0].CopyFrom(helper.make_value_info("p", helper.make_sequence_type_proto(entry)))
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    ex, inputs = explorer.load(model).run(), seeded_inputs(model)
    assert op_counts(ex) == {"MatMul": 1, "ZipMap": 1}
    assert run(saved(ex), inputs)[0][1] == pytest.approx(run(model, inputs)[0][1], abs=1e-5)


def test_an_opset_from_the_future_is_kept_and_left_alone():
    model = fusable()
    model.opset_import[0].version = 99
    ex = explorer.load(model).run()
    assert saved(ex) == model
    assert "opset 99" in ex.declined()[0].reason


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
@pytest.mark.parametrize("name", ["my modèle 模型.ONNX", "m.onnxtxt", "m.textproto", "m.json", "no_suffix"])
def test_any_name_and_text_format(tmp_path, name):
    onnx.save(fusable(), tmp_path / name)
    explorer.load(tmp_path / name).run().save(tmp_path / name)
    assert len(explorer.load(tmp_path / name).nodes) == 3


def test_external_data_is_saved_beside_the_result(tmp_path):
    (tmp_path / "out").mkdir()
    source = external(tmp_path)
    target = explorer.load(source).run().save(tmp_path / "out" / "small.onnx")
    (tmp_path / "model.onnx.data").unlink()
    assert_same_results(target)


def test_saving_over_the_source_keeps_its_history(tmp_path):
    path = external(tmp_path)
    ex = explorer.load(path)
    assert_same_results(ex.run().save(path))
    assert_same_results(ex.goto(0).save(path))
    assert len(explorer.load(path).nodes) == 4


def test_saving_beside_the_source_never_overwrites_its_data(tmp_path):
    path = external(tmp_path, location="out.onnx.data")
    assert_same_results(explorer.load(path).run().save(tmp_path / "out.onnx"))
    assert_same_results(path)


def test_the_links_of_a_hugging_face_cache_are_followed(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "abc"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    external(snapshot)
    for number, file in enumerate(list(snapshot.iterdir())):
        file.rename(blobs / str(number))
        file.symlink_to(f"../../blobs/{number}")
    assert_same_results(explorer.load(snapshot / "model.onnx").run().save(tmp_path / "out.onnx"))


def test_a_result_too_large_for_one_file_gets_external_data(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_INLINE_BYTES", 1000)
    assert_same_results(explorer.load(fusable()).run().save(tmp_path / "out.onnx"))
    assert (tmp_path / "out.onnx.data").stat().st_size >= 4096
