"""An open length may be 0 or 1 at run time, and a rewrite must be right there too."""

import itertools
import random

import numpy as np
import pytest

import explorer
from tests.support import assert_close, op_counts, reason_declined, run, saved, sketched


def length(g, x, axis):
    return g.Gather(g.Shape(x), [axis])


def joined(g, *parts):
    return g.Concat(*([part] if isinstance(part, int) else part for part in parts), axis=0)


def right_at_every_length(model, passes="simplify", lengths=(0, 1, 2)):
    """Wherever the original runs, the result gives the same."""
    ex = explorer.load(model, passes).run()
    result, dims = saved(ex), model.graph.input[0].type.tensor_type.shape.dim
    for shape in itertools.product(*([dim.dim_value] if dim.dim_value else lengths for dim in dims)):
        feed = {"x": np.random.default_rng(0).normal(size=shape).astype(np.float32)}
        try:
            expected = run(model, feed)
        except Exception:  # The runtime's errors share no base class.
            continue
        assert_close(run(result, feed), expected)
    return ex


def merged_heads(g):
    x = g.input("b", 2, "past", 4)
    return g.Reshape(x, joined(g, g.Mul(length(g, x, 0), [2]), 1, length(g, x, 2), 4))


def test_a_target_that_would_fail_on_an_empty_cache_stays():
    model = sketched(merged_heads)
    assert "no answer when axis 2 of x is empty" in reason_declined(model, "fold_reshape_target")
    right_at_every_length(model)


@pytest.mark.parametrize(("allowzero", "left"), [(0, 1), (1, 4)])
def test_a_target_may_fail_where_the_original_does(allowzero, left):
    def build(g):
        x = g.input("b", "s", 4)
        return g.declare(g.Reshape(x, joined(g, length(g, x, 0), -1), allowzero=allowzero), "b", "rest")

    assert len(right_at_every_length(sketched(build)).nodes) == left


def test_an_earlier_reshape_proves_a_length_nonzero():
    def build(g):
        x = g.input("b", "s", 4)
        heads = g.Transpose(g.Reshape(x, [0, 0, -1, 2]), perm=[0, 2, 1, 3])
        return g.Reshape(heads, joined(g, length(g, x, 0), g.Mul(length(g, x, 1), [4])))

    assert op_counts(right_at_every_length(sketched(build))) == {"Reshape": 2, "Transpose": 1}


def test_a_length_of_zero_in_a_target_copies_another():
    def build(g):
        x = g.input("b", 3, "s")
        return g.Shape(g.Reshape(x, joined(g, g.Mul(length(g, x, 0), [3]), length(g, x, 2))), start=1)

    assert "Reshape" in op_counts(right_at_every_length(sketched(build)))


def random_reshapes(g, r):
    x = y = g.input("a", r.choice(["b", 2]), r.choice(["c", 1, 4]))
    groups = [[0], [1], [2]]
    for _ in range(r.randint(1, 3)):
        axes = [axis for group in groups for axis in group]
        if r.random() < 0.25:
            r.shuffle(axes)
        cuts = [0, *sorted(r.choices(range(4), k=r.randint(0, 3))), 3]
        groups = [axes[start:end] for start, end in itertools.pairwise(cuts)]
        parts = []
        for group in groups:
            part = g.constant([1])
            for axis in group:
                part = g.Mul(part, length(g, x, axis))
            parts.append(part)
        if r.random() < 0.4:
            parts[r.randrange(len(parts))] = -1
        y = g.Reshape(r.choice([y, g.Relu(y)]), joined(g, *parts), allowzero=int(r.random() < 0.3))
    return [g.declare(y, *(f"n{axis}" for axis in range(len(groups)))), g.Shape(y)]


@pytest.mark.parametrize("seed", range(25))
def test_chains_of_computed_reshapes(seed):
    right_at_every_length(sketched(lambda g: random_reshapes(g, random.Random(seed))), lengths=(0, 3))


def test_expand_keeps_a_length_with_a_one():
    def build(g):
        x = g.input("b", 1)
        return g.Expand(x, joined(g, 2, length(g, x, 0), 4))

    assert op_counts(right_at_every_length(sketched(build))) == {"Expand": 1}


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("may not have already", lambda g, x: joined(g, length(g, x, 0), length(g, x, 0))),
        ("Not even", lambda g, x: g.input("rank", dtype="int64")),
    ],
)
def test_an_expand_target_that_is_needed_stays(words, target):
    def build(g):
        x = g.input("b", 1)
        return g.declare(g.Expand(x, target(g, x)), "b", "b")

    assert words in reason_declined(sketched(build), "fold_expand_target")


@pytest.mark.parametrize(
    ("kernel", "stride", "pad"), [(2, 2, 0), (3, 2, 1), (2, 3, 0), (1, 4, 0), (3, 2, 0), (2, 5, 1)]
)
def test_a_pool_in_ceil_mode_is_lowered_for_every_height_or_not_at_all(kernel, stride, pad):
    window = {"kernel_shape": [kernel, 1], "strides": [stride, 1], "pads": [pad, 0, pad, 0], "ceil_mode": 1}
    right_at_every_length(sketched(lambda g: g.AveragePool(g.input(1, 1, "h", 2), **window)), "lower", range(1, 11))


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("stride longer than its window", {"kernel_shape": [1, 1], "strides": [3, 3], "auto_pad": "SAME_UPPER"}),
        ("too large to try", {"kernel_shape": [2, 2], "strides": [5000, 1]}),
    ],
)
def test_pools_that_are_not_lowered(words, window):
    assert words in reason_declined(
        sketched(lambda g: g.AveragePool(g.input(1, 1, "h", 9), **window)), "lower_average_pool"
    )
