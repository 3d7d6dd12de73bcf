"""Each word of the pattern language and of the builder, in a pass as a user would write it."""

import numpy as np
import pytest

import explorer
from explorer import Const, ExplorerError, Pass, op
from tests.support import op_counts, reason_declined, rewritten, saved, sketched


def a_pass(pattern, rewrite=lambda m, out: out.op("Abs", m.x)):
    return type("Trial", (Pass,), {"pattern": pattern, "rewrite": lambda _, m, out: rewrite(m, out)})


def fires(pattern, build, **options):
    return bool(explorer.load(sketched(build, **options), a_pass(pattern)).matches())


def near_miss(pattern, build, node):
    return explorer.load(sketched(build), a_pass(pattern)).why(node)[0].reason


def test_a_further_output_is_told_from_the_first():
    halves = op.Split("x", name="split")
    rejoined = a_pass(op.Concat(halves, halves.output(1)), lambda m, out: m.x)

    def model(order):
        def build(g):
            parts = g.op("Split", g.Exp(g.input(4)), outputs=2, num_outputs=2)
            return g.Neg(g.Concat(*(parts[slot] for slot in order), axis=0))

        return sketched(build)

    assert op_counts(rewritten(model([0, 1]), rejoined)) == {"Exp": 1, "Neg": 1}
    assert not rewritten(model([1, 0]), rejoined).steps


def test_a_further_output_of_the_root_is_the_one_that_is_replaced():
    to_argmax = a_pass(op.TopK("x", [1], axis=-1).output(1), lambda m, out: out.op("ArgMax", m.x, axis=-1))

    def model(results):
        return sketched(lambda g: tuple(g.op("TopK", g.input(2, 5), [1], outputs=2)[results]))

    assert op_counts(rewritten(model(slice(1, 2)), to_argmax)) == {"ArgMax": 1}
    (verdict,) = explorer.load(model(slice(0, 2)), to_argmax).declined()
    assert "another result of TopK topk, is still used" in verdict.reason


def test_a_root_without_the_output_that_is_named_is_no_match():
    ex = explorer.load(sketched(lambda g: g.Dropout(g.input(2))), a_pass(op.Dropout("x").output(1)))
    assert not ex.matches() and not ex.declined()


def joined_products(m, out):
    product = out.op("MatMul", m.x, out.op("Concat", m.a, m.b, axis=1))
    first, second = out.op_with_outputs(2, "Split", product, [m.a.shape[1], m.b.shape[1]], axis=1)
    out.replace(m.other, second)
    return first


JOIN = a_pass(op.MatMul("x", "a") & op.MatMul("x", "b", name="other"), joined_products)


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_several_roots_become_one_op_with_several_results(opset):
    def build(g):
        x = g.input(2, 3)
        early = g.Relu(g.MatMul(x, g.weight(3, 4)))
        return early, g.MatMul(x, g.Exp(g.input(3, 5, name="late")))

    ex = rewritten(sketched(build, opset=opset), JOIN)
    assert op_counts(ex) == {"Exp": 1, "Concat": 1, "MatMul": 1, "Split": 1, "Relu": 1}
    assert ex.verify().ok
    assert op_counts(ex.goto(0))["MatMul"] == 2


def test_a_root_that_needs_another_is_declined():
    def build(g):
        x = g.input(3, 3)
        return g.MatMul(x, g.Relu(g.MatMul(x, g.weight(3, 3), name="first")), name="second")

    assert "MatMul second needs the result of MatMul first" in reason_declined(sketched(build), JOIN)


def test_attributes_are_compared_with_defaults_and_axes_from_either_end():
    last = op.Softmax("x", axis=-1)
    assert fires(last, lambda g: g.Softmax(g.input(2, 3)))
    assert fires(last, lambda g: g.Softmax(g.input(2, 3), axis=1))
    assert not fires(last, lambda g: g.Softmax(g.input(2, 3, 4)), opset=11)
    assert fires(op.LeakyRelu("x", alpha=0.1), lambda g: g.LeakyRelu(g.input(2), alpha=0.1))
    assert fires(op.Transpose("x", perm=[1, 0]), lambda g: g.Transpose(g.input(2, 2), perm=[1, 0]))
    reason = near_miss(last, lambda g: g.Softmax(g.input(2, 3), axis=0, name="s"), "s")
    assert reason == "Softmax s has axis=0, where axis=-1 is needed."


def test_numbers_match_up_to_rounding_and_never_add_axes():
    assert fires(op.Mul("x", 0.1), lambda g: g.Mul(0.1, g.input(2)), dtype="float16")
    assert fires(op.Pow("x", 2), lambda g: g.Pow(g.input(2), [2.0]))
    assert not fires(op.Pow("x", 2), lambda g: g.Pow(g.input(2), [[2.0]]))
    assert not fires(op.Pow("x", 2), lambda g: g.Pow(g.input(2), [2.0, 3.0]))
    assert fires(op.Tile("x", [1, 1]), lambda g: g.Tile(g.input(2, 2), [1, 1]))
    assert not fires(op.Tile("x", [1, 1]), lambda g: g.Tile(g.input(2, 2), [1, 2]))
    reason = near_miss(op.Pow("x", 2), lambda g: g.Pow(g.input(2), g.constant(3.0, name="n"), name="p"), "p")
    assert reason == "n is 3.0, where Pow p needs 2."


@pytest.mark.parametrize("negates", [True, False])
def test_an_optional_op_is_taken_if_it_is_there(negates):
    def build(g):
        x = g.Relu(g.input(3))
        return g.Abs(g.Neg(x) if negates else x)

    plain = a_pass(op.Abs(op.Neg(op.Relu("x")).optional()), lambda m, out: out.op("Relu", m.x))
    assert op_counts(rewritten(sketched(build), plain)) == {"Relu": 1}


@pytest.mark.parametrize("count", [1, 3, 1200])
def test_each_gives_lists(count):
    def once(m, out):
        assert [relu.inputs[0] for relu in m.relu] == m.parts
        return out.op("Relu", out.op("Concat", *m.parts, axis=0))

    hoist = a_pass(op.Concat(each=op.Relu("parts", name="relu")), once)
    model = sketched(lambda g: g.Concat(*(g.Relu(g.input(2)) for _ in range(count)), axis=0))
    assert op_counts(rewritten(model, hoist)) == {"Concat": 1, "Relu": 1}


def test_each_names_the_one_input_that_differs():
    def build(g):
        return g.Concat(g.Relu(g.input(2)), g.Exp(g.input(2), name="odd"), axis=0, name="join")

    assert "the result of Exp odd, where Relu is needed" in near_miss(op.Concat(each=op.Relu("x")), build, "join")


def test_a_vendors_op_is_written_with_its_domain_and_verified():
    def gated(m, out):
        silu = out.declare(out.op("com.microsoft.QuickGelu", m.x, alpha=1.0), like=m.x)
        return out.op("Add", silu, 1.0)

    vendor = a_pass(op.Add(op.Mul("x", op.Sigmoid("x")), 1), gated)
    ex = rewritten(sketched(lambda g: g.Add(g.Mul(x := g.input("n", 3), g.Sigmoid(x)), 1.0)), vendor)
    assert ("com.microsoft", 1) in [(each.domain, each.version) for each in saved(ex).opset_import]
    assert ex.nodes[-1].output.dtype == np.float32
    assert ex.verify().ok


def test_more_results_than_an_op_has_are_declined():
    greedy = a_pass(op.Neg("x"), lambda m, out: out.op_with_outputs(2, "Abs", m.x)[0])
    assert "Abs cannot give 2 results" in reason_declined(sketched(lambda g: g.Neg(g.input(2))), greedy)


@pytest.mark.parametrize("name", ["roots", "output", "optional", "each", "outputs", "domain"])
def test_the_languages_own_words_stay_free_as_names(name):
    keep = a_pass(op.Neg(op.Neg(name)), lambda m, out: getattr(m, name))
    assert rewritten(sketched(lambda g: g.Exp(g.Neg(g.Neg(g.input(2))))), keep).steps


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        (op.Neg("x") & op.Abs("y"), "shares no name"),
        (op.Neg(op.Abs("x") & op.Exp("x")), "only joins roots"),
        (op.Neg("x") & Const("x"), "must end in an op"),
        (op.Add(op.Sum(each="x"), "x"), "both inside `each` and outside"),
        (op.Softmax("x", axes=1), "axis"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(pattern, complaint):
    with pytest.raises(ExplorerError, match=complaint):
        a_pass(pattern)
