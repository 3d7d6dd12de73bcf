"""Seeded random TFLite graphs, dense with the patterns that passes look for and with near misses."""

import copy
import math

import numpy as np

from tests import lite_support
from tests.lite_support import Net, schema

ACTIVATIONS = ("RELU", "RELU6", "RELU_N1_TO_1")


class RandomNet:
    """LiteRT works out the shapes as the graph grows. In the end, a length or the rank may be left open."""

    def __init__(self, seed):
        self.net = Net(seed)
        self.random = self.net.random
        self.dtype = self.pick(np.float32, np.float32, np.float32, np.float16)
        self.values = [self.first_input()]
        self.input_shapes = [self.shape(0)]

    def first_input(self):
        return self.net.input(2, self.pick(4, 5, 6), self.pick(4, 7), self.pick(1, 3, 4))

    def has_float16(self):
        return any(tensor.type == schema.TensorType.FLOAT16 for tensor in self.net.graph.tensors)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, value):
        return tuple(int(n) for n in self.net.graph.tensors[value].shape)

    def act(self):
        return self.pick(None, None, None, self.pick(*ACTIVATIONS))

    def makers(self):
        makers = [self.arithmetic] * 5 + [self.layer] * 4 + [self.unary, self.transpose, self.reshape] * 2
        return [*makers, self.pad, self.pool, self.join, self.round_trip, self.hard_swish, self.mean, self.slice]

    def build(self):
        for _ in range(self.random.integers(3, 12)):
            x = self.values[-1] if self.random.random() < 0.85 else self.pick(*self.values)
            if 0 < math.prod(self.shape(x)) < 3000 and (y := self.attempt(self.pick(*self.makers()), x)) is not None:
                self.values.append(self.settled(y))
        extra = [self.pick(*self.values[1:])] if len(self.values) > 2 and self.random.random() < 0.2 else []
        self.net.bytes(*dict.fromkeys([self.values[-1], *extra]))
        self.leave_open()
        return lite_support.packed(self.net.model)

    def attempt(self, maker, x):
        return maker(x)

    def leave_open(self):
        self.pick(*[lambda: None] * 5, *[self.open_a_length] * 3, self.open_the_rank)()

    def open_a_length(self):
        shape = self.shape(0)
        axis = self.pick(0, 0, 1, 2) % len(shape)
        self.net.graph.tensors[0].shapeSignature = [*shape[:axis], -1, *shape[axis + 1 :]]
        self.input_shapes += [(*shape[:axis], length, *shape[axis + 1 :]) for length in (shape[axis] + 1, 1)]

    def open_the_rank(self):
        """As the converter writes it: only the constants have a rank."""
        shape = self.shape(0)
        self.net.weight()
        for tensor in self.net.graph.tensors:
            tensor.hasRank, tensor.shape = bool(tensor.buffer), tensor.shape if tensor.buffer else []
        self.input_shapes += [(), shape[1:], (1, *shape), (2, *shape), (*shape[:-1], 1)]

    def op(self, name, *inputs, **options):
        return self.settled(self.net.op(name, *inputs, **options))

    def twin(self, x):
        """The op that gave `x`, once more."""
        graph = self.net.graph
        op = copy.copy(next((op for op in graph.operators if x in op.outputs), None))
        if op is None:
            return None
        op.outputs = graph.outputs = [len(graph.tensors)]
        graph.tensors.append(copy.copy(graph.tensors[x]))
        graph.operators.append(op)
        return op.outputs[0]

    def fork(self, x):
        """`x` or its twin is changed behind some reshapes, and then meets `x` again."""
        y = self.pick(lambda x: x, self.twin, self.twin)(x) or x
        for maker in [self.reshape] * self.pick(0, 1, 1, 2) + [self.pick(self.arithmetic, self.unary)]:
            y = self.settled(maker(y))
        if self.shape(y) != self.shape(x):
            y = self.op("RESHAPE", y, self.net.ints(self.shape(x)))
        name = self.pick("SUB", "SUB", "MUL", "MAXIMUM")
        return self.op(name, y, x, **self.options(name, x))

    def options(self, name, x):
        return {} if name in ("MAXIMUM", "MINIMUM") else {"act": self.act()}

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
        return self.op("TRANSPOSE", x, self.net.ints(self.random.permutation(len(self.shape(x)))))

    def round_trip(self, x):
        order = self.random.permutation(len(self.shape(x)))
        y = self.op("TRANSPOSE", x, self.net.ints(order))
        for _ in range(self.random.integers(3)):
            y = self.settled(self.pick(self.arithmetic, self.unary)(y))
        return self.op("TRANSPOSE", y, self.net.ints(np.argsort(order)))

    def reshape(self, x):
        net, shape = self.net, self.shape(x)
        match self.random.integers(5):
            case 0 if len(shape) < 4:
                return self.op("EXPAND_DIMS", x, net.ints(self.pick(1, -1)))
            case 1 if 1 in shape[1:]:
                return self.op("SQUEEZE", x, squeezeDims=[shape.index(1, 1)])
            case 2:
                return self.op("RESHAPE", x, newShape=[shape[0], math.prod(shape[1:])])
        lifted = (shape[0] if len(shape) > 1 else 1, 1, -1, shape[-1])
        return self.op("RESHAPE", x, net.ints(self.pick(shape, (-1,), (-1, shape[-1]), lifted)))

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


class TypedNet(RandomNet):
    """Every element type, among casts, reshapes and plain arithmetic. What LiteRT has no kernel for is taken back."""

    TYPES = "float32 float32 float16 float64 int8 int16 int32 int32 int64 uint8 uint16 uint32 bool".split()  # noqa: SIM905

    def first_input(self):
        dtype = np.dtype(self.pick(*self.TYPES))
        is_quantized = dtype.name in ("int8", "uint8", "int16") and self.pick(True, True, False)
        shape = self.pick((6,), (2, 6), (2, 1, 6), (2, 3, 1, 4), (1, 2, 3, 1, 2))
        return self.net.input(*shape, dtype=dtype, scale=0.05 if is_quantized else None)

    def makers(self):
        return [self.cast, self.arithmetic, self.reshape] * 3 + [
            *(self.unary, self.transpose, self.round_trip, self.join, self.pad, self.twin, self.fork, self.folded),
            *[lambda x: self.cast(self.cast(x))] * 2,
        ]

    def attempt(self, maker, x):
        graph = self.net.graph
        counts, outputs = (len(graph.tensors), len(graph.operators)), graph.outputs
        try:
            result = maker(x)
            data = self.net.bytes()
            lite_support.run(data, lite_support.seeded_inputs(data))
        except (RuntimeError, ValueError):
            del graph.tensors[counts[0] :], graph.operators[counts[1] :]
            graph.outputs = outputs
            return None
        return result

    def kind(self, value):
        tensor = self.net.graph.tensors[value]
        scale = tensor.quantization and tensor.quantization.scale[0]
        return {"dtype": lite_support.dtype_of(tensor), "scale": scale}

    def op(self, name, x, *others, **options):
        kind = self.kind(x)
        if name in ("ADD", "SUB", "MUL") and kind["dtype"].name in ("int8", "uint8", "int16") and not kind["scale"]:
            raise ValueError("Without a scale, some of these kernels end the process")
        return self.settled(self.net.op(name, x, *others, **kind, **options))

    def constant(self, like, lengths):
        kind = self.kind(like)
        numbers = self.pick(np.zeros(lengths), np.ones(lengths), *[self.random.integers(-9, 100, lengths)] * 2)
        index = self.net.tensor("c", lengths, **kind)
        self.net.graph.tensors[index].buffer = self.net.buffer(np.asarray(numbers).astype(kind["dtype"]).tobytes())
        return index

    def cast(self, x):
        source, target = self.kind(x)["dtype"], np.dtype(self.pick(*self.TYPES))
        if source.kind == "f" and target.kind in "iu":  # Out of range, the result is the compiler's choice.
            target = np.dtype(self.pick("float32", "float64", "float16", "bool"))
        codes = [getattr(schema.TensorType, each.name.upper()) for each in (source, target)]
        return self.settled(self.net.op("CAST", x, dtype=target, inDataType=codes[0], outDataType=codes[1]))

    def arithmetic(self, x):
        name = self.pick("ADD", "ADD", "SUB", "MUL", "MUL", "MAXIMUM", "MINIMUM")
        operands = [x, self.constant(x, self.pick((), (1,), self.shape(x)[-1:]))][:: self.pick(1, 1, -1)]
        return self.op(name, *operands, **self.options(name, x))

    def options(self, name, x):
        is_int16_sum = self.kind(x)["dtype"] == np.int16 and name in ("ADD", "SUB")
        return super().options(name, x) | ({"potScaleInt16": False} if is_int16_sum else {})

    def unary(self, x):
        return self.op(self.pick("RELU", "RELU", "RELU6", "RELU_N1_TO_1", "NEG", "ABS", "LOGICAL_NOT"), x)

    def pad(self, x):
        return self.op("PAD", x, self.net.ints([[0, self.pick(0, 0, 1)] for _ in self.shape(x)]))

    def folded(self, x):
        constant = self.pick(self.arithmetic, self.unary, self.reshape)(self.constant(x, self.shape(x)[-1:]))
        return self.op("ADD", x, constant, **self.options("ADD", x))

    def join(self, x):
        alike = [each for each in self.values if (self.shape(each), self.kind(each)) == (self.shape(x), self.kind(x))]
        name = self.pick("CONCATENATION", "ADD", "SUB", "MUL")
        options = {"axis": -1} if name == "CONCATENATION" else self.options(name, x)
        return self.op(name, x, self.pick(*alike), **options)


class UnrankedNet(RandomNet):
    """Ops that take any rank, on an input that has none. Its constants may widen a small one."""

    def first_input(self):
        return self.net.input(*self.pick((1,), (3,), (2, 3), (2, 1, 3), (1, 2, 4, 3)))

    def makers(self):
        return [self.arithmetic] * 4 + [self.reshape] * 2 + [self.unary, self.layer, self.join, self.mean, self.twin]

    def leave_open(self):
        self.open_the_rank()


class SharingNet(RandomNet):
    """Reshapes and the ops that work in place, on tensors of one size that have few readers or many."""

    def makers(self):
        forks = [lambda x: self.fork(self.reshape(x)), lambda x: self.fork(self.settled(self.arithmetic(x)))]
        return [*forks, self.reshape, self.arithmetic, self.unary] * 2 + [self.twin, self.fork, self.hard_swish]
