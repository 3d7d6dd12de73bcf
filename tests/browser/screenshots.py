"""Regenerates the pictures in assets/: `python -m tests.browser.screenshots`."""

import io
import tempfile

from PIL import Image
from playwright.sync_api import expect

from tests import real_models
from tests.browser import hosts
from tests.browser.walkthrough import at, button, open_tab, ready

ASSETS = hosts.ROOT / "assets"


def save(view, name):
    expect(view.locator(".stale:visible, .proof.pending:visible")).to_have_count(0, timeout=hosts.PATIENCE_MS)
    view.page.wait_for_timeout(500)
    picture = Image.open(io.BytesIO(view.screenshot())).convert("RGB")
    picture.save(ASSETS / name, optimize=True)
    print(f"{name}: {(ASSETS / name).stat().st_size // 1000} kB")


def at_first_step_of(tab, url, pass_name):
    view = tab.view(url)
    ready(view)
    view.get_by_role("navigation").get_by_role("button", name=pass_name).first.click()
    tab.page.keyboard.press("ArrowRight")
    expect(view.locator(".caption .chip")).to_have_text(pass_name)
    tab.page.keyboard.press("Escape")
    view.focus()
    return view


def main():
    ASSETS.mkdir(exist_ok=True)
    model = real_models.path("ppocr_det")
    with tempfile.TemporaryDirectory() as folder, hosts.chromium() as browser, hosts.app(folder, model) as url:
        view = at_first_step_of(hosts.Tab(browser, 1000, 980, device_scale_factor=1.5), url, "fuse_conv_batch_norm")
        view.locator(".map").first.hover(position={"x": 110, "y": 44})
        save(view, "explorer.png")

        view = at_first_step_of(hosts.Tab(browser, 1200, 900, color_scheme="dark"), url, "fuse_conv_add")
        open_tab(view, "Declined").get_by_role("button", name="Nothing else reads an inner value").first.click()
        view.locator(".node.blocker").first.wait_for()
        save(view, "declined.png")

        with hosts.app(folder, real_models.path("minilm")) as url:
            view = hosts.Tab(browser, 1200, 900).view(url)
            steps = ready(view)
            button(view, "End").click()
            at(view, steps)
            graph = open_tab(view, "Graph")
            graph.locator('.node.module[data-name$="layer.0–5"]').click()
            graph.locator('.node.module[data-name$="layer.0"]').click()
            graph.locator('.node.module.open[data-name$="layer.0"]').wait_for()
            save(view, "graph.png")

        with hosts.app(folder, "mobile_block", "miscompiled_block") as comparison:
            view = hosts.Tab(browser, 1000, 760, device_scale_factor=1.5).view(comparison)
            view.get_by_role("button", name="Show step").click()
            expect(view.locator(".sentence")).to_contain_text("taper")
            save(view, "comparing.png")

        with hosts.app(folder, real_models.path("ppocr_cls"), "--target", "tflite", "--channels-last") as conversion:
            view = at_first_step_of(
                hosts.Tab(browser, 1100, 1000, device_scale_factor=1.25), conversion, "convert_conv"
            )
            save(view, "conversion.png")


if __name__ == "__main__":
    main()
