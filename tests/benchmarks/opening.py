"""From opening a model to its first picture, and from a click on Graph to the paint of that, in the three hosts.

Both clocks run in the page. The first starts with the page's request, or in JupyterLab with running the cell.
Name hosts on the command line to run only those.
"""

import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import explorer
from tests import real_models
from tests.browser import hosts
from tests.browser.walkthrough import ready

ROUNDS = 5

# The view's root may be in a shadow tree, which no observer of the document sees into.
_STOPWATCH = """
    const within = (root, selector) => root.querySelector(selector) ??
        [...root.querySelectorAll("div")].some((each) => each.shadowRoot && within(each.shadowRoot, selector));
    window.paintOf = (selector) => new Promise((resolve) => {
        const look = () => within(document, selector)
            ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
        requestAnimationFrame(look);
    });
    window.firstPicture = paintOf(".stage .node");
"""
_RUN_CELL = """async () => {
    const start = performance.now();
    jupyterapp.shell.currentWidget.content.activeCellIndex = 1;
    jupyterapp.commands.execute("notebook:run-cell");
    return await firstPicture - start;
}"""
_OPEN_GRAPH = """async (tab) => {
    const start = performance.now();
    tab.click();
    return await paintOf(".graph-tab .node") - start;
}"""


def opener(host, path, folder, running):
    """A function that opens the model in a tab, and gives the view and the milliseconds to its first picture."""
    if host != "lab":
        is_app = host == "app"
        url = (
            running.enter_context(hosts.app(folder, path))
            if is_app
            else explorer.load(path).report(folder / "report.html").as_uri()
        )
        return lambda tab, _: (tab.view(url), tab.page.evaluate("firstPicture"))
    lab = running.enter_context(hosts.lab(folder))

    def in_lab(tab, turn):
        view = lab.open(tab, f"{path.stem}{turn}", "import explorer\n'imported'", f"explorer.load({str(path)!r})")
        tab.page.locator(".jp-OutputArea", has_text="imported").wait_for()
        return view, tab.page.evaluate(_RUN_CELL)

    return in_lab


def measure(browser, opened, turn):
    tab = hosts.Tab(browser)
    tab.page.add_init_script(_STOPWATCH)
    view, first = opened(tab, turn)
    ready(view)
    graph = view.get_by_role("tab", name="Graph").evaluate(_OPEN_GRAPH)
    tab.context.close()
    return first, graph


def main():
    hosts.expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as folder, hosts.chromium() as browser:
        print(f"{'ms':8}{'':12}{'first picture':>14}{'Graph':>8}")
        for host in sys.argv[1:] or ("lab", "app", "report"):
            for path in map(real_models.path, ("ppocr_det", "piper")):
                with ExitStack() as running:
                    opened = opener(host, path, Path(folder), running)
                    times = [measure(browser, opened, turn) for turn in range(ROUNDS)]
                first, graph = map(statistics.median, zip(*times, strict=True))
                print(f"{host:8}{path.stem:12}{first:14.0f}{graph:8.0f}", flush=True)


if __name__ == "__main__":
    main()
