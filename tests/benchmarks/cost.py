"""How long `cost()` takes after a move of the cursor, and how often `profile()` sees a difference where none is."""

import random
import statistics
import sys
import time

import explorer
from tests import real_models

LIMIT_MS = 50
MOVES, REPEATS = 60, 10


def milliseconds(work):
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def counting(name):
    ex, chance = explorer.load(real_models.path(name)).run(), random.Random(0)
    first, times = milliseconds(ex.cost), []
    for _ in range(MOVES):
        ex.goto(chance.randint(1, len(ex.steps)))
        times.append(milliseconds(ex.cost))
    print(f"{name}: first cost() {first:.0f} ms, then {statistics.median(times):.0f} (median) to {max(times):.0f} ms")
    return statistics.median(times)


def false_alarms(name):
    """Merging duplicate constants changes no op, so a difference beyond the noise is a false alarm."""
    ex = explorer.load(real_models.path(name), "merge_duplicate_constants").run()
    profiles = [ex.profile() for _ in range(REPEATS)]
    profiles += [each.unoptimized for each in profiles]
    alarms = sum(each.status != "within noise" for each in profiles)
    noise = statistics.median(each.noise / each.before for each in profiles)
    print(f"{name}: {alarms} false alarms in {len(profiles)} timings, with a median noise of {noise:.1%}")


def main():
    medians = [counting(name) for name in ("ppocr_det", "piper")]
    false_alarms("ppocr_det")
    if max(medians) > LIMIT_MS:
        sys.exit(f"The median cost() takes more than {LIMIT_MS} ms.")


if __name__ == "__main__":
    main()
