import numpy as np
import onnx
import pytest

import explorer
from explorer import Sketch
from explorer.ui.session import ViewSession
from tests.ui.test_session import ask
from tests.view_models import needs_settings


def saved(ex, path):
    return ex.run().save(path).read_bytes()


def remedies(session):
    groups = ask(session, "matches")["declined"]
    verdicts = (ask(session, "verdict", which=group["members"][0]["id"]) for group in groups)
    return {each["remedy"]["key"]: each["remedy"]["text"] for each in verdicts if each["remedy"]}


def test_new_settings_give_what_loading_with_them_and_deciding_again_gives(tmp_path):
    ex, fresh = (
        explorer.load(needs_settings()),
        explorer.load(needs_settings(), opset=14, input_shapes={"x": [1, 2, 4, 4]}),
    )
    for each in ex, fresh:
        each.keep("first").run()
    assert "done" in ask(ViewSession(ex), "configure", texts={"opset": " 14", "input_shapes x": "1×2×4×4"})
    assert ex.position == fresh.position
    assert saved(ex, tmp_path / "a.onnx") == saved(fresh, tmp_path / "b.onnx")
    assert {"HardSwish", "Mul"} <= {node.op_type for node in ex.nodes}


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("opset", "new", "The opset has to be from"),
        ("opset", "99", "The opset has to be from"),
        ("fold_limit", "1,5 MB", "a size such as"),
        ("fold_limit", "9 GiB", "from 0 to 2 GiB"),
        ("input_shapes x", "1, 2", "does not fit"),
        ("input_shapes x", "-2, 2, 4, 4", "positive"),
        ("input_shapes x", "1.5, 2, 4, 4", "A length is a whole number"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(key, text, cause):
    ex = explorer.load(needs_settings()).run()
    steps = list(ex.steps)
    assert cause in ask(ViewSession(ex), "configure", texts={key: text})["problem"]
    assert (list(ex.steps), ex.position) == (steps, len(steps))


@pytest.mark.parametrize("text", ["1,2,4,4", "(1, 2, 4, 4)", "[1 2 4 4]", "1x2x4x4", " 1 × 2 × 4 × 4 "])
def test_a_shape_is_read_as_tools_write_it(text):
    session = ViewSession(explorer.load(needs_settings()))
    ask(session, "configure", texts={"input_shapes x": text})
    assert session.explorer.timeline.graph.values["x"].shape == (1, 2, 4, 4)
    assert session.explorer.position == 1


@pytest.mark.parametrize(
    ("text", "count"), [("16 MiB", 2**24), ("1.5mb", 1_500_000), ("1,234,567", 1_234_567), ("0", 0)]
)
def test_a_fold_limit_survives_being_shown_and_applied_again(text, count):
    session = ViewSession(explorer.load(needs_settings()))
    ask(session, "configure", texts={"fold_limit": text})
    ask(session, "configure", texts={each["key"]: each["text"] for each in ask(session, "settings")["fields"]})
    assert session.explorer.timeline.options.chosen == {"fold_limit": count}


def test_lengths_that_are_left_open_stay_so_when_applied_again():
    session = ViewSession(explorer.load(needs_settings(), input_shapes={"x": ["n", None, None, 4]}))
    ask(session, "configure", texts={each["key"]: each["text"] for each in ask(session, "settings")["fields"]})
    assert session.explorer.timeline.options.input_shapes == {"x": ["n", None, None, 4]}


def test_each_remedy_opens_its_match():
    g = Sketch("blocked")
    x = g.input(8, 8)
    model = g.model(g.Add(x, g.Expand(g.weight(8), g.constant(np.array([8, 8])))), g.Mul(x, g.Neg(g.weight(8, 1))))
    default = next(each for each in model.graph.initializer if each.dims == [8, 1])
    model.graph.input.append(onnx.helper.make_tensor_value_info(default.name, default.data_type, default.dims))
    session = ViewSession(explorer.load(model, "fold_constants", fold_limit=0).run())
    offered = remedies(session)
    assert offered.keys() == {"fold_limit", "freeze_inputs"}
    ask(session, "configure", texts=offered)
    assert [node.op_type for node in session.explorer.run().nodes] == ["Add", "Mul"]
