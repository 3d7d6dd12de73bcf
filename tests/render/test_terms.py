"""A long match is drawn as the terms of its formula."""

import pytest

import explorer
from explorer.render.diagram import step_diagrams
from tests.passes import test_attention as models
from tests.render.drawn import assert_tidy, named


def attention_step():
    mask, softmax = models.MASKS[1]
    return explorer.load(models.attention(models.SCORES[6], mask, softmax), "fuse_attention").step()


def titles(diagram, state):
    return {box.title: box.lines for box in diagram.scene.boxes.values() if box.state == state}


def test_attention_is_three_terms_of_four_operands():
    before, after = step_diagrams(attention_step())
    assert titles(before, "removed") == {
        "mask": ["Where"],
        "S = Q @ Kᵀ × 0.36": ["Mul×2, Reshape×2,", "Transpose, MatMul"],
        "P = softmax(S + mask)": ["Add, Softmax, IsNaN, Where"],
        "P @ V": ["MatMul"],
    }
    assert set(titles(before, "plain")) == {"Q", "K", "V"}
    assert titles(after, "added") == {"input attn_mask": ["Where"], "Attention": ["scale 0.36"]}
    assert before.width < 600
    assert before.height < 450


def test_a_constant_mask_stands_beside_its_term():
    step = explorer.load(models.attention(mask=models.MASKS[10][0]), "fuse_attention").step()
    sides = {box.title: [side.title for side in box.sides] for box in step_diagrams(step)[0].scene.boxes.values()}
    assert sides["P = softmax(S + mask)"] == ["mask"]


def test_a_long_term_is_drawn():
    step = explorer.load(models.attention(models.SCORES[7]), "fuse_attention").step()
    assert "S = cap(Q @ Kᵀ × 0.2222)" in step_diagrams(step)[0].svg()


def test_more_context_draws_each_op():
    step = attention_step()
    assert named(step_diagrams(step, rings=2)[0], "removed") >= {node.name for node in step.changes[0].nodes}


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("fuse_rotary_embedding", {"y = −x₂ ‖ x₁", "x × cos + y × sin"}),
        ("fuse_grouped_heads", {"repeat(K)", "repeat(V)"}),
        ("fuse_head_split", {"split(Q)", "split(K)", "split(V)", "join"}),
    ],
)
def test_the_other_parts_of_attention(name, terms):
    definition = next(each for each in explorer.catalogue() if each.name == name)
    before, after = step_diagrams(explorer.load(definition.example_model(), name).step())
    assert set(titles(before, "removed")) == terms
    assert_tidy(before)
    assert_tidy(after)
