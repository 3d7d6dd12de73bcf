import numpy as np
import pytest

import explorer
from explorer import Sketch
from explorer.analysis.quantization import harm

WEIGHT = np.random.default_rng(0).uniform(-1, 1, (4, 3, 3, 3)).astype(np.float32)


def fused(*scales):
    g = Sketch()
    conv = g.Conv(g.input(1, 3, 5, 5), WEIGHT, g.weight(4))
    return explorer.load(g.model(g.Mul(conv, np.float32(scales).reshape(4, 1, 1)))).run()


def test_uneven_scales_are_exact_but_harmful():
    ex = fused(80, 1, 0.1, 1)
    weight, bias = ex.steps[0].tensors
    found = harm(weight)
    np.testing.assert_allclose(found.after.ranges / found.before.ranges, [80, 1, 0.1, 1], rtol=1e-6)
    unit = np.abs(weight.after).max() / 127
    rounded = np.round(weight.after / unit) * unit
    errors = [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(rounded, weight.after, strict=True)]
    assert found.after.int8_error == pytest.approx(np.mean(errors), rel=1e-4)
    assert (found.before.zeroed, found.after.zeroed) == ((), (2,)) and not rounded[2].any()
    assert "1 whole channel of 4 rounds to zero" in found.warning
    assert harm(bias) is None
    result = ex.verify()
    assert result.ok and result.warnings == (f"Step 1, fuse_conv_mul: {found.warning}",)


@pytest.mark.parametrize(
    ("scales", "warning"),
    [
        ((80, 80, 80, 80), ""),
        ((1, 2, 0.5, 1), ""),
        ((1, 1, 0, 1), ""),
        ((60, 1, 1, 1), "Under per-tensor int8, the error goes"),
        ((1e5,) * 4, "overflows float16"),
        ((1e-7,) * 4, "in float16 the error goes"),
    ],
)
def test_only_clear_harm_gets_a_warning(scales, warning):
    found = harm(fused(*scales).steps[0].tensors[0])
    assert warning in found.warning and bool(warning) == bool(found.warning)


def test_a_sample_of_a_large_weight_gives_nearly_the_same_errors(monkeypatch):
    g = Sketch()
    model = g.model(g.Mul(g.MatMul(g.input(1, 4000), g.weight(4000, 8)), g.weight(8, between=(0.1, 3))))
    (weight,) = explorer.load(model).run().steps[0].tensors
    whole = harm(weight).after
    monkeypatch.setattr("explorer.analysis.quantization._MOST_SAMPLED", 4000)
    sampled = harm(weight).after
    np.testing.assert_array_equal(sampled.ranges, np.abs(weight.after).max(0))
    assert sampled.int8_error != whole.int8_error
    assert sampled.int8_error == pytest.approx(whole.int8_error, rel=0.1)
