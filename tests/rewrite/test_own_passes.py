"""Passes as users write them, mistakes included."""

import numpy as np
import pytest

import explorer
from explorer import BrokenPassWarning, Const, ExplorerError, Pass, check, op
from tests.support import op_counts, rewritten, saved, sketched


def negated_twice():
    return sketched(lambda g: g.Relu(g.Neg(g.Neg(g.Exp(g.input(2, 3))), name="outer")))


def test_a_few_lines_get_steps_tensors_checks_and_near_misses():
    class DivideByMultiplying(Pass):
        """x / c = x × (1 / c)"""

        pattern = op.Div("x", Const("c"))

        @check("The divisor is positive")
        def is_positive(self, m):
            return (m.c.array > 0).all()

        def rewrite(self, m, out):
            return out.op("Mul", m.x, out.constant(1 / m.c.array, like=m.c, formula="r = 1 / c"))

    model = sketched(lambda g: g.Div(g.Div(g.Div(g.input(2), 4.0), -2.0), g.input(2, name="y"), name="last"))
    ex = rewritten(model, DivideByMultiplying)
    (step,) = ex.steps
    assert (step.pass_name, step.tensors[0].before, step.tensors[0].after) == ("divide_by_multiplying", 4, 0.25)
    assert ex.declined()[0].reason == "At Div div_1, this does not hold: the divisor is positive."
    assert "y is a model input" in ex.why("last")[0].reason


def test_defining_a_pass_again_replaces_it():
    for result in ("Abs", "Sin"):

        class Redefined(Pass):
            pattern = op.Exp("x")
            kind = result

            def rewrite(self, m, out):
                return out.op(self.kind, m.x)

    assert "Sin" in op_counts(explorer.load(negated_twice(), "redefined").run())


MISTAKES = [
    ("ZeroDivisionError", lambda m, out: 1 / 0),
    ("names nothing 'y'", lambda m, out: m.y),
    ("returned nothing", lambda m, out: None),
    ("not Node", lambda m, out: m.x.producer),
    ("the very value that it replaces", lambda m, out: out.op("Abs", m.root.output)),
    ("computed after the match", lambda m, out: m.root.output.readers[0].output),
    ("gives float32[3, 2] where", lambda m, out: out.op("Transpose", m.x)),
    ("gives float64", lambda m, out: out.constant(np.zeros((2, 3)))),
    ("Did you mean 'Relu'", lambda m, out: out.op("Reluu", m.x)),
    ("takes 2 inputs", lambda m, out: out.op("Add", m.x)),
    ("no attribute 'alfa'", lambda m, out: out.op("LeakyRelu", m.x, alfa=0.1)),
    ("one type", lambda m, out: out.op("Mul", m.x, out.constant(np.float64(2)))),
    ("gives float32[2, 4]", lambda m, out: out.op("Mul", m.x, np.ones(4, np.float32))),
]


@pytest.mark.parametrize(("words", "mistake"), MISTAKES)
def test_a_mistake_is_a_verdict_at_the_users_line_and_harms_nothing(words, mistake):
    class Mistaken(Pass):
        pattern = op.Neg(op.Neg("x"))

        def rewrite(self, m, out):
            return mistake(m, out)

    model = negated_twice()
    with pytest.warns(BrokenPassWarning) as caught:
        ex = explorer.load(model, Mistaken).run()
    (verdict,) = ex.declined()
    assert (verdict.status, caught[0].filename) == ("invalid", __file__)
    assert words in verdict.reason
    assert __file__ in verdict.traceback
    assert saved(ex) == model


@pytest.mark.parametrize(
    "build",
    [
        lambda m, out: out.op("Transpose", m.x),
        lambda m, out: out.op("Cast", m.x, to=7),
        lambda m, out: out.constant(np.zeros(5, np.float32)),
        lambda m, out: out.update(m.root, out.op("Transpose", m.x)),
        lambda m, out: out.op("Abs", m.root.output),
    ],
)
def test_a_wrong_value_is_reported_at_the_line_that_built_it(build):
    class Misshapen(Pass):
        pattern = op.Neg(op.Neg("x"))

        def rewrite(self, m, out):
            wrong = build(m, out)
            out.op("Relu", m.x)
            return wrong

    with pytest.warns(BrokenPassWarning) as caught:
        (verdict,) = explorer.load(negated_twice(), Misshapen).run().declined()
    line = build.__code__.co_firstlineno
    assert caught[0].lineno == line and f"(line {line} of" in verdict.reason
    assert "wrong = build(m, out)" in verdict.traceback


def test_python_numbers_take_the_type_of_the_data():
    class Doubled(Pass):
        pattern = op.Add("x", "x")

        def rewrite(self, m, out):
            return out.op("Mul", m.x, 2)

    assert op_counts(rewritten(sketched(lambda g: g.Add(*[g.input(3)] * 2)), Doubled)) == {"Mul": 1}


def test_a_pattern_must_end_in_an_op():
    with pytest.raises(ExplorerError, match="must end in an op"):
        type("Rootless", (Pass,), {"pattern": Const("c")})


def test_a_misspelt_op_in_a_pattern_is_an_error():
    with pytest.raises(ExplorerError, match="Did you mean 'MatMul'"):
        type("Misspelt", (Pass,), {"pattern": op.Matmul("a", "b")})


def test_a_pass_may_name_a_custom_op():
    class ResolveTwice(Pass):
        pattern = op("acme.Twice", "x")

        def rewrite(self, m, out):
            return out.op("Add", m.x, m.x)

    model = sketched(lambda g: g.declare(g.op("Twice", g.input(3), domain="acme"), 3))
    assert op_counts(explorer.load(model, ResolveTwice).run()) == {"Add": 1}


def test_passes_that_undo_each_other_are_named():
    ex = explorer.load(sketched(lambda g: g.HardSwish(g.input(3))), ["decompose_hard_swish", "fuse_hard_swish"])
    with pytest.raises(ExplorerError, match="decompose_hard_swish and fuse_hard_swish keep undoing each other"):
        ex.run()
    assert op_counts(ex.goto(0)) == {"HardSwish": 1}


def test_a_pass_that_matches_its_own_result_is_stopped():
    class Growing(Pass):
        pattern = op.Neg("x")

        def rewrite(self, m, out):
            return out.op("Neg", out.op("Neg", out.op("Neg", m.x)))

    with pytest.raises(ExplorerError, match="growing keeps matching its own result"):
        explorer.load(negated_twice(), Growing).run()


def test_a_branch_may_give_one_value_twice():
    def build(g):
        x = g.input(3)
        branches = {name: g.body(lambda: [g.Neg(x)] * 2) for name in ("then_branch", "else_branch")}
        return [g.declare(each, 3) for each in g.If(True, outputs=2, **branches)]

    ex = explorer.load(sketched(build)).run()
    assert op_counts(ex) == {"Neg": 1, "Identity": 1}
