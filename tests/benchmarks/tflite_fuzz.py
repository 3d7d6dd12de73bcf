"""Random TFLite graphs against LiteRT, then damaged files. Arguments: how many of each, and the first seed."""

import resource
import sys
import time
import warnings
from collections import Counter

import explorer
from tests import lite_mutations, lite_random_graphs


def survey(title, trial, seeds):
    seen, failures, slowest = Counter(), 0, 0
    for seed in seeds:
        start = time.perf_counter()
        try:
            seen.update(trial(seed))
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {type(error).__name__}: {' '.join(str(error).split())[:300]}", flush=True)
        slowest = max(slowest, time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(seeds):,} {title}: {failures} failures, slowest {slowest:.1f} s, peak memory {peak:.0f} MiB")
    print("   ", ", ".join(f"{name} {count:,}" for name, count in seen.most_common()), flush=True)
    return failures


def damaged(seed):
    return [lite_mutations.outcome(lite_mutations.mutant(seed))]


def main(graphs=2000, files=6000, first=0):
    warnings.simplefilter("error", explorer.BrokenPassWarning)
    failures = survey("random graphs", lite_random_graphs.check, range(first, first + graphs))
    return failures + survey("damaged files", damaged, range(first, first + files)) > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
