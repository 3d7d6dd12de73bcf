import os
from contextlib import suppress

import numpy as np
import onnx
import pytest

import explorer
from explorer.analysis.cost.sizes import OpenLength, Sizes
from tests import lite_support
from tests.random_graphs.cases import random_case
from tests.support import run, saved, sketched

FIGURES = ("macs", "parameters", "bytes_moved")


def ones(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize(
    ("op", "data", "weight", "attributes"),
    [
        ("Conv", (2, 6, 9, 8), (4, 3, 3, 2), {"group": 2, "strides": [2, 1]}),
        ("Conv", (1, 3, 11), (5, 3, 3), {"dilations": [2]}),
        ("ConvTranspose", (2, 4, 5, 3), (4, 3, 3, 2), {"group": 2, "strides": [2, 2]}),
        ("Gemm", (7, 3), (5, 7), {"transA": 1, "transB": 1}),
        ("MatMul", (2, 1, 3, 7), (4, 7, 5), {}),
        ("MatMul", (7,), (7, 5), {}),
        ("Einsum", (2, 3, 4, 7), (2, 3, 5, 7), {"equation": "...qd,...kd->...qk"}),
        ("Einsum", (3, 7), (7, 5), {"equation": "ij,jk"}),
    ],
)
def test_on_ones_the_results_of_a_layer_add_up_to_its_multiply_adds(op, data, weight, attributes):
    model = sketched(lambda g: g.op(op, g.input(*data), ones(*weight), **attributes))
    assert explorer.load(model).cost().macs == run(model, {"x": ones(*data)})[0].sum()


@pytest.mark.parametrize(
    "build",
    [
        lambda n, x: n.windowed("CONV_2D", x, n.constant(ones(5, 3, 2, 4)), n.constant([0] * 5), padding="VALID"),
        lambda n, x: n.windowed(
            "DEPTHWISE_CONV_2D",
            x,
            n.constant(ones(1, 3, 2, 8)),
            n.constant([0] * 8),
            padding="VALID",
            depthMultiplier=2,
        ),
        lambda n, x: n.windowed(
            "TRANSPOSE_CONV", n.ints([1, 12, 14, 3]), n.constant(ones(3, 2, 2, 4)), x, stride=2, padding="VALID"
        ),
        lambda n, x: n.op("FULLY_CONNECTED", x, n.constant(ones(5, 28)), -1),
        lambda n, x: n.op("BATCH_MATMUL", x, n.constant(ones(7, 5)), adjX=True),
    ],
)
def test_the_same_holds_in_litert(build):
    net = lite_support.Net()
    model = net.bytes(build(net, net.input(1, 6, 7, 4)))
    assert explorer.load(model).cost().macs == lite_support.run(model, [ones(1, 6, 7, 4)])[0].sum()


def test_recurrent_layers_and_attention():
    lstm = sketched(lambda g: g.LSTM(g.input(5, 2, 3), ones(1, 16, 3), ones(1, 16, 4), hidden_size=4))
    assert explorer.load(lstm).cost().macs == 5 * 2 * 4 * 4 * (3 + 4)
    attention = sketched(lambda g: g.Attention(g.input(1, 2, 3, 8), ones(1, 2, 5, 8), ones(1, 2, 5, 4)), opset=23)
    assert explorer.load(attention).cost().macs == 2 * 3 * 5 * (8 + 4)


def scaled(g):
    return g.Mul(g.Conv(g.input("n", 3, "h", "w"), g.weight(4, 3, 1, 1)), g.weight(4, 1, 1))


def test_each_figure_before_and_after_a_fusion():
    ex, image, result = explorer.load(sketched(scaled), input_shapes={"x": [2, 3, 5, 5]}), 600, 800
    before, after = ex.cost(), ex.run().cost()
    assert (before.macs, before.parameters, before.bytes_moved) == (600, 16, image + 64 + 3 * result)
    assert (after.macs, after.parameters, after.bytes_moved) == (600, 12, image + 48 + result)
    assert (before.peak_activation_bytes, after.peak_activation_bytes) == (2 * result, image + result)
    assert [each.bytes_moved for each in after.steps] == [0, -16 - 2 * result]
    assert "Cost: −1.578 KiB moved, −4 parameters" in repr(ex.steps[-1])


def test_open_lengths_come_from_the_inputs_or_are_assumed_and_stated():
    ex = explorer.load(sketched(scaled))
    assert ex.cost({"x": ones(2, 3, 5, 5)}).macs == 600
    guessed = ex.cost()
    assert (guessed.macs, guessed.assumed_shapes["x"][0]) == (4 * np.prod(guessed.assumed_shapes["x"]), 1)
    assert "leaves lengths open, so this is for x [1, 3, " in repr(guessed)
    with pytest.raises(explorer.ExplorerError, match="has shape"):
        ex.cost({"x": ones(2, 4, 5, 5)})


def test_a_lookup_reads_only_its_rows():
    model = sketched(lambda g: g.Gather(g.weight(1000, 8), g.input(2, dtype="int64")))
    assert explorer.load(model).cost().bytes_moved == 16 + 2 * 64


def test_what_cannot_be_counted_is_named():
    def build(g):
        x = g.input(4)
        branch = g.If(g.input(dtype=bool), then_branch=g.body(lambda: g.Neg(x)), else_branch=g.body(lambda: g.Abs(x)))
        return branch, g.Identity(g.NonZero(x), name="copy"), g.declare(g.op("Odd", x, domain="mine"), 4)

    ex = explorer.load(sketched(build))
    assert {name: cause.split()[-1] for name, cause in ex.cost().uncounted.items()} == {
        "if": "time",
        "nonzero": "inputs",
        "copy": "inputs",
        "odd": "here",
    }
    assert [each.is_complete for each in ex.run().cost().steps] == [False]
    assert "Not counted: 1 op, odd." in repr(ex.cost())


def test_a_cost_does_not_depend_on_where_the_cursor_has_been():
    ex, fresh = (explorer.load(explorer.example("mobile_block"), "lower") for _ in range(2))
    ex.run().cost()
    for each in (ex, fresh):
        each.skip(each.goto(2).step())
    assert [ex.goto(position).cost() for position in (5, 0, 3)] == [fresh.goto(each).cost() for each in (5, 0, 3)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("COST_SEEDS", "25"))))
def test_sizes_are_those_in_onnxruntime_and_the_steps_add_up(seed):
    case = random_case(seed)
    ex, feeds = explorer.load(case.model, **case.options), case.feeds[0]
    sizes = Sizes(ex.timeline.dialect, {name: array.shape for name, array in feeds.items()})
    main = ex.timeline.graph.main
    values = [value for node in ex.nodes if node.scope is main for value in node.outputs if value.name]
    exposed = saved(ex)
    del exposed.graph.output[:]
    known = {}
    for value in values:
        if value.dtype is not None and value.dtype.isbuiltin == 1:  # onnxruntime cannot return the narrow types.
            with suppress(OpenLength):
                known[value.name] = sizes.shape(value)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in known)
    if known and not any(node.domain for node in ex.nodes):
        assert [each.shape for each in run(exposed, feeds)] == list(known.values())

    before, after = ex.cost(feeds), ex.run().cost(feeds)
    for figure in ["parameters"] if before.uncounted or after.uncounted else FIGURES:
        assert getattr(after, figure) - getattr(before, figure) == sum(getattr(each, figure) for each in after.steps)
