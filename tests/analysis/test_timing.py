"""Real runtimes show that each model runs. What is made of the times is tested with a clock of our own."""

import random

import numpy as np
import onnx
import pytest

import explorer
from explorer.analysis.timing import sampling
from explorer.ops.onnx.subgraph_runtime import OnnxRuntime
from explorer.ops.runtime import RuntimeRefusal
from tests.support import sketched


@pytest.fixture
def few_samples(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_PAIRS", 0)


@pytest.fixture
def timed(monkeypatch):
    """Profiles mobile_block as if a graph took `seconds(graph)`, on a machine that is noisy and slows down."""

    def profile(seconds):
        chance, slowness = random.Random(0), [1.0]

        def stopwatch(graph, feeds, is_optimized):
            taken = seconds(graph) * (1 if is_optimized else 2)

            def watch(runs):
                slowness[0] *= 1.001
                return runs * taken * slowness[0] * chance.uniform(0.9, 1.1)

            return watch

        monkeypatch.setattr(OnnxRuntime, "stopwatch", staticmethod(stopwatch))
        return explorer.load(explorer.example("mobile_block")).run().profile()

    return profile


def test_the_pass_that_matters_stands_out_and_drift_is_no_gain(timed):
    profile = timed(lambda graph: 0.04 if "stem_scale" in graph.ops else 0.01)
    assert profile.before / profile.after == pytest.approx(4, rel=0.1)
    assert [(row.pass_name, row.status) for row in profile.passes] == [
        ("fold_constants", "within noise"),
        ("fuse_conv_mul", "faster"),
        ("fuse_mul_conv", "within noise"),
    ]
    assert profile.unoptimized.before > 1.8 * profile.before
    assert "comes from fuse_conv_mul (steps 2–4), which removed 3 Mul." in " ".join(repr(profile).split())
    assert "time-bar good" in profile._repr_mimebundle_()["text/html"]


def test_a_difference_within_the_noise_is_not_called_a_gain(timed):
    profile = timed(lambda graph: 0.01 if "stem_scale" in graph.ops else 0.0099)
    assert profile.status == "within noise"
    assert "as fast" not in repr(profile)


def test_a_loss_is_called_one(timed):
    assert timed(lambda graph: 0.01 if "normalise" in graph.ops else 0.02).status == "slower"


def test_a_stage_that_the_runtime_refuses_is_timed_with_the_next(timed):
    def seconds(graph):
        if "expand_gain" not in graph.ops and "stem_scale" in graph.ops:
            raise RuntimeRefusal("No kernel", is_unsupported=True)
        return 0.01

    profile = timed(seconds)
    assert profile.passes[0].pass_name == "fold_constants + fuse_conv_mul"
    assert "after step 1 on these inputs: No kernel" in profile.notes[-1]


@pytest.mark.parametrize(("name", "runtime"), [("mobile_block", "onnxruntime"), ("lite_block", "LiteRT")])
def test_it_runs_up_to_the_cursor_in_the_real_runtime(few_samples, name, runtime):
    ex = explorer.load(explorer.example(name)).run().goto(3)
    profile = ex.profile()
    assert (ex.position, profile.runtime) == (3, runtime)
    for each in (profile, profile.unoptimized):
        assert [step for row in each.passes for step in row.steps] == ex.steps[:3]
        assert [each.before, *(row.after for row in each.passes)] == [*(row.before for row in each.passes), each.after]


def test_external_weights_and_given_inputs(few_samples, tmp_path):
    model = sketched(lambda g: g.Mul(g.MatMul(g.input("n", 64), g.weight(64, 64)), 2.0))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True)
    profile = explorer.load(tmp_path / "model.onnx").run().profile({"x": np.ones((3, 64), np.float32)})
    assert (len(profile.passes), profile.notes) == (1, ())


def test_a_model_that_the_runtime_lacks_an_op_for():
    model = sketched(lambda g: g.declare(g.op("Odd", g.input(2), domain="mine"), 2))
    with pytest.raises(explorer.ExplorerError, match=r"onnxruntime does not run the model as it was loaded.*Odd"):
        explorer.load(model).profile()
