import pytest

import explorer
from explorer import Const, Decline, ExplorerError, Pass, Sketch, check, op
from explorer.testing import assert_pass_is_right


class HalvesByMul(Pass):
    pattern = op.Div("x", Const("c"))

    def rewrite(self, m, out):
        return out.op("Mul", m.x, 1 / m.c.array)

    def example(self, g):
        return g.Div(g.input(4, 5), 2.0)


class MultipliesInstead(HalvesByMul):
    def rewrite(self, m, out):
        return out.op("Mul", m.x, m.c)


class RaisesAnError(HalvesByMul):
    def rewrite(self, m, out):
        return m.misspelt


class DeclinesAll(HalvesByMul):
    @check("The moon is full")
    def is_time(self, m):
        raise Decline("The moon is new.")


class MatchesNothing(HalvesByMul):
    pattern = op.Sin("x")


class NeverStops(HalvesByMul):
    def rewrite(self, m, out):
        return out.op("Div", m.x, m.c)


class LeavesNoise(HalvesByMul):
    def example(self, g):
        return g.Div(g.RandomNormalLike(g.input(4, 5)), 2.0)


def test_a_right_pass_gives_its_explorer():
    assert [node.op_type for node in assert_pass_is_right(HalvesByMul).nodes] == ["Mul"]


def test_a_model_and_inputs_of_ones_own():
    g = Sketch()
    assert assert_pass_is_right(HalvesByMul, g.model(g.Div(g.input(2), 3.0)), {"x": [1, 2]}).steps


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (MultipliesInstead, "is wrong. Step 1, multiplies_instead, differs: div_out is off by"),
        (RaisesAnError, "(?s)names nothing 'misspelt'.*test_testing.py"),
        (DeclinesAll, "never fired. It declined Div div: The moon is new."),
        (MatchesNothing, "never fired. Its pattern matches nothing."),
        (NeverStops, "keeps matching its own result"),
        (LeavesNoise, "could not be checked"),
    ],
)
def test_each_way_to_fail(wrong, message):
    with pytest.raises(AssertionError, match=message):
        assert_pass_is_right(wrong)


def test_a_pass_without_an_example_needs_a_model():
    class HasNoExample(Pass):
        pattern = op.Sin("x")

    with pytest.raises(ExplorerError, match="has no example"):
        assert_pass_is_right(HasNoExample)


@pytest.mark.parametrize("name", [each.name for each in explorer.catalogue() if each.example_model()])
def test_every_built_in_pass_is_right_on_its_example(name):
    assert_pass_is_right(name)
