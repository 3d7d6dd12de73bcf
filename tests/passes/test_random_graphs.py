import pytest

import explorer
from tests.random_graphs import random_graph
from tests.support import rewritten, saved


def check_graph(seed):
    """Both pipelines leave a valid model that computes the same, and undoing them restores the original."""
    model, inputs = random_graph(seed)
    steps = []
    for passes in ("simplify", "lower"):
        ex = rewritten(model, passes, inputs=inputs, tolerance=2e-4, floor=2e-5)
        assert not ex.matches()
        assert all(verdict.status == "declined" for verdict in ex.declined())
        assert saved(ex.goto(0)) == model
        steps += ex.steps
    return [step.pass_name for step in steps]


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_random_graphs_keep_their_results(first_seed):
    fired = {name for seed in range(first_seed, first_seed + 50) for name in check_graph(seed)}
    assert len(fired) > len(explorer.catalogue()) / 2
