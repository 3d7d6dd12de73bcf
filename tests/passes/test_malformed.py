"""A node that no runtime would accept is declined with the cause, and is never taken for a fault in a pass."""

import onnx
import pytest

import explorer
from tests.support import reason_declined


def example(pass_name, op_type):
    model = explorer.get_pass(pass_name).example_model()
    return model, next(node for node in model.graph.node if node.op_type == op_type)


@pytest.mark.parametrize(("pass_name", "op_type"), [("fuse_pad", "Conv"), ("lower_average_pool", "AveragePool")])
def test_pads_for_another_rank(pass_name, op_type):
    model, node = example(pass_name, op_type)
    kept = [each for each in node.attribute if each.name != "pads"]
    del node.attribute[:]
    node.attribute.extend([*kept, onnx.helper.make_attribute("pads", [1, 1, 1])])
    assert "takes 4 numbers as pads, not 3" in reason_declined(model, pass_name)


def test_a_transpose_of_nothing():
    model, node = example("move_transposes", "Transpose")
    del node.input[:]
    assert "to_nchw is not an op of opset 20" in reason_declined(model, "move_transposes")


def test_a_result_of_another_type():
    g = explorer.Sketch()
    model = g.model(g.Dropout(g.input(2, 3)))
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.INT64
    assert "not float32 for int64" in reason_declined(model, "remove_dropout")


def test_scales_that_do_not_broadcast():
    g = explorer.Sketch()
    model = g.model(g.Mul(g.Mul(g.input("n"), g.weight(3)), g.weight(3, name="other")))
    model.graph.initializer[1].CopyFrom(onnx.helper.make_tensor("other", onnx.TensorProto.FLOAT, [2], [2, 3]))
    assert "do not broadcast" in reason_declined(model, "merge_scales")


def test_a_custom_product_declared_with_another_shape():
    model, node = example("resolve_batch_matmul", "BatchMatMulV2")
    node.input.reverse()
    assert "is declared as float32[2, 3, 5]" in reason_declined(model, "resolve_batch_matmul")


def test_a_domain_that_is_not_text():
    data = example("resolve_batch_matmul", "BatchMatMulV2")[0].SerializeToString()
    with pytest.raises(explorer.ModelError, match="not UTF-8"):
        explorer.load(b"tenso\xffflow".join(data.rsplit(b"tensorflow", 1)))
