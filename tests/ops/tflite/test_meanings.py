"""Our shapes and folded numbers against LiteRT's."""

import numpy as np
import pytest

import explorer
from tests.lite_support import Net, op_types, packed, parsed, rewritten, run, schema, seeded_inputs

INT = {"dtype": np.int32}

OPS = {
    "add": lambda n, x: n.op("ADD", x, n.weight(5, 1), act="RELU6"),
    "sub": lambda n, x: n.op("SUB", n.weight(4), x, act="RELU_N1_TO_1"),
    "div": lambda n, x: n.op("DIV", x, n.weight(), act="RELU"),
    "neg": lambda n, x: n.op("NEG", x),
    "rsqrt": lambda n, x: n.op("RSQRT", n.op("ABS", x)),
    "less": lambda n, x: n.op("LESS", x, n.weight(4), dtype=bool),
    "cast": lambda n, x: n.op("CAST", x, **INT),
    "concatenation": lambda n, x: n.op("CONCATENATION", x, x, axis=-2),
    "pack": lambda n, x: n.op("PACK", x, x, axis=-1, valuesCount=2),
    "expand dims": lambda n, x: n.op("EXPAND_DIMS", x, n.ints(-2)),
    "squeeze": lambda n, x: n.op("SQUEEZE", x, squeezeDims=[]),
    "reshape": lambda n, x: n.op("RESHAPE", x, n.ints([-1, 8])),
    "reshape by option": lambda n, x: n.op("RESHAPE", x, newShape=[30, -1]),
    "transpose": lambda n, x: n.op("TRANSPOSE", x, n.ints([-1, 0, 2, 1])),
    "slice": lambda n, x: n.op("SLICE", x, n.ints([0, 1, 2, 0]), n.ints([1, -1, 2, 3])),
    "strided slice": lambda n, x: n.op(
        "STRIDED_SLICE", x, n.ints([0, -2, 9, 1]), n.ints([1, 0, -9, 99]), n.ints([1, 1, -2, 2]), shrinkAxisMask=2
    ),
    "masked slice": lambda n, x: n.op(
        "STRIDED_SLICE", x, *[n.ints([0, 2, 1, 1])] * 2, n.ints([1, -1, 1, 1]), beginMask=7, endMask=11
    ),
    "gather": lambda n, x: n.op("GATHER", x, n.ints([[2, 0]]), axis=-2),
    "tile": lambda n, x: n.op("TILE", x, n.ints([2, 1, 1, 2])),
    "pad": lambda n, x: n.pad(x, 2, 1),
    "mean": lambda n, x: n.op("MEAN", x, n.ints([1, -2]), keepDims=False),
    "sum": lambda n, x: n.op("SUM", x, n.ints(1), keepDims=True),
    "resize": lambda n, x: n.op("RESIZE_BILINEAR", x, n.ints([3, 9]), halfPixelCenters=True),
    "conv": lambda n, x: n.conv(x, stride=2, padding="VALID", dilationHFactor=2),
    "depthwise": lambda n, x: n.depthwise(x, stride=2),
    "pool": lambda n, x: n.pool("MAX_POOL_2D", x, size=2, stride=3),
    "fully connected": lambda n, x: n.op("FULLY_CONNECTED", x, n.weight(3, 20), -1),
    "batch matmul": lambda n, x: n.op("BATCH_MATMUL", x, n.weight(2, 1, 3, 5), adjX=True, adjY=True),
    "broadcast": lambda n, x: n.op("BROADCAST_TO", x, n.ints([2, 6, 5, 4]), version=2),
}


@pytest.mark.parametrize("name", OPS)
def test_the_shape_is_litert_s_although_the_file_declares_none(name):
    n = Net()
    OPS[name](n, n.input(1, 6, 5, 4))
    data = packed(n.model)
    assert explorer.load(data).nodes[-1].output.shape == run(data, seeded_inputs(data))[0].shape


@pytest.mark.parametrize("name", OPS)
def test_the_folded_result_is_litert_s(name):
    n = Net()
    OPS[name](n, n.constant(n.random.normal(0, 4, (1, 6, 5, 4))))
    assert op_types(rewritten(n.bytes(), "fold_constants")) == []


@pytest.mark.parametrize(
    ("name", "a", "b", "act"),
    [("ADD", 2**31 - 1, 5, None), ("MUL", 2**20, 2**20 + 1, None), ("DIV", -7, 2, None), ("SUB", 9, 1, "RELU6")],
)
def test_integers_wrap_truncate_and_clamp_as_the_kernels_do(name, a, b, act):
    n = Net()
    n.op(name, n.ints([a, 3]), n.ints([b, 5]), act=act, **INT)
    assert op_types(rewritten(n.bytes(), "fold_constants")) == []


def test_an_overflow_is_left_to_the_kernel():
    n = Net()
    n.op("MUL", n.constant([3e38, -3e38]), n.constant([9.0, 9.0]))
    result = rewritten(n.bytes(), "fold_constants")
    assert op_types(result) == []


def test_every_result_of_an_op_is_folded():
    n = Net()
    first = n.op("UNPACK", n.weight(2, 3), num=2)
    n.graph.operators[0].outputs.append(second := n.tensor("second"))
    n.op("SUB", n.op("MUL", n.input(3), first), second)
    assert op_types(rewritten(n.bytes(), "fold_constants")) == ["MUL", "SUB"]


def test_a_wrong_declared_shape_gives_way_to_the_real_one():
    n = Net()
    n.op("RESHAPE", n.op("TANH", n.input(2, 3), shape=(3, 2)), n.ints([3, 2]), shape=(3, 2))
    assert op_types(rewritten(packed(n.model))) == ["TANH", "RESHAPE"]


def test_a_length_that_an_old_converter_could_not_mark_as_open_is_not_trusted():
    n = Net()
    found = n.op("WHERE", n.op("LESS", n.input(9), n.constant(0), dtype=bool), shape=(1, 1), dtype=np.int64)
    n.op("SHAPE", found, shape=(2,), outType=schema.TensorType.INT32, **INT)
    assert op_types(rewritten(packed(n.model)))[-1] == "SHAPE"


def test_fixed_input_shapes_are_written_through_the_model():
    n = Net()
    n.conv(n.op("TANH", n.input(-1, 6, 5, 4), shape=(-1, 6, 5, 4)), shape=(-1, 6, 5, 6))
    result = parsed(rewritten(n.bytes(), input_shapes={"x0": [5, 6, 5, 4]})).subgraphs[0]
    assert result.tensors[result.outputs[0]].shape.tolist() == [5, 6, 5, 6]
    assert all(tensor.shapeSignature is None for tensor in result.tensors)
