"""A model that can never run is blamed for that, and not the pass that met it."""

import warnings

import numpy as np
import pytest
from onnx import helper, numpy_helper

import explorer
from explorer import Pass, op


class Fails(Pass):
    def __init__(self, kind):
        self.pattern = getattr(op, kind)()

    def rewrite(self, m, out):
        raise ValueError("It counted on the shapes")


def one_op(kind, *operands, **attributes):
    """A tuple is the shape of an input, and anything else a constant. A Sketch would refuse most of these."""
    named = {f"x{slot}": each for slot, each in enumerate(operands)}
    inputs = [helper.make_tensor_value_info(name, 1, each) for name, each in named.items() if isinstance(each, tuple)]
    stored = [numpy_helper.from_array(np.array(each), name) for name, each in named.items() if type(each) is not tuple]
    node, output = helper.make_node(kind, named, ["y"], **attributes), helper.make_tensor_value_info("y", 1, None)
    graph = helper.make_graph([node], "faulty", inputs, [output], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


@pytest.mark.parametrize(
    ("kind", "faulty", "sound", "attributes", "reason"),
    [
        ("Mul", [(2, 36), (4,)], [(2, "n"), (3, 1, 4)], {}, "operands of shape [2, 36] and [4]"),
        ("MatMul", [(1, 4), (2, 4)], [(1, 4), (4,)], {}, "operands of shape [1, 4] and [2, 4]"),
        ("Concat", [(1, 2), (2,)], [(1, 2), (3, 2)], {"axis": 0}, "operands of shape [1, 2] and [2]"),
        ("Reshape", [(2, 3), [4, 2]], [("n", 3), [4, 3]], {}, "turn shape [2, 3] into [4, 2]"),
        ("Flatten", [("n", 2**62, 5)], [("n", 2**31, 5)], {}, "into [n, 23058430092136939520]"),
        ("ScatterND", [(3, 4), [[0]], (4, 1)], [(3, 4), [[0]], (1, 4)], {}, "[3, 4], [1, 1] and [4, 1]"),
    ],
)
def test_a_pass_that_fails_on_operands_that_do_not_fit_declines(kind, faulty, sound, attributes, reason):
    with warnings.catch_warnings(action="error"):
        (verdict,) = explorer.load(one_op(kind, *faulty, **attributes), [Fails(kind)]).run().declined()
    assert verdict.status == "declined" and reason in verdict.reason
    with pytest.warns(explorer.BrokenPassWarning):
        (verdict,) = explorer.load(one_op(kind, *sound, **attributes), [Fails(kind)]).run().declined()
    assert verdict.status == "invalid"


@pytest.mark.parametrize(
    ("kind", "attributes", "reason"),
    [("ReduceMean", {"keepdims": -1}, "keepdims as 0 or 1"), ("MaxPool", {"kernel_shape": [2]}, "no axes")],
)
def test_an_op_with_a_meaningless_attribute_is_malformed(kind, attributes, reason):
    model = one_op(kind, (1, 2, 4), **attributes)
    del model.graph.node[0].attribute[0].ints[:]
    (verdict,) = explorer.load(model, [Fails(kind)]).run().declined()
    assert reason in verdict.reason


def test_an_op_that_lacks_an_operand_is_not_run_to_explain_it():
    """onnxruntime would crash the process."""
    model = one_op("Max", np.float32(1), np.float32(2))
    model.graph.node[-1].input[1] = ""
    (verdict,) = explorer.load(model, ["fold_constants"]).declined()
    assert "needs its input 1" in verdict.reason
    assert explorer.load(model).cost()
