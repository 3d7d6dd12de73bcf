"""A graph that grows move by move. onnxruntime runs each move on every feed, and one that fails is taken back.

So a move needs no shape rules and no table of types: it reads lengths off the results, and may simply try.
"""

import itertools
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.random_graphs.runtime import TENSORFLOW, Refused, graphs_in, runner

LOCAL = "local"


class Unfit(Exception):
    """A move does not suit the tensor that it was given."""


def require(condition):
    if not condition:
        raise Unfit


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Tensor:
    """A value, with its numbers on each feed."""

    def __init__(self, grower, name, *, node=None, arrays=None, is_constant=False):
        self.grower, self.name, self.node, self.known, self.is_constant = grower, name, node, arrays, is_constant

    @property
    def arrays(self):
        if self.known is None:
            self.known = self.grower.evaluated(self)
        return self.known

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    @cached_property
    def has_one_rank(self):
        return len({array.ndim for array in self.arrays}) == 1

    @cached_property
    def shape(self):
        """None for a length that differs between feeds. Where the rank differs too, the last axes that all have."""
        lengths = zip(*(array.shape[::-1] for array in self.arrays), strict=False)
        return tuple(each[0] if len(set(each)) == 1 else None for each in lengths)[::-1]

    @property
    def rank(self):
        return len(self.shape)

    def length(self, axis):
        require(-self.rank <= axis < self.rank and self.shape[axis])
        return self.shape[axis]

    def info(self, shape=None):
        return helper.make_tensor_value_info(self.name, type_code(self.dtype), shape)


class Grower:
    """Every ONNX op is a method. A tame grower keeps to float32, ordinary magnitudes and known ranks."""

    def __init__(self, random, opset, feed_count, moves, *, is_tame, is_lowering):
        self.random, self.opset, self.feed_count, self.moves = random, opset, feed_count, moves
        self.is_tame, self.is_lowering = is_tame, is_lowering
        self.nodes, self.inputs, self.initializers, self.declared, self.visible = [], [], [], [], []
        self.functions = {}
        self.tensors, self.exact, self.depth = {}, set(), 0
        self._serial = itertools.count()
        self._constant_nodes = self.pick([0, 0, 0, 0.5, 1]) if opset >= 9 else 0

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def axis(self, x):
        """Counted from the end at times, where the opset has that."""
        require(x.rank)
        return int(self.random.integers(x.rank)) - x.rank * (self.opset >= 11 and self.chance(0.4))

    def _tensor(self, stem, **fields):
        tensor = Tensor(self, f"{stem}{next(self._serial)}", **fields)
        self.tensors[tensor.name] = tensor
        return tensor

    def input(self, arrays, shape):
        tensor = self._tensor("x", arrays=[np.asarray(array) for array in arrays])
        self.inputs.append(tensor.info(shape))
        return tensor

    def constant(self, value, dtype=None):
        with np.errstate(all="ignore"):
            array = np.asarray(value) if dtype is None else np.asarray(value).astype(dtype)
        require(array.dtype.kind != "f" or np.array_equal(np.isfinite(array), np.isfinite(value)))
        tensor = self._tensor("c", arrays=[array] * self.feed_count, is_constant=True)
        if self.chance(self._constant_nodes):
            self.nodes.append(helper.make_node("Constant", [], [tensor.name], value=numpy_helper.from_array(array)))
        else:
            self.initializers.append(numpy_helper.from_array(array, tensor.name))
        return tensor

    def integers(self, values):
        return self.constant(values, np.int64)

    def weight(self, like, *shape, between=None):
        """Now and then one that another op reads too."""
        if between is None and self.chance(0.15):
            for stored in self.initializers:
                other = self.tensors[stored.name]
                if (other.name[0], other.dtype, other.shape) == ("c", like.dtype, shape) and len(shape) > 1:
                    return other
        numbers = self.random.uniform(*between, shape) if between else self.random.normal(0, 0.5, shape)
        return self.constant(numbers if like.is_float else np.ceil(np.abs(numbers) * 3), like.dtype)

    def op(self, op_type, *operands, outputs=1, domain=None, **attributes):
        """A list among the operands is int64, and a number has the type of the first tensor."""

        def name_of(operand):
            if operand is None or isinstance(operand, Tensor):
                return operand.name if operand else ""
            if isinstance(operand, list):
                return self.integers(operand).name
            return self.constant(operand, next(each for each in operands if isinstance(each, Tensor)).dtype).name

        names = [name_of(operand) for operand in operands]
        results = [self._tensor(op_type.lower()) for _ in range(outputs)]
        node = helper.make_node(op_type, names, [each.name for each in results], domain=domain, **attributes)
        if self.chance(0.5):
            node.name = f"n{len(self.nodes)}"  # Bodies count from 0 again, as they do in exports.
        for each in results:
            each.node = node
        self.nodes.append(node)
        return results[0] if outputs == 1 else results

    def listing(self, op_type, x, first_opset, attributes=None, **operands):
        """An op whose operands were attributes until `first_opset`."""
        if self.opset < first_opset:
            return self.op(op_type, x, **operands, **attributes or {})
        return self.op(op_type, x, *operands.values(), **attributes or {})

    def cast(self, x, dtype):
        return self.op("Cast", x, to=type_code(dtype))

    def __getattr__(self, op_type):
        if not op_type[0].isupper():
            raise AttributeError(op_type)
        return partial(self.op, op_type)

    def grown(self, x, count, moves=None):
        for _ in range(count):
            self.visible.append(x)
            source = self.pick(self.visible) if self.chance(0.1) else x
            x = next(filter(None, (self._tried(self.pick(moves or self.moves), source) for _ in range(6))), x)
        return x

    def _tried(self, move, x):
        lists = self.nodes, self.inputs, self.initializers, self.declared, self.visible
        counts = [len(each) for each in lists]
        try:
            y = move(self, x)
            require(0 < y.arrays[0].size <= 2000 and y.rank <= 5 and all(np.isfinite(a).all() for a in y.arrays))
            require(not self.is_tame or (y.dtype == np.float32 and y.has_one_rank))
            return y
        except (Unfit, Refused):
            for each, count in zip(lists, counts, strict=True):
                del each[count:]
            return None

    @contextmanager
    def scope(self):
        outer = self.nodes, self.visible
        self.nodes, self.visible, self.depth = [], list(self.visible), self.depth + 1
        try:
            yield
        finally:
            (self.nodes, self.visible), self.depth = outer, self.depth - 1

    def body(self, build, *starts):
        """A subgraph. Its inputs are given as a tensor and a shape each, and it is tried on those tensors."""
        with self.scope():
            inputs = [self._tensor("carried", arrays=start.arrays) for start, _ in starts]
            outputs = [each.info() for each in build(*inputs)]
            infos = [each.info(shape) for each, (_, shape) in zip(inputs, starts, strict=True)]
            return helper.make_graph(self.nodes, f"body{next(self._serial)}", infos, outputs)

    def call(self, nodes, result):
        """Make a function of these nodes, and call it with all that they read."""
        made = {name for node in nodes for name in node.output}
        read = list(dict.fromkeys(name for node in nodes for name in _names_read(node) if name not in made))
        name = f"F{next(self._serial)}"
        imports = [helper.make_opsetid("", self.opset), helper.make_opsetid(LOCAL, 1)]
        require(not any(node.domain == TENSORFLOW for node in _nested(nodes)))
        self.functions[name] = helper.make_function(LOCAL, name, read, [result.name], nodes, imports)
        return self.op(name, *(self.tensors[each] for each in read), domain=LOCAL)

    def model(self, graph):
        opsets = [helper.make_opsetid("", self.opset)]
        version = max(helper.find_min_ir_version_for(opsets), 4)
        nodes, functions = _nested(graph.node), {}
        for node in nodes:
            if node.domain == LOCAL and node.op_type not in functions:
                functions[node.op_type] = self.functions[node.op_type]
                nodes += _nested(functions[node.op_type].node)
        opsets += [helper.make_opsetid(domain, 1) for domain in sorted({node.domain for node in nodes} - {""})]
        version = max(version, 8) if functions else version
        return helper.make_model(graph, opset_imports=opsets, ir_version=version, functions=list(functions.values()))

    def evaluated(self, wanted):
        nodes, sources = {}, {}

        def visit(tensor):
            if tensor.known is not None:
                sources[tensor.name] = tensor
            elif id(tensor.node) not in nodes:
                for name in _names_read(tensor.node):
                    visit(self.tensors[name])
                nodes[id(tensor.node)] = tensor.node

        visit(wanted)
        fed = [each for each in sources.values() if not each.is_constant]
        stored = [numpy_helper.from_array(each.known[0], name) for name, each in sources.items() if each.is_constant]
        graph = helper.make_graph([], "move", [each.info() for each in fed], [], stored)
        graph.node.extend(nodes.values())
        graph.output.append(onnx.ValueInfoProto(name=wanted.name))
        for node in graph.node:
            node.name = ""
        run = runner(self.model(graph))
        return [run({each.name: each.known[feed] for each in fed})[0] for feed in range(self.feed_count)]


def _nested(nodes):
    bodies = [each.g for node in nodes for each in node.attribute if each.HasField("g")]
    return [*nodes, *(node for body in bodies for graph in graphs_in(body) for node in graph.node)]


def _names_read(node):
    inner = [graph for attribute in node.attribute if attribute.HasField("g") for graph in graphs_in(attribute.g)]
    nodes = [each for graph in inner for each in graph.node]
    local = {name for each in nodes for name in each.output} | {info.name for graph in inner for info in graph.input}
    return [name for each in (node, *nodes) for name in each.input if name and name not in local]
