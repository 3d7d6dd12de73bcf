import numpy as np
import pytest

import explorer
from explorer import Const, Pass, op
from tests import lite_models
from tests.analysis.wrong_passes import ConvMulMistake
from tests.lite_support import Net, as_circle


class ForgetsLiteBias(ConvMulMistake):
    pattern = op.Mul(op("CONV_2D", name="conv"), Const("scale"))

    def fused(self, w, b, s):
        return w * s[:, None, None, None], b


class DropsMul(Pass):
    pattern = op.Mul("x", Const("scale"))

    def rewrite(self, m, out):
        return m.x


def scaled_conv(dtype=np.float32, custom=False, batch=1):
    n = Net()
    x = n.input(batch, 5, 7, 4)
    x = n.op("Mystery", x, shape=(batch, 5, 7, 4)) if custom else x
    y = n.op("MUL", n.conv(x, dtype=dtype, shape=(batch, 5, 7, 6)), n.weight(6), shape=(batch, 5, 7, 6))
    return n.bytes(n.op("HARD_SWISH", y, shape=(batch, 5, 7, 6)))


@pytest.mark.parametrize("passes", ["simplify", "lower"])
@pytest.mark.parametrize("convert", [bytes, as_circle])
def test_the_example_is_right_in_both_formats(passes, convert):
    ex = explorer.load(convert(explorer.example("lite_block")), passes).run()
    result = ex.verify()
    assert result.ok, result.summary
    assert len(result.steps) > 5 and not any("seeded" in each.summary for each in result.steps)


@pytest.mark.parametrize("options", [{}, {"dtype": np.float16}, {"batch": -1}])
def test_a_forgotten_bias_is_named_and_rounding_is_not(options):
    assert explorer.load(scaled_conv(**options), "lower").run().verify().ok
    ex = explorer.load(scaled_conv(**options), ["decompose_hard_swish", ForgetsLiteBias]).run()
    assert ex.verify().step.pass_name == "forgets_lite_bias"


def test_steps_are_checked_in_a_model_that_litert_cannot_run():
    result = explorer.load(scaled_conv(custom=True), "lower").run().verify()
    assert {each.status for each in result.steps} == {"same"}
    assert result.status == "not checked" and "Mystery op0 is a custom op" in result.summary
    assert explorer.load(scaled_conv(custom=True), ForgetsLiteBias).run().verify().status == "differs"


def test_steps_inside_a_while_body():
    result = explorer.load(lite_models.with_loop(), ["resolve_batch_matmul", "simplify"]).run().verify()
    assert result.ok and len(result.steps) >= 2
    assert explorer.load(lite_models.with_loop(), DropsMul).run().verify().step.number == 1


def test_signatures_sparsity_and_variables_are_no_obstacle():
    result = explorer.load(lite_models.with_everything(), "fuse_conv_mul").run().verify()
    assert result.ok and "first subgraph" in result.notes[-1]


def test_given_inputs():
    ex = explorer.load(scaled_conv(), "lower").run()
    assert ex.verify({"x0": np.ones((1, 5, 7, 4), np.float32)}).ok
    with pytest.raises(explorer.ExplorerError, match="has shape"):
        ex.verify({"x0": np.ones((1, 4, 5, 7), np.float32)})
