"""The parts of a file that name values or nodes stay true after a rewrite."""

import numpy as np
import onnx
import pytest
from onnx import helper

import explorer
from tests.support import rewritten, saved, sketched


def fusable(g):
    conv = g.Conv(g.Identity(g.input(1, 2, 3, 3)), g.weight(2, 2, 1, 1))
    g.constant(0.5, name="step")
    return g.MatMul(g.Relu(g.Mul(conv, 2.0)), g.weight(3, 3, name="head"))


def test_a_node_out_of_a_branch_yields_its_name():
    def build(g):
        x = g.input(3)
        branches = {"then_branch": g.body(lambda: g.Exp(x)), "else_branch": g.body(lambda: g.Neg(x))}
        return g.Relu(g.If(True, **branches), name="twice")

    model = sketched(build)
    for attribute in model.graph.node[0].attribute:
        attribute.g.node[0].name = "twice"
    ex = rewritten(model)
    assert ex.verify().status == "same"
    nodes = saved(ex).graph.node
    assert [(node.op_type, node.name) for node in nodes] == [("Exp", "twice_1"), ("Relu", "twice")]


def test_a_quantization_annotation_goes_with_its_value_and_keeps_its_scale():
    model = sketched(fusable)
    for name in ("conv_out", "relu_out"):
        annotation = model.graph.quantization_annotation.add(tensor_name=name)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="step")
    graph = saved(rewritten(model)).graph
    assert [each.tensor_name for each in graph.quantization_annotation] == ["relu_out"]
    assert [tensor.name for tensor in graph.initializer].count("step") == 1


def sharded(model):
    model.ir_version = 11
    model.configuration.add(name="pair", num_devices=2)
    for node in model.graph.node:
        configuration = node.device_configurations.add(configuration_id="pair")
        for name in (*node.input, *node.output):
            configuration.sharding_spec.add(tensor_name=name, device=[0, 1])
    return model


def sharded_values(ex):
    nodes = saved(ex).graph.node
    return {n.op_type: [spec.tensor_name for spec in n.device_configurations[0].sharding_spec] for n in nodes}


def test_a_sharding_spec_follows_a_renamed_value_and_leaves_a_rewritten_one():
    model = sharded(sketched(fusable))
    assert sharded_values(rewritten(model, "remove_identity"))["Conv"] == ["x", "w", "conv_out"]
    assert sharded_values(rewritten(model, "fuse_conv_mul"))["Conv"] == ["identity_out"]


def trained(weight, read):
    model = sketched(fusable)
    nodes = [helper.make_node("ReduceMean", [read], ["loss"], keepdims=0), helper.make_node("Neg", [weight], ["new"])]
    outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in ("loss", "new")]
    info = model.training_info.add(algorithm=helper.make_graph(nodes, "training", [], outputs))
    info.update_binding.add(key=weight, value="new")
    return model


@pytest.mark.filterwarnings("error")
def test_training_info_stays_while_it_is_true():
    model = trained("head", "relu_out")
    assert saved(explorer.load(model).run()).training_info == model.training_info


@pytest.mark.parametrize(("weight", "read", "name"), [("w", "relu_out", "w"), ("head", "conv_out", "conv_out")])
def test_training_info_that_names_a_lost_value_is_left_out(weight, read, name):
    with pytest.warns(UserWarning, match=f"training_info is left out, because the steps changed {name}"):
        assert not saved(explorer.load(trained(weight, read)).run()).training_info


def test_training_info_is_left_out_once_a_weight_has_gained_a_reader():
    model = trained("head", "relu_out")
    twin = onnx.numpy_helper.to_array(model.graph.initializer[-1])
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(twin), "twin"))
    model.graph.node.append(helper.make_node("Abs", ["twin"], ["other"]))
    model.graph.output.append(helper.make_tensor_value_info("other", onnx.TensorProto.FLOAT, [3, 3]))
    with pytest.warns(UserWarning, match="changed head"):
        assert not saved(explorer.load(model, "merge_duplicate_constants").run()).training_info
