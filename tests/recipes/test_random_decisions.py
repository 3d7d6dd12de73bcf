"""Whatever a user decides, and in whatever order, the recipe gives the same steps and the same bytes."""

import os
import random

import pytest

import explorer
from tests.random_graphs.cases import random_case

SEEDS = range(int(os.environ.get("RECIPE_SEEDS", "32")))


def decide(ex, chance):
    """One thing that a user might do next."""
    timeline = ex.timeline
    match chance.choice(
        ["step", "step", "goto", "run", "look", "skip", "skip match", "apply", "keep", "release", "passes"]
    ):
        case "step":
            for _ in range(chance.randint(1, 4)):
                ex.step()
        case "goto":
            ex.goto(chance.randint(0, len(ex.steps)))
        case "run":
            ex.run()
        case "look" if ex.nodes:
            ex.why(chance.choice(ex.nodes))
        case "skip" if ex.steps:
            ex.skip(chance.choice(ex.steps))
        case "skip match" if matches := ex.matches() + ex.declined():
            ex.skip(chance.choice(matches))
        case "apply":
            vetoed = [each for each in ex.declined() if "skipped" in each.cause]
            if matches := vetoed * 3 + ex.matches() + ex.matches("decompose_hard_swish"):
                ex.apply(chance.choice(matches))
        case "keep" if ex.nodes:
            ex.keep(chance.choice(ex.nodes))
        case "release" if timeline.kept:
            ex.release(chance.choice(sorted(timeline.kept)))
        case "passes":
            passes = [each for each in explorer.passes.pipeline("simplify") if chance.random() < 0.9]
            ex.passes = chance.choice([passes, passes[::-1], ex.passes[1:], ex.passes])


def story(ex, path):
    ex.run()
    return [[change.key for change in step.changes] for step in ex.steps], ex.save(path).read_bytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recipe_replays_random_decisions(seed, tmp_path):
    chance, suffix = random.Random(seed), ".onnx"
    if seed % 8 == 0:
        model, options = explorer.example("mobile_block"), {"opset": 18}
    elif seed % 8 == 1:
        model, options, suffix = explorer.example("lite_block"), {}, ".tflite"
    else:
        case = random_case(seed)
        model, options = case.model, case.options
    ex = explorer.load(model, **options)
    for _ in range(chance.randint(3, 25)):
        decide(ex, chance)
    recipe = ex.save_recipe(tmp_path / "recipe.json")
    expected = story(ex, tmp_path / f"a{suffix}")
    by_passes = (step for step in ex.steps if step.is_by_pass)
    assert not ex.timeline.kept & {node.name for step in by_passes for node in step.removed}

    again = explorer.load(model, recipe=recipe)
    second = again.save_recipe(tmp_path / "second.json")
    assert story(again, tmp_path / f"b{suffix}") == expected
    assert story(explorer.load(model, recipe=second), tmp_path / f"c{suffix}") == expected
