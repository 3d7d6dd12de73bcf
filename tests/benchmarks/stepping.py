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
    """Gives a row of the table, the median, and a line for each step that is over the limit."""
    ex = explorer.load(real_models.path(name))
    gc.collect()
    drawing, whole, slow = [], [], []
    while (taken := timed(ex.step))[0]:
        step, working = taken
        drawing.append(timed(draw, step)[1])
        whole.append(working + drawing[-1])
        if whole[-1] > LIMIT_MS:
            what = f"{name} step {step.number}, {step.pass_name}, {step.match_count} matched"
            slow.append(f"{what}: {working:.0f} to work out and {drawing[-1]:.0f} to draw")
    graph = timed(lambda: graph_diagram(ex.timeline).svg())[1]
    row = f"| {name} | {len(whole)} | {spread(drawing)} | {spread(whole)} | {len(slow)} | {graph:.0f} |"
    return row, statistics.median(whole), slow


def main():
    draw(explorer.load(explorer.example("mobile_block"), "decompose_hard_swish").step())  # Loads Graphviz.
    rows, medians, slow = zip(*map(measure, sys.argv[1:] or ("ppocr_det", "piper")), strict=True)
    print("Milliseconds, as median / 95th percentile / most.\n")
    print(f"| Model | Steps | Both diagrams | Step and both diagrams | Steps over {LIMIT_MS} | Graph |")
    print("|---|---|---|---|---|---|", *rows, "", *(line for lines in slow for line in lines), sep="\n")
    if max(medians) > LIMIT_MS:
        sys.exit(f"The median step takes more than {LIMIT_MS} ms.")


if __name__ == "__main__":
    main()
