"""Compares two stopwatches. They take turns, so that whatever slows the machine slows both."""

import math
import statistics
import time
from typing import NamedTuple

from explorer.ops.runtime import Stopwatch

_SHORTEST_SAMPLE_SECONDS = 0.002
_FEWEST_PAIRS, _MOST_PAIRS = 7, 41
_PATIENCE = 3
"""The wall clock runs ahead of the samples on a busy machine, and where each of them loads the model."""
_STANDARD_ERRORS = 3
_PAIRS_DISCOUNTED = 4
"""A few samples understate their own spread."""
_ERROR_OF_MEDIAN = 1.4826 * 1.2533
"""Times the median absolute deviation, and over the root of the count."""


class Ratio(NamedTuple):
    """How long a model takes as a multiple of the reference, give or take `noise`."""

    value: float
    noise: float
    reference_seconds: float


def ratio(reference: Stopwatch, other: Stopwatch, seconds: float) -> Ratio:
    """Samples for about that long, and longer if the model is too slow to give enough of them."""
    watches = [(each, _runs_to_a_sample(each)) for each in (reference, other)]
    deadline, sampled = time.monotonic() + _PATIENCE * seconds, 0.0
    pairs: list[list[float]] = []
    while len(pairs) < _FEWEST_PAIRS or (
        len(pairs) < _MOST_PAIRS and sampled < seconds and time.monotonic() < deadline
    ):
        turn = -1 if len(pairs) % 2 else 1  # Whichever goes second finds the caches in another state.
        pairs.append([watch(runs) / runs for watch, runs in watches[::turn]][::turn])
        sampled += sum(each * runs for each, (_, runs) in zip(pairs[-1], watches, strict=True))
    ratios = [second / first for first, second in pairs]
    middle = statistics.median(ratios)
    deviation = statistics.median(abs(each - middle) for each in ratios)
    noise = _STANDARD_ERRORS * _ERROR_OF_MEDIAN * deviation / math.sqrt(len(ratios) - _PAIRS_DISCOUNTED)
    return Ratio(middle, noise, statistics.median(first for first, _ in pairs))


def _runs_to_a_sample(watch: Stopwatch) -> int:
    watch(1)  # The first run allocates memory.
    return math.ceil(_SHORTEST_SAMPLE_SECONDS / max(watch(1), 1e-6))
