import json
from pathlib import Path

import onnx

import explorer
from tests.support import sketched


def test_a_model_is_converted(cli):
    onnx.save(sketched(lambda g: g.MaxPool(g.input(1, 2, 4, 4), kernel_shape=[2, 2])), "pool.onnx")
    assert cli("run", "pool.onnx", "--target", "tflite", "--channels-last", "--verify", "-o", "out.tflite").status == 0
    assert [node.op_type for node in explorer.load("out.tflite").nodes] == ["MAX_POOL_2D"]


def test_ops_that_are_left_give_status_1_and_no_mixed_file(cli):
    onnx.save(sketched(lambda g: g.Erf(g.Relu(g.input(4)))), "erf.onnx")
    result = cli("run", "erf.onnx", "--target", "circle", "-o", "out.circle")
    assert (result.status, Path("out.circle").exists()) == (1, False)
    assert "no model was written: 1 Erf" in result.err

    Path("ops.txt").write_text("max, erf")
    result = cli("run", "erf.onnx", "--target", "ops.txt", "--without", "Erf", "-o", "out.onnx", "--json")
    assert result.status == 1
    assert [each["nodes"][0]["op_type"] for each in json.loads(result.out)["unsupported"]] == ["Erf"]
    assert [node.op_type for node in onnx.load("out.onnx").graph.node] == ["Max", "Erf"]


def test_the_list_of_ops_is_not_overwritten(cli):
    Path("ops.txt").write_text("Conv")
    assert "would overwrite the list of ops" in cli("run", "model.onnx", "--target", "ops.txt", "-o", "ops.txt").err


def test_the_passes_of_targets_are_listed_and_shown(cli):
    assert "decompose_norm" in cli("passes", "target").out
    assert "CONV_2D" in cli("passes", "convert_conv").out
