"""Many random graphs through both pipelines, against onnxruntime. Arguments: how many, and the first seed."""

import sys
import warnings
from collections import Counter

import explorer
from tests.passes.test_random_graphs import check_graph


def main(count=10_000, first=0):
    warnings.simplefilter("error", explorer.BrokenPassWarning)
    fired, failures = Counter(), 0
    for seed in range(first, first + count):
        try:
            fired.update(check_graph(seed))
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:300]}", flush=True)
    print(f"{count:,} graphs, {fired.total():,} steps, {failures} failures")
    print(", ".join(f"{each.name} {fired[each.name]}" for each in explorer.catalogue()))
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
