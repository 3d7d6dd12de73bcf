"""Many random ONNX graphs against onnxruntime, and what `verify` says of those that are right."""

import argparse
import sys
import warnings
from collections import Counter

import explorer
from tests.random_graphs import random_case
from tests.random_graphs.trial import Mismatch, checked_run, passes_for_onnx

FAILURES = ("mismatch", "crash", "false alarm")
OUTCOMES = ("same", "same on given inputs", *FAILURES, "not checked", "opset refused")


def outcome(seed, fired, verifies):
    """A word for what happened, and the details."""
    case = random_case(seed)
    try:
        ex = checked_run(case)
        if ex is None:
            return "opset refused", ""
        fired.update(step.pass_name for step in ex.steps)
        result = ex.verify() if verifies else None
        needs_inputs = result is not None and result.status == "not checked"
        if needs_inputs:
            result = ex.verify(case.feeds[0])
    except Mismatch as error:
        return "mismatch", str(error)
    except Exception as error:
        return "crash", f"{type(error).__name__}: {error}"
    if result is None or result.ok:
        return "same on given inputs" if needs_inputs else "same", ""
    return "false alarm" if result.status == "differs" else "not checked", result.summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("--no-verify", action="store_true", help="judge by onnxruntime alone, which is quicker")
    arguments = parser.parse_args()
    warnings.simplefilter("error", explorer.BrokenPassWarning)
    fired, outcomes = Counter(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        word, details = outcome(seed, fired, not arguments.no_verify)
        outcomes[word] += 1
        if details:
            print(f"seed {seed}: {word}: {' '.join(details.split())[:300]}", flush=True)
    print(f"{arguments.count:,} graphs, {fired.total():,} steps")
    print(", ".join(f"{word} {outcomes[word]:,}" for word in OUTCOMES))
    print(", ".join(f"{name} {count:,}" for name, count in fired.most_common()))
    print("Passes not reached:", ", ".join(sorted(passes_for_onnx() - set(fired))) or "none")
    return any(outcomes[word] for word in FAILURES)


if __name__ == "__main__":
    sys.exit(main())
