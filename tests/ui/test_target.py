import pytest

import explorer
from explorer import Target
from explorer.ui.session import ViewSession
from tests.support import sketched
from tests.ui.test_session import ask


def model():
    return sketched(lambda g: g.Erf(g.Relu(g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 3, 3)))))


def test_the_ops_that_the_target_lacks_are_counted_down_listed_and_marked():
    ex = explorer.load(model(), target="tflite").run()
    session = ViewSession(ex)
    frames = [ask(session, "frame", to=position) for position in range(len(ex.steps) + 1)]
    assert [frame["lacking"] for frame in frames] == [len(ex.goto(each).unsupported()) for each in range(len(frames))]
    assert {(each["outline"]["target"]["atStart"], each["outline"]["target"]["atEnd"]) for each in frames} == {(3, 1)}
    assert frames[0]["outline"]["pipeline"] == "simplify"

    lacking = ask(session, "lacking")
    assert [(group["op"], group["willGo"]) for group in lacking["ops"]] == [("Erf", False)]
    assert lacking["transposes"]["count"] == frames[-1]["transposes"] == 2
    assert "unsupported" in ask(session, "graph", place={})["picture"]["svgs"][0]

    remedy = ask(session, "verdict", which=lacking["transposes"]["members"][0]["id"])["remedy"]
    assert "done" in ask(session, "configure", texts={remedy["key"]: remedy["text"]})
    assert ex.timeline.options.target == Target("tflite", channels_last=True)


def test_the_settings_panel_sets_and_clears_a_target():
    ex = explorer.load(model())
    session = ViewSession(ex)
    assert "done" in ask(session, "configure", texts={"format": "circle", "without": "relu\n\nTanh,"})
    assert ex.timeline.options.target == Target("circle", without=["RELU", "TANH"])
    assert {field["key"]: field["text"] for field in ask(session, "settings")["fields"]}["without"] == "RELU, TANH"
    assert "done" in ask(session, "configure", texts={"format": "", "without": ""})
    assert ask(session, "frame")["outline"]["target"] is None
    assert [node.op_type for node in ex.run().nodes] == ["Conv", "Relu", "Erf"]


@pytest.mark.parametrize(("text", "problem"), [("Convv", "Did you mean 'Conv'"), ("{path}", "There is no op named")])
def test_a_list_in_the_panel_is_checked_and_never_opens_a_file(text, problem, tmp_path):
    (tmp_path / "ops").write_text("Conv")
    ex = explorer.load(model())
    assert problem in ask(ViewSession(ex), "configure", texts={"ops": text.format(path=tmp_path / "ops")})["problem"]
    assert ex.timeline.options.target is None
