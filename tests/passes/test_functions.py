"""Inlining the functions that a model defines."""

import numpy as np
import onnx
import pytest

import explorer
from explorer.render.diagram import step_diagrams
from tests.support import assert_close, op_counts, reason_declined, rewritten, run, saved, seeded_inputs


def parsed(body, *functions, opset=18, inner_opset=None, signature="(float[2,3,4] x) => (float[2,3,4] y)"):
    head = f'<domain: "local", opset_import: ["": {inner_opset or opset}, "local": 1]>'
    text = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> main {signature} {{ {body} }}'
    return onnx.parser.parse_model("\n".join([text, *(f"{head} {each}" for each in functions)]))


BRANCHING = """F <slope> (a) => (b) {
    t = Tanh(a) s = ReduceSum<keepdims=0>(t) zero = Constant<value_float=0.0>() c = Greater(s, zero)
    b = If(c) <then_branch = g1 () => (float[] r) { u = LeakyRelu<alpha: float = @slope>(t) r = local.G(u) },
               else_branch = g2 () => (float[] r) <float one = {1}> { u = Neg(a) r = Add(u, one) }> }"""
LOOPING = """F (a) => (b) {
    n = Constant<value_int=3>() k = Exp(a)
    b = Loop(n, "", a) <body = g (int64 i, bool go, float[2,3,4] v) => (bool on, float[2,3,4] w)
        { on = Identity(go) w = Add(v, k) }> }"""

CALLS = {
    "twice": ("t = local.F(x) y = local.F(t)", ["F (a) => (b) { t = Tanh(a) b = Add(t, a) }"], "Tanh Add Tanh Add"),
    "nested": (
        "y = local.F(x)",
        ["F (a) => (b) { t = local.G(a) b = local.G(t) }", "G (x) => (y) { y = Sin(x) }"],
        "Sin Sin",
    ),
    "attributes": (
        "s = local.F<k=0.5>(x) t = local.F(s) u = local.G(t) y = local.H<j=0.7>(u)",
        [
            "F <k: float = 0.2> (a) => (b) { b = LeakyRelu<alpha: float = @k>(a) }",
            "G <k> (a) => (b) { b = Elu<alpha: float = @k>(a) }",
            "H <j> (a) => (b) { b = local.F<k: float = @j>(a) }",
        ],
        "LeakyRelu LeakyRelu Elu LeakyRelu",
    ),
    "constant from an attribute": (
        "y = local.F<by=3.0>(x)",
        ["F <by> (a) => (b) { c = Constant<value_float: float = @by>() b = Mul(a, c) }"],
        "Mul",
    ),
    "input left out": (
        'h = Constant<value_float=0.5>() t = local.F(x, "", h) y = local.F(t)',
        ["F (a, low, high) => (b) { b = Clip(a, low, high) }"],
        "Clip Clip",
    ),
    "output unread": ("y, unread = local.F(x)", ["F (a) => (b, c) { b = Sin(a) c = Cos(a) }"], "Sin Cos"),
    "one output from another": (
        "p, q = local.F(x) y = Sub(p, q)",
        ["F (a) => (b, c) { b = Sin(a) c = Cos(b) }"],
        "Sin Cos Sub",
    ),
    "one operand twice": ("y = local.F(x, x)", ["F (a, b) => (c) { c = Mul(a, b) }"], "Mul"),
    "branches": (
        "t = local.F<slope=0.3>(x) y = local.F<slope=0.1>(t)",
        [BRANCHING, "G (a) => (b) { b = Sin(a) }"],
        "Tanh ReduceSum Greater If LeakyRelu Sin Neg Add " * 2,
    ),
    "loop": ("y = local.F(x)", [LOOPING], "Exp Loop Identity Add"),
    "call in a branch": (
        "c = Constant<value = bool {1}>() y = If(c) <then_branch = g1 () => (float[] r) { r = local.F(x) },"
        " else_branch = g2 () => (float[] r) { r = Neg(x) }>",
        ["F (a) => (b) { b = Sin(a) }"],
        "If Sin Neg",
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_become_their_ops(name):
    body, functions, ops = CALLS[name]
    model = parsed(body, *functions)
    ex = rewritten(model, "inline_function")
    assert sorted(op_counts(ex).elements()) == sorted(ops.split())
    assert not saved(ex).functions
    assert ex.verify().status == "same"
    assert all(diagram.text() for step in ex.steps for diagram in step_diagrams(step))
    assert saved(ex.goto(0)) == model
    rewritten(model, opset=21)


def test_a_function_stays_until_its_last_call_goes_and_one_never_called_for_good():
    model = parsed("t = local.F(x) y = local.F(t)", "F (a) => (b) { b = Sin(a) }", "Spare (a) => (b) { b = Cos(a) }")
    ex = explorer.load(model).run()
    assert [[each.name for each in saved(ex.goto(n)).functions] for n in (1, 2)] == [["F", "Spare"], ["Spare"]]


def test_a_step_inside_a_loop_that_came_out_of_a_function_is_verified():
    ex = rewritten(parsed("y = local.F(x)", LOOPING.replace("w = Add(v, k)", "u = Relu(v) w = Relu(u)")))
    assert "merge_clips" in [step.pass_name for step in ex.steps]
    assert ex.verify().status == "same"


def test_weights_of_a_function_in_an_external_file_come_along(tmp_path):
    model = parsed("y = local.F(x)", "F (a) => (b) { w = Constant<value = float[1] {0}>() b = MatMul(a, w) }")
    weight = np.random.default_rng(0).normal(size=(4, 4)).astype(np.float32)
    model.functions[0].node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(weight, "w"))
    inputs, options = seeded_inputs(model), {"size_threshold": 0, "convert_attribute": True}
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, **options)
    (tmp_path / "out").mkdir()
    path = explorer.load(tmp_path / "in.onnx").run().save(tmp_path / "out" / "out.onnx")
    assert_close(run(str(path), inputs), [inputs["x"] @ weight])


def test_overloads_are_told_apart():
    model = parsed("t = local.F(x) y = local.F(t)", "F (a) => (b) { b = Sin(a) }", "F (a) => (b) { b = Cos(a) }")
    model.functions[1].overload = model.graph.node[1].overload = "other"
    assert [node.op_type for node in rewritten(model).nodes] == ["Sin", "Cos"]


def test_a_domain_that_only_the_function_imports_is_imported():
    model = parsed("y = local.F(x)", "F (a) => (b) { t = Identity(a) b = Sin(t) }")
    del model.opset_import[0]
    result, inputs = saved(explorer.load(model).run()), seeded_inputs(model)
    assert [node.op_type for node in result.graph.node] == ["Sin"]
    assert_close(run(result, inputs), [np.sin(inputs["x"])])


def test_deep_nesting_and_a_long_function_are_not_taken_for_a_runaway_pass():
    chain = [f"F{n} (a) => (b) {{ b = local.F{n + 1}(a) }}" for n in range(30)]
    long = " ".join(f"v{n + 1} = Identity(v{n})" for n in range(300))
    model = parsed("y = local.F0(x)", *chain, f"F30 (v0) => (b) {{ {long} b = Sin(v300) }}")
    ex = explorer.load(model).run()
    assert op_counts(ex) == {"Sin": 1}


def test_inlined_ops_each_have_a_place_of_their_own_in_the_order():
    body, functions, _ = CALLS["branches"]
    orders = [node.order for node in explorer.load(parsed(body, *functions), "inline_function").run().nodes]
    assert len(set(orders)) == len(orders)


def test_random_numbers_in_a_function_raise_no_false_alarm():
    model = parsed("y = local.F(x)", "F (a) => (b) { r = RandomUniformLike(a) b = Add(a, r) }")
    assert explorer.load(model).run().verify().status != "differs"


SOFTMAXES = "t = local.F(x) y = local.F(t)", "F (a) => (b) { t = Softmax(a) b = Softmax<axis=0>(t) }"


@pytest.mark.parametrize("passes", [[], "lower", "simplify"])
def test_a_change_of_opset_inlines_first_where_it_has_to(passes):
    model = parsed(*SOFTMAXES, opset=11)
    assert not explorer.load(model, passes, opset=18).steps
    ex = rewritten(model, passes, opset=18)
    assert [step.pass_name for step in ex.steps[:3]] == ["inline_function", "inline_function", "convert_opset"]
    assert ex.verify().status == "same"


def test_a_conversion_that_fails_inside_a_function_fails_at_once():
    with pytest.raises(explorer.ModelError, match=r"Round .* cannot be converted"):
        explorer.load(parsed("y = local.F(x)", "F (a) => (b) { b = Round(a) }"), opset=9)


def test_skipping_a_call_that_the_conversion_needs_says_so():
    ex = explorer.load(parsed(*SOFTMAXES, opset=11), opset=18).run()
    with pytest.raises(explorer.ModelError, match="has to be inlined first"):
        ex.skip(ex.steps[0]).run()


def test_a_recipe_replays_the_inlining_before_a_conversion(tmp_path):
    model = parsed(*SOFTMAXES, opset=11)
    ex = explorer.load(model, "lower", opset=18).run()
    assert saved(explorer.load(model, recipe=ex.save_recipe(tmp_path / "r.json")).run()) == saved(ex)


def test_skipping_the_conversion_leaves_a_valid_model():
    model = parsed(*SOFTMAXES, opset=11)
    ex, inputs = explorer.load(model, [], opset=18).run(), seeded_inputs(model)
    assert_close(run(saved(ex.skip(ex.steps[2]).run()), inputs), run(model, inputs))


def test_the_function_that_lowering_makes_is_kept():
    model = explorer.get_pass("lower_average_pool").example_model()
    lowered = saved(rewritten(model, ["lower", "simplify"]))
    assert [each.name for each in saved(rewritten(lowered)).functions] == ["AVERAGE_POOL_2D"]
    assert "only for runtimes that lack its kernel" in reason_declined(lowered, "inline_function")


DOUBLING = [f"F{n} (a) => (b) {{ t = local.F{n + 1}(a) b = local.F{n + 1}(t) }}" for n in range(40)]


@pytest.mark.parametrize(
    ("words", "model"),
    [
        (
            "calls itself",
            parsed("y = local.F(x)", "F (a) => (b) { b = local.G(a) }", "G (a) => (b) { b = local.F(a) }"),
        ),
        ("limit of 2,000,000 nodes", parsed("y = local.F0(x)", *DOUBLING)),
        ("more inputs or outputs", parsed("y = local.F(x, x)", "F (a) => (b) { b = Sin(a) }")),
        ("Softmax of opset 11", parsed(*SOFTMAXES, inner_opset=11)),
        ("'c', which it does not define", parsed("y = local.F(x)", "F (a) => (b) { b = Sin(c) }")),
        ("malformed", parsed("y = local.F(x)", "F (a) => (b) { c = Sin(b) b = Cos(c) }")),
        ("declares y as float32[2, 3, 4]", parsed("y = local.F(x)", "F (a) => (b) { b = Transpose(a) }")),
        (
            "hands a subgraph",
            parsed("y = local.F<g = g1 () => (float[] r) { r = Neg(x) }>(x)", "F <g> (a) => (b) { b = Sin(a) }"),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_declines(words, model):
    assert words in reason_declined(model, "inline_function")
