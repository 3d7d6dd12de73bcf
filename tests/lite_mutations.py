"""Seeded damage to our own small TFLite and Circle models. Each outcome has to be a model or a clear error."""

import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import explorer
from explorer.errors import ModelError
from tests import lite_models, lite_support
from tests.lite_random_graphs import RandomNet

_TELLING_NUMBERS = (0, 1, 2, 3, 4, 5, 32, 127, -1, -2, 2**15, 2**31 - 1, -(2**31))


@cache
def originals():
    models = [lite_models.with_everything(), lite_models.with_loop(), lite_models.quantised(), lite_models.flattening()]
    models += [RandomNet(seed).build() for seed in range(12)]
    return [explorer.example("lite_block"), *models, *map(lite_support.as_circle, models[1:5])]


def mutant(seed):
    random = np.random.default_rng(seed)
    data = bytearray(originals()[random.integers(len(originals()))])
    if random.random() < 0.05:
        return bytes(data[: random.integers(len(data))])
    words = np.frombuffer(data, np.int32, len(data) // 4)
    # Indices, lengths and options are small numbers. Damage to those gets furthest.
    small = np.flatnonzero((-2 < words) & (words < 64))
    for _ in range(random.integers(1, 4)):
        match random.integers(4):
            case 0:
                data[random.integers(len(data))] = random.integers(256)
            case 1:
                data[random.integers(len(data))] ^= 1 << random.integers(8)
            case 2:
                words[random.choice(small)] = random.choice(_TELLING_NUMBERS)
            case 3:
                words[random.choice(small)] += random.choice([-1, 1])
    return bytes(data)


def outcome(data):
    """ "refused", or "opened" once the model has been rewritten, explained, saved and opened again."""
    with warnings.catch_warnings(action="error"), tempfile.TemporaryDirectory() as folder:
        try:
            ex = explorer.load(data, ["simplify", "resolve_batch_matmul"])
        except ModelError as error:
            assert "\n" not in str(error).strip() or "\n".encode() in data
            return "refused"
        assert all(verdict.status == "declined" for verdict in ex.run().declined())
        explorer.load(ex.save(Path(folder) / "model"))
    return "opened"
