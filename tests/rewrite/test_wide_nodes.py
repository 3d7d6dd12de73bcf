"""A node with hundreds of inputs has them replaced in one patch, so that it is rebuilt once."""

import numpy as np
import pytest

import explorer
from tests.support import run, saved, sketched

COUNT = 300
FEED = {"x": np.array([[0.5, 1, 2, 3]], np.float32)}


def identities(g):
    x = g.input(1, 4)
    return g.Concat(*(g.Identity(g.Pow(x, g.weight(4)), name=f"copy{n}") for n in range(COUNT)), axis=0)


def chained_identities(g):
    parts = [g.Relu(g.input(1, 4))]
    for _ in range(COUNT):
        parts.append(g.Identity(parts[-1]))
    return g.Concat(*parts, axis=0)


def equal_constants(g):
    return g.Concat(g.input(1, 4), *(g.constant([[n % 7, 1.0, 2, 3]], name=f"c{n}") for n in range(COUNT)), axis=0)


def twins(g):
    x, powers = g.input(1, 4), [g.weight(4) for _ in range(COUNT // 2)]
    return g.Sum(*(g.Pow(x, power) for power in powers * 2))


@pytest.mark.parametrize("build", [identities, equal_constants, twins])
def test_the_node_is_rebuilt_once_and_computes_the_same(build):
    model = sketched(build)
    ex = explorer.load(model).run()
    (step,) = ex.steps
    assert (step.match_count, "The same goes for" in step.summary) == (1, True)
    np.testing.assert_array_equal(run(saved(ex), FEED), run(model, FEED))
    assert ex.verify().status == "same"
    assert saved(ex.goto(0)) == model


def test_inputs_that_read_each_other_all_go():
    model = sketched(chained_identities)
    ex = explorer.load(model).run()
    assert [node.op_type for node in ex.nodes] == ["Relu", "Concat"]
    assert sum(step.match_count for step in ex.steps) < 20
    np.testing.assert_array_equal(run(saved(ex), FEED), run(model, FEED))


def test_a_kept_op_and_a_skipped_match_stay_out_of_it():
    ex = explorer.load(sketched(identities), "remove_identity").keep("copy7")
    ex.skip(next(match for match in ex.matches() if match.nodes[0].name == "copy9")).run()
    assert [node.name for node in ex.nodes if node.op_type == "Identity"] == ["copy7", "copy9"]
    assert len(ex.steps) == 1


@pytest.mark.parametrize(("count", "most_ways"), [(40, 30), (100, 0)])
def test_several_roots_are_not_tried_in_every_combination_of_many_readers(count, most_ways):
    tried = []

    class ThreeReaders(explorer.Pass):
        pattern = explorer.op.Exp("x") & explorer.op.Exp("x") & explorer.op.Exp("x")

        @explorer.check("It is counted")
        def is_counted(self, m):
            tried.append(m.root)
            return False

    def readers(g):
        x = g.input(1, 4)
        return g.Sum(*(g.Exp(x) for _ in range(count)))

    explorer.load(sketched(readers), [ThreeReaders]).run()
    assert max(map(tried.count, tried), default=0) <= 2 * most_ways
    assert bool(tried) == bool(most_ways)
