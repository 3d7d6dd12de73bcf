"""What one step costs in Python: working it out, and drawing Before and After as SVG."""

import gc
import statistics
import sys
import time

import explorer
from explorer.render.diagram import graph_diagram, step_diagrams
from tests import real_models

LIMIT_MS = 50


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, 1000 * (time.perf_counter() - start)


def draw(step):
    return [each.svg(embed_style=False) for each in step_diagrams(step)]


def spread(times):
    return f"{statistics.median(times):.1f} / {statistics.quantiles(times, n=20)[-1]:.1f} / {max(times):.1f}"


def measure(name):
    """Prints a row, and gives the 95th percentile."""
    ex = explorer.load(real_models.path(name))
    gc.collect()
    drawing, whole = [], []
    while (taken := timed(ex.step))[0]:
        drawing.append(timed(draw, taken[0])[1])
        whole.append(taken[1] + drawing[-1])
    graph = timed(lambda: graph_diagram(ex._timeline).svg())[1]
    print(f"| {name} | {len(whole)} | {spread(drawing)} | {spread(whole)} | {graph:.0f} |")
    return statistics.quantiles(whole, n=20)[-1]


def main():
    draw(explorer.load(explorer.example("mobile_block"), "decompose_hard_swish").step())  # Loads Graphviz.
    print("Milliseconds, as median / 95th percentile / most.\n")
    print("| Model | Steps | Both diagrams | Step and both diagrams | Graph |\n|---|---|---|---|---|")
    slow = [measure(name) for name in sys.argv[1:] or ("ppocr_det", "piper")]
    if max(slow) > LIMIT_MS:
        sys.exit(f"More than one step in twenty takes more than {LIMIT_MS} ms.")


if __name__ == "__main__":
    main()
