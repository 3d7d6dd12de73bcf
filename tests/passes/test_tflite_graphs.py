"""The passes that are not fusions, and whole pipelines, on TFLite models."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

import explorer
from tests import lite_models, lite_random_graphs
from tests.lite_support import Net, op_types, packed, parsed, rewritten, run, saved, schema, seeded_inputs
from tests.support import assert_close, reason_declined

INT8 = {"dtype": np.int8, "scale": 0.1, "zero_point": 4}


def test_the_core_passes_fire_in_the_example():
    ex = explorer.load(explorer.example("lite_block"), "lower").run()
    assert {step.pass_name for step in ex.steps} == {each.name for each in ex.passes} - {"lower_average_pool"}
    assert ex.declined()
    assert ex.verify().ok
    lowered = saved(ex)
    assert "HARD_SWISH" in op_types(rewritten(lowered, tolerance=2e-3))


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_random_graphs_keep_their_numbers(first):
    assert len(set().union(*map(lite_random_graphs.check, range(first, first + 20)))) > 8


@pytest.mark.parametrize("adj_x", [False, True])
@pytest.mark.parametrize("adj_y", [False, True])
def test_the_custom_product_becomes_the_built_in(adj_x, adj_y):
    n = Net()
    n.op("BatchMatMulV2", n.input(2, 4, 4), n.input(4, 4), shape=(2, 4, 4), adj_x=adj_x, adj_y=adj_y, T=1)
    result = saved(explorer.load(n.bytes(), "lower").run())
    x, y = seeded_inputs(result)
    assert_close(run(result, [x, y]), [(x.mT if adj_x else x) @ (y.mT if adj_y else y)])


def test_the_custom_products_declared_shape_is_kept_even_if_wrong():
    n = Net()
    n.op("BatchMatMulV2", n.input(2, 3), n.input(2, 3), shape=(2, 3), adj_x=True)
    ex = explorer.load(n.bytes(), "lower").run()
    result = saved(ex)
    assert (op_types(result), parsed(result).subgraphs[0].tensors[-1].shape.tolist()) == (["BATCH_MATMUL"], [2, 3])
    assert ex.verify().ok


@pytest.mark.parametrize("options", [b"\xff\xff\xff", bytes(flexbuffers.Dumps({"adj_x": "yes"}))])
def test_unreadable_options_are_declined(options):
    n = Net()
    n.op("BatchMatMulV2", n.input(2, 2), n.input(2, 2))
    n.graph.operators[0].customOptions = np.frombuffer(options, np.uint8)
    assert "unreadable" in reason_declined(n.bytes(), "resolve_batch_matmul")


def test_passes_reach_into_the_body_of_a_loop():
    assert op_types(rewritten(lite_models.with_loop("BATCH_MATMUL")), 2) == ["BATCH_MATMUL", "MUL", "ADD"]


def test_hard_swish_as_the_converter_leaves_it_is_recognised():
    n = Net()
    x = n.input(4, 8)
    n.op("MUL", n.op("MUL", x, n.op("ADD", x, n.constant(3), act="RELU6")), n.constant(1 / 6))
    assert op_types(rewritten(n.bytes())) == ["HARD_SWISH"]


def test_gelu_is_recognised():
    n = Net()
    x = n.input(4, 8)
    inner = n.op("ADD", x, n.op("MUL", n.op("POW", x, n.constant(3)), n.constant(0.044715)))
    gate = n.op("ADD", n.op("TANH", n.op("MUL", inner, n.constant((2 / np.pi) ** 0.5))), n.constant(1))
    n.op("MUL", n.op("MUL", x, n.constant(0.5)), gate)
    assert op_types(rewritten(n.bytes())) == ["GELU"]


def test_a_hard_sigmoid_has_no_op_to_become():
    n = Net()
    n.op("MUL", n.op("ADD", n.input(4, 8), n.constant(3), act="RELU6"), n.constant(1 / 6))
    assert "TFLite has no op for HardSigmoid" in reason_declined(n.bytes(), "fuse_hard_sigmoid")


@pytest.mark.parametrize("batch", [-1, 2])
def test_a_computed_reshape_target_becomes_a_constant(batch):
    assert op_types(rewritten(lite_models.flattening(batch))) == ["RESHAPE"]


def test_reshapes_with_an_open_batch_merge():
    n = Net()
    n.op("EXPAND_DIMS", n.op("EXPAND_DIMS", n.input(-1, 3), n.ints(1)), n.ints(-1))
    assert op_types(rewritten(n.bytes())) == ["RESHAPE"]


@pytest.mark.parametrize("kind", [{}, INT8])
def test_transposes_cancel_through_an_op_with_an_activation(kind):
    n = Net()
    y = n.op("TRANSPOSE", n.input(1, 5, 7, 4, **kind), n.ints([0, 3, 1, 2]), **kind)
    y = n.op("ADD", y, n.constant([[[9]], [[-3]], [[1]], [[2]]], **kind), act="RELU6", **kind)
    n.op("TRANSPOSE", y, n.ints([0, 2, 3, 1]), **kind)
    assert op_types(rewritten(n.bytes())) == ["ADD"]


def test_an_op_stays_between_an_input_and_an_output():
    n = Net()
    n.op("TRANSPOSE", n.op("TRANSPOSE", n.input(2, 3), n.ints([1, 0])), n.ints([1, 0]))
    result = rewritten(n.bytes())
    assert op_types(result) == ["RESHAPE"]
    assert "an op must stay" in reason_declined(result, "remove_no_op")


def test_a_neutral_op_leaves_its_activation_behind():
    n = Net()
    n.op("MUL", n.input(2, 3), n.constant(1), act="RELU6")
    assert op_types(rewritten(n.bytes())) == ["RELU6"]


def test_ops_that_differ_in_their_activation_are_no_duplicates():
    n = Net()
    x = n.input(2, 3)
    n.op("CONCATENATION", *(n.op("MUL", x, x, act=act) for act in ("RELU6", None, "RELU6")), axis=0)
    assert op_types(rewritten(n.bytes())) == ["MUL", "MUL", "CONCATENATION"]


def test_equal_bytes_with_different_scales_are_no_duplicates():
    n = Net()
    x = n.input(3, **INT8)
    for scale in (0.1, 0.5):
        x = n.op("ADD", x, n.constant([1, 2, 3], np.int8, scale=scale), **INT8)
    assert not explorer.load(n.bytes()).run().steps


def test_float16_constants_stay_float16_when_folded_or_merged():
    n = Net()
    x, numbers = n.input(3, 2), np.arange(6).reshape(2, 3) + 0.5
    x = n.op("MUL", x, n.op("TRANSPOSE", n.constant(numbers, np.float16), n.ints([1, 0])))
    n.op("ADD", n.op("TANH", x), n.constant(numbers.T, np.float16))
    assert op_types(rewritten(n.bytes())) == ["DEQUANTIZE", "MUL", "TANH", "ADD"]


def test_what_is_sparse_variable_or_quantised_is_not_folded():
    reasons = reason_declined(lite_models.with_everything(), "fold_constants")
    assert all(cause in reasons for cause in ("stored sparse", "uses the variable", "quantised"))


def test_ops_on_a_resource_variable_keep_their_number_and_order():
    n = Net()
    x = n.input(3)
    handle = n.op("VAR_HANDLE", container="", sharedName="total")
    n.graph.tensors[handle].type = schema.TensorType.RESOURCE
    reads = []
    for value in (n.weight(3), x):
        n.op("ASSIGN_VARIABLE", handle, value)
        n.graph.operators[-1].outputs = []
        reads.append(n.op("READ_VARIABLE", handle, shape=(3,)))
    n.op("MUL", n.op("SUB", *reads), n.constant(1))
    data = packed(n.model)
    assert op_types(rewritten(data)) == op_types(data)[:-1]
    assert [verdict.pass_name for verdict in explorer.load(data).run().declined()] == ["merge_duplicate_ops"]


def test_an_op_from_a_newer_schema_is_kept_even_if_unread():
    n = Net()
    x = n.input(3)
    n.op("TANH", x)
    n.model.operatorCodes[0].builtinCode, n.model.operatorCodes[0].deprecatedBuiltinCode = 999, 127
    n.op("ABS", x)
    assert "schema lacks" in reason_declined(packed(n.model), "remove_dead_nodes")


def test_a_body_whose_result_is_constant_or_unchanged_still_runs():
    model = parsed(lite_models.with_loop("BATCH_MATMUL"))
    product, first, second, _ = model.subgraphs[2].operators
    product.inputs = [product.inputs[1]] * 2
    assert op_types(rewritten(packed(model)), 2) == ["ADD"]
    for scale in (first, second):
        buffer = model.buffers[model.subgraphs[2].tensors[scale.inputs[1]].buffer]
        buffer.data = np.ones(len(buffer.data) // 4, np.float32).view(np.uint8)
    first.inputs = [model.subgraphs[2].inputs[1], first.inputs[1]]
    assert op_types(rewritten(packed(model)), 2) == ["RESHAPE", "ADD"]


def test_a_recurrent_op_keeps_its_state_and_its_own_activation():
    n = Net()
    x, state = n.op("MUL", n.op("MUL", n.input(2, 3), n.weight(3)), n.weight(3)), n.tensor("state", (2, 4))
    n.graph.tensors[state].isVariable = True
    n.op("RNN", x, n.weight(4, 3), n.weight(4, 4), n.weight(4), state)
    cell = n.graph.operators[-1]
    cell.builtinOptionsType, cell.builtinOptions = schema.BuiltinOptions.RNNOptions, schema.RNNOptionsT(4)
    n.op("RELU", *cell.outputs)
    assert op_types(rewritten(n.bytes())) == ["MUL", "RNN", "RELU"]
    assert explorer.load(n.bytes()).run().verify().ok


@pytest.mark.parametrize(
    ("build", "op_type"),
    [
        (lambda out, x: out.op("SQUARE", x), "SQUARE"),
        (lambda out, x: out.op("Pow", x, 2.0), "POW"),
        (lambda out, x: out.op("Clip", out.op("Mul", x, x), 0.0), "RELU"),
        (lambda out, x: out.op("Mul", x, out.op("Transpose", out.op("Transpose", x))), "TRANSPOSE"),
        (lambda out, x: out.op("Mul", x, out.op("Squeeze", out.op("Unsqueeze", x, [1]), [1])), "SQUEEZE"),
        (lambda out, x: out.op("Mul", x, out.op("Pad", x, [0, 0, 0, 0], 1.0)), "PADV2"),
        (lambda out, x: out.op("LeakyRelu", out.op("Mul", x, x), alpha=0.2), "LEAKY_RELU"),
    ],
)
def test_a_users_pass_is_spelled_in_the_formats_words(build, op_type):
    class Respell(explorer.Pass):
        pattern = explorer.op.Mul("x", "x", where=lambda node, _: node.name == "op0")

        def rewrite(self, m, out):
            return build(out, m.x)

    n = Net()
    n.op("MUL", *[n.input(2, 3)] * 2)
    assert op_type in op_types(rewritten(n.bytes(), [Respell]))
