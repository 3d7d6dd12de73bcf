from playwright.sync_api import expect

import explorer
from explorer import Sketch
from explorer.ui import archive
from tests.browser.walkthrough import at, button, open_tab, panes, ready, walk_through
from tests.view_models import scaled_layers


def opened(tab, tmp_path, ex):
    return tab.view(ex.report(tmp_path / "report.html").as_uri())


def test_a_report_steps_through_everything_on_its_own(tab, tmp_path, hostile_path):
    requests = []
    tab.page.on("request", lambda request: requests.append(request.url))
    view = opened(tab, tmp_path, explorer.load(hostile_path, "lower"))
    walk_through(view)
    assert {url.partition(":")[0] for url in requests} <= {"file", "blob", "data"}
    assert sum(url.startswith("file:") for url in requests) == 1

    button(view, "Play").click()
    at(view, 5)
    button(view, "Pause").click()
    tab.page.emulate_media(color_scheme="dark")
    expect(view).to_have_attribute("data-theme", "dark")


def test_a_burst_of_keys_ends_where_it_should_and_skips_drawing_the_steps_between(tab, tmp_path):
    view = opened(tab, tmp_path, explorer.load(scaled_layers(30), "fuse_conv_mul"))
    ready(view)
    view.evaluate(
        """root => {
            window.drawn = 0;
            const observer = new MutationObserver((changes) => (drawn += changes.length));
            observer.observe(root, { attributeFilter: ["data-position"] });
            for (let left = 25; left--; ) root.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        }"""
    )
    at(view, 25)
    assert tab.page.evaluate("drawn") <= 2


def test_a_report_that_would_be_too_large_says_what_it_left_out(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 6000)
    view = opened(tab, tmp_path, explorer.load(scaled_layers(20), "fuse_conv_mul").run())
    at(view, 20)
    expect(view.locator(".sentence")).to_contain_text("Scaling the output")
    expect(panes(view)[1]).to_contain_text("This step is not drawn")
    for name in ("Checks", "Declined", "Node", "Graph", "How it works", "Numbers"):
        open_tab(view, name)
    button(view, "What is left out").click()
    expect(view.get_by_role("dialog")).to_contain_text("steps after step 16")


def test_a_small_tensor_is_a_table_that_shows_its_working(tab, tmp_path):
    g = Sketch("sum")
    model = g.model(g.Mul(g.input(3), g.Add(g.constant([1.0, 2.0, 3.0]), g.constant([10.0, 20.0, 30.0]))))
    view = opened(tab, tmp_path, explorer.load(model).goto(1))
    cell = view.get_by_role("cell", name="22", exact=True)
    cell.hover()
    working = view.locator("td:hover").evaluate("cell => getComputedStyle(cell, '::after').content")
    assert working == '"y[1] = 2 + 20 = 22"'
