import numpy as np
import pytest

import explorer
from tests.support import assert_close, op_counts, reason_declined, rewritten, run, saved, seeded_inputs, sketched

LOWEST = float(np.finfo(np.float32).min)
CAUSAL = np.tril(np.ones((4, 5), bool))
NO_KEY_FOR_ONE_QUERY = CAUSAL & (np.arange(4) != 1)[:, None]
HEADS_FIRST = [0, 2, 1, 3]


def turned(g, k):
    return g.Transpose(k, perm=[0, 1, 3, 2])


def scaled_product(g, q, k):
    return g.Mul(g.MatMul(q, turned(g, k)), 0.3)


def guarded(g, scores):
    weights = g.Softmax(scores)
    return g.Where(g.IsNaN(weights), 0.0, weights)


def attention(scores=scaled_product, mask=None, softmax=None, q=(2, 3, 4, 8), k=(2, 3, 5, 8), v=None, **options):
    def build(g):
        y = scores(g, g.input(*q, name="q"), g.input(*k, name="k"))
        y = mask(g, y) if mask else y
        return g.MatMul(softmax(g, y) if softmax else g.Softmax(y), g.Relu(g.input(*v or k, name="v")))

    return sketched(build, **{"opset": 23, **options})


def keep(g, *shape):
    return g.input(*shape or (4, 5), name="keep", dtype="bool")


def floats(g, number, dtype="float32"):
    return g.constant(np.array(number, dtype))


def as_dynamo_turns(g, k, last=(2, 3, 8, 5), first=(-1, 5, 8)):
    return g.Reshape(g.Transpose(g.Reshape(k, list(first)), perm=[0, 2, 1]), list(last))


SCORES = [
    scaled_product,
    lambda g, q, k: g.MatMul(q, turned(g, k)),
    lambda g, q, k: g.Div(g.MatMul(q, turned(g, k)), 3.0),
    lambda g, q, k: g.MatMul(g.Mul(0.3, q), turned(g, k)),
    lambda g, q, k: g.MatMul(q, turned(g, g.Div(k, 3.0))),
    lambda g, q, k: g.MatMul(g.Mul(q, -0.6), g.Mul(turned(g, k), -0.6)),
    lambda g, q, k: g.MatMul(g.Mul(q, 0.6), g.Mul(as_dynamo_turns(g, k), 0.6)),
    lambda g, q, k: g.Mul(g.Tanh(g.Div(g.MatMul(q, turned(g, k)), 9.0)), 2.0),
]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("scores", SCORES)
def test_the_scale_may_stand_anywhere(scores, dtype):
    assert op_counts(rewritten(attention(scores, dtype=dtype), "fuse_attention")) == {"Relu": 1, "Attention": 1}


MASKS = [
    (lambda g, s: g.Add(s, g.Where(keep(g), floats(g, 0), floats(g, -np.inf))), guarded),
    (lambda g, s: g.Add(s, g.Where(keep(g), floats(g, 0), floats(g, LOWEST))), guarded),
    (lambda g, s: g.Add(g.Where(keep(g), floats(g, 0), floats(g, LOWEST)), s), None),
    (lambda g, s: g.Add(s, g.Mul(g.Cast(g.Not(keep(g)), to=1), LOWEST)), None),
    (lambda g, s: g.Add(g.Add(s, g.weight(3, 4, 5)), g.Where(keep(g), floats(g, 0), floats(g, LOWEST))), None),
    (lambda g, s: g.Where(keep(g), s, floats(g, -np.inf)), guarded),
    (lambda g, s: g.Where(g.Not(keep(g)), floats(g, -np.inf), s), guarded),
    (lambda g, s: g.Where(keep(g), g.Mul(s, 100.0), floats(g, -1e9)), None),
    (lambda g, s: g.Where(keep(g), g.Add(s, g.weight(4, 5)), floats(g, LOWEST)), None),
    (lambda g, s: g.Where(keep(g), g.Add(s, g.weight(4, 5)), floats(g, -1e9)), None),
    (lambda g, s: g.Where(CAUSAL, s, floats(g, -np.inf)), None),
    (lambda g, s: g.Add(s, floats(g, np.where(NO_KEY_FOR_ONE_QUERY, 0, LOWEST))), None),
    (lambda g, s: g.Add(g.Mul(g.Tanh(s), 2.0), g.Where(keep(g), floats(g, 0), floats(g, -np.inf))), guarded),
]


@pytest.mark.parametrize(("mask", "softmax"), MASKS)
def test_a_query_that_sees_no_key_keeps_its_result(mask, softmax):
    model = attention(mask=mask, softmax=softmax)
    inputs = seeded_inputs(model)
    inputs |= {"keep": NO_KEY_FOR_ONE_QUERY} if "keep" in inputs else {}
    ex = rewritten(model, inputs=inputs, tolerance=1e-4)
    assert (op_counts(ex)["Attention"], op_counts(ex)["Softmax"]) == (1, 0)


@pytest.mark.parametrize("shape", [(), (5,), (4, 1), (3, 1, 5), (2, 1, 1, 5), (1, 3, 4, 5)])
def test_a_mask_may_broadcast(shape):
    assert op_counts(rewritten(attention(mask=lambda g, s: g.Add(s, g.input(*shape)))))["Attention"] == 1


@pytest.mark.parametrize("mask", [(4, 5), (2, 4, 5), (2, 1, 5)])
def test_three_axes_are_one_head(mask):
    def scores(g, q, k):
        return g.Add(g.MatMul(q, k), g.input(*mask))

    assert op_counts(rewritten(attention(scores, q=(2, 4, 8), k=(2, 8, 5), v=(2, 5, 6))))["Attention"] == 1


def test_one_head_of_keys_serves_all_queries():
    assert op_counts(rewritten(attention(k=(2, 1, 5, 8))))["Attention"] == 1


def test_softmax_in_float32_stays_so():
    model = attention(softmax=lambda g, s: g.Cast(g.Softmax(g.Cast(s, to=1)), to=10), dtype="float16")
    assert rewritten(model).nodes[-1].attributes["softmax_precision"] == 1


def weights_read_twice(g):
    weights = g.Softmax(scaled_product(g, g.input(1, 2, 4, 8), g.input(1, 2, 4, 8)))
    return g.MatMul(weights, g.input(1, 2, 4, 8)), g.Relu(weights)


def over_a_cache_alone(g):
    k, v = (g.input(1, 2, "past", 8, name=name) for name in "kv")
    return g.MatMul(g.Softmax(scaled_product(g, g.input(1, 2, 4, 8), k)), v)


def added(*shape):
    return lambda g, s: g.Add(s, g.input(*shape))


ATTENTION_DECLINES = [
    ("needs opset 23", lambda: attention(opset=22)),
    ("for float32 and float16", lambda: attention(dtype="float64")),
    (
        "gives the type of Q",
        lambda: sketched(
            lambda g: g.MatMul(
                g.Cast(g.Softmax(g.Cast(g.MatMul(g.input(1, 4, 4), g.input(1, 4, 4)), to=1)), to=1),
                g.input(1, 4, 4, dtype="float32"),
            ),
            opset=23,
            dtype="float16",
        ),
    ),
    ("runs along axis 2", lambda: attention(softmax=lambda g, s: g.Softmax(s, axis=2))),
    ("scaled by -0.3", lambda: attention(lambda g, q, k: g.Mul(g.MatMul(q, turned(g, k)), -0.3))),
    ("capped at -2", lambda: attention(mask=lambda g, s: g.Mul(g.Tanh(s), -2.0))),
    ("more than scale", lambda: attention(lambda g, q, k: g.Mul(g.MatMul(q, turned(g, k)), [[[[[2.0]]]]]))),
    ("3 or 4 axes", lambda: attention(lambda g, q, k: g.MatMul(q, k), q=(4, 8), k=(8, 5), v=(5, 8))),
    ("differ in their batch", lambda: attention(k=(1, 3, 5, 8))),
    ("may differ in their batch", lambda: attention(q=("n", 3, 4, 8), k=("n", 3, 5, 8))),
    ("differ in their number of heads", lambda: attention(q=(2, 1, 4, 8))),
    ("differ in their number of heads", lambda: attention(v=(2, 1, 5, 8))),
    ("widens the scores", lambda: attention(mask=added(2, 1, 4, 5), q=(1, 3, 4, 8), k=(1, 3, 5, 8))),
    ("widens the scores", lambda: attention(mask=added(1, 1, 1, 4, 5))),
    ("not known to fit", lambda: attention(mask=added("n", 5), q=(2, 3, "n", 8))),
    ("may be empty", lambda: sketched(over_a_cache_alone, opset=23)),
    ("puts -10000", lambda: attention(mask=lambda g, s: g.Where(keep(g), s, floats(g, -1e4)))),
    ("as low as", lambda: attention(mask=lambda g, s: g.Where(keep(g), added(4, 5)(g, s), floats(g, -1e9)))),
    (
        "as low as",
        lambda: attention(
            mask=lambda g, s: g.Where(keep(g), g.Add(s, floats(g, np.where(CAUSAL, 0, -1e9))), floats(g, -1e9))
        ),
    ),
    ("several numbers", lambda: attention(mask=lambda g, s: g.Where(keep(g), s, g.weight(5)))),
    ("gives NaN", lambda: attention(mask=lambda g, s: g.Where(keep(g), s, floats(g, -np.inf)))),
    ("gives NaN", lambda: attention(mask=lambda g, s: g.Add(s, floats(g, np.where(NO_KEY_FOR_ONE_QUERY, 0, -np.inf))))),
    ("In float16", lambda: attention(mask=added(4, 5), dtype="float16")),
    ("also read by Relu", lambda: sketched(weights_read_twice, opset=23)),
]


@pytest.mark.parametrize(("words", "model"), ATTENTION_DECLINES)
def test_attention_declines(words, model):
    assert words in reason_declined(model(), "fuse_attention")


def test_reshapes_that_do_more_than_swap_stay():
    model = attention(lambda g, q, k: g.MatMul(q, as_dynamo_turns(g, k, first=(-1, 10, 4))))
    assert op_counts(rewritten(model, "fuse_attention")) == {"Reshape": 2, "Transpose": 2, "Relu": 1, "Attention": 1}


def repeated(g, x, axis=2, groups=2, length=-1):
    copies = [6 // groups if at == axis else 1 for at in range(5)]
    return g.Reshape(g.Expand(g.Unsqueeze(x, [axis]), copies), [0, 6, length, 4])


def decoder(g):
    """One layer, as PyTorch writes it: only the Reshape at the end holds the mask and the cache to the batch of x."""
    x = g.input("batch", "seq", 8, name="x")

    def heads(count):
        return g.Transpose(g.Reshape(g.MatMul(x, g.weight(8, 4 * count)), [0, 0, count, 4]), perm=HEADS_FIRST)

    k, v = (g.Concat(g.input("batch", 2, "past", 4, name=f"past_{name}"), heads(2), axis=2) for name in "kv")
    mask = g.Where(keep(g, "batch", 1, 1, "total"), floats(g, 0), floats(g, LOWEST))
    y = g.MatMul(guarded(g, g.Add(scaled_product(g, heads(6), repeated(g, k)), mask)), repeated(g, v))
    return g.Reshape(g.Transpose(y, perm=HEADS_FIRST), g.Concat(g.Shape(x, end=2), [24], axis=0)), k, v


def test_a_decoder_layer_is_one_attention_once_its_lengths_are_named():
    model, random = sketched(decoder, opset=23), np.random.default_rng(0)
    cache = ["batch", 2, "past", 4]
    ex = explorer.load(model, input_shapes={"x": ["batch", "seq", 8], "past_k": cache, "past_v": cache}).run()
    assert [step.pass_name for step in ex.steps if "Attention" in step.summary][:3] == [
        *("fuse_attention", "fuse_grouped_heads", "fuse_kv_cache")
    ]
    assert ex.verify().status == "same"
    for batch, new, past, masks in [(2, 3, 0, 2), (1, 1, 0, 1), (3, 1, 5, 1)]:
        shapes = {"x": (batch, new, 8), "past_k": (batch, 2, past, 4), "past_v": (batch, 2, past, 4)}
        inputs = {name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
        inputs["keep"] = random.random((masks, 1, 1, past + new)) < 0.3
        assert_close(run(saved(ex), inputs), run(model, inputs))


def grouped(k=repeated, v=repeated, keys=(2, 2, 5, 4), values=None):
    def build(g):
        return g.Attention(g.input(2, 6, 3, 4), k(g, g.input(*keys, name="k")), v(g, g.input(*values or keys)))

    return sketched(build, opset=23)


def test_a_lone_head_needs_no_copies():
    def copied(g, x):
        return g.Expand(x, [1, 6, 1, 1])

    assert op_counts(rewritten(grouped(copied, copied, (2, 1, 5, 4)))) == {"Attention": 1}


def test_keys_that_may_be_broadcast_keep_a_smaller_expand():
    def stretched(g, x):
        return g.Reshape(g.Expand(g.Unsqueeze(x, [2]), [1, 1, 3, 5, 1]), [2, 6, 5, 4])

    model = grouped(stretched, keys=(2, 2, "n", 4), values=(2, 2, 5, 4))
    inputs = seeded_inputs(model, open_length=1)
    assert op_counts(rewritten(model, inputs=inputs)) == {"Expand": 1, "Attention": 1}


def test_grouped_heads_decline():
    def in_turn(g, x):
        return repeated(g, x, axis=1)

    def longer(g, x):
        return g.Reshape(g.Expand(g.Unsqueeze(x, [2]), [1, 1, 3, 5, 1]), [2, 6, 5, 4])

    assert "next to itself" in reason_declined(grouped(in_turn, in_turn), "fuse_grouped_heads")
    assert "other axes" in reason_declined(grouped(v=longer, values=(2, 2, 1, 4)), "fuse_grouped_heads")
    unlike = grouped(v=lambda g, x: repeated(g, x, groups=3), values=(2, 3, 5, 4))
    assert "number of heads" in reason_declined(unlike, "fuse_grouped_heads")


def cached(new=(1, 1), past=(3, 3), mask=None, **attributes):
    def build(g):
        k, v = (g.Concat(g.input(1, 2, a, 4), g.input(1, 2, b, 4), axis=-2) for a, b in zip(past, new, strict=True))
        return g.Attention(g.input(1, 2, 1, 4), k, v, *[mask(g, k)] if mask else [], **attributes), k, v

    return sketched(build, opset=23)


def test_a_cache_may_be_empty():
    model = cached(past=("past", "past"))
    assert op_counts(rewritten(model, inputs=seeded_inputs(model, open_length=0))) == {"Attention": 1}


def test_a_cache_declines():
    def from_keys(g, k):
        return g.Transpose(g.ReduceMax(k, [-1]), perm=[0, 1, 3, 2])

    def with_open_length(g):
        new = g.input(1, 2, "n", 4)
        k, v = (g.Concat(g.input(1, 2, 3, 4), each, axis=2) for each in (new, g.Relu(new)))
        return g.Attention(g.input(1, 2, 1, 4), k, v)

    assert "is_causal" in reason_declined(cached(is_causal=1), "fuse_kv_cache")
    assert "differ in their length" in reason_declined(cached((1, 2), (3, 2)), "fuse_kv_cache")
    assert "needs a new key" in reason_declined(sketched(with_open_length, opset=23), "fuse_kv_cache")
    assert "before Attention" in reason_declined(cached(mask=from_keys), "fuse_kv_cache")


def test_a_cache_outside_a_branch_stays_there():
    def build(g):
        q = g.input(1, 2, 1, 4)
        k, v = (g.Concat(g.input(1, 2, 3, 4), g.input(1, 2, 1, 4), axis=2) for _ in "kv")
        branches = {"then_branch": g.body(lambda: g.Attention(q, k, v)), "else_branch": g.body(lambda: g.Relu(q))}
        return g.If(g.input(dtype="bool"), **branches)

    assert "outside the subgraph" in reason_declined(sketched(build, opset=23), "fuse_kv_cache")


def split(shape=(2, 4, 2, 3), joined=(2, 4, 6), **options):
    def build(g):
        heads = (g.Transpose(g.Reshape(g.input(2, 4, 6), list(shape)), perm=HEADS_FIRST) for _ in "qkv")
        return g.Reshape(g.Transpose(g.Attention(*heads), perm=HEADS_FIRST), list(joined))

    return sketched(build, opset=23, **options)


def test_the_split_into_heads_declines():
    assert "number of heads" in reason_declined(split(shape=(4, 2, 2, 3), joined=(4, 2, 6)), "fuse_head_split")
    assert "number of heads" in reason_declined(split(joined=(2, 8, 3)), "fuse_head_split")
    assert "half precision" in reason_declined(split(dtype="float16"), "fuse_head_split")


def projections(*shape, shared=False, size=4, has_second_bias=True):
    def build(g):
        x, first = g.input(*shape, size), g.weight(size, size)
        layers = (
            g.Add(g.MatMul(x, first), g.weight(size)),
            g.Add(g.MatMul(x, g.weight(size, 2)), g.weight(2)) if has_second_bias else g.MatMul(x, g.weight(size, 2)),
            g.MatMul(x, g.weight(size, 2)),
        )
        return [*layers, *[g.MatMul(g.Relu(x), first)] * shared]

    return sketched(build)


def test_projections_are_joined_where_that_pays():
    assert op_counts(rewritten(projections(1, 1))) == {"MatMul": 1, "Add": 1, "Split": 1}
    assert "costs onnxruntime more" in reason_declined(projections(1, 16), "join_projections")
    assert "adds a bias" in reason_declined(projections(1, 1, has_second_bias=False), "join_projections")
    assert "input_shapes" in reason_declined(projections(1, "seq"), "join_projections")
    assert "fold_limit" in reason_declined(projections(1, 1, shared=True), "join_projections", fold_limit=0)
