import numpy as np
import pytest

import explorer
from tests.support import assert_close, op_counts, reason_declined, rewritten, run, saved, sketched

END = 2**63 - 1


def halves(g, x, middle=4, axis=-1):
    return g.Slice(x, [0], [middle], [axis]), g.Slice(x, [middle], [END], [axis])


def doubled(g, angles):
    return g.Concat(angles, angles, axis=-1)


def turned_by_halves(g, x, angles, parts=halves, table=doubled):
    (first, second), angles = parts(g, x), table(g, angles)
    return g.Add(g.Mul(x, g.Cos(angles)), g.Mul(g.Concat(g.Neg(second), first, axis=-1), g.Sin(angles)))


def turned_by_split(g, x, angles):
    return turned_by_halves(g, x, angles, lambda g, x: g.op("Split", x, axis=-1, num_outputs=2, outputs=2))


def turned_by_products(g, x, angles):
    (first, second), cos, sin = halves(g, x), g.Cos(angles), g.Sin(angles)
    real, imaginary = g.Sub(g.Mul(first, cos), g.Mul(second, sin)), g.Add(g.Mul(first, sin), g.Mul(second, cos))
    return g.Concat(real, imaginary, axis=-1)


def side_by_side(g, first, second):
    pairs = g.Concat(g.Unsqueeze(first, [-1]), g.Unsqueeze(second, [-1]), axis=-1)
    return g.Reshape(pairs, [0, 0, 0, 8])


def turned_by_neighbours(g, x, angles, weave=side_by_side, table=None):
    even, odd = (g.Slice(x, [start], [END], [-1], [2]) for start in (0, 1))
    pairs = g.Reshape(g.Expand(g.Unsqueeze(angles, [-1]), [2]), [0, 0, 0, 8])
    angles = table(g, angles) if table else pairs
    return g.Add(g.Mul(x, g.Cos(angles)), g.Mul(weave(g, g.Neg(odd), even), g.Sin(angles)))


def rotary(turn=turned_by_halves, x=(2, 3, 5, 8), angles=(2, 1, 5, 4), opset=23, dtype="float32", **how):
    def build(g):
        return turn(g, g.input(*x, name="x"), g.input(*angles, name="angles"), **how)

    return sketched(build, opset=opset, dtype=dtype)


def assert_fused(ex):
    assert (op_counts(ex)["RotaryEmbedding"], op_counts(ex)["Mul"]) == (1, 0)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("turn", [turned_by_halves, turned_by_split, turned_by_products, turned_by_neighbours])
def test_each_spelling_is_recognised_and_verified(turn, dtype):
    ex = rewritten(rotary(turn, dtype=dtype))
    assert_fused(ex)
    assert ex.verify().status == "same"


@pytest.mark.parametrize(
    ("x", "angles"),
    [
        ((2, 3, 5, 8), (5, 4)),
        ((2, 3, 5, 8), (4,)),
        ((2, 3, 5, 8), (1, 1, 5, 4)),
        ((2, 5, 3, 8), (2, 5, 1, 4)),
        ((2, 5, 3, 8), (5, 1, 4)),
        ((2, 5, 8), (5, 4)),
        ((1, 3, 1, 8), (2, 1, 5, 4)),
    ],
)
def test_tables_may_broadcast_either_way(x, angles):
    assert_fused(rewritten(rotary(x=x, angles=angles)))


def test_open_lengths_may_be_one_or_zero():
    model = rotary(x=("batch", 3, "seq", 8), angles=("rows", 1, "positions", 4))
    ex, random = explorer.load(model).run(), np.random.default_rng(0)
    assert_fused(ex)
    for batch, seq, batches, positions in [(2, 5, 2, 5), (2, 5, 1, 1), (1, 1, 2, 5), (2, 0, 1, 0), (0, 5, 1, 5)]:
        shapes = {"x": (batch, 3, seq, 8), "angles": (batches, 1, positions, 4)}
        inputs = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
        assert_close(run(saved(ex), inputs), run(model, inputs))


def test_rows_of_a_stored_table_are_known_to_repeat():
    def build(g):
        x, positions = g.input(2, 3, 5, 8), g.input(2, 5, dtype="int64")
        angles = np.tile(np.outer(range(9), [1, 0.3, 0.1, 0.03]), 2).astype(np.float32)
        cos, sin = (g.Unsqueeze(g.Gather(g.constant(each(angles)), positions), [1]) for each in (np.cos, np.sin))
        first, second = halves(g, x)
        return g.Add(g.Mul(x, cos), g.Mul(g.Concat(g.Neg(second), first, axis=-1), sin))

    ex = rewritten(sketched(build, opset=23))
    assert_fused(ex)
    assert ex.verify().status == "same"


def test_float16_may_be_turned_in_float32():
    def build(g):
        x, angles = g.input(2, 3, 5, 8), doubled(g, g.input(5, 4, dtype="float32"))
        first, second = halves(g, x)
        quarter_turn = g.Cast(g.Concat(g.Neg(second), first, axis=-1), to=1)
        return g.Cast(g.Add(g.Mul(g.Cast(x, to=1), g.Cos(angles)), g.Mul(quarter_turn, g.Sin(angles))), to=10)

    assert_fused(rewritten(sketched(build, opset=23, dtype="float16")))


def one_after_the_other(g, first, second):
    return g.Reshape(g.Concat(g.Reshape(first, [2, 3, 10, 2]), g.Reshape(second, [2, 3, 10, 2]), axis=-1), [2, 3, 5, 8])


def shuffled(g, angles):
    return g.Gather(doubled(g, angles), [0, 1, 2, 3, 5, 4, 6, 7], axis=-1)


DECLINES = [
    ("needs opset 23", {"opset": 22}),
    ("for float32 and float16", {"dtype": "float64"}),
    ("3 or 4 axes", {"x": (5, 8), "angles": (5, 4)}),
    ("whole pairs", {"x": (2, 3, 5, "n")}),
    ("features 0 to 3", {"parts": lambda g, x: halves(g, x, middle=3)}),
    ("features 0 to 3", {"parts": lambda g, x: halves(g, x)[::-1]}),
    ("side by side", {"turn": turned_by_neighbours, "weave": one_after_the_other}),
    ("does not fit", {"angles": (2, 1, 5, 1), "table": lambda g, angles: angles}),
    ("does not fit", {"angles": (1, 2, 1, 5, 4)}),
    ("head to head", {"angles": (2, 3, 5, 4)}),
    ("its two halves", {"angles": (5, 8), "table": lambda g, angles: angles}),
    ("its two halves", {"table": shuffled}),
    ("its two halves", {"table": lambda g, angles: g.Mul(doubled(g, angles), g.weight(8))}),
    ("each two neighbours", {"turn": turned_by_neighbours, "table": doubled}),
]


@pytest.mark.parametrize(("words", "options"), DECLINES)
def test_declines(words, options):
    assert words in reason_declined(rotary(**options), "fuse_rotary_embedding")
