import numpy as np
import pytest
from onnx import TensorProto, helper

from explorer import Sketch
from tests.support import reason_declined


@pytest.mark.parametrize(("op_type", "pass_name"), [("Add", "fuse_add_conv"), ("Mul", "fuse_mul_conv")])
def test_a_constant_that_may_give_a_layer_its_rank_stays(op_type, pass_name):
    g = Sketch()
    x = g.op(op_type, g.input(1, 3, 2), np.full((1, 1, 1, 1), 1.5, np.float32))
    model = g.model(g.Conv(x, g.weight(3, 1, 1, 1)))
    model.graph.input[0].type.tensor_type.ClearField("shape")
    assert "may raise the rank" in reason_declined(model, pass_name)


def test_a_constant_that_may_give_a_norm_its_channels_stays():
    g = Sketch()
    scaled = g.Mul(g.input(2, 1, 4), g.weight(3, 1))
    model = g.model(g.BatchNormalization(scaled, *[np.ones(3, np.float32)] * 4))
    model.graph.input[0].type.tensor_type.ClearField("shape")
    model.graph.value_info.append(helper.make_tensor_value_info(scaled, TensorProto.FLOAT, [2, 3, 4]))
    assert reason_declined(model, "fuse_affine_norm")
