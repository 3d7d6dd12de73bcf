"""onnxruntime's own fusions survive our passes."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.passes.test_recognition import gelu, normalised, on_input, reciprocal, rms_normalised
from tests.support import op_counts, reason_declined, rewritten, saved


def kernels(model, folder):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "kernels.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return {node.op_type for node in onnx.load(folder / "kernels.onnx").graph.node}


def layer(g, x):
    return g.MatMul(x, g.weight(4, 4))


def layer_norm(g, x, beta=None):
    return g.Add(g.Mul(normalised(g, x), g.weight(4)), beta or g.weight(4))


FORMULAS = [
    ("fuse_mul_conv", "factor of a spelled-out Gelu", lambda g, x: layer(g, gelu(g, x))),
    ("fuse_scale_downstream", "Gelu", lambda g, x: layer(g, g.Transpose(gelu(g, x), perm=[0, 2, 1]))),
    ("merge_scales", "opset=20", lambda g, x: g.Mul(gelu(g, x), 3.0)),
    ("fuse_affine_norm", "Gelu", lambda g, x: g.BatchNormalization(gelu(g, x), *[g.weight(4, between=(1, 2))] * 4)),
    ("fuse_mul_conv", "RMSNormalization", lambda g, x: layer(g, g.Mul(rms_normalised(g, x), g.weight(4)))),
    ("remove_neutral", "RMSNormalization", lambda g, x: g.Relu(g.Mul(rms_normalised(g, x), np.ones(4, "f")))),
    (
        "remove_neutral",
        "shift of a spelled-out LayerNorm",
        lambda g, x: g.Relu(layer_norm(g, x, g.constant([0.0] * 4))),
    ),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), FORMULAS)
def test_a_formula_keeps_its_last_constant(pass_name, words, build, tmp_path):
    model = on_input(lambda g, x: build(g, g.Tanh(x)), opset=18)
    assert words in reason_declined(model, pass_name)
    assert kernels(saved(rewritten(model)), tmp_path).isdisjoint({"Erf", "ReduceMean"})


def test_a_formula_that_onnxruntime_does_not_fuse_gives_its_factor_up(tmp_path):
    model = on_input(lambda g, x: layer(g, g.Mul(rms_normalised(g, x, divide=reciprocal), g.weight(4))))
    assert "ReduceMean" in kernels(model, tmp_path)
    assert op_counts(rewritten(model))["Mul"] == 1
