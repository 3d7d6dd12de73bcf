"""Keeping an op, recipes and costs in the view."""

import json

import onnx
from playwright.sync_api import expect

from tests.browser.walkthrough import at, button, open_tab, ready, upload
from tests.recipes.test_keeping import between_layers
from tests.support import sketched


def test_a_skip_offers_keep_and_a_recipe_brings_the_decisions_back(tab, app_url, tmp_path):
    onnx.save(sketched(between_layers), tmp_path / "model.onnx")
    view = tab.view(app_url)
    upload(view, tmp_path / "model.onnx")
    counter = view.locator(".counter")
    button(view, "Next match").click()
    button(view, "Skip this match").click()
    expect(view.locator(".caption")).to_contain_text("You skipped fuse_conv_mul at Mul scale, but")
    button(view, "Keep the op").click()
    expect(counter).to_have_text("step 0 of 0")

    button(view, "Recipe").click()
    with tab.page.expect_download() as download:
        button(view, "Save recipe").click()
    recipe = json.loads(download.value.path().read_text())
    assert {"keep": "scale", "op": "Mul"} in recipe["decisions"]
    button(view, "Release scale").click()
    expect(counter).to_contain_text("of 1")

    recipe["decisions"].append({"keep": "scael"})
    (tmp_path / "edited.json").write_text(json.dumps(recipe))
    button(view, "Recipe").click()
    view.get_by_label("Recipe file").set_input_files(tmp_path / "edited.json")
    expect(view.get_by_role("dialog")).to_contain_text("Did you mean 'scale'")
    button(view, "Open without 1 decision").click()
    expect(counter).to_have_text("step 0 of 0")


def test_the_app_times_the_model(tab, app_url, tmp_path):
    onnx.save(sketched(between_layers), tmp_path / "model.onnx")
    view = tab.view(app_url)
    upload(view, tmp_path / "model.onnx")
    button(view, "End").click()
    costs = open_tab(view, "Cost")
    button(costs, "Time it").click()
    expect(costs.locator(".waterfall").first).to_contain_text("fuse_conv_mul")


def test_a_report_plots_the_cost_and_leads_to_the_steps_that_matter(tab, report_url):
    view = tab.view(report_url)
    ready(view)
    expect(view.get_by_role("img", name="Bytes moved").locator(".good").first).to_be_visible()
    costs = open_tab(view, "Cost")
    link = costs.locator("button[data-step]").first
    link.click()
    at(view, link.get_attribute("data-step"))
    expect(view.locator(".cost-chip")).to_contain_text("moved")
    button(costs, "Parameters").click()
    expect(view.get_by_role("img", name="Parameters").locator(".bad").first).to_be_visible()
