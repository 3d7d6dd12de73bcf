"""Before, After and what follows from choosing something in them."""

from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest
from PIL import Image
from playwright.sync_api import expect

import explorer
from explorer import Sketch
from tests.browser.walkthrough import at, button, exported, open_example, open_tab, panes, ready


def is_inside(inner, outer):
    a, b = inner.bounding_box(), outer.bounding_box()
    sides = ("x", "width"), ("y", "height")
    return all(b[start] <= a[start] and a[start] + a[size] <= b[start] + b[size] + 1 for start, size in sides)


def to_the_first_fusion(view):
    for position in (1, 2):
        button(view, "Next match").click()
        at(view, position)
    expect(view.locator(".caption .chip")).to_have_text("fuse_conv_mul")


def test_a_narrow_view_stacks_the_panes_and_clips_no_sentence(tab, report_url):
    tab.page.set_viewport_size({"width": 420, "height": 900})
    view = tab.view(report_url)
    button(view, "Next match").click()
    at(view, 1)
    before, after = (pane.bounding_box() for pane in panes(view))
    assert min(before["width"], after["width"]) > 380
    assert after["y"] >= before["y"] + before["height"]
    assert view.locator(".sentence").evaluate("text => text.scrollHeight <= text.clientHeight")
    assert view.evaluate("root => root.scrollWidth <= root.clientWidth")


def test_a_double_click_skips_one_match(tab, app_url):
    view, _ = open_example(tab, app_url)
    button(view, "Next match").click()
    button(view, "Skip this match").dblclick(delay=150)
    expect(view.get_by_role("status")).to_contain_text("Skipped")
    ready(view)
    button(view, "End").click()
    skipped = open_tab(view, "Declined").get_by_role("button", name="You have not skipped")
    expect(skipped.locator(".badge")).to_have_text(["1"])


@pytest.mark.parametrize("host", ["app", "report"])
def test_a_node_is_shown_as_it_is_on_the_side_that_was_clicked(tab, host, app_url, report_url):
    view = open_example(tab, app_url)[0] if host == "app" else tab.view(report_url)
    to_the_first_fusion(view)
    node = view.get_by_role("tabpanel", name="Node")
    panes(view)[0].locator(".node.op.changed").click()
    expect(node).to_contain_text("As it was before step 2")
    expect(node).not_to_contain_text("Made from")
    panes(view)[1].locator(".node.op.changed").click()
    expect(node).to_contain_text("Made from")


def test_a_declined_match_has_its_blocker_in_sight_and_its_own_checks(tab, tmp_path):
    g = Sketch("far")
    conv = g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 1, 1))
    scaled = g.Mul(conv, g.weight(2, 1, 1))
    model = g.model(g.Add(g.Relu(scaled), conv), g.Mul(g.Conv(scaled, g.weight(2, 2, 1, 1)), g.weight(2, 1, 1)))
    tab.page.set_viewport_size({"width": 800, "height": 500})
    view = tab.view(explorer.load(model, "fuse_conv_mul").run().report(tmp_path / "far.html").as_uri())
    open_tab(view, "Declined").get_by_role("button", name="Nothing else reads").click()
    before = panes(view)[0]
    expect(before.locator(".node.blocker")).to_be_visible()
    assert is_inside(before.locator(".node.blocker"), before.locator(".viewport"))
    expect(open_tab(view, "Checks").locator("li.failed")).to_contain_text("Nothing else reads")


def test_a_click_on_declined_counts_while_the_list_is_worked_out_again(tab, app_url):
    view, _ = open_example(tab, app_url)
    to_the_first_fusion(view)
    row = open_tab(view, "Declined").get_by_role("button", name="Nothing else reads")
    row.evaluate("(row, back) => { back.click(); row.click(); }", button(view, "Previous match").element_handle())
    expect(panes(view)[0].locator(".node.blocker")).to_be_visible()
    at(view, 1)


def test_a_pass_that_is_switched_off_offers_to_drop_its_steps(tab, app_url):
    view, steps = open_example(tab, app_url)
    button(view, "End").click()
    at(view, steps)
    view.get_by_label("Use decompose_hard_swish").click()
    passes = view.get_by_role("navigation", name="Passes")
    expect(passes).to_contain_text("Off from here on")
    passes.get_by_role("button", name="Drop").click()
    expect(passes).not_to_contain_text("Off from here on")
    left = explorer.load(explorer.example("mobile_block"), "lower")
    left.passes = [each for each in left.passes if each.name != "decompose_hard_swish"]
    at(view, left.run().position)


def test_no_heatmap_is_blank_and_the_formulas_operand_shows(tab, tmp_path):
    g = Sketch("faint")
    shifted = g.Add(g.Mul(g.input(1, 16, 4, 4), g.constant(np.full((16, 1, 1), 1e-3, "f"))), g.weight(16, 1, 1))
    model = g.model(g.Conv(shifted, g.weight(16, 16, 3, 3), pads=[1, 1, 1, 1]))
    view = tab.view(explorer.load(model, "fuse_mul_add_conv").run().report(tmp_path / "faint.html").as_uri())
    numbers = view.get_by_role("tabpanel", name="Numbers")
    tensors = numbers.locator(".picker button").filter(has_not_text="Activations")
    for label in tensors.first, tensors.last:
        label.click()
        expect(numbers.locator(".subject")).to_contain_text(label.get_attribute("title"))
        expect(numbers.locator(".term-title i").get_by_text("s", exact=True)).to_be_visible()
        for name in ("Before as a heatmap", "After as a heatmap"):
            assert numbers.get_by_role("img", name=name).evaluate(STRONGEST_COLOUR) > 200


STRONGEST_COLOUR = """async (image) => {
    await image.decode();
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const { data } = canvas.getImageData(0, 0, image.naturalWidth, image.naturalHeight);
    return Math.max(...data.filter((_, index) => index % 4 == 3));
}"""


def test_each_export_opens_in_a_real_reader(tab, app_url):
    view, _ = open_example(tab, app_url)
    to_the_first_fusion(view)
    svg = ElementTree.parse(exported(view, "SVG")).getroot()
    assert "Conv stem" in "".join(svg.itertext())
    assert Image.open(exported(view, "PNG")).size == (2 * int(svg.get("width")), 2 * int(svg.get("height")))
    drawn = pygraphviz.AGraph(exported(view, "DOT")).draw(format="plain", prog="dot").decode()
    assert [drawn.count(each) for each in ("- Mul", "~ Conv", "stop\n")] == [1, 2, 1]


def test_a_report_exports_step_0_and_a_declined_match(tab, report_url):
    view = tab.view(report_url)
    assert b"input" in pygraphviz.AGraph(exported(view, "DOT")).draw(format="plain", prog="dot")
    open_tab(view, "Declined").get_by_role("button", name="Nothing else reads").click()
    assert "in the way" in "".join(ElementTree.parse(exported(view, "SVG")).getroot().itertext())
