"""What a comparison finds, in the app and in a report."""

import onnx
from playwright.sync_api import expect

import explorer
from tests.browser.walkthrough import button, upload


def go_to_the_wrong_step(view):
    banner = view.get_by_role("status", name="What the comparison found")
    expect(banner).to_contain_text("runs along the width")
    expect(view.locator(".finding-marks i.bad")).to_have_count(1)
    banner.get_by_role("button", name="Show step").click()
    expect(view.locator(".sentence")).to_contain_text("taper")
    return banner


def test_the_app_takes_a_second_model_and_repairs_it(tab, app_url, tmp_path):
    for name in ("mobile_block", "miscompiled_block"):
        onnx.save(explorer.example(name), tmp_path / f"{name}.onnx")
    view = tab.view(app_url)
    upload(view, tmp_path / "mobile_block.onnx")
    button(view, "Open").click()
    with tab.page.expect_file_chooser() as choice:
        view.get_by_role("button", name="Compare mobile_block.onnx with").click()
    choice.value.set_files(tmp_path / "miscompiled_block.onnx")
    banner = go_to_the_wrong_step(view)
    button(view, "Skip this match").click()
    expect(banner).to_contain_text("gives the same result")
    button(banner, "Take back 1 skipped").click()
    expect(banner).to_contain_text("runs along the width")


def test_the_miscompiled_example_opens_beside_its_original(tab, app_url):
    view = tab.view(app_url)
    view.get_by_role("button", name="miscompiled_block").click()
    go_to_the_wrong_step(view)


def test_a_report_leads_to_the_wrong_step(tab, tmp_path):
    ex = explorer.compare(explorer.example("mobile_block"), explorer.example("miscompiled_block"))
    go_to_the_wrong_step(tab.view(ex.report(tmp_path / "diff.html").as_uri()))
