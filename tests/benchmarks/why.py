"""How long `why` takes on piper, for a spread of nodes at the start and at the end of the run."""

import statistics
import time

import explorer
from tests import real_models


def main():
    ex = explorer.load(real_models.path("piper"))
    names = [node.name for node in ex.nodes[::13]]
    for moment in ("start", "end"):
        times = []
        for name in names:
            start = time.perf_counter()
            ex.why(name)
            times.append(1000 * (time.perf_counter() - start))
        print(f"{len(names)} nodes, {moment}: median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms")
        ex.run()


if __name__ == "__main__":
    main()
