"""What is done once for several matches must give each the result that it would get alone."""

import gc

import numpy as np
import pytest

import explorer
from explorer import Pass, Sketch, op
from explorer.analysis.verification import StepChecker
from explorer.analysis.verification.magnitudes import surrounding, surrounding_at
from explorer.analysis.verification.program import CannotRun, Program
from explorer.analysis.verification.recent import Recent
from explorer.analysis.verification.structure import structure
from explorer.analysis.verification.subgraph import copy_of
from explorer.ops.onnx.runtime import OnnxSession
from tests.random_graphs import random_graph


class Drops(Pass):
    def __init__(self, kind):
        self.pattern = getattr(op, kind)(name="dropped")

    def rewrite(self, m, out):
        return m.dropped.inputs[0]


def statuses(g, kind, results, inputs=None):
    ex = explorer.load(g.model(*(g.Sin(each) for each in results)), [Drops(kind)]).run()
    return [each.status for each in ex.verify(inputs).steps]


def part_of(build):
    g = Sketch()
    return copy_of(explorer.load(g.model(build(g)), []).timeline.graph)


@pytest.fixture
def calls(monkeypatch):
    counts = {"__init__": 0, "run": 0}

    def count(name, method):
        def counting(*arguments, **options):
            counts[name] += 1
            return method(*arguments, **options)

        monkeypatch.setattr(OnnxSession, name, counting)

    for name in counts:
        count(name, getattr(OnnxSession, name))
    return counts


def test_a_repeated_match_loads_nothing_and_runs_on_its_real_activations_alone(calls):
    g = Sketch()
    results = [g.Sin(g.Min(g.input("n", 5), np.inf)) for _ in range(2)]
    ex = explorer.load(g.model(*results), [Drops("Min")]).run()
    checker = StepChecker(ex.timeline)
    assert checker.plan(ex.steps[0])().status == "same"
    calls.update(__init__=0, run=0)
    assert checker.plan(ex.steps[1])().status == "same"
    assert calls == {"__init__": 0, "run": 1}


def test_a_match_with_another_constant_gets_its_own_trials():
    g = Sketch()
    assert statuses(g, "Min", [g.Min(g.input(5), bound) for bound in (np.inf, 50.0)]) == ["same", "differs"]


def test_a_match_with_other_weights_shares_the_runtime_but_not_the_verdict(calls):
    g = Sketch()
    results = [g.Sin(g.Mul(g.input(3), np.float32(factors))) for factors in ([1, 1, 1], [1, 1, 1.01])]
    ex = explorer.load(g.model(*results), [Drops("Mul")]).run()
    checker = StepChecker(ex.timeline)
    assert checker.plan(ex.steps[0])().status == "same"
    assert checker.plan(ex.steps[1])().status == "differs"
    shared = Program(part_of(lambda g: g.Mul(g.input(2), np.float32([2, 3]))), pool=checker.original.pool)
    loads = calls["__init__"]
    assert [each.tolist() for each in shared.run({"x": np.ones(2, np.float32)}).values()] == [[2, 3]]
    assert calls["__init__"] == loads


def test_an_activation_that_was_fused_away_is_fetched_only_when_asked_for(calls):
    g = Sketch()
    x = np.ones((1, 4), np.float32)
    ex = explorer.load(g.model(g.Sin(g.Mul(g.MatMul(g.input(1, 4), g.weight(4, 4)), g.weight(4))))).run()
    product, scaled = (node.output.name for node in ex.steps[0].removed)
    activations = StepChecker(ex.timeline, {"x": x}).original.activations
    activations[scaled]
    assert calls["run"] == 1
    np.testing.assert_allclose(activations[product], x @ ex.steps[0].tensors[0].before, rtol=1e-5)
    assert calls["run"] == 2


def test_a_match_with_another_attribute_gets_its_own_trials():
    g = Sketch()
    results = [g.LeakyRelu(g.input(20, name=name), alpha=alpha) for name, alpha in (("a", 1.0), ("b", 0.5))]
    assert statuses(g, "LeakyRelu", results, dict.fromkeys("ab", np.ones(20, np.float32))) == ["same", "differs"]


def test_a_match_with_an_open_length_gets_its_own_trials():
    g = Sketch()
    results = [g.Slice(g.input(length, name=name), [0], [100]) for name, length in (("a", 8), ("b", "n"))]
    assert statuses(g, "Slice", results, dict.fromkeys("ab", np.ones(8, np.float32))) == ["same", "differs"]


def test_a_wrong_match_is_wrong_each_time():
    g = Sketch()
    assert statuses(g, "Min", [g.Min(g.input(5), 50.0) for _ in range(2)]) == ["differs", "differs"]


@pytest.mark.parametrize("seed", range(20, 26))
def test_steps_come_out_as_they_do_for_a_checker_that_has_seen_no_other(seed):
    model, inputs = random_graph(seed)
    ex = explorer.load(model).run()
    assert list(ex.verify(inputs).steps) == [StepChecker(ex.timeline, inputs).plan(step)() for step in ex.steps]


def test_a_refusal_comes_from_a_runtime_with_the_subgraphs_own_names(calls):
    pool = Recent(8)
    first, second = (
        Program(part_of(lambda g, name=name: g.Gather(g.input("n", name=f"{name}_x"), [3], name=name)), pool=pool)
        for name in ("first", "second")
    )
    first.run({"first_x": np.arange(4, dtype=np.float32)})
    assert [each.tolist() for each in second.run({"second_x": np.ones(4, np.float32)}).values()] == [[1]]
    assert calls["__init__"] == 1
    with pytest.raises(CannotRun, match="out of data bounds"):
        second.run({"second_x": np.ones(2, np.float32)})
    assert calls["__init__"] == 2


def test_structure_tells_operands_and_zeros_apart_and_leaves_out_random_ops():
    def difference(g, *, is_turned):
        x = g.input(3)
        return g.Sub(*(x, g.Sin(x))[:: -1 if is_turned else 1])

    assert structure(part_of(lambda g: g.Sin(g.input(3)))) == structure(part_of(lambda g: g.Sin(g.input(4), name="y")))
    assert len({structure(part_of(lambda g, t=t: difference(g, is_turned=t))) for t in (False, True)}) == 2
    assert len({structure(part_of(lambda g, a=a: g.LeakyRelu(g.input(3), alpha=a))) for a in (0.0, -0.0)}) == 2
    assert structure(part_of(lambda g: g.RandomNormalLike(g.input(3)))) is None


@pytest.mark.parametrize("shape", [(), (5,), (3, 40), (1, 6, 20, 9)])
@pytest.mark.parametrize("outlier", [0, 1e9])
def test_the_sizes_around_a_few_elements_are_those_worked_out_for_all(shape, outlier):
    sizes = np.asarray(np.random.default_rng(0).uniform(0, 9, shape), np.float32)
    sizes.flat[0] = outlier
    places = np.arange(0, sizes.size, 3)
    whole = np.broadcast_to(surrounding(sizes), shape)
    np.testing.assert_array_equal(surrounding_at(sizes, float(sizes.max()), places), whole.flat[places])


def test_the_least_recently_used_item_goes_first():
    recent = Recent(5)
    recent.keep("a", 1, size=2)
    recent.keep("b", 2, size=2)
    recent.find("a")
    recent.keep("c", 3, size=2)
    assert [recent.find(key) for key in "abc"] == [1, None, 3]


def test_the_collector_is_left_as_it_was():
    thresholds = gc.get_threshold()
    assert explorer.load(explorer.example("mobile_block")).run().verify().ok
    assert gc.get_threshold() == thresholds
