import json
import os

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from tests.comparison.support import op_types
from tests.support import assert_close, run, seeded_inputs, sketched


def network(g, slope=1.0):
    x = g.Tanh(g.Mul(g.MatMul(g.input(4, 8), g.weight(8, 8)), g.weight(8)))
    return g.Tanh(g.MatMul(g.LeakyRelu(x, alpha=0.1 * slope), g.weight(8, 8)))


@pytest.fixture
def pair(cli):
    """before.onnx, and after.onnx with a right fusion and a wrong attribute."""
    onnx.save(sketched(network), "before.onnx")
    onnx.save(sketched(lambda g: network(g, slope=2)), "after.onnx")
    cli("run", "after.onnx", "-o", "after.onnx")
    return "before.onnx", "after.onnx"


def test_a_wrong_step_is_named_and_fails_the_command(cli):
    result = cli("diff", "model.onnx", "miscompiled_block", "--report", "diff.html")
    assert (result.status, result.err) == (1, "")
    assert "Our fuse_conv_mul declines this" in result.words
    assert "runs along the width" in result.words
    assert "Wrote diff.html" in result.words


def test_a_right_pair_and_an_equal_one_pass(cli, pair):
    result = cli("diff", "before.onnx", "--by", "onnxruntime")
    assert (result.status, result.err) == (0, "")
    result = cli("diff", "before.onnx", "before.onnx")
    assert (result.status, "are equal" in result.words) == (0, True)


def test_the_saved_model_keeps_the_right_steps_only(cli, pair):
    result = cli("diff", *pair, "-o", "repaired.onnx", "--json")
    answer, before = json.loads(result.out), onnx.load("before.onnx")
    wrong = answer["steps"][answer["verification"]["step"] - 1]
    assert (result.status, wrong["added"][0]["op_type"], answer["output"]) == (1, "LeakyRelu", "repaired.onnx")
    assert "Mul" not in op_types(onnx.load("repaired.onnx"))
    assert_close(run("repaired.onnx", seeded_inputs(before)), run(before, seeded_inputs(before)))


def test_a_lossy_copy_is_ranked_on_the_given_inputs(cli, pair):
    quantization.quantize_dynamic("before.onnx", "int8.onnx")
    np.save("x.npy", np.linspace(-1, 1, 32, dtype=np.float32).reshape(4, 8))
    assert "█" in cli("diff", "before.onnx", "int8.onnx", "--inputs", "x.npy").out
    answer = json.loads(cli("diff", "before.onnx", "int8.onnx", "--inputs", "x.npy", "--json").out)
    errors = [each["error"] for each in answer["losses"]]
    assert (answer["lossy"], len(errors), errors) == (True, 2, sorted(errors, reverse=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("before.onnx", "a second model or a tool"),
        ("before.onnx after.onnx --by onnxsim", "a second model or a tool"),
        ("before.onnx --by onxsim", "'onnxsim'"),
        ("before.onnx missing.onnx", "no file"),
        ("before.onnx model.onnx", "other inputs"),
        ("before.onnx lite_block", "one format"),
        ("before.onnx after.onnx -o after.onnx", "a model that is compared"),
        ("before.onnx after.onnx --report r.txt", ".html"),
    ],
)
def test_bad_input_writes_nothing(cli, pair, arguments, cause):
    cli("diff", *arguments.split()).assert_refused(cause)
    assert sorted(os.listdir()) == ["after.onnx", "before.onnx", "model.onnx"]
