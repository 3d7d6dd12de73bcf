import onnx
from playwright.sync_api import expect

from tests.browser.walkthrough import at, button, open_tab, ready, walk_through

LOAD = "import explorer\nex = explorer.load(explorer.example('mobile_block'), 'lower')\n"


def output(tab, index):
    return tab.page.locator(".jp-CodeCell").nth(index).locator(".jp-OutputArea")


def test_the_widget_and_the_cells_move_each_other(lab, tab, hostile_path):
    view = lab.open(
        tab,
        "both",
        f"import explorer\nex = explorer.load({str(hostile_path)!r}, 'lower')\nex",
        "print('position', ex.position)",
        "for _ in range(4): ex.step()",
    )
    walk_through(view)
    lab.run(tab, 1)
    expect(output(tab, 1)).to_have_text("position 3")
    lab.run(tab, 2)
    at(view, 7)

    button(view, "Previous match").click()
    for key in ("d", "d", "a", "b", "x", "m", "Shift+M", "ArrowLeft"):
        tab.page.keyboard.press(key)
    at(view, 5)
    expect(tab.page.locator(".jp-CodeCell")).to_have_count(3)
    expect(tab.page.locator(".jp-Cell")).to_have_count(3)

    taken = lab.folder / "taken.onnx"
    taken.write_bytes(b"precious")
    button(view, "Save").click()
    view.get_by_label("File name").fill("taken.onnx")
    tab.page.keyboard.press("Enter")
    expect(view.get_by_role("dialog")).to_contain_text("exists already")
    assert taken.read_bytes() == b"precious"
    button(view, "Replace").click()
    expect(view.get_by_role("status")).to_contain_text("Saved")
    assert f"{len(onnx.load(taken).graph.node)} nodes" in view.locator(".size").inner_text()

    expect(view).to_have_attribute("data-theme", "light")
    lab.command(tab, "apputils:change-theme", theme="JupyterLab Dark")
    expect(view).to_have_attribute("data-theme", "dark")

    button(view, "Previous match").click()
    at(view, 4)
    tab.page.keyboard.press("Shift+Enter")  # It runs the cell, which loads the model again.
    at(view, 0)


def test_parts_compose_and_a_broken_pass_is_a_message(lab, tab):
    broken = """class Crashes(explorer.Pass):
    pattern = explorer.op.Mul("x", explorer.Const("c"))

    def rewrite(self, m, out):
        return 1 / 0  # A planted fault.

from tests.view_models import SwapsOperands
explorer.load(explorer.example("mobile_block"), [Crashes, SwapsOperands])"""
    parts = """import ipywidgets
step = ex.run().steps[1]
ipywidgets.VBox([step.widget(), step.tensors[0].widget()])"""
    view = lab.open(tab, "parts", LOAD + parts, broken)
    shown = output(tab, 0)
    expect(shown.get_by_role("img", name="After", exact=True)).to_be_visible()
    shown.get_by_label("Across").select_option("i")
    expect(shown).to_contain_text("most extreme element")
    shown.locator(".map").first.hover()
    expect(shown.locator(".readout")).to_contain_text("W′[")

    lab.run(tab, 1)
    ready(view)
    expect(view.locator(".halt")).to_contain_text("keeps matching its own result")
    open_tab(view, "Declined").get_by_role("button", name="crashes").first.click()
    expect(view.get_by_role("region", name="After")).to_contain_text("ZeroDivisionError")
    expect(open_tab(view, "How it works")).to_contain_text("# A planted fault.")
    view.get_by_label("Use swaps_operands").click()
    expect(view.get_by_role("region", name="After")).to_contain_text("Nothing to rewrite")
    expect(view.locator(".halt")).to_be_hidden()


def test_a_notebook_is_saved_from_the_view_and_shows_that_step_without_its_kernel(lab, tab):
    slow = "import time\nwith explorer.progress.progress('Waiting', 'turn') as tick:\n  time.sleep(0.8)\n  tick()\n"
    cell = LOAD + slow + "ex.goto(2)\ndisplay(ex, ex.steps[1].tensors[0], ex.steps[1])"
    view = lab.open(tab, "saved", cell)
    at(view, 2)
    stand_ins = output(tab, 0).locator(".rx-stand-in")
    expect(stand_ins).to_have_count(2)
    expect(output(tab, 0).locator(".rx-stand-in:visible")).to_have_count(0)
    button(view, "Next match").click()
    expect(stand_ins.first).to_contain_text("Step 3,")
    with tab.page.expect_response(lambda response: response.request.method == "PUT" and "contents" in response.url):
        tab.page.keyboard.press("Control+s")
    saved = (lab.folder / "saved.ipynb").read_text(encoding="utf-8")
    assert len(saved) < 120_000
    assert saved.count("application/vnd.jupyter.widget-view") == 2  # None is a progress bar.

    tab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    expect(view.locator(".connection")).to_contain_text("Run this cell again")

    (lab.folder / "copy.ipynb").write_text(saved, encoding="utf-8")
    lab.visit(tab, "copy")
    expect(output(tab, 0).get_by_text("Step 3,")).to_be_visible()
    for name in ("The graph at the cursor", "After as a heatmap", "After"):
        expect(output(tab, 0).get_by_role("img", name=name, exact=True)).to_be_visible()
    expect(output(tab, 0).get_by_text("model not found").first).to_be_hidden()
    tab.complaints[:] = [each for each in tab.complaints if "model not found" not in each]  # JupyterLab's own.
