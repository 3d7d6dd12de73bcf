"""Seeded graphs made of what passes look for, and of what trips them up."""

import math
from typing import NamedTuple

import numpy as np
import onnx

from explorer import Sketch

LENGTH = 3
"""Most axes have this length, so that a constant along the wrong one still broadcasts."""


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]


def random_graph(seed):
    """A model, and inputs for it."""
    return _Grower(seed).finished()


class _Grower:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick([7, 9, 10, 11, 12, 13, 14, 17, 18, 19, 20, 21])
        self.g = Sketch(f"random_{seed}", opset=self.opset, seed=seed)
        self.weights = {}
        self.values = []
        self.depth = 0

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def finished(self):
        shape = tuple(self.pick([LENGTH] * 4 + [1, 2, 6]) for _ in range(self.pick([2, 3, 4, 4, 4, 5])))
        declared = [f"n{axis}" if axis != 1 and self.chance(0.2) else length for axis, length in enumerate(shape)]
        x = Tensor(self.g.input(*declared), shape)
        last = self.grown(x, self.random.integers(2, 10))
        outputs = {each.name: each for each in (*(v for v in self.values if self.chance(0.06)), last)}
        for each in outputs.values():
            self.g.declare(each.name, *[None] * len(each.shape))
        model = self.g.model(*outputs)
        del model.graph.value_info[:]
        if self.chance(0.2):
            _store_in_nodes(model)
        return model, {x.name: self.random.normal(0, 1.5, shape).astype(np.float32)}

    def grown(self, x, count):
        moves = [self.arithmetic] * 6 + [self.layer] * 4 + [self.transpose, self.reshape] * 2
        moves += [self.norm, self.pool, self.pad, self.unary, self.spelled_out, self.join, self.no_op, self.branch]
        for _ in range(count):
            self.values.append(x)
            source = self.pick(self.values) if self.chance(0.12) else x
            x = self.pick(moves)(source) or self.arithmetic(source)
        return x

    def weight(self, *shape, between=None):
        if (shape, between) not in self.weights or self.chance(0.7):
            self.weights[shape, between] = self.g.weight(*shape, between=between)
        return self.weights[shape, between]

    def listing(self, op_type, x, first_opset, **operands):
        """An op whose lists were attributes until `first_opset`."""
        if self.opset < first_opset:
            return self.g.op(op_type, x, **operands)
        return self.g.op(op_type, x, *operands.values())

    def arithmetic(self, x):
        rank = len(x.shape)
        along = lambda axis: (x.shape[axis], *[1] * (rank - 1 - axis))  # noqa: E731
        shapes = [(), (), (1,), (1,) * rank, along(1), along(1), (1, *along(1)), along(self.random.integers(rank))]
        shapes += [x.shape[-2:], tuple(2 if length == 1 else 1 for length in x.shape)] + [(1,) * (rank + 1)] * (
            rank < 5
        )
        shape, kind = self.pick(shapes), self.pick(["Mul", "Mul", "Add", "Add", "Div", "Sub"])
        neutral = float(kind in ("Mul", "Div"))
        constant = self.weight(*shape, between=self.pick([(0.5, 2)] * 4 + [(-2, -0.5)] * 2 + [(neutral, neutral)]))
        if self.chance(0.15):
            constant = self.g.Mul(constant, self.weight(between=(0.5, 2)))
        operands = (constant, x.name) if kind != "Div" and self.chance(0.3) else (x.name, constant)
        return Tensor(self.g.op(kind, *operands), np.broadcast_shapes(x.shape, shape))

    def layer(self, x):
        if len(x.shape) < 3 or self.chance(0.2):
            return self.dense(x)
        batch, channels, *sizes = x.shape
        groups = self.pick([1, 1, channels])
        outputs = groups * self.pick([1, 2] if groups > 1 else [LENGTH, LENGTH, 1, 2])
        kernel = [self.pick([1, min(size, 2), min(size, 3)]) for size in sizes]
        bias = [self.weight(outputs)] if self.chance(0.6) else []
        if self.chance(0.2):
            y = self.g.ConvTranspose(x.name, self.weight(channels, outputs // groups, *kernel), *bias, group=groups)
            return Tensor(y, (batch, outputs, *(size + k - 1 for size, k in zip(sizes, kernel, strict=True))))
        pads = [self.pick([0, k // 2]) for k in kernel * 2]
        lengths = [size + pads[i] + pads[i + len(sizes)] - kernel[i] + 1 for i, size in enumerate(sizes)]
        padding, lengths = ({"auto_pad": "SAME_UPPER"}, sizes) if self.chance(0.15) else ({"pads": pads}, lengths)
        y = self.g.Conv(x.name, self.weight(outputs, channels // groups, *kernel), *bias, group=groups, **padding)
        return Tensor(y, (batch, outputs, *lengths))

    def dense(self, x):
        outputs = self.pick([LENGTH, LENGTH, 1, 2])
        if len(x.shape) != 2 or self.chance(0.4):
            if self.chance(0.15):
                weight = self.weight(outputs, x.shape[-2])
                return Tensor(self.g.MatMul(weight, x.name), (*x.shape[:-2], outputs, x.shape[-1]))
            return Tensor(self.g.MatMul(x.name, self.weight(x.shape[-1], outputs)), (*x.shape[:-1], outputs))
        flip_a, flip_b = self.pick([0, 1]), self.pick([0, 1])
        rows, inner = x.shape[:: -1 if flip_a else 1]
        weight = self.weight(*(inner, outputs)[:: -1 if flip_b else 1])
        bias = self.weight(*self.pick([(outputs,), (), (1,), (1, outputs), (rows, 1), (rows, outputs)]))
        operands = [x.name, weight] + [bias] * (self.opset < 11 or self.chance(0.7))
        gains = {"alpha": self.pick([1.0, 0.5]), "beta": self.pick([1.0, 2.0, 0.0])}
        return Tensor(self.g.Gemm(*operands, transA=flip_a, transB=flip_b, **gains), (rows, outputs))

    def norm(self, x):
        if self.opset >= 17 and self.chance(0.4):
            operands = [self.weight(x.shape[-1]) for _ in range(self.pick([1, 2]))]
            return x._replace(name=self.g.LayerNormalization(x.name, *operands, epsilon=0.1))
        gamma, beta, mean = (self.weight(x.shape[1]) for _ in range(3))
        return x._replace(
            name=self.g.BatchNormalization(x.name, gamma, beta, mean, self.weight(x.shape[1], between=(0.5, 2)))
        )

    def pool(self, x):
        if len(x.shape) < 3:
            return None
        sizes = x.shape[2:]
        kernel, strides = [self.pick([1, min(s, 2), min(s, 3)]) for s in sizes], [self.pick([1, 1, 2]) for _ in sizes]
        pads = [self.pick([0, k // 2]) for k in kernel * 2]
        lengths = [(s + pads[i] + pads[i + len(sizes)] - kernel[i]) // strides[i] + 1 for i, s in enumerate(sizes)]
        kind, options = self.pick([("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})])
        y = self.g.op(kind, x.name, kernel_shape=kernel, strides=strides, pads=pads, **options)
        return Tensor(y, (*x.shape[:2], *lengths))

    def pad(self, x):
        rank = len(x.shape)
        pads = [self.pick([0, 1]) if axis > 1 or self.chance(0.1) else 0 for axis in list(range(rank)) * 2]
        y = self.listing("Pad", x.name, 11, pads=pads, value=self.pick([0.0, 0.0, 0.0, 1.0]))
        padded = Tensor(y, tuple(length + pads[i] + pads[i + rank] for i, length in enumerate(x.shape)))
        return self.pick([self.pool, self.layer])(padded) or padded

    def transpose(self, x, *, may_return=True):
        order = self.random.permutation(len(x.shape)).tolist()
        y = Tensor(self.g.Transpose(x.name, perm=order), tuple(x.shape[axis] for axis in order))
        if not may_return or self.chance(0.5):
            return y
        for _ in range(self.pick([0, 1, 2])):
            self.values.append(y)
            y = self.pick([self.arithmetic, self.unary, self.join])(y)
        if len(y.shape) != len(order):
            return self.transpose(y, may_return=False)
        back = np.argsort(order).tolist()
        return Tensor(self.g.Transpose(y.name, perm=back), tuple(y.shape[axis] for axis in back))

    def reshape(self, x):
        g, rank, axis = self.g, len(x.shape), int(self.random.integers(len(x.shape)))
        match self.pick(["flatten", "unsqueeze", "squeeze", "constant", "computed"]):
            case "unsqueeze" if rank < 5:
                return Tensor(self.listing("Unsqueeze", x.name, 13, axes=[axis]), (*x.shape[:axis], 1, *x.shape[axis:]))
            case "squeeze" if rank > 2 and 1 in x.shape:
                axis = x.shape.index(1)
                return Tensor(self.listing("Squeeze", x.name, 13, axes=[axis]), x.shape[:axis] + x.shape[axis + 1 :])
            case "constant":
                target = self.pick([[0, -1], [-1, x.shape[-1]], list(x.shape[::-1]), [0, 1, -1]])
                shape = [x.shape[i] if length == 0 else length for i, length in enumerate(target)]
                return Tensor(g.Reshape(x.name, target), np.empty(x.shape).reshape(shape).shape)
            case "computed":
                order = self.random.permutation(rank).tolist()[: self.pick([1, rank - 1])]
                lengths = [g.Gather(g.Shape(x.name), [each]) for each in order]
                kept = [x.shape[each] for each in order]
                y = g.Reshape(x.name, g.Concat(*lengths, [-1], axis=0))
                return Tensor(y, (*kept, math.prod(x.shape) // math.prod(kept)))
        return Tensor(g.Flatten(x.name, axis=axis), (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))

    def clip(self, name, low, high):
        return self.listing("Clip", name, 11, min=low, max=high)

    def unary(self, x):
        kind = self.pick(["Relu", "Relu", "Tanh", "Neg", "Clip"] + ["HardSwish"] * 2 * (self.opset >= 14))
        if kind == "Clip":
            return x._replace(name=self.clip(x.name, self.pick([0.0, -1.0]), self.pick([1.0, 6.0])))
        return x._replace(name=self.g.op(kind, x.name))

    def spelled_out(self, x):
        g, name = self.g, x.name

        def nearly(number):
            return number * 1.02 if self.chance(0.1) else number

        match self.pick(["ramp", "swish", "gate", "gelu", "layer_norm"]):
            case "ramp":
                y = g.Mul(self.clip(g.Add(name, nearly(3.0)), 0.0, nearly(6.0)), nearly(1 / 6))
            case "swish":
                y = g.Div(g.Mul(name, self.clip(g.Add(nearly(3.0), name), 0.0, nearly(6.0))), nearly(6.0))
            case "gelu" if self.opset >= 9:
                y = g.Mul(g.Mul(name, nearly(0.5)), g.Add(g.Erf(g.Div(name, nearly(2**0.5))), nearly(1.0)))
            case "layer_norm":
                last = len(x.shape) - 1
                axes = [self.pick([[last]] * 4 + [[1], [last - 1, last]])] * 2 if self.chance(0.9) else [[last], [0]]
                centred = g.Sub(name, self.listing("ReduceMean", name, 18, axes=axes[0]))
                variance = self.listing("ReduceMean", g.Pow(centred, 2.0), 18, axes=axes[1])
                y = g.Div(centred, g.Sqrt(g.Add(variance, 0.1)))
            case _:
                y = g.Mul(g.HardSigmoid(name, alpha=self.pick([1 / 6, 0.2])), name)
        return x._replace(name=y)

    def join(self, x):
        other = self.pick([each for each in self.values if each.shape == x.shape] or [x])
        if self.chance(0.3):
            return x._replace(name=self.g.Add(self.g.Tanh(x.name), self.g.Tanh(other.name)))
        return x._replace(name=self.g.op(self.pick(["Add", "Sub"]), x.name, other.name))

    def no_op(self, x):
        g = self.g
        match self.pick(["Identity", "Dropout", "Cast", "Concat", "Expand", "Slice"]):
            case "Cast":
                y = g.Cast(g.Cast(x.name, to=self.pick([onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE])), to=1)
                y = g.Neg(y)  # onnxruntime drops such a Cast, and fails if a subgraph reads its result.
            case "Concat":
                y = g.Concat(x.name, axis=0)
            case "Expand" if self.opset >= 8:
                y = g.Expand(x.name, g.Shape(x.name))
            case "Slice" if self.opset >= 10:
                start, end, step = self.pick([(0, 2**40, 1), (-1, -(2**40), -1)])
                y = g.Slice(x.name, [start], [end], [1], [step])
            case kind:
                y = g.op("Dropout" if kind == "Dropout" else "Identity", x.name)
        return x._replace(name=y)

    def branch(self, x):
        """An If or a Loop whose body grows from `x`, and adds its mean to `x`."""
        if self.depth > 1 or self.opset < 11:
            return None
        g, outer = self.g, list(self.values)

        def body(start=x.name):
            self.depth += 1
            inner = self.grown(x._replace(name=start), 3)
            self.depth, self.values = self.depth - 1, list(outer)
            return g.Add(start, g.ReduceMean(g.Tanh(inner.name), keepdims=0))

        def scoped(build, *inputs):
            weights = dict(self.weights)
            graph = g.body(build, *inputs)
            self.weights = weights
            return graph

        if self.chance(0.3):
            types = ("int64", ()), ("bool", ()), ("float32", [None] * len(x.shape))
            turn = scoped(lambda _, going, carried: (g.Identity(going), body(carried)), *types)
            return x._replace(name=g.Loop(2, True, x.name, body=turn))
        is_positive = g.Greater(g.ReduceMax(x.name, keepdims=0), 0.123)
        condition = self.pick([g.constant(True), g.constant(False), is_positive])
        return x._replace(name=g.If(condition, then_branch=scoped(body), else_branch=scoped(body)))


def _store_in_nodes(model):
    floats = [each for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT]
    for tensor in floats:
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [tensor.name], value=tensor))
        model.graph.initializer.remove(tensor)
