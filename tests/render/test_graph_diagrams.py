import random

import pytest

import explorer
from explorer import Sketch
from explorer.render.diagram import graph_diagram, verdict_diagram
from tests.render.drawn import assert_tidy, box, boxes, named, words


@pytest.fixture
def ex():
    return explorer.load(explorer.example("mobile_block"), "lower")


def tangle(size, seed, reach=12):
    g, chance = Sketch(), random.Random(seed)
    values = [g.input(2), g.input(2)]
    for _ in range(size):
        values.append(g.Sum(*chance.choices(values[-reach:], k=chance.randint(1, 3))))
    return explorer.load(g.model(values[-1]))


@pytest.mark.parametrize(
    ("root", "layer", "blocker", "kind"),
    [
        ("layer_scale", "project", "auxiliary", "op"),
        ("taper", "mix", "column_window", "constant"),
        ("soften", "classifier", "classifier_out", "output"),
    ],
)
def test_a_verdict_marks_its_match_and_its_blocker(ex, root, layer, blocker, kind):
    (verdict,) = (each for each in ex.declined() if each.node.name == root and each.pass_name == "fuse_conv_mul")
    diagram = verdict_diagram(verdict)
    assert named(diagram, "match") == {root, layer}
    assert named(diagram, "blocker") == named(diagram, "blocker", kind) == {blocker}
    assert_tidy(diagram)


def test_a_computed_blocker_gets_a_box_on_its_link():
    g = Sketch()
    weight = g.Relu(g.input(3, 2, 1, 1, name="w"), name="made")
    model = g.model(g.Mul(g.Conv(g.input(1, 2, 4, 4), weight), 2.0))
    diagram = verdict_diagram(explorer.load(model, "fuse_conv_mul").declined()[0])
    assert named(diagram, "blocker", "tensor") == {weight}
    assert box(diagram, "made").y < box(diagram, weight).y < box(diagram, "conv").y


def test_a_verdict_is_drawn_as_the_graph_was(ex):
    match = ex.matches("fuse_conv_mul")[0]
    then = verdict_diagram(match).svg()
    ex.run()
    assert verdict_diagram(match).svg() == then
    assert ex.position == len(ex.steps)


def test_more_rings_show_more_around_a_match():
    ex = explorer.load(explorer.example("mobile_block"))
    match = next(each for each in ex.matches("fuse_conv_mul") if each.node.name == "stem_scale")
    near, far = (verdict_diagram(match, rings) for rings in (1, 2))
    assert named(near, "match") == {"stem", "stem_scale"}
    assert named(near, "context") == {"normalise", "stem_act"}
    assert named(far, "context") > {"image", "normalise", "stem_act"}


def test_a_small_graph_is_drawn_whole_with_its_marks(ex):
    diagram = graph_diagram(ex.timeline, marks={"stem_scale": "ready", "taper": "declined"})
    assert diagram.shown == diagram.total == len(ex.nodes)
    assert named(diagram, "op") == {node.name for node in ex.nodes}
    assert (named(diagram, "ready"), named(diagram, "declined")) == ({"stem_scale"}, {"taper"})
    assert named(diagram, "output") == {"scores_out", "classifier_out", "auxiliary_out"}
    assert not named(diagram, "stub")


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_runs_downwards_without_overlaps(seed):
    ex = tangle(30, seed)
    diagram = graph_diagram(ex.timeline)
    assert_tidy(diagram)
    top = {each.name: each.y for each in boxes(diagram)}
    assert all(top[value.producer.name] < top[node.name] for node in ex.nodes for value in node.inputs)
    assert all(f"[Sum] {node.name}" in diagram.text() for node in ex.nodes)


def reachable_by_stubs(ex):
    seen, tried, waiting = set(), set(), [None]
    while waiting:
        diagram = graph_diagram(ex.timeline, around=waiting.pop())
        assert diagram.shown < diagram.total
        seen |= {key.name for key in diagram.scene.boxes if key.space == "op"}
        waiting = sorted({each.name for each in diagram.scene.boxes.values() if each.kind == "stub"} - seen - tried)[:1]
        tried.update(waiting)
    return seen


def test_stubs_lead_through_a_long_graph():
    g = Sketch()
    x = g.input(2)
    for _ in range(600):
        x = g.Relu(x)
    ex = explorer.load(g.model(x))
    assert reachable_by_stubs(ex) == {node.name for node in ex.nodes}


def test_stubs_lead_through_the_readers_of_one_value():
    g = Sketch()
    x = g.Relu(g.input(2))
    ex = explorer.load(g.model(*(g.Neg(x) for _ in range(420))))
    assert reachable_by_stubs(ex) == {node.name for node in ex.nodes}


def test_a_tangled_graph_is_cut_down_around_the_chosen_node(capfd):
    diagram = graph_diagram(tangle(380, 0, reach=380).timeline, around="sum_300")
    assert "sum_300" in named(diagram, "op")
    assert 10 < diagram.shown < diagram.total == 380
    assert named(diagram, "stub")
    assert capfd.readouterr() == ("", "")


def test_many_links_between_two_nodes_are_one():
    g = Sketch(opset=13)
    ex = explorer.load(g.model(g.Concat(*g.Split(g.input(50), outputs=50), axis=0)))
    diagram = graph_diagram(ex.timeline)
    assert "50 values" in words(diagram)
    assert diagram.svg().count('class="edge"') == 3


def test_a_body_is_a_graph_of_its_own_with_its_captures_as_context():
    g = Sketch()
    x = g.Relu(g.input(2), name="outer")
    then, otherwise = g.body(lambda: g.Neg(x, name="inner")), g.body(lambda: g.Exp(x))
    ex = explorer.load(g.model(g.If(g.input(name="flag", dtype=bool), then_branch=then, else_branch=otherwise)))
    main, body = graph_diagram(ex.timeline), graph_diagram(ex.timeline, around="inner")
    assert named(main, "op") == {"outer", "if"}
    assert "then_branch 1 node" in words(main)
    assert main.svg().count('class="d-loose"') == 1
    assert (body.shown, body.total) == (1, 1)
    assert named(body, "context") == {"outer"}
