"""What a user can do in every host, on the hostile model under the pipeline `lower`."""

import re

import pygraphviz
from playwright.sync_api import expect

from tests.view_models import ATTACK


def button(view, name):
    return view.get_by_role("button", name=name, exact=True)


def at(view, position):
    expect(view).to_have_attribute("data-position", str(position))


def ready(view):
    """Wait until the whole timeline is known, and give its length."""
    expect(view.locator(".counter")).to_have_text(re.compile(r"of [\d,]+$"))
    return int(view.get_by_role("slider").get_attribute("aria-valuemax"))


def panes(view):
    return [view.get_by_role("region", name=name) for name in ("Before", "After")]


def open_tab(view, name):
    view.get_by_role("tab", name=name).click()
    return view.get_by_role("tabpanel", name=name)


def exported(view, form, part=".caption"):
    button(view.locator(part), "Export").click()
    with view.page.expect_download() as download:
        button(view, form).click()
    return str(download.value.path())


def open_example(tab, app_url):
    view = tab.view(app_url)
    view.get_by_role("button", name="mobile_block").click()
    return view, ready(view)


def upload(view, path):
    view.locator("input[type=file]").first.set_input_files(path)


def simplify(view):
    """The tests' app starts with the pipeline `lower`."""
    ready(view)
    view.get_by_label("Pipeline").select_option("simplify")
    expect(view.get_by_label("Pipeline").locator("option[selected]")).to_have_text("simplify")  # Once Python agrees.


def walk_through(view):
    _step(view)
    _read_numbers(view)
    _handle_diagrams(view)
    _ask_why(view)
    _search(view)
    assert view.locator("img[src=x]").count() == 0


def _step(view):
    keys, steps = view.page.keyboard, ready(view)
    button(view, "Next match").click()
    at(view, 1)
    keys.press("End")
    at(view, steps)
    keys.press("Home")  # The button that had the focus is disabled by now.
    at(view, 0)
    track = view.get_by_role("slider")
    track.click(position={"x": track.bounding_box()["width"] * 4.5 / steps, "y": 16})
    at(view, 5)
    keys.press("Home")
    keys.press("ArrowRight")
    keys.press("Shift+ArrowRight")
    at(view, 2)
    expect(view.locator(".caption .chip")).to_have_text("fuse_conv_mul")
    expect(view.locator(".sentence")).to_contain_text(ATTACK)
    expect(view.locator(".proof")).to_contain_text("same result")
    keys.press("?")
    expect(view.get_by_role("dialog", name="Keys")).to_contain_text("Play or pause")
    keys.press("Escape")


def _read_numbers(view):
    numbers = view.get_by_role("tabpanel", name="Numbers")
    shown = [*(pane.locator(".drawing") for pane in panes(view)), numbers.locator(".terms")]
    expect(numbers.locator("[data-position]")).to_have_attribute("data-position", "2")
    earlier = [each.inner_html() for each in shown]
    button(view, "Next match").click()
    expect(numbers.locator("[data-position]")).to_have_attribute("data-position", "3")
    assert all(each.inner_html() != was for each, was in zip(shown, earlier, strict=True))

    numbers.locator(".map").first.hover()
    working = re.fullmatch(r"W′\[[\d,]+] = (\S+) × (\S+) = (\S+)", numbers.locator(".readout").inner_text())
    weight, scale, product = (float(each.replace("−", "-")) for each in working.groups())
    assert abs(weight * scale - product) < 2e-3 * abs(product)


def _handle_diagrams(view):
    before, after = panes(view)
    before.locator(".node.op.changed").hover()
    expect(after.locator(".node.op.changed")).to_have_class(re.compile("lit"))
    place = after.locator(".drawing").bounding_box()
    view.page.mouse.down()
    box = before.locator(".node.op.changed").bounding_box()
    view.page.mouse.move(box["x"] + box["width"] / 2 + 30, box["y"] + box["height"] / 2, steps=2)
    view.page.mouse.up()
    assert abs(after.locator(".drawing").bounding_box()["x"] - place["x"] - 30) < 3
    button(view.locator(".caption"), "Zoom in").click()
    assert after.locator(".drawing").bounding_box()["width"] > 1.2 * place["width"]
    view.page.keyboard.press("0")

    button(before, "Conv and Mul").click()
    expect(view.get_by_role("dialog").locator(".match")).to_have_count(2)
    view.page.keyboard.press("Escape")
    after.locator(".node.op.changed").click()
    expect(view.get_by_role("tabpanel", name="Node")).to_contain_text(re.compile(f"Made from.*{re.escape(ATTACK)}"))
    drawn = pygraphviz.AGraph(exported(view, "DOT"))
    assert [each.graph_attr["label"] for each in drawn.subgraphs()] == ["Before", "After"]
    assert b"Conv" in drawn.draw(format="svg", prog="dot")


def _ask_why(view):
    before, after = panes(view)
    expect(open_tab(view, "Checks")).to_contain_text("The layer's weights are constant")
    expect(open_tab(view, "How it works")).to_contain_text(re.compile("class FuseConvMul.*class AfterLayer", re.S))
    open_tab(view, "Declined").get_by_role("button", name="Nothing else reads an inner value").click()
    expect(before.locator(".node.blocker")).to_have_attribute("data-name", f"auxiliary{ATTACK}")
    expect(after.locator(".failed")).to_contain_text(f"auxiliary{ATTACK}")
    view.page.keyboard.press("Escape")
    expect(after.locator(".node.op.changed")).to_be_visible()


def _search(view):
    view.page.keyboard.press("/")
    view.page.keyboard.type("classifier\n")
    graph = view.get_by_role("tabpanel", name="Graph")
    expect(graph.locator(".node.op.selected")).to_have_attribute("data-name", f"classifier{ATTACK}")
    expect(graph.locator(".node.op.selected")).to_be_in_viewport()
    open_tab(view, "Numbers")
