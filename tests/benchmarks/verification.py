"""How long verification takes on real models, and that it raises no false alarm. Arguments: names of models."""

import sys
import time

import explorer
from explorer.analysis.verification import StepChecker
from tests import real_models

MOST_SECONDS = {"ppocr_det": 5}
RUNS = (("simplify", None), ("lower", None), ("simplify", 20))


def measure(name, passes, opset):
    """Every step on its own, the slowest `plan` (which holds up the graph's thread), and then all of `verify`."""
    ex = explorer.load(real_models.path(name), passes, opset=opset).run()
    checker, longest_plan, start = StepChecker(ex.timeline), 0, time.perf_counter()
    for step in ex.steps:
        ex.goto(step.number)
        planning = time.perf_counter()
        check = checker.plan(step)
        longest_plan = max(longest_plan, time.perf_counter() - planning)
        check()
    stepped = time.perf_counter()
    result = ex.verify(real_models.inputs(name))
    return result, stepped - start, longest_plan, time.perf_counter() - stepped


def main(names):
    has_failed = False
    print(
        f"{'model':<12} {'passes':<9} {'opset':>5} {'steps':>6} {'every step':>11} {'longest plan':>13} {'verify':>8}"
    )
    for name in names:
        for passes, opset in RUNS:
            result, steps, plan, whole = measure(name, passes, opset)
            is_slow = steps > MOST_SECONDS.get(name, float("inf"))
            has_failed |= is_slow or not result.ok
            verdict = (result.status if result.ok else result.summary) + ", too slow" * is_slow
            times = f"{steps:>9.2f} s {plan * 1e3:>10.0f} ms {whole:>6.2f} s"
            print(f"{name:<12} {passes:<9} {opset or 'own':>5} {len(result.steps):>6} {times}  {verdict}", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or real_models.NAMES))
