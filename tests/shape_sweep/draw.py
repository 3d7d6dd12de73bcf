"""The seeded choices that the operands and attributes of one node are made from."""

import random

import numpy as np


class Draw(random.Random):
    def __init__(self, seed, opsets):
        super().__init__(seed)
        self.may_be_empty = self.random() < 0.35
        self.opset = self.choice(opsets)

    def pick(self, *options):
        return self.choice(options)

    def maybe(self, setting):
        return self.pick(None, setting)

    def flag(self):
        return self.pick(None, 0, 1)

    def length(self, most=5):
        return 0 if self.may_be_empty and self.random() < 0.3 else self.pick(1, self.randint(1, most), most - 1)

    def lengths(self, count, most=5):
        return [self.length(most) for _ in range(count)]

    def shape(self, least=0, most=4):
        return self.lengths(self.randint(least, most))

    def numbers(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def axis(self, rank):
        return self.randrange(-rank, rank) if rank else 0

    def axes(self, rank, least=0):
        chosen = self.sample(range(rank), self.randint(min(least, rank), rank))
        return [axis - self.pick(0, 0, rank) for axis in chosen]

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return [self.pick(1, length, length) for length in shape[self.pick(0, self.randint(0, len(shape))) :]]

    def array(self, shape, dtype="float32"):
        numbers = np.random.default_rng(self.getrandbits(32)).integers(1, 4, shape)
        return np.asarray(numbers % 2 if dtype == "bool" else numbers).astype(dtype)

    def data(self, least=0, most=4):
        """Floats, or a few integers such as a graph computes shapes with."""
        if self.random() < 0.25:
            return self.array(self.shape(least, max(least, 2)), "int64")
        return self.array(self.shape(least, most))


def ints(numbers):
    return np.array(numbers, np.int64)


def floats(numbers):
    return np.array(numbers, np.float32)


def zeros(shape, dtype="int64"):
    return np.zeros(shape, dtype)


def node(*inputs, **named):
    """A named operand is an attribute or an input, as the opset has it, and is left out where it is neither."""
    return list(inputs), named


MAKERS = {}


def makes(op_types):
    def register(maker):
        MAKERS.update(dict.fromkeys(op_types.split(), maker))
        return maker

    return register
