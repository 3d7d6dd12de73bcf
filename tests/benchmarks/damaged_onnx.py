"""Thousands of damaged ONNX files under a cap on memory. Arguments: how many, and the first seed."""

import resource
import sys
import time
import warnings
from collections import Counter

import explorer
from tests.onnx_mutations import outcome


def main(count=6000, first=0):
    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)
    warnings.simplefilter("error", explorer.BrokenPassWarning)
    outcomes, slowest = Counter(), 0
    for seed in range(first, first + count):
        start = time.perf_counter()
        try:
            outcomes[outcome(seed)] += 1
        except Exception as error:
            outcomes["faults"] += 1
            print(f"seed {seed}: {error!r:.200}", flush=True)
        slowest = max(slowest, time.perf_counter() - start)
    print(f"{count:,} files: {dict(outcomes)}; the slowest took {slowest:.2f} s")
    return outcomes["faults"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
