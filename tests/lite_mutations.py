"""Seeded damage to our own small TFLite and Circle models. Each outcome has to be a model or a clear error."""

import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np

import explorer
from explorer.errors import ModelError
from tests import lite_models, lite_support
from tests.lite_random_nets import RandomNet

_TELLING_NUMBERS = (0, 1, 2, 3, 4, 5, 32, 127, -1, -2, 2**15, 2**31 - 1, -(2**31))


@cache
def originals():
    models = [lite_models.with_everything(), lite_models.with_loop(), lite_models.quantised(), lite_models.flattening()]
    models += [RandomNet(seed).build() for seed in range(12)]
    return [explorer.example("lite_block"), *models, *map(lite_support.as_circle, models[1:5])]


def mutant(seed):
    random = np.random.default_rng(seed)
    data = bytearray(originals()[random.integers(len(originals()))])
    if seed % 2:
        return _with_wrong_fields(bytes(data), random)
    if random.random() < 0.05:
        return bytes(data[: random.integers(len(data))])
    words = np.frombuffer(data, np.int32, len(data) // 4)
    # Indices, lengths and options are small numbers. Damage to those gets furthest.
    small = np.flatnonzero((words > -2) & (words < 64))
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


def _with_wrong_fields(data, random):
    """A sound flatbuffer that says something wrong: another op, operand, option, type, shape or constant."""
    model = lite_support.parsed(data)

    def pick(choices):
        return choices[random.integers(len(choices))]

    for _ in range(random.integers(1, 4)):
        graph = pick(model.subgraphs)
        operator, tensor, code = pick(graph.operators), pick(graph.tensors), pick(model.operatorCodes)
        match random.integers(7):
            case 0:
                like = pick(pick(_parsed_originals()).operatorCodes).deprecatedBuiltinCode
                code.builtinCode = pick([like, random.integers(162)])
                code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            case 1:
                inputs = [*operator.inputs, -1]
                inputs[random.integers(len(inputs))] = pick([-1, random.integers(max(*operator.outputs, 1))])
                operator.inputs = inputs[: len(inputs) - random.integers(3)]
            case 2 if operator.builtinOptions:
                numbers = [name for name, each in vars(operator.builtinOptions).items() if type(each) is int]
                for name in random.permutation(numbers)[:1]:
                    setattr(operator.builtinOptions, name, pick((0, 1, 2, 4, 5, 127, -1)))
            case 3:
                tensor.type = random.integers(19)
            case 4:
                lengths = [*tensor.shape, 1]
                lengths[random.integers(len(lengths))] = pick(_TELLING_NUMBERS)
                tensor.shape = lengths[: len(lengths) - random.integers(3)]
            case 5 if tensor.buffer and len(model.buffers[tensor.buffer].data) % 4 == 0:
                words = model.buffers[tensor.buffer].data.copy().view(np.int32)
                words[random.integers(len(words))] = pick(_TELLING_NUMBERS)
                model.buffers[tensor.buffer].data = words.view(np.uint8)
            case 6:
                operator.builtinOptions, operator.builtinOptionsType = None, 0
    return lite_support.packed(model, data[4:8])


@cache
def _parsed_originals():
    return [lite_support.parsed(data) for data in originals()]


def outcome(data):
    """A model counts as opened once it has been rewritten, explained, saved and opened again."""
    with warnings.catch_warnings(action="error"), tempfile.TemporaryDirectory() as folder:
        try:
            ex = explorer.load(data, ["simplify", "resolve_batch_matmul"])
        except ModelError:
            return "refused"
        assert all(verdict.status == "declined" for verdict in ex.run().declined())
        explorer.load(ex.save(Path(folder) / "model"))
    return "opened"
