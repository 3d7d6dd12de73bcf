import numpy as np
import pytest

import explorer
from explorer import Sketch
from explorer.render.diagram import schematic, step_diagrams
from tests import support
from tests.render.drawn import assert_tidy, box, boxes, named, words


def first_step(pass_name, model=None, **options):
    return explorer.load(model or explorer.example("mobile_block"), pass_name, **options).step()


def assert_context_stays(before, after):
    assert (before.width, before.height) == (after.width, after.height)
    places = [{b.twin: (b.name, b.x, b.y) for b in boxes(side) if "context" in b.classes} for side in (before, after)]
    assert all(places[0][twin] == places[1][twin] for twin in places[0].keys() & places[1].keys())


def test_a_fusion_shows_what_goes_what_changes_and_what_is_around():
    before, after = step_diagrams(first_step("fuse_conv_mul"))
    assert named(before, "removed") == {"stem_scale", "stem.gamma"}
    assert named(before, "changed") == {"stem", "stem.weight", "stem.bias"}
    assert named(before, "context") == named(after, "context") == {"normalise", "stem_act"}
    assert not named(after, "removed")
    assert box(before, "stem").centre == box(after, "stem").centre
    assert before.width <= 330
    assert before.height <= 380


def test_counterparts_are_twins_and_nothing_else_is():
    step = first_step("fuse_conv_mul")
    before, after = step_diagrams(step)
    pairs = {(old.name, new.name) for old in boxes(before) for new in boxes(after) if old.twin == new.twin}
    weight, bias = (each.name for each in step.tensors)
    same = {(name, name) for name in ("normalise", "stem", "stem_act")}
    assert pairs == {*same, ("stem.weight", weight), ("stem.bias", bias)}


def test_constants_come_from_the_side_and_scalars_are_written_out():
    _, after = step_diagrams(first_step("decompose_hard_swish"))
    add, three = box(after, "stem_act_add"), box(after, "stem_act_three")
    assert three.texts == ["3"]
    assert three.x > add.x + add.width
    assert three.centre[1] == pytest.approx(add.centre[1], abs=1)


def test_links_carry_shapes_and_changes_of_layout():
    _, after = step_diagrams(first_step("lower_average_pool"))
    assert "1×8×16×16 NCHW" in words(after)
    assert "1×16×16×8 NHWC" in words(after)


def test_transposes_far_from_any_window_claim_no_layout():
    g = Sketch()
    model = g.model(g.Relu(g.Transpose(g.Transpose(g.input(1, 2, 3, 4), perm=[0, 2, 3, 1]), perm=[0, 3, 1, 2])))
    assert "NHWC" not in words(step_diagrams(first_step("cancel_transposes", model))[0])


def test_a_fused_activation_is_on_its_node():
    pytest.importorskip("ai_edge_litert")
    before, after = schematic(explorer.get_pass("fuse_activation"))
    (layer,) = named(after, "op", "changed")
    assert "RELU6" in box(after, layer).texts
    assert "RELU6" not in box(before, layer).texts


@pytest.mark.parametrize("definition", explorer.catalogue(), ids=lambda each: each.name)
def test_every_pass_has_a_tidy_schematic(definition):
    before, after = schematic(definition)
    assert named(before, "removed") | named(before, "changed")
    assert before.text() != after.text()
    assert_context_stays(before, after)
    assert_tidy(before)
    assert_tidy(after)


def test_a_pass_without_an_example_has_no_schematic():
    class WithoutExample(explorer.Pass):
        pattern = explorer.op.Relu("x")

    assert schematic(WithoutExample()) is None


@pytest.mark.parametrize("rings", [0, 1, 3])
def test_a_step_looks_the_same_from_anywhere_and_drawing_changes_nothing(rings):
    ex = explorer.load(explorer.example("mobile_block"), "lower").run()
    result = support.saved(ex)
    from_the_end = [step_diagrams(step, rings) for step in ex.steps]
    assert support.saved(ex) == result
    ex.goto(0)
    for step, (before, after) in zip(ex.steps, from_the_end, strict=True):
        assert [each.svg() for each in step_diagrams(step, rings)] == [before.svg(), after.svg()]
        assert named(before, "context") or not rings
        assert_context_stays(before, after)
        assert_tidy(after)
    assert ex.position == 0


def test_ops_that_change_places_are_still_drawn_downwards():
    class SwapNegAndTranspose(explorer.Pass):
        pattern = explorer.op.Neg(explorer.op.Transpose("x", name="transpose"))

        def rewrite(self, m, out):
            return out.update(m.transpose, out.update(m.root, m.x))

    g = Sketch()
    before, after = step_diagrams(first_step(SwapNegAndTranspose, g.model(g.Relu(g.Neg(g.Transpose(g.input(2, 3)))))))
    assert box(before, "transpose").y < box(before, "neg").y
    assert box(after, "neg").y < box(after, "transpose").y
    assert_context_stays(before, after)


def test_of_many_matches_the_first_is_drawn_and_the_rest_counted():
    g = Sketch()
    x = g.input(2)
    for _ in range(300):
        x = g.Relu(g.Identity(x))
    step = explorer.load(g.model(x), "remove_identity").run().steps[-1]
    before, _ = step_diagrams(step)
    assert step.match_count > 50
    assert named(before, "removed") == {step.removed[0].name}
    assert f"The first of {step.match_count} matches" in words(before)


def test_a_value_with_many_readers_ends_in_a_stub():
    g = Sketch()
    x = g.Identity(g.Relu(g.input(2)))
    model = g.model(g.Sum(*(g.Neg(x) for _ in range(1000))))
    for diagram in step_diagrams(first_step("remove_identity", model)):
        assert len(named(diagram, "op")) <= 5
        assert "997 more" in words(diagram)


def test_a_conversion_says_how_much_it_leaves_out():
    g = Sketch(opset=13)
    x = g.input(2, 3)
    for _ in range(40):
        x = g.Relu(g.ReduceMean(x, axes=[1]))
    before, after = step_diagrams(first_step([], g.model(x), opset=18))
    assert len(named(after, "op", "changed")) == len(named(after, "constant", "added")) == 1
    assert "Not drawn: 39 more nodes" in words(before)


def test_a_conversion_that_respells_nothing_says_so():
    g = Sketch(opset=17)
    before, _ = step_diagrams(first_step([], g.model(g.Relu(g.input(2))), opset=18))
    assert "changes no node" in words(before)
    assert before.png().startswith(b"\x89PNG")


def branching(condition):
    g = Sketch()
    x = g.Relu(g.input(2), name="outer")
    then, otherwise = g.body(lambda: g.Neg(g.Identity(x), name="inner")), g.body(lambda: g.Exp(x))
    condition = g.input(name="flag", dtype=bool) if condition is None else np.array(condition)
    return g.model(g.Abs(g.If(condition, then_branch=then, else_branch=otherwise, name="choice")))


def test_an_inlined_branch_takes_the_place_of_its_if():
    before, after = step_diagrams(first_step("inline_if", branching(True)))
    assert named(before, "op", "removed") == {"choice"}
    assert named(after, "op", "added") == {"identity", "inner"}
    assert named(before, "context") == named(after, "context") == {"outer", "abs"}


def test_a_step_inside_a_body_says_where_it_is_and_shows_what_it_captures():
    before, _ = step_diagrams(first_step("remove_identity", branching(None)))
    assert named(before, "context") == {"outer", "inner"}
    assert "Inside then_branch of If choice" in words(before)
