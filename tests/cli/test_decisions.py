import json
from pathlib import Path

import onnx
import pytest

import explorer
from tests.support import sketched


def left_by(cli, *flags):
    assert cli("run", "model.onnx", "-o", "out.onnx", *flags).status == 0
    return {node.name for node in onnx.load("out.onnx").graph.node}


def test_keep_and_disable(cli):
    assert not {"normalise", "stem_scale"} & left_by(cli)
    assert {"normalise", "stem_scale"} <= left_by(cli, "--keep", "normalise", "--keep", "stem_scale")
    assert {"normalise", "stem_scale"} <= left_by(cli, "--disable", "fuse_conv_mul,fuse_mul_conv")
    assert "You keep Mul normalise" in cli("why", "model.onnx", "normalise", "--keep", "normalise").words


def test_a_recipe_gives_the_same_bytes_and_flags_add_to_it(cli):
    ex = explorer.load("model.onnx", opset=18).goto(2)
    ex.skip(ex.step()).save_recipe("recipe.json")
    left_by(cli, "--recipe", "recipe.json")
    assert Path("out.onnx").read_bytes() == ex.run().save("expected.onnx").read_bytes()
    assert {"normalise", "stem_scale"} <= left_by(
        cli, "--recipe", "recipe.json", "--keep", "normalise", "--opset", "19"
    )
    assert onnx.load("out.onnx").opset_import[0].version == 19


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--keep", "normalize"], "Did you mean 'normalise'"),
        (["--disable", "fuse_conv_mull"], "Did you mean 'fuse_conv_mul'"),
        (["--recipe", "absent.json"], "absent.json cannot be read"),
        (["--recipe", "model.onnx"], "model.onnx is no"),
    ],
)
def test_mistakes_are_refused(cli, flags, cause):
    cli("run", "model.onnx", *flags).assert_refused(cause)


def test_profile(cli):
    record = json.loads(cli("run", "model.onnx", "--passes", "fuse_mul_conv", "--profile", "--json").out)
    assert record["cost"]["after"]["bytes_moved"] < record["cost"]["before"]["bytes_moved"]
    for profile in (record["profile"], record["profile"]["unoptimized"]):
        assert [(row["pass_name"], row["steps"]) for row in profile["passes"]] == [("fuse_mul_conv", [1])]


def test_a_model_that_cannot_be_timed_is_still_saved(cli):
    onnx.save(sketched(lambda g: g.declare(g.op("Odd", g.input(2), domain="mine"), 2)), "model.onnx")
    result = cli("run", "model.onnx", "--profile", "-o", "out.onnx")
    assert (result.status, Path("out.onnx").exists()) == (0, True)
    assert "Nothing was timed" in result.err
    assert "Not counted: 1 op" in result.words
