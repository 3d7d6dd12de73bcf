"""Large weights bypass protobuf. What is read and written must be what protobuf would have read and written."""

import ml_dtypes
import numpy as np
import onnx
import pytest

import explorer
from explorer.formats.onnx.writer import ModelWriter
from tests.support import assert_close, run, saved, sketched

FEED = {"x": np.ones((2, 64), np.float32)}


def layers(g):
    first = g.Mul(g.MatMul(g.input(2, 64), g.weight(64, 64)), g.weight(64))
    return g.MatMul(g.Tanh(first), g.constant(np.eye(64, dtype=np.float32), name="untouched"))


@pytest.fixture
def path(tmp_path):
    model = sketched(layers)
    model.graph.initializer[-1].doc_string = "A field that comes after the numbers."
    onnx.save(model, tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def test_the_saved_bytes_are_those_of_protobuf(path, tmp_path):
    ex = explorer.load(path)
    assert len(ex.timeline.graph.source.raw_data) == 2
    assert ex.save(tmp_path / "start.onnx").read_bytes() == path.read_bytes()
    written = ex.run().save(tmp_path / "end.onnx").read_bytes()
    assert written == ModelWriter(ex.timeline.graph).model().SerializeToString()
    assert written == explorer.load(onnx.load(path)).run().save(tmp_path / "parsed.onnx").read_bytes()
    np.testing.assert_allclose(run(tmp_path / "end.onnx", FEED), run(path, FEED), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("mishap", ["removed", "emptied", "overwritten"])
def test_a_file_that_changes_while_it_is_open_changes_nothing(path, tmp_path, mishap):
    expected = explorer.load(path).run().save(tmp_path / "expected.onnx").read_bytes()
    ex = explorer.load(path)
    path.unlink() if mishap == "removed" else path.write_bytes(bytes(path.stat().st_size * (mishap == "overwritten")))
    assert ex.run().verify().ok
    assert ex.save(tmp_path / "result.onnx").read_bytes() == expected


def held_in_nodes(g, name, array):
    return g.Constant(value=onnx.numpy_helper.from_array(array.astype(np.float32)), name=name)


def branches(g):
    """Large tensors wherever exporters put them: in a Constant, and in a branch as a Constant or an initializer."""
    random = np.random.default_rng(0)
    y = g.Relu(g.Identity(g.MatMul(g.input(2, 64), held_in_nodes(g, "outer", random.normal(size=(64, 64))))))
    then = g.body(lambda: g.Mul(g.MatMul(y, g.weight(64, 64)), g.weight(64)))
    otherwise = g.body(lambda: g.MatMul(g.MatMul(y, g.weight(64, 64)), held_in_nodes(g, "inner", np.eye(64))))
    return g.If(g.input(name="which", dtype=bool), then_branch=then, else_branch=otherwise)


@pytest.mark.parametrize("suffix", ["onnx", "textproto"])
def test_tensors_in_nodes_and_bodies_come_back_whole(tmp_path, suffix):
    model = sketched(branches)
    ex = explorer.load(model.SerializeToString())
    assert len(ex.timeline.graph.source.raw_data) == 4
    assert onnx.load(ex.save(tmp_path / f"start.{suffix}")) == model
    result = onnx.load(ex.run().save(tmp_path / f"end.{suffix}"))
    assert result == saved(explorer.load(model).run())
    assert ex.verify().ok
    for which in (True, False):
        feed = {**FEED, "which": np.array(which)}
        assert_close(run(result, feed), run(model, feed))


def test_a_comparison_saves_the_weights_of_the_second_model():
    first, second = (sketched(branches, seed=seed) for seed in (0, 1))
    result = saved(explorer.compare(first.SerializeToString(), second.SerializeToString()).run())
    for which in (True, False):
        feed = {**FEED, "which": np.array(which)}
        assert_close(run(result, feed), run(second, feed))


def test_a_default_input_keeps_its_numbers_in_a_check(path):
    model = onnx.load(path)
    model.graph.input.append(onnx.helper.make_tensor_value_info("untouched", onnx.TensorProto.FLOAT, [64, 64]))
    ex = explorer.load(model.SerializeToString()).run()
    assert ex.verify().ok
    assert_close(run(saved(ex), FEED), run(model, FEED))


def test_a_graph_in_two_parts_is_one_graph(path, tmp_path):
    model = onnx.load(path)
    rest = onnx.ModelProto(graph=onnx.GraphProto(initializer=[model.graph.initializer.pop()]))
    ex = explorer.load(model.SerializeToString() + rest.SerializeToString())
    assert onnx.load(ex.save(tmp_path / "start.onnx")) == onnx.load(path)


def test_a_weight_that_is_cut_short_is_refused(path):
    model = onnx.load(path)
    model.graph.initializer[-1].raw_data = model.graph.initializer[-1].raw_data[:-4]
    with pytest.raises(explorer.ModelError, match="needs 16,384 bytes, but holds 16,380"):
        explorer.load(model.SerializeToString())
    with pytest.raises(explorer.ModelError, match="truncated"):
        explorer.load(path.read_bytes()[:-9000])


def test_packed_numbers_are_unpacked():
    numbers = (np.arange(2**14) % 16 - 8).astype(ml_dtypes.int4)
    model = sketched(lambda g: g.Add(g.input(2**14), g.Cast(g.constant(numbers), to=onnx.TensorProto.FLOAT)), opset=21)
    np.testing.assert_array_equal(explorer.load(model.SerializeToString()).nodes[0].inputs[0].array, numbers)


def test_a_large_scale_that_only_an_annotation_names_is_kept_whole(path, tmp_path):
    model, scale = onnx.load(path), onnx.numpy_helper.from_array(np.arange(4096, dtype=np.float32), "step")
    model.graph.initializer.append(scale)
    annotation = model.graph.quantization_annotation.add(tensor_name="x")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="step")
    result = explorer.load(model.SerializeToString()).run().save(tmp_path / "result.onnx")
    assert scale in onnx.load(result).graph.initializer
