import numpy as np
import onnx
import pytest

from tests.random_graphs import Case, mismatch, random_case
from tests.random_graphs.trial import checked_run
from tests.support import sketched


@pytest.mark.parametrize("first_seed", range(0, 40, 20))
def test_random_graphs_keep_their_results(first_seed):
    for seed in range(first_seed, first_seed + 20):
        checked_run(random_case(seed, is_tame=True))


def test_a_seed_always_gives_the_same_case():
    assert random_case(7).model == random_case(7).model != random_case(8).model


def test_a_large_element_does_not_excuse_a_small_one():
    def shifted(small):
        return sketched(lambda g: g.Add(g.input(2), [1e9, small]))

    case = Case(shifted(0.5), [{"x": np.ones(2, np.float32)}], {}, frozenset())
    onnx.checker.check_model(case.model)
    assert mismatch(case, shifted(0.5000001)) is None
    assert "in 1 of 2 elements" in mismatch(case, shifted(0.501))
