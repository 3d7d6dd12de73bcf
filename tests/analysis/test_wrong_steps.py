import numpy as np
import pytest

import explorer
from explorer import Const, Pass, Sketch, op
from tests.analysis.wrong_passes import WRONG_PASSES, ForgetsBias, IsOffByOnePercent, conv, planted

ENDINGS = {
    "plainly": lambda g, y, x: y,
    "hardly": lambda g, y, x: g.Add(g.Mul(g.Tanh(y), 1e-9), g.ReduceMean(x)),
    "never": lambda g, y, x: g.Relu(g.Sub(g.Tanh(y), 2.0)),
}


def among_correct_steps(wrong, model):
    """A correct step before the wrong one, and more after it."""
    ex = explorer.load(model, ["remove_identity", wrong, "simplify"]).run()
    (step,) = [step for step in ex.steps if step.pass_name == wrong.name]
    assert 1 < step.number < len(ex.steps)
    return ex, step


def planted_model(wrong, ending="plainly", dtype="float32"):
    g = Sketch(dtype=dtype)
    x = g.input("batch", 4, 8, 8)
    first = g.HardSwish(g.Identity(conv(g, x)))
    y = g.Mul(conv(g, g.Sin(wrong().graph(g, conv(g, first)))), 3.0)
    return g.model(ENDINGS[ending](g, y, x))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("wrong", WRONG_PASSES)
def test_the_wrong_step_is_named_however_far_its_error_reaches(wrong, ending):
    ex, step = among_correct_steps(wrong, planted_model(wrong, ending))
    result = ex.verify()
    assert (result.ok, result.status, result.step) == (False, "differs", step)
    assert result.summary.startswith(f"Step {step.number}, {wrong.name}, differs")
    assert [each.status for each in result.steps] == ["differs" if each is step else "same" for each in ex.steps]
    assert result.tensor in ("planted_out", "w_4")
    if ending != "plainly":
        assert "the outputs do not show it" in result.summary


def test_there_are_more_than_ten():
    assert len(WRONG_PASSES) > 10


def test_an_error_of_one_percent_shows_in_float16():
    ex, step = among_correct_steps(IsOffByOnePercent, planted_model(IsOffByOnePercent, dtype="float16"))
    assert ex.verify().step is step


def test_only_steps_up_to_the_cursor_count_and_the_cursor_stays():
    ex, step = among_correct_steps(ForgetsBias, planted_model(ForgetsBias))
    for position in (0, step.number - 1, step.number):
        nodes = list(ex.goto(position).nodes)
        result = ex.verify()
        assert (result.ok, len(result.steps)) == (position < step.number, position)
        assert (ex.position, list(ex.nodes)) == (position, nodes)
    assert not result
    assert result.outputs[0].error > result.outputs[0].tolerance
    assert "It reaches the output" in result.summary
    assert ex.skip(step).run().verify().ok


def in_branch_not_taken(g, x, inner):
    never = g.Greater(g.ReduceMax(g.Sin(x), keepdims=0), 2.0)
    return g.If(never, then_branch=g.body(lambda: inner(g.Cos(x))), else_branch=g.body(lambda: g.Neg(x)))


def in_loop(g, x, inner):
    turn = lambda _, go, carried: [g.Identity(go), inner(carried)]  # noqa: E731
    body = g.body(turn, ("int64", []), ("bool", []), ("float32", [1, 4, 8, 8]))
    return g.declare(g.Loop(3, np.array(True), x, body=body), 1, 4, 8, 8)


def in_scan(g, x, inner):
    return g.Scan(g.Unsqueeze(x, [0]), body=g.body(inner, ("float32", [1, 4, 8, 8])), num_scan_inputs=1)


@pytest.mark.parametrize("place", [in_branch_not_taken, in_loop, in_scan])
def test_steps_inside_bodies_are_checked_on_real_activations(place):
    g = Sketch()
    model = g.model(place(g, g.input(1, 4, 8, 8), lambda x: ForgetsBias().graph(g, x)))
    right = explorer.load(model, "fuse_conv_mul").run().verify()
    assert right.ok and len(right.steps) == 1 and "seeded" not in right.steps[0].summary
    ex = explorer.load(model, ForgetsBias).run()
    assert ex.verify().step is ex.steps[0]


def test_one_wrong_match_among_hundreds_in_a_routine_step():
    class Folds(Pass):
        pattern = op.Neg(Const("c"))

        def rewrite(self, m, out):
            return out.constant(m.c.array if planted(m.root, None) else -m.c.array)

        def is_routine(self, m):
            return True

    g = Sketch()
    terms = [g.Neg(g.weight(3), name="planted" if index == 150 else "") for index in range(200)]
    ex = explorer.load(g.model(g.Sum(g.input(3), *terms)), Folds).run()
    result = ex.verify()
    assert result.step.match_count > 50 and result.tensor == "planted_out"


def test_integer_division_that_rounds_the_wrong_way():
    class Floors(Pass):
        pattern = op.Div("x", Const("c"), where=lambda node, _: node.output.dtype == np.int64)

        def rewrite(self, m, out):
            return out.op("Cast", out.op("Floor", out.op("Div", out.op("Cast", m.x, to=1), 4.0)), to=7)

    g = Sketch(dtype="int64")
    result = explorer.load(g.model(g.Div(g.input(40), 4)), Floors).run().verify({"x": np.arange(40)})
    assert result.status == "differs" and "on seeded values" in result.summary and "must be exact" in result.summary


def test_a_length_that_only_the_given_inputs_have():
    class AssumesOneRow(Pass):
        pattern = op.ReduceSum("x")

        def rewrite(self, m, out):
            return out.op("ReduceMean", m.x, [0])

    g = Sketch()
    ex = explorer.load(g.model(g.ReduceSum(g.input("rows", 5), [0])), AssumesOneRow).run()
    assert ex.verify({"x": np.ones((1, 5), np.float32)}).step is ex.steps[0]


def test_a_rewrite_that_no_longer_runs():
    class GathersTooFar(Pass):
        pattern = op.Gather("x", Const("index"), where=planted)

        def rewrite(self, m, out):
            return out.op("Gather", m.x, 99)

    g = Sketch()
    result = explorer.load(g.model(g.Gather(g.input(5), 1, name="planted")), GathersTooFar).run().verify()
    assert result.step and "can no longer be computed" in result.summary


def test_new_nan_is_an_error():
    class TakesRoots(Pass):
        pattern = op.Abs("x")

        def rewrite(self, m, out):
            root = out.op("Sqrt", m.x)
            return out.op("Mul", root, root)

    g = Sketch()
    result = explorer.load(g.model(g.Abs(g.input(50))), TakesRoots).run().verify()
    assert result.step and "NaN" in result.summary


def test_a_step_that_cannot_be_checked_alone_is_found_through_the_whole_model():
    class DoublesInPlaceOfNoise(Pass):
        pattern = op.Add("x", op.Mul(op.RandomNormalLike(), "gain"))

        def rewrite(self, m, out):
            return out.op("Mul", m.x, 2.0)

    g = Sketch()
    x = g.Cos(g.Identity(g.input(100)))
    noisy = g.Add(x, g.Mul(g.RandomNormalLike(x), g.input(1, name="gain")), name="noisy")
    ex, step = among_correct_steps(DoublesInPlaceOfNoise, g.model(g.Neg(g.Dropout(g.Sin(noisy)))))
    result = ex.verify({"x": np.linspace(-4, 4, 100, dtype=np.float32), "gain": [0]})
    assert result.steps[step.number - 1].status == "not checked"
    assert (result.status, result.step, result.tensor) == ("differs", step, "noisy_out")


class SpellsWithGemm(Pass):
    """Right on paper, but onnxruntime has no Gemm for integers."""

    pattern = op.MatMul("a", "b")

    def rewrite(self, m, out):
        return out.op("Gemm", m.a, m.b)


class SpellsWithHardSigmoid(Pass):
    """Right on paper, but onnxruntime has no HardSigmoid for float64, where float32 stands in for the step alone."""

    pattern = op.Clip("x", Const("low"), Const("high"))

    def rewrite(self, m, out):
        return out.op("HardSigmoid", m.x, alpha=1.0, beta=0.0)


@pytest.mark.parametrize(
    ("wrong", "dtype", "build"),
    [
        (SpellsWithGemm, "int64", lambda g, x: g.MatMul(x, x)),
        (SpellsWithHardSigmoid, "float64", lambda g, x: g.Clip(x, 0.0, 1.0)),
    ],
)
def test_a_step_after_which_the_runtime_lacks_a_kernel_is_named(wrong, dtype, build):
    g = Sketch(dtype=dtype, opset=22)
    y = build(g, g.Identity(g.input(3, 3)))
    ex, step = among_correct_steps(wrong, g.model(g.Abs(g.Transpose(g.Transpose(y, perm=[1, 0]), perm=[1, 0]))))
    result = ex.verify()
    assert (result.status, result.step) == ("differs", step)
    assert "can no longer be computed" in result.summary


def test_a_conversion_to_an_opset_without_a_kernel_is_not_blamed():
    g = Sketch(opset=21)
    model = g.model(g.Mul(g.RandomUniformLike(g.input(3)), 0.0))
    result = explorer.load(model, [], opset=22).run().verify()
    assert (result.status, result.step) == ("not checked", None)
