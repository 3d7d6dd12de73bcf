"""A large fused weight is computed on demand, to the same bits and with the same checks as a small one."""

import numpy as np
import pytest

import explorer
from explorer.ir.tensor import LONGEST_RECOMPUTATION, ends_of
from explorer.ops import rounding
from tests.support import op_counts, reason_declined, rewritten, sketched

WIDTH = 160
WEIGHT = np.random.default_rng(0).normal(0, 0.1, (WIDTH, WIDTH)).astype(np.float32)
DIVISORS = np.linspace(0.7, 1.3, WIDTH, dtype=np.float32)


def divided(times, weight=WEIGHT, divisors=DIVISORS):
    def build(g):
        y = g.MatMul(g.input(2, WIDTH), g.constant(weight))
        for _ in range(times):
            y = g.Div(y, g.constant(divisors))
        return y

    return sketched(build)


def test_a_run_computes_no_large_weight(monkeypatch):
    sizes, scaled = [], rounding.scaled
    monkeypatch.setattr(rounding, "scaled", lambda array, *rest: sizes.append(array.size) or scaled(array, *rest))
    ex = explorer.load(divided(3)).run()
    assert len(ex.nodes) == 1
    assert WEIGHT.size not in sizes
    assert ex.steps[0].tensors[0].after.shape == WEIGHT.shape
    assert sizes.count(WEIGHT.size) == 1


@pytest.mark.parametrize("times", [1, 3, LONGEST_RECOMPUTATION + 2])
def test_each_step_rounds_once(times):
    ex, expected = rewritten(divided(times), "fuse_conv_div"), WEIGHT
    assert len(ex.steps) == times
    for step in ex.steps:
        expected = (expected * (1 / DIVISORS.astype(np.float64))).astype(np.float32)
        np.testing.assert_array_equal(step.tensors[0].tensor.ends, ends_of(expected))
    np.testing.assert_array_equal(ex.steps[-1].tensors[0].after, expected)


@pytest.mark.parametrize(("number", "cause"), [(3e38, "overflow"), (np.nan, "NaN"), (-np.inf, "infinity")])
def test_one_number_out_of_range_declines(number, cause):
    weight = WEIGHT.copy()
    weight[WIDTH // 2, 1] = number
    assert cause in reason_declined(divided(1, weight), "fuse_conv_div")


def test_an_overflow_that_takes_two_steps_declines_the_second():
    ex = explorer.load(divided(2, divisors=np.full(WIDTH, 1e-25, np.float32)), "fuse_conv_div").run()
    assert op_counts(ex) == {"MatMul": 1, "Div": 1}
    assert "overflow" in ex.declined()[0].reason


def test_a_large_weight_and_a_large_factor_that_never_meet_are_fused():
    weight, divisors = WEIGHT.copy(), DIVISORS.copy()
    weight[0, 0], divisors[1] = 1e30, 1e-30
    assert op_counts(rewritten(divided(1, weight, divisors))) == {"MatMul": 1}


def test_equal_products_are_stored_once():
    def build(g):
        return [g.Div(g.MatMul(g.input(2, WIDTH), g.constant(WEIGHT)), g.constant(DIVISORS)) for _ in range(2)]

    first, second = rewritten(sketched(build)).nodes
    assert first.inputs[1] is second.inputs[1]
