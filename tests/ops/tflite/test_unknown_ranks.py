"""An empty shape is a scalar in old files, and an unknown rank in those that set `has_rank` elsewhere."""

import numpy as np
import pytest

import explorer
from tests.lite_support import Net, op_types, packed, run, saved
from tests.support import assert_close


def flattened(marks_ranks, is_scalar=False, example=()):
    """RESHAPE to one axis, which changes nothing if the sum is known to have shape [3]."""
    n = Net()
    x = n.input()
    n.op("RESHAPE", n.op("ADD", x, n.weight(3), shape=example), n.ints([-1]), shape=(-1,))
    for tensor in n.graph.tensors:
        tensor.hasRank = marks_ranks and bool(tensor.shape)
    n.graph.tensors[x].hasRank = is_scalar
    return packed(n.model)


@pytest.mark.parametrize("example", [(), (3,)])
def test_an_input_of_unknown_rank_takes_any(example):
    data, inputs = flattened(marks_ranks=True, example=example), [np.ones((2, 3), np.float32)]
    assert_close(run(saved(explorer.load(data).run()), inputs), run(data, inputs))


@pytest.mark.parametrize("marks", [False, True])
def test_a_scalar_input_is_one(marks):
    assert op_types(saved(explorer.load(flattened(marks, is_scalar=marks)).run())) == ["ADD"]


def test_input_shapes_gives_the_rank():
    ex = explorer.load(flattened(marks_ranks=True), input_shapes={"x0": [3]}).run()
    assert op_types(saved(ex)) == ["ADD"]


def test_a_scalar_in_an_old_file_is_still_one_after_saving():
    n = Net()
    n.op("MUL", n.op("MUL", n.input(), n.weight(3)), n.weight(3))
    ex = explorer.load(n.bytes()).run()
    assert ex.steps
    assert {value.shape for value in explorer.load(saved(ex)).nodes[0].inputs} == {(), (3,)}
