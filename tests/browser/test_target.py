"""Choosing a target in the view, and following its ops down."""

import onnx
from playwright.sync_api import expect

import explorer
from tests.browser.walkthrough import at, button, open_tab, ready, upload
from tests.support import sketched


def convolution(g):
    return g.Relu(g.Conv(g.input(1, 2, 4, 4), g.weight(2, 2, 3, 3)))


def test_a_conversion_is_set_up_counted_down_and_downloaded(tab, app_url, tmp_path):
    onnx.save(sketched(convolution), tmp_path / "small.onnx")
    view = tab.view(app_url)
    upload(view, tmp_path / "small.onnx")
    ready(view)
    expect(view.get_by_role("tab", name="Target")).to_be_hidden()
    button(view, "Settings").click()
    view.get_by_label("Format").select_option("TFLite")
    button(view, "Apply").click()
    countdown = view.get_by_role("group", name="Ops that the target lacks")
    expect(countdown).to_contain_text("2 unsupported ops")
    expect(open_tab(view, "Target")).to_contain_text("becomes CONV_2D")

    # A step that has been seen is shown from the view's own memory.
    for name, position in (("Next match", 1), ("Next match", 2), ("Previous match", 1)):
        button(view, name).click()
        at(view, position)
    expect(countdown).to_contain_text("unsupported op")

    button(view, "End").click()
    expect(countdown).to_contain_text("Every op is supported")
    expect(view.locator(".stale:visible")).to_have_count(0)
    open_tab(view, "Target").get_by_role("button", name="the input x").click()
    button(view, "Load it with channels_last=True").click()
    expect(countdown).to_contain_text("channels last")
    expect(countdown).to_contain_text("supported0 transposes")
    with tab.page.expect_download() as download:
        button(view, "Download").click()
    assert download.value.suggested_filename == "small.rewritten.tflite"
    assert "CONV_2D" in [node.op_type for node in explorer.load(download.value.path().read_bytes()).nodes]


def test_a_report_says_which_ops_stay(tab, tmp_path):
    ex = explorer.load(sketched(lambda g: g.Erf(convolution(g))), target="tflite")
    view = tab.view(ex.report(tmp_path / "report.html").as_uri())
    expect(view.get_by_role("group", name="Ops that the target lacks")).to_contain_text("1 op will stay")
    button(view, "Why?").click()
    view.get_by_role("tabpanel", name="Target").get_by_role("button", name="no exact spelling").click()
    expect(view.locator(".sentence")).to_contain_text("It is part of a Gelu")
