import json
from pathlib import Path

import pytest
from onnx import numpy_helper

import explorer
from explorer import ExplorerError

VERSION_1 = Path(__file__).with_name("version_1.json")


@pytest.fixture
def model():
    return explorer.example("mobile_block")


@pytest.fixture
def follow(model, tmp_path):
    def load(*decisions, text=None, **keys):
        path = tmp_path / "recipe.json"
        path.write_text(text or json.dumps({"recipe_version": 1, "decisions": decisions, **keys}), encoding="utf-8")
        return explorer.load(model, recipe=path)

    return load


def assert_followed(ex):
    left = {node.name: node.op_type for node in ex.run().nodes}
    assert {"normalise", "stem_scale"} <= left.keys()
    assert not {"depthwise_scale", "expand_scale"} & left.keys()
    assert "HardSwish" not in left.values()
    assert [step.pass_name for step in ex.steps[:2]] == ["convert_opset", "fuse_conv_mul"]


def test_a_file_of_version_1_still_opens(model):
    assert_followed(explorer.load(model, recipe=VERSION_1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(model, tmp_path, encoding):
    path = tmp_path / "recipe.json"
    path.write_text(VERSION_1.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    assert_followed(explorer.load(model, recipe=path))


def test_a_recipe_fits_a_retrained_export_whose_steps_are_numbered_differently(model, tmp_path):
    ex = explorer.load(model).goto(2)
    ex.skip(ex.step())
    recipe = ex.keep("normalise").save_recipe(tmp_path / "recipe.json")
    for tensor in model.graph.initializer:
        array = numpy_helper.to_array(tensor)
        if array.dtype.kind == "f":  # A scale of 1 is removed and not fused.
            retrained = array * 0 + 1 if tensor.name == "stem.gamma" else array * 0.9
            tensor.CopyFrom(numpy_helper.from_array(retrained, tensor.name))
    again = explorer.load(model, recipe=recipe).run()
    assert [step.pass_name for step in again.steps] != [step.pass_name for step in ex.run().steps]
    assert {node.name for node in again.nodes} == {node.name for node in ex.nodes} >= {"normalise", "expand_scale"}


def test_every_entry_that_does_not_fit_is_named(follow):
    with pytest.raises(ExplorerError, match="4 decisions do not fit") as caught:
        follow(
            {"keep": "normalize"},
            {"keep": "stem", "op": "Gemm"},
            {"skip": "fuse_conv_add", "at": "scores"},
            {"apply": "fuse_conv_mul", "at": "layer_scale"},
        )
    for cause in ("Did you mean 'normalise'", "of type Conv, and not Gemm", "has no match there", "also read by"):
        assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"opsett": 14}, "Did you mean 'opset'"),
        ({"opset": "14"}, "takes a whole number"),
        ({"passes": ["simplfy"]}, "Did you mean 'simplify'"),
        ({"recipe_version": 2}, "of version 2"),
        ({"keep": "stem"}, "belongs in an entry"),
        ({"decisions": [{"kep": "stem"}]}, "Decision 1.*Did you mean 'keep'"),
        ({"decisions": [{"disable": "fuse_conv_mull"}]}, "Did you mean 'fuse_conv_mul'"),
        ({"decisions": [{"skip": "fuse_conv_mul"}]}, 'It needs "at"'),
        ({"decisions": ["stem"]}, "A decision is an object"),
        ({"text": '{"recipe_version": 1,}'}, "not valid JSON.*line 1"),
        ({"text": '{"opset": 1, "opset": 2}'}, "there twice"),
        ({"text": "{}"}, "lacks the line"),
        ({"text": "[" * 100_000}, "no recipe"),
    ],
)
def test_mistakes_are_named(follow, keys, cause):
    with pytest.raises(ExplorerError, match=cause):
        follow(**keys)


def test_a_recipe_runs_no_code(follow, tmp_path):
    code, trace = tmp_path / "mine.py", tmp_path / "ran"
    code.write_text(f"open({str(trace)!r}, 'w')")
    with pytest.raises(ExplorerError, match="A recipe runs no code"):
        follow(passes=[str(code)])
    assert not trace.exists()


def test_a_recipe_cannot_take_the_place_of_a_model(model, tmp_path):
    with pytest.raises(ExplorerError, match=r"ends in \.json"):
        explorer.load(model).save_recipe(tmp_path / "model.onnx")
