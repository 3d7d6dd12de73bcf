"""Seeded random TFLite graphs, dense with the patterns that passes look for and with near misses."""

import math

import numpy as np

import explorer
from explorer.ops.onnx.runtime import RuntimeRefusal
from explorer.ops.tflite.runtime import Session
from tests import lite_support
from tests.lite_support import Net

ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")


class RandomNet:
    """LiteRT works out the shapes as the graph grows. In the end, one length of the input may be declared open."""

    def __init__(self, seed):
        self.net = Net(seed)
        self.random = self.net.random
        self.dtype = self.pick(np.float32, np.float32, np.float32, np.float16)
        self.values = [self.net.input(2, self.pick(4, 5, 6), self.pick(4, 7), self.pick(1, 3, 4))]

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, value):
        return tuple(int(n) for n in self.net.graph.tensors[value].shape)

    def act(self):
        return self.pick(None, None, None, self.pick(*ACTIVATIONS))

    def build(self):
        makers = [self.arithmetic] * 5 + [self.layer] * 4 + [self.unary, self.transpose, self.reshape] * 2
        makers += [self.pad, self.pool, self.join, self.round_trip, self.hard_swish, self.mean, self.slice]
        for _ in range(self.random.integers(3, 12)):
            x = self.values[-1] if self.random.random() < 0.85 else self.pick(*self.values)
            if 0 < math.prod(self.shape(x)) < 3000 and (y := self.pick(*makers)(x)) is not None:
                self.values.append(self.settled(y))
        extra = [self.pick(*self.values[1:])] if len(self.values) > 2 and self.random.random() < 0.2 else []
        self.net.bytes(*dict.fromkeys([self.values[-1], *extra]))
        if self.random.random() < 0.35:
            first, axis = self.net.graph.tensors[0], self.pick(0, 0, 1, 2)
            first.shapeSignature = [-1 if at == axis else length for at, length in enumerate(first.shape)]
        return self.net.bytes()

    def settled(self, value):
        self.net.bytes()
        return value

    def operand(self, shape):
        axis = self.random.integers(len(shape))
        along = tuple(n if at == axis else 1 for at, n in enumerate(shape))
        lengths = self.pick((), (1,), shape[-1:], shape[-1:], (1,) * (len(shape) - 1) + shape[-1:], along)
        match self.random.integers(10):
            case 0:
                return self.net.constant(np.full(lengths, self.pick(0.0, 1.0, 1.0)), self.dtype)
            case 1:
                parts = [self.net.weight(*each, dtype=self.dtype) for each in (lengths, ())]
                return self.net.op("MUL", *parts, act=self.act())
        return self.net.weight(*lengths, dtype=self.dtype)

    def arithmetic(self, x):
        name = self.pick("MUL", "MUL", "ADD", "ADD", "SUB", "DIV")
        if name == "DIV":
            return self.net.op(name, x, self.net.weight(*self.pick((), self.shape(x)[-1:])), act=self.act())
        return self.net.op(name, *[x, self.operand(self.shape(x))][:: self.pick(1, -1)], act=self.act())

    def layer(self, x):
        net, shape = self.net, self.shape(x)
        kind = self.pick("conv", "conv", "grouped", "depthwise", "transposed", "dense") if len(shape) == 4 else "dense"
        depth, outputs = shape[-1], self.pick(2, 4)
        if kind == "dense":
            row = self.pick(depth, math.prod(shape[1:]), math.prod(shape[-2:]))
            bias = self.pick(net.weight(outputs, dtype=self.dtype), -1)
            weight, keeps = net.weight(outputs, row, dtype=self.dtype), row == depth and self.pick(True, False)
            return net.op("FULLY_CONNECTED", x, weight, bias, keepNumDims=keeps, act=self.act(), version=5)
        if kind == "transposed":
            size = net.ints([shape[0], 2 * shape[1], 2 * shape[2], outputs])
            bias = self.pick([], [net.weight(outputs)])
            weight = net.weight(outputs, 3, 3, depth, dtype=self.dtype)
            return net.windowed("TRANSPOSE_CONV", size, weight, x, *bias, stride=2, act=self.act(), version=4)
        window = self.window(shape) | {"dtype": self.dtype}
        if window["padding"] == "SAME" and self.random.random() < 0.2:
            window |= {"dilationHFactor": 2}
        if kind == "depthwise":
            return net.depthwise(x, depth, depth * self.pick(1, 2), **window)
        return net.conv(x, depth // 2 if kind == "grouped" and depth % 2 == 0 else depth, outputs, **window)

    def window(self, shape):
        size, stride = min(self.pick(1, 2, 3, 3), *shape[1:3]), self.pick(1, 1, 2)
        return {"size": size, "stride": stride, "padding": self.pick("SAME", "VALID", "VALID"), "act": self.act()}

    def pool(self, x):
        if len(self.shape(x)) == 4:
            return self.net.pool(self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), x, **self.window(self.shape(x)))
        return None

    def pad(self, x):
        if len(self.shape(x)) == 4:
            padded = self.settled(self.net.pad(x, *self.pick((1, 1), (1, 1), (0, 1), (1, 0), (0, 0))))
            return self.pick(self.layer, self.layer, self.pool)(padded)
        return None

    def unary(self, x):
        return self.net.op(self.pick(*ACTIVATIONS, "RELU", "RELU_0_TO_1", "HARD_SWISH", "TANH", "NEG", "ABS"), x)

    def hard_swish(self, x):
        net, is_fused = self.net, self.pick(True, False)
        gate = net.op("ADD", x, net.constant(self.pick(3, 3, 2), self.dtype), act="RELU6" if is_fused else None)
        gate = net.op("MUL", gate if is_fused else net.op("RELU6", gate), net.constant(1 / 6, self.dtype))
        return net.op("MUL", x, gate, act=self.act())

    def transpose(self, x):
        return self.net.op("TRANSPOSE", x, self.net.ints(self.random.permutation(len(self.shape(x)))))

    def round_trip(self, x):
        order = self.random.permutation(len(self.shape(x)))
        y = self.settled(self.net.op("TRANSPOSE", x, self.net.ints(order)))
        for _ in range(self.random.integers(3)):
            y = self.settled(self.pick(self.arithmetic, self.unary)(y))
        return self.net.op("TRANSPOSE", y, self.net.ints(np.argsort(order)))

    def reshape(self, x):
        net, shape = self.net, self.shape(x)
        match self.random.integers(5):
            case 0 if len(shape) < 4:
                return net.op("EXPAND_DIMS", x, net.ints(self.pick(1, -1)))
            case 1 if 1 in shape[1:]:
                return net.op("SQUEEZE", x, squeezeDims=[shape.index(1, 1)])
            case 2:
                return net.op("RESHAPE", x, newShape=[shape[0], math.prod(shape[1:])])
        return net.op("RESHAPE", x, net.ints(self.pick(shape, (-1, shape[-1]), (shape[0], 1, -1, shape[-1]))))

    def mean(self, x):
        return self.net.op("MEAN", x, self.net.ints([-1]), keepDims=len(self.shape(x)) < 3 or self.pick(True, False))

    def slice(self, x):
        net, rank = self.net, len(self.shape(x))
        bounds = [net.ints([0] * (rank - 1) + [last]) for last in (0, self.pick(1, 99))]
        steps = net.ints([1] * (rank - 1) + [self.pick(1, 2)])
        return net.op("STRIDED_SLICE", x, *bounds, steps, endMask=2 ** (rank - 1) - 1)

    def join(self, x):
        other = self.pick(*(value for value in self.values if self.shape(value) == self.shape(x)))
        if self.pick(True, False):
            return self.net.op("CONCATENATION", x, other, axis=-1)
        return self.net.op(self.pick("ADD", "SUB", "MUL"), x, other, act=self.act())


def check(seed):
    """Both pipelines keep the numbers, and declare the shapes that LiteRT gives. Returns the passes that fired."""
    maker, fired = RandomNet(seed), set()
    data, first = maker.build(), maker.net.graph.tensors[0]
    lengths = [first.shape[first.shapeSignature.index(-1)] + more for more in (0, 1)] if first.shapeSignature else [0]
    for passes in ("simplify", "lower"):
        ex = explorer.load(data, passes).run()
        assert all(verdict.status == "declined" for verdict in ex.declined())
        result = lite_support.saved(ex)
        for length in lengths:
            inputs = lite_support.seeded_inputs(data, length)
            if length == lengths[0] or _takes(data, inputs):
                _assert_same_numbers(data, result, inputs, 30 if maker.dtype == np.float16 else 0.1)
        if not first.shapeSignature:
            _assert_true_shapes(result)
        fired |= {step.pass_name for step in ex.steps}
    return fired


def _takes(data, inputs):
    """Through the product's own process, since LiteRT can crash on a size that a model was not made for."""
    try:
        return bool(Session(data).run(inputs))
    except RuntimeRefusal:
        return False


def _assert_same_numbers(data, result, inputs, slack):
    """A clamp can leave a small result of large terms, so the room for rounding follows the sensitivity too."""
    expected, nudged = (lite_support.run(data, [x * np.float32(gain) for x in inputs]) for gain in (1, 1.001))
    for got, wanted, near in zip(lite_support.run(result, inputs), expected, nudged, strict=True):
        room = 1e-3 * max(np.abs(wanted).max(), 1) + np.abs(near - wanted).max()
        assert got.shape == wanted.shape
        assert np.abs(got - wanted).max() <= room * slack


def _assert_true_shapes(data):
    actual = {each["index"]: each["shape"].tolist() for each in lite_support.interpreter(data).get_tensor_details()}
    for index, tensor in enumerate(lite_support.parsed(data).subgraphs[0].tensors):
        assert tensor.shape.tolist() == actual[index], tensor.name
