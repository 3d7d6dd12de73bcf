import json
from collections import Counter

import onnx
import pytest

import explorer
from explorer.ui.replies import reply
from explorer.ui.session import ViewSession
from tests.view_models import Crashes, SwapsOperands, scaled_layers

BRANCHES = """<ir_version: 8, opset_import: ["": 17]>
branches (bool c, float[2] x) => (float[2] y) {
    [choose] y = If(c) <
        then_branch = first () => (float[2] a) { [inner] a = Relu(x) },
        else_branch = second () => (float[2] b) { b = Neg(x) }
    >
}"""


def session_of(model="mobile_block", passes="lower", **options):
    return ViewSession(explorer.load(explorer.example(model) if isinstance(model, str) else model, passes, **options))


def ask(session, question, **fields):
    """As a view does: through JSON, and again until the answer is whole."""
    while True:
        outcome = json.loads(json.dumps(reply({"ask": question, **fields}, session), allow_nan=False))
        assert "error" not in outcome
        if not isinstance(outcome["answer"], dict) or "again" not in outcome["answer"]:
            return outcome["answer"]


def finished(session):
    while not (outline := ask(session, "work"))["isFinal"]:
        pass
    return outline


def test_the_first_frame_waits_for_no_step_and_working_ahead_keeps_the_cursor():
    session = session_of()
    first = ask(session, "frame")
    assert (first["outline"]["steps"], first["outline"]["isFinal"]) == (0, False)
    assert "<svg" in first["picture"]["svgs"][0]
    outline = finished(session)
    assert session.explorer.position == 0
    assert "outline" not in ask(session, "frame", known=outline["version"])


def test_the_outline_agrees_with_the_run_also_after_a_skip(tmp_path):
    session = session_of()
    ex = session.explorer
    for _ in range(2):
        outline = finished(session)
        saved = Counter(node.op_type for node in onnx.load(ex.run().save(tmp_path / "out.onnx")).graph.node)
        assert {op: count for op, _, count in outline["ops"] if count} == saved
        names = [outline["passes"][place]["name"] for place, count in outline["runs"] for _ in range(count)]
        assert names == [step.pass_name for step in ex.steps]
        ex.skip(ex.steps[2])


@pytest.mark.parametrize("name", ["mobile_block", "lite_block"])
def test_every_question_is_answered_at_every_step(name):
    session = session_of(name)
    asked = Counter()
    for position in range(1, finished(session)["steps"] + 1):
        step = ask(session, "frame", to=position, rings=2)["step"]
        assert all("figure" in ask(session, "figure", index=i)["html"] for i in range(len(step["tensors"])))
        for row in ask(session, "node", name=step["node"])["verdicts"] if step["node"] else []:
            assert ask(session, "verdict", which=row["id"])["pass"] == row["pass"]
            asked["verdicts"] += 1
        asked["figures"] += len(step["tensors"])
    assert asked["verdicts"] and asked["figures"]


def test_the_page_of_a_pass_has_its_schematic_and_the_source_of_its_bases():
    page = ask(session_of(), "page", name="fuse_conv_mul")
    assert page.count("<img") == 2
    assert page.index("FuseConvMul") < page.index("It builds on AfterLayer") < page.index("It builds on IntoLayer")


def test_a_preview_is_the_frame_to_come_and_moves_nothing():
    session = session_of()
    version = finished(session)["version"]
    preview = ask(session, "preview", position=2)
    assert session.explorer.position == 0
    assert set(ask(session, "frame", to=2, known=version, hasStep=True)) == {"stamp", "position"}
    assert preview["step"] == ask(session, "frame")["step"] | {"figure": ask(session, "figure")}
    session.explorer.skip(session.explorer.steps[1])
    assert ask(session, "frame", to=2, known=version, hasStep=True)["step"]["summary"] != preview["step"]["summary"]


def test_a_step_that_cannot_be_drawn_says_so_and_can_be_passed(monkeypatch):
    session = session_of()
    with monkeypatch.context() as patched:
        patched.setattr("explorer.render.view.stage.step_diagrams", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in ask(session, "frame", to=1)["step"]["absence"]
    assert ask(session, "frame", to=2)["step"]["picture"]["svgs"]


def test_a_move_past_the_end_stops_there():
    session = session_of(scaled_layers(3))
    assert ask(session, "frame", to=99)["position"] == 3


def test_a_conversion_is_a_step_like_any_other():
    session = session_of(scaled_layers(1), opset=21)
    frame = ask(session, "frame", to=1)
    assert frame["step"]["pass"] == "convert_opset"
    assert [each["isConversion"] for each in frame["outline"]["passes"] if each["steps"]] == [True]
    assert "no pass" in ask(session, "page", name="convert_opset")


def test_a_match_listed_before_the_graph_changed_is_refused():
    session = session_of()
    which = ask(session, "matches")["ready"]["fuse_conv_mul"]["members"][0]["id"]
    session.explorer.step()
    assert "has changed" in reply({"ask": "apply", "which": which}, session)["error"]
    assert "nothing was skipped" in reply({"ask": "skip", "position": 0}, session)["error"]


def test_a_pass_that_is_switched_off_and_on_keeps_its_place():
    session = session_of()
    names = [each.name for each in session.explorer.passes]
    for is_on in (False, True):
        ask(session, "switch", name=names[1], isOn=is_on)
        assert (names[1] in [each.name for each in session.explorer.passes]) == is_on
    assert [each.name for each in session.explorer.passes] == names


def test_passes_that_never_settle_halt_the_timeline_until_they_are_changed():
    session = session_of(scaled_layers(1), [SwapsOperands])
    outline = finished(session)
    assert "keeps matching its own result" in outline["halt"]
    assert ask(session, "frame", to=10**6)["position"] == outline["steps"]
    ask(session, "pipeline", name="simplify")
    assert finished(session)["halt"] == ""


def test_a_broken_pass_is_a_warning_and_a_declined_match():
    session = session_of(scaled_layers(1), [Crashes])
    assert "ZeroDivisionError" in reply({"ask": "work"}, session)["warning"]
    (group,) = ask(session, "matches")["declined"]
    assert group["isBroken"]
    assert "1 / 0" in ask(session, "verdict", which=group["members"][0]["id"])["card"]


def test_a_node_that_the_step_removed_is_shown_as_it_was():
    session = session_of(scaled_layers(1))
    (mul,) = (node for node in session.explorer.step().removed if node.op_type == "Mul")
    node = ask(session, "node", name=mul.name)
    assert (node["title"], node["verdicts"][0]["status"]) == ("Mul", "applied")
    assert "no such node" in ask(session, "node", name="nobody")["absence"]


def test_the_graph_is_entered_at_a_subgraph_and_searched_inside_them():
    session = session_of(onnx.parser.parse_model(BRANCHES))
    body = ask(session, "graph", place={})["bodies"][0]
    inside = ask(session, "graph", place={"scope": body["id"]})
    assert (inside["drawn"], inside["path"][-1]["name"]) == (["inner"], "then_branch of If")
    assert ask(session, "search", query="RELU")["found"] == [{"name": "inner", "title": "Relu"}]


def test_a_large_graph_is_a_part_with_an_overview_of_the_whole():
    session = session_of(scaled_layers(400))
    ask(session, "matches")
    last = session.explorer.nodes[-1].name
    graph = ask(session, "graph", place={"around": last})
    assert last in graph["drawn"]
    assert graph["shown"] < graph["total"] == 800
    assert (graph["overview"][-1]["isCentre"], graph["overview"][-1]["mark"]) == (True, "ready")


@pytest.mark.parametrize(("form", "mark"), [("svg", "<svg"), ("dot", "digraph"), ("txt", "AFTER"), ("png", "iVBOR")])
def test_a_step_is_exported(form, mark):
    session = session_of()
    session.explorer.step()
    file = ask(session, "export", form=form)
    assert file["name"].endswith(f"-step-1.{form}")
    assert mark in (file.get("text") or file["base64"])


def test_only_questions_can_be_asked():
    assert "cannot be done" in reply({"ask": "register"}, session_of())["error"]


def test_activations_are_what_each_side_computes():
    class Doubles(explorer.Pass):
        pattern = explorer.op.Identity("x")

        def rewrite(self, m, out):
            return out.op("Add", m.x, m.x)

    g = explorer.Sketch("wrong")
    ex = explorer.load(g.model(g.Identity(g.Exp(g.input(2, 3)))), [Doubles]).run()
    sample = ViewSession(ex).checker.plan_sample(ex.steps[0])()
    assert sample.is_real
    assert (sample.before > 0).all()
    assert (sample.after == 2 * sample.before).all()
    assert "Difference" in ask(ViewSession(ex), "activations")["figure"]["html"]


def test_a_step_that_cannot_be_run_says_why_it_has_no_activations():
    class Swaps(explorer.Pass):
        pattern = explorer.op.RandomUniformLike("x")

        def rewrite(self, m, out):
            return out.op("RandomNormalLike", m.x)

    g = explorer.Sketch("random")
    session = ViewSession(explorer.load(g.model(g.RandomUniformLike(g.input(2))), [Swaps]).run())
    assert "draws random numbers" in ask(session, "activations")["absence"]
