import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import explorer
from explorer import Sketch
from tests.support import op_counts, reason_declined, rewritten, run, saved, sketched

TENSORFLOW = "ai.onnx.converters.tensorflow"


def pairs(least, most):
    return st.lists(st.integers(least, most), min_size=2, max_size=2)


@given(pairs(4, 9), pairs(1, 4), pairs(1, 3), pairs(0, 3), pairs(0, 3), st.data())
def test_any_average_pool_is_lowered_exactly(sizes, kernel, strides, before, after, data):
    pads = [min(amount, length - 1) for amount, length in zip(before + after, kernel * 2, strict=True)]
    auto_pad = data.draw(st.sampled_from([None] * 4 + ["SAME_UPPER", "SAME_LOWER", "VALID"]))
    assume(not auto_pad or all(stride <= length for stride, length in zip(strides, kernel, strict=True)))
    attributes = {"auto_pad": auto_pad} if auto_pad else {"pads": pads, "ceil_mode": data.draw(st.integers(0, 1))}
    g = Sketch(opset=data.draw(st.sampled_from([11, 17, 19, 22])))
    counted = data.draw(st.integers(0, 1))
    y = g.AveragePool(
        g.input(2, 2, *sizes), kernel_shape=kernel, strides=strides, count_include_pad=counted, **attributes
    )
    model = g.model(y)
    for dim in model.graph.output[0].type.tensor_type.shape.dim:
        dim.Clear()  # Before opset 22, ONNX's inference counts a window that no runtime has.
    ex = rewritten(model, "lower")
    assert op_counts(ex)["AVERAGE_POOL_2D"] == 1


@pytest.mark.parametrize(
    ("size", "attributes", "padding", "extra"),
    [
        (6, {}, "VALID", set()),
        (7, {"pads": [1] * 4, "strides": [2, 2]}, "SAME", set()),
        (6, {"pads": [0, 0, 1, 1], "strides": [2, 2]}, "SAME", set()),
        (6, {"pads": [1] * 4, "strides": [2, 2]}, "VALID", {"Pad", "Mul"}),
        (6, {"pads": [1] * 4, "count_include_pad": 1}, "VALID", {"Pad"}),
        ("n", {"pads": [1] * 4}, "SAME", set()),
        ("n", {"auto_pad": "SAME_UPPER", "strides": [2, 2]}, "SAME", set()),
        ("n", {"pads": [1] * 4, "strides": [2, 2], "count_include_pad": 1}, "VALID", {"Pad"}),
    ],
)
def test_the_simplest_right_padding_is_chosen(size, attributes, padding, extra):
    ex = rewritten(
        sketched(lambda g: g.AveragePool(g.input(1, 2, size, size), kernel_shape=[3, 3], **attributes)), "lower"
    )
    assert set(op_counts(ex)) == {"Transpose", "AVERAGE_POOL_2D", *extra}
    assert [node.attributes["padding"] for node in ex.nodes if node.domain == "tfl"] == [padding]


def test_hard_swish_is_spelled_out_under_derived_names():
    ex = rewritten(sketched(lambda g: g.HardSwish(g.input(4, 50), name="act")), "lower", tolerance=2e-7)
    assert [node.name for node in ex.nodes] == ["act_add", "act_relu6", "act_gate", "act_mul"]
    assert {node.origins for node in ex.nodes} == {("act",)}


@pytest.mark.parametrize(("adj_x", "adj_y"), list(itertools.product([0, 1], repeat=2)))
@pytest.mark.parametrize("op_type", ["BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"])
def test_batch_matmul_keeps_its_flags(op_type, adj_x, adj_y):
    g = Sketch()
    y = g.op(
        op_type, g.input(2, 3, 3, name="a"), g.input(1, 3, 3, name="b"), domain=TENSORFLOW, adj_x=adj_x, adj_y=adj_y
    )
    ex = explorer.load(g.model(g.declare(y, 2, 3, 3)), "lower").run()
    a, b = np.split(np.random.default_rng(0).normal(size=(3, 3, 3)).astype(np.float32), [2])
    expected = (a.mT if adj_x else a) @ (b.mT if adj_y else b)
    np.testing.assert_allclose(run(saved(ex), {"a": a, "b": b})[0], expected, atol=1e-5)


def product(g, *inputs, **attributes):
    return g.declare(g.op("BatchMatMulV2", *inputs, domain=TENSORFLOW, **attributes), 2, 2)


def pool(g, *shape, **attributes):
    return g.AveragePool(g.input(*shape), kernel_shape=[3] * (len(shape) - 2), **attributes)


DECLINES = [
    ("decompose_hard_swish", "x is float16", lambda g: g.HardSwish(g.input(3, dtype="float16"))),
    ("resolve_batch_matmul", "1 input and 1 output", lambda g: product(g, g.input(2, 2))),
    ("resolve_batch_matmul", "unreadable", lambda g: product(g, g.input(2, 2), g.input(2, 2), adj_x="yes")),
    ("resolve_batch_matmul", "conjugates", lambda g: product(g, *[g.input(2, 2, dtype="complex64")] * 2)),
    ("resolve_batch_matmul", "mixes", lambda g: product(g, g.input(2, 2), g.input(2, 2, dtype="int8"))),
    (
        "resolve_batch_matmul",
        "rank is unknown",
        lambda g: product(g, g.Squeeze(g.input("a", "b")), g.input(2, 2), adj_x=1),
    ),
    ("lower_average_pool", "1-D pool", lambda g: pool(g, 1, 2, 8)),
    ("lower_average_pool", "dilations [2, 2]", lambda g: pool(g, 1, 2, 8, 8, dilations=[2, 2])),
    ("lower_average_pool", "input_shapes", lambda g: pool(g, 1, 2, "h", "w", pads=[1] * 4, strides=[2, 2])),
    ("lower_average_pool", "nothing but padding", lambda g: pool(g, 1, 2, 8, 8, pads=[3] * 4)),
    ("lower_average_pool", "no window", lambda g: pool(g, 1, 2, 2, 2)),
]


@pytest.mark.parametrize(("pass_name", "words", "build"), DECLINES)
def test_declines(pass_name, words, build):
    assert words in reason_declined(sketched(build, opset=19), pass_name)


def test_fixing_the_input_shape_lifts_the_decline():
    model = sketched(lambda g: pool(g, 1, 2, "h", "w", pads=[1] * 4, strides=[2, 2]))
    assert op_counts(rewritten(model, "lower", input_shapes={"x": [1, 2, 5, 5]}))["AVERAGE_POOL_2D"] == 1
