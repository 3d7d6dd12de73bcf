import os
import subprocess
import sys

import numpy as np
import onnx
from playwright.sync_api import expect

from explorer.limits import MAX_UPLOAD_BYTES
from tests.browser import hosts
from tests.browser.walkthrough import at, button, open_example, open_tab, panes, ready, upload, walk_through
from tests.view_models import scaled_layers


def test_an_uploaded_model_is_explored_and_each_tab_has_its_own(app_url, tab, browser, hostile_path):
    view = tab.view(app_url)
    upload(view, hostile_path)
    expect(view.get_by_role("heading", name=hostile_path.name)).to_be_visible()
    walk_through(view)

    other = hosts.Tab(browser)
    other_view, steps = open_example(other, app_url)
    button(other_view, "End").click()
    at(other_view, steps)
    other.context.close()
    button(view, "Next match").click()
    at(view, 4)
    assert other.complaints == []


def test_the_run_is_changed_from_the_view(app_url, tab):
    view, steps = open_example(tab, app_url)
    passes, counter = view.get_by_role("navigation", name="Passes"), view.locator(".counter")
    passes.get_by_role("button", name="lower_average_pool").click()
    passes.locator(".match").first.click()
    button(view, "Apply now").click()
    expect(counter).to_have_text(f"step 1 of {steps}")
    expect(view.locator(".caption .chip")).to_have_text("lower_average_pool")

    button(view, "Skip this match").click()
    expect(view.locator(".caption .chip")).not_to_have_text("lower_average_pool")
    assert ready(view) < steps
    button(view, "Show all").click()
    open_tab(view, "Declined").get_by_role("button", name="You have not skipped").click()
    button(view, "Apply now").click()
    expect(counter).to_have_text(f"step 2 of {steps}")

    view.get_by_label("Use decompose_hard_swish").click()
    expect(view.get_by_label("Pipeline")).to_have_value("custom")
    assert ready(view) < steps
    view.get_by_label("Use decompose_hard_swish").click()
    expect(view.get_by_label("Pipeline")).to_have_value("lower")
    expect(counter).to_have_text(f"step 2 of {steps}")

    passes.get_by_role("button", name="resolve_batch_matmul").click()
    tab.page.keyboard.press("ArrowRight")
    expect(view.locator(".caption .chip")).to_have_text("resolve_batch_matmul")
    context = panes(view)[0].locator(".node.context")
    narrow = context.count()
    tab.page.keyboard.press("]")
    expect(context).not_to_have_count(narrow)


def test_a_large_model_goes_up_and_comes_down_in_chunks(app_url, tab, tmp_path):
    model = scaled_layers(1, outputs=1024, inputs=2048)
    onnx.save(model, tmp_path / "wide.onnx")
    view = tab.view(app_url)
    upload(view, tmp_path / "wide.onnx")
    button(view, "Next match").click()
    at(view, 1)
    with tab.page.expect_download() as download:
        button(view, "Download").click()
    assert download.value.suggested_filename == "wide.rewritten.onnx"
    weight, scale = map(onnx.numpy_helper.to_array, model.graph.initializer)
    (fused,) = onnx.load_from_string(download.value.path().read_bytes()).graph.initializer
    np.testing.assert_allclose(onnx.numpy_helper.to_array(fused), weight * scale[:, None], rtol=1e-6)


def test_bad_uploads_get_a_message_and_lose_nothing(app_url, tab, tmp_path):
    view, _ = open_example(tab, app_url)
    button(view, "Next match").click()
    button(view, "Open").click()
    (tmp_path / "notes.onnx").write_text("no model")
    upload(view, tmp_path / "notes.onnx")
    expect(view.locator(".upload")).to_contain_text("not an ONNX, TFLite or Circle model")
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 2**20)
    upload(view, tmp_path / "huge.onnx")
    expect(view.locator(".upload")).to_contain_text("an upload may have 1 GiB")
    button(view, "Back to the open model").click()
    at(view, 1)


def test_a_port_in_use_is_one_message(app_url):
    command = ["-c", "from explorer.cli import main; main()", "serve", "--no-browser", "--port", app_url.split(":")[-1]]
    environment = {**os.environ, "PYTHONPATH": str(hosts.ROOT)}
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=60, env=environment)
    assert done.returncode == 2
    assert "is in use" in done.stderr
    assert "Traceback" not in done.stderr


def test_nothing_of_the_last_model_stays_when_another_opens(app_url, tab, tmp_path):
    view, _ = open_example(tab, app_url)
    open_tab(view, "Graph").get_by_role("searchbox").fill("Conv")
    button(view, "Open").click()
    (tmp_path / "notes.onnx").write_text("no model")
    upload(view, tmp_path / "notes.onnx")
    expect(view.locator(".upload")).to_contain_text("not an ONNX")
    button(view, "Back to the open model").click()
    button(view, "Open").click()
    expect(view.locator(".upload")).to_be_empty()
    onnx.save(scaled_layers(1), tmp_path / "other.onnx")
    upload(view, tmp_path / "other.onnx")
    expect(view.get_by_role("heading", name="other.onnx")).to_be_visible()
    expect(open_tab(view, "Graph").get_by_role("searchbox")).to_have_value("")


def test_a_model_that_has_moved_and_a_server_that_has_stopped_are_told(tab, tmp_path):
    onnx.save(scaled_layers(1), tmp_path / "moving.onnx")
    with hosts.app(tmp_path, "moving.onnx") as address:
        ready(tab.view(address))
        (tmp_path / "moving.onnx").rename(tmp_path / "moved.onnx")
        view = tab.view(address)
        expect(view.locator(".upload")).to_contain_text("moving.onnx")
    expect(view.locator(".connection")).to_contain_text("The server has stopped")
    tab.complaints[:] = [each for each in tab.complaints if "WebSocket" not in each]  # The browser's own.
