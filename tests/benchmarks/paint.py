"""From a key press to the paint of the next step, in JupyterLab, the Panel app and a report.

The clock runs in the page, from the key event's time stamp to the first task after the frame that shows the step.
Numbers is in front, and its figure is timed in the same way. Name hosts on the command line to run only those.
"""

import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import onnx

import explorer
from tests import real_models
from tests.browser import hosts
from tests.browser.walkthrough import at, button, ready
from tests.view_models import scaled_layers

TARGETS_MS = {"lab": 60, "app": 120, "report": 50}
MOST_PRESSES = 30
PAUSE_MS = 250
HELD_PRESSES, REPEAT_MS = 40, 30

_WATCH = """root => {
    const painted = (then) => requestAnimationFrame(() => setTimeout(() => then(performance.now())));
    window.times = { diagrams: [], numbers: [] };
    root.addEventListener("keydown", (event) => (window.pressed = event.timeStamp), { capture: true });
    new MutationObserver((changes) => {
        const since = window.pressed;
        for (const { target, oldValue } of changes) {
            const series = target === root ? "diagrams" : target.querySelector(".figure") && "numbers";
            if (series && oldValue !== target.dataset.position) painted((now) => times[series].push(now - since));
        }
    }).observe(root, { attributeFilter: ["data-position"], attributeOldValue: true, subtree: true });
}"""


def measure(view):
    """The medians for the diagrams and the numbers, and how long the view goes on after a held key is let go."""
    page, steps = view.page, ready(view)
    button(view, "Next match").click()
    view.locator(".proof:not(.pending)").wait_for()
    view.evaluate(_WATCH)
    position, stride = 1, 1
    for count in range(1, MOST_PRESSES + 1):
        stride = -1 if position == steps else 1 if position == 1 else stride
        position += stride
        page.keyboard.press("ArrowRight" if stride > 0 else "ArrowLeft")
        page.wait_for_function("count => times.diagrams.length == count", arg=count, polling=50)
        page.wait_for_timeout(PAUSE_MS)
    times = page.evaluate("times")

    page.keyboard.press("Home")
    at(view, 0)
    for _ in range(min(steps, HELD_PRESSES)):
        page.keyboard.down("ArrowRight")
        page.wait_for_timeout(REPEAT_MS)
    page.keyboard.up("ArrowRight")
    at(view, min(steps, HELD_PRESSES))
    page.wait_for_timeout(PAUSE_MS)
    medians = (statistics.median(times[each]) if times[each] else float("nan") for each in ("diagrams", "numbers"))
    return *medians, page.evaluate("times.diagrams.at(-1)")


def opened(host, tab, path, folder, running):
    if host == "lab":
        cell = f"import explorer\nexplorer.load({str(path)!r})"
        return running.enter_context(hosts.lab(folder)).open(tab, path.stem, cell)
    if host == "app":
        return tab.view(running.enter_context(hosts.app(folder, path)))
    return tab.view(explorer.load(path).report(folder / "report.html").as_uri())


def main():
    hosts.expect.set_options(timeout=120_000)
    with tempfile.TemporaryDirectory() as scratch, hosts.chromium() as browser:
        folder = Path(scratch)
        wide = folder / "2M_weights.onnx"
        onnx.save(scaled_layers(6, outputs=1024, inputs=2048), wide)
        print(f"{'ms':8}{'':12}{'diagrams':>10}{'target':>8}{'numbers':>9}{'after a held key':>18}")
        for host in sys.argv[1:] or TARGETS_MS:
            for path in (real_models.path("ppocr_det"), real_models.path("piper"), wide):
                with ExitStack() as running:
                    tab = hosts.Tab(browser)
                    diagrams, numbers, lag = measure(opened(host, tab, path, folder, running))
                    tab.context.close()
                print(
                    f"{host:8}{path.stem:12}{diagrams:10.0f}{TARGETS_MS[host]:8}{numbers:9.0f}{lag:18.0f}", flush=True
                )


if __name__ == "__main__":
    main()
