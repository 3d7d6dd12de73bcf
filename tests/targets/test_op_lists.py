"""Lowering to a list of ops, and the ways in which people write such a list."""

import pytest

import explorer
from explorer import ExplorerError, Target
from tests.support import op_counts, rewritten, sketched
from tests.targets.support import reason_left


def hard_swish(g):
    x = g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1))
    return g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0)), 6.0)


def test_a_formula_is_recognised_only_if_the_target_has_the_op():
    model = sketched(hard_swish)
    assert "HardSwish" in op_counts(rewritten(model, target=Target(without=["Softmax"])))
    ex = rewritten(model, target=Target(without=["HardSwish", "HardSigmoid"]))
    assert not {"HardSwish", "HardSigmoid"} & op_counts(ex).keys()
    assert any("needs HardSwish, which the target lacks" in verdict.reason for verdict in ex.declined())


def test_both_pipelines_together_come_to_an_end():
    ex = rewritten(sketched(hard_swish), ["simplify", "lower"], target=Target(without=["Softmax"]))
    assert op_counts(ex) == {"Conv": 1, "HardSwish": 1}


def test_an_op_goes_through_several_decompositions_to_those_listed():
    listed = ["Mul", "Add", "Min", "Max"]
    ex = rewritten(sketched(lambda g: g.HardSigmoid(g.input(4))), target=Target(ops=listed))
    assert set(op_counts(ex)) == set(listed)


def test_an_op_stays_whole_if_its_parts_could_not_go():
    model = sketched(lambda g: g.Softmax(g.input(2, 4)))
    assert "needs Exp, which the target lacks. If the back end has Exp" in reason_left(
        model, Target(without=["Softmax", "Exp"])
    )


def test_unsupported_follows_the_cursor():
    ex = explorer.load(sketched(lambda g: g.Erf(g.HardSwish(g.input(4)))), target=Target(without="HardSwish, Erf"))
    assert [(each.node.op_type, each.status) for each in ex.unsupported()] == [
        ("HardSwish", "ready"),
        ("Erf", "declined"),
    ]
    assert [each.node.op_type for each in ex.run().unsupported()] == ["Erf"]
    assert not explorer.load(sketched(hard_swish)).unsupported()


def _part_of_a_sequence(g):
    return g.declare(g.SequenceAt(g.SplitToSequence(g.input(2, 4), 1, axis=1, keepdims=0), 1), 2, 1)


@pytest.mark.parametrize(
    ("op_type", "build", "reason"),
    [
        ("Pow", lambda g: g.Pow(g.input(4), 1.7), "only ±½"),
        ("Sub", lambda g: g.Sub(g.input(4, dtype="int32"), g.input(4, name="y", dtype="int32")), "is for floats"),
        ("Einsum", lambda g: g.Einsum(g.input(3, 3), equation="ii->i"), "a product has two operands"),
        ("Einsum", lambda g: g.Einsum(g.input(3, 3), g.weight(3), equation="ii,i->i"), "takes a diagonal"),
        ("LayerNormalization", lambda g: g.LayerNormalization(g.input(2, 4), g.weight(4), outputs=2), "also gives"),
        ("BatchNormalization", lambda g: g.BatchNormalization(g.input(2, 4), *[g.input(4, name="s")] * 4), "constant"),
        ("SequenceAt", _part_of_a_sequence, "runtimes differ on whether the axis stays"),
    ],
)
def test_what_is_not_decomposed_says_why(op_type, build, reason):
    assert reason in reason_left(sketched(build), Target(without=[op_type]))


@pytest.mark.parametrize(
    "text",
    [
        "Conv\nHardSwish\nAdd\n",
        "\ufeffconv\r\n\r\nHARD_SWISH\r\n  add  ",
        "Conv, HardSwish,Add,",
        "```text\n**Conv**\n* `HardSwish`\nAdd\n```",
        "Conv;HardSwish;Add",
        '["Conv", "HardSwish", "Add"]',
        "# Our NPU\n- Conv\n- HardSwish  # since v2\n- Add",
        "1. Conv\n2. ai.onnx.HardSwish\n3. onnx::Add",
        "| Conv | HardSwish |\n|---|:--:|\n| Add | |",
        "Conv\u00a0\tHardSwish\u200b\rAdd",
    ],
)
def test_a_list_as_people_write_it(text, tmp_path):
    (tmp_path / "ops.txt").write_text(text, encoding="utf-8", newline="")
    assert Target(ops=tmp_path / "ops.txt").ops == {"Conv", "HardSwish", "Add"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Conv\nRelu\nHardSwosh", r"line 3: There is no op named 'HardSwosh'. Did you mean 'HardSwish'"),
        (b"\n# Nothing\n", "lists no op"),
        ("Conv".encode("utf-16"), "not text in UTF-8"),
        (b"Conv\n" * 2**18, "has more than 1 MiB"),
    ],
    ids=["unknown", "empty", "utf-16", "large"],
)
def test_a_bad_list_is_named(content, message, tmp_path):
    (tmp_path / "ops.txt").write_bytes(content)
    with pytest.raises(ExplorerError, match=message):
        explorer.load(explorer.example("mobile_block"), target=tmp_path / "ops.txt")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Target("tflit"), "Did you mean 'tflite'"),
        (lambda: Target(channels_last=True), "needs the format"),
        (lambda: Target(ops="missing.txt"), "no list of ops at"),
        (lambda: Target(without=[3]), "given by its name"),
        (lambda: explorer.load(explorer.example("mobile_block"), target=["Conv"]), "not list"),
    ],
)
def test_a_bad_target_is_named(make, message):
    with pytest.raises(ExplorerError, match=message):
        make()


def test_a_recipe_holds_the_target_and_the_decisions_about_its_passes(tmp_path):
    model, target = sketched(hard_swish), Target("tflite", without=["HardSwish"], channels_last=True)
    ex = explorer.load(model, target=target).run()
    ex.skip(next(step for step in ex.steps if step.pass_name == "turn_output"))
    again = explorer.load(model, recipe=ex.run().save_recipe(tmp_path / "recipe.json")).run()
    assert again.timeline.options.target == target
    assert again.save(tmp_path / "a.tflite").read_bytes() == ex.save(tmp_path / "b.tflite").read_bytes()
