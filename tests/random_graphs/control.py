"""Moves with subgraphs."""

import numpy as np

from tests.random_graphs.grower import require


def _summarised(g, x):
    """`x`, shifted by the mean of something that grows from it, so that the shape stays."""
    inner = g.Tanh(g.cast(g.grown(x, g.pick([1, 2, 3])), "float32"))
    return g.Add(x, g.cast(g.Div(g.ReduceSum(inner, keepdims=0), float(inner.arrays[0].size)), x.dtype))


def _condition(g, x):
    match g.pick(["constant", "constant", "flag", "numbers", "length"]):
        case "flag":
            return g.input([np.array(feed % 2 == 0) for feed in range(g.feed_count)], [])
        case "numbers":
            return g.Greater(g.ReduceSum(g.cast(x, "float32"), keepdims=0), 0.123)
        case "length":
            return g.Equal(g.Gather(g.Shape(x), g.integers(g.axis(x))), g.pick([1, 3]))
    return g.constant(g.chance(0.5))


def branch(g, x):
    require(g.depth < 2)
    keeps_shape = g.is_tame or g.opset < 11 or g.chance(0.6)

    def build():
        return [_summarised(g, x) if keeps_shape else g.Identity(g.grown(x, 2))]

    return g.If(_condition(g, x), then_branch=g.body(build), else_branch=g.body(build))


def loop(g, x):
    """What it carries keeps its shape, grows longer, or gains an axis on each turn."""
    require(g.depth < 2 and g.opset >= 11)
    change = "none" if g.is_tame else g.pick(["none", "none", "length", "rank"])

    def turn(_, going, carried):
        y = _summarised(g, carried)
        if change == "length":
            y = g.Concat(y, y, axis=g.axis(y))
        elif change == "rank":
            y = g.listing("Unsqueeze", y, 13, axes=[0])
        return [g.Identity(going), y]

    count, going = g.integers(g.pick([0, 1, 2, 2])), g.constant(True)
    shape = [None] * x.rank if change != "rank" and x.has_one_rank else None
    return g.Loop(count, going, x, body=g.body(turn, (count, []), (going, []), (x, shape)))


def scan(g, x):
    require(g.depth < 2 and g.opset >= 9 and x.rank > 1 and all(array.size for array in x.arrays))
    row = g.Gather(x, g.integers(0))
    return g.Scan(x, num_scan_inputs=1, body=g.body(lambda each: [_summarised(g, each)], (row, None)))
