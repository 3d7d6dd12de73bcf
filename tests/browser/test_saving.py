"""What is saved from the view is whole, and is the graph that the user asked for."""

import onnx
from playwright.sync_api import expect

from tests.browser.walkthrough import at, button, ready
from tests.view_models import scaled_layers

LAYERS = 12
# In one turn of the page's loop, so that Python can answer nothing in between.
CLICK_AT_ONCE = """(view, names) => names.forEach((name) =>
    [...view.querySelectorAll("button")].find((each) => (each.ariaLabel ?? each.textContent) === name).click())"""
BEFORE_THE_END_IS_KNOWN = f"""(view, names) => new MutationObserver((_, observer) => {{
    if (!view.querySelector(".counter").textContent.endsWith("+")) return;
    observer.disconnect();
    ({CLICK_AT_ONCE})(view, names);
}}).observe(view, {{ childList: true, subtree: true }})"""


def steps_taken(path, layers=LAYERS):
    return layers - sum(node.op_type == "Mul" for node in onnx.load_from_string(path.read_bytes()).graph.node)


def opened(tab, url, path, model):
    onnx.save(model, path)
    view = tab.view(url)
    view.locator("input[type=file]").first.set_input_files(path)
    return view


def downloaded(view, *names):
    with view.page.expect_download() as download:
        view.evaluate(CLICK_AT_ONCE, names)
    return download.value.path()


def test_clicking_download_twice_gives_one_whole_file(app_url, tab, tmp_path):
    model, downloads = scaled_layers(1, outputs=1024, inputs=1024), []
    view = opened(tab, app_url, tmp_path / "wide.onnx", model)
    tab.page.on("download", lambda download: downloads.append(download))
    ready(view)
    assert downloaded(view, "Download", "Download").read_bytes() == model.SerializeToString()
    with tab.page.expect_download():
        button(view, "Download").dblclick(delay=150)
    button(view, "Next match").click()
    expect(view.locator(".proof")).to_contain_text("same result")
    assert [each.path().read_bytes() == model.SerializeToString() for each in downloads] == [True, True]


def test_a_download_follows_the_moves_before_it_and_none_after(app_url, tab, tmp_path):
    view = opened(tab, app_url, tmp_path / "deep.onnx", scaled_layers(LAYERS))
    ready(view)
    assert steps_taken(downloaded(view, "Next match", "Download", "Next match")) == 1
    at(view, 2)
    with tab.page.expect_download() as download:
        view.evaluate(BEFORE_THE_END_IS_KNOWN, ["Play", "End", "Download"])
        view.get_by_label("Pipeline").select_option("simplify")
    assert steps_taken(download.value.path()) == LAYERS
    expect(view.get_by_role("status")).to_contain_text(f"after step {LAYERS}")


def test_export_stops_play_at_the_step_shown(app_url, tab, tmp_path):
    view = opened(tab, app_url, tmp_path / "deep.onnx", scaled_layers(LAYERS))
    ready(view)
    button(view, "Play").click()
    at(view, 1)
    shown = view.evaluate(f"view => (({CLICK_AT_ONCE})(view, ['Export']), view.dataset.position)")
    assert view.locator("[aria-label=Pause]").count() == 0
    with tab.page.expect_download() as download:
        button(view, "DOT").click()
    assert download.value.suggested_filename == f"deep-step-{shown}.dot"


def test_save_writes_the_step_that_it_names_and_replaces_only_when_told(lab, tab):
    load = f"import explorer, tests.view_models as m\nex = explorer.load(m.scaled_layers({LAYERS}))\nex"
    view = lab.open(tab, "saving", load, "_ = ex.run()")
    dialog, name, target = view.get_by_role("dialog"), view.get_by_label("File name"), lab.folder / "chosen.onnx"
    target.write_bytes(b"precious")
    ready(view)
    button(view, "Play").click()
    at(view, 1)
    shown = int(view.evaluate(f"view => (({CLICK_AT_ONCE})(view, ['Save']), view.dataset.position)"))
    expect(dialog).to_contain_text(f"after step {shown}.")
    assert view.locator("[aria-label=Pause]").count() == 0
    lab.run(tab, 1)
    at(view, LAYERS)

    name.fill("sub/")
    name.press("Enter")
    expect(dialog).to_contain_text("names a folder")
    name.fill(target.name)
    box = button(dialog, "Save").bounding_box()
    for again in (1, 2):  # A slow double click: the answer to its first half is there before the second.
        tab.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, click_count=again)
        expect(dialog).to_contain_text("exists already")
    name.press("Enter")
    expect(button(dialog, "Replace")).to_be_visible()
    assert target.read_bytes() == b"precious"
    button(dialog, "Replace").dblclick()
    expect(view.get_by_role("status")).to_contain_text("Saved")
    assert steps_taken(target) == shown
    at(view, LAYERS)

    button(view, "Save").dblclick()
    expect(name).to_be_focused()
