"""The settings panel, and remedies as buttons."""

import onnx
import pytest
from playwright.sync_api import expect

from tests.browser.walkthrough import button, open_tab, ready
from tests.view_models import needs_settings


@pytest.mark.parametrize("host", ["notebook", "app"])
def test_a_remedy_and_the_panel_load_again_and_keep_the_decisions(show, host, tab):
    view = show(host, needs_settings())
    chip, passes = view.locator(".caption .chip"), view.get_by_role("navigation", name="Passes")
    passes.get_by_role("button", name="fuse_conv_mul").click()
    button(view, "Next match").click()
    expect(view.locator(".sentence")).to_contain_text("first")
    button(view, "Show all").click()
    button(view, "Skip this match").click()
    expect(view.locator(".sentence")).to_contain_text("second")

    declined = open_tab(view, "Declined")
    declined.get_by_role("button", name="needs opset 14").click()
    button(view, "Load it with opset=14").click()
    expect(view.get_by_role("status")).to_contain_text("Loaded again")
    expect(view.locator(".sentence")).to_contain_text("second")
    expect(declined).not_to_contain_text("needs opset 14")
    expect(declined).to_contain_text("You have not skipped")

    button(view, "Start").click()
    button(view, "Next match").click()
    expect(chip).to_have_text("convert_opset")
    button(view, "Skip this match").click()
    expect(declined).to_contain_text("needs opset 14")
    button(passes, "Take it again").click()
    expect(declined).not_to_contain_text("needs opset 14")

    steps = ready(view)
    button(view, "Settings").click()
    panel = view.get_by_role("dialog", name="Settings")
    expect(panel.get_by_label("Opset")).to_have_value("14")
    panel.get_by_label("x", exact=True).fill("1x3x4x4")
    button(panel, "Apply").click()
    expect(panel.get_by_role("alert")).to_contain_text("does not fit")
    panel.get_by_label("x", exact=True).fill("[1, 2, 4, 4]")
    tab.page.keyboard.press("Enter")
    expect(panel).to_be_hidden()
    expect(passes).to_contain_text("fix_input_shapes")
    expect(view.locator(".counter")).to_contain_text(f"of {steps + 1}")


def test_a_length_is_typed_once_for_all_the_inputs_that_name_it(show):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    cache (float[batch, past, 2] keys, float[batch, seq, 2] news) => (y) {
        joined = Concat<axis = 1>(keys, news)
        y = Identity(joined)
    }""")
    view = show("app", model)
    button(view, "Settings").click()
    panel = view.get_by_role("dialog", name="Settings")
    panel.get_by_label("news").fill("?, 5, 2")
    panel.get_by_label("batch").fill("3")
    expect(panel.get_by_label("keys")).to_have_value("3, ?, 2")
    button(panel, "Apply").click()
    expect(open_tab(view, "Graph").locator(".drawing")).to_contain_text("3×(past+5)×2")
