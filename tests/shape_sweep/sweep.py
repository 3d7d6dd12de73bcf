"""One node in a model that hides some of its lengths, and whether what is inferred for it comes true."""

import math
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper

from explorer import formats
from explorer.ops import dialect_of
from explorer.ops.propagation import infer_all
from tests.shape_sweep import layer_ops, tensor_ops  # noqa: F401  (They fill MAKERS.)
from tests.shape_sweep.draw import MAKERS, Draw, ints
from tests.support import run

OLDEST_OPSET, NEWEST_OPSET = 7, 26


@cache
def opsets(op_type):
    """Each opset at which the op changed."""
    schemas = onnx.defs.get_all_schemas_with_history()
    versions = {max(s.since_version, OLDEST_OPSET) for s in schemas if s.name == op_type and not s.domain}
    return sorted(version for version in versions if version <= NEWEST_OPSET) or [max(versions)]


class Trial:
    def __init__(self, op_type, seed):
        self.r = Draw(f"{op_type} {seed}", opsets(op_type))
        self.graph, self.feeds = onnx.GraphProto(name="trial"), {}
        self.openness = self.r.pick(0, 0.5, 1)
        self._add_node(onnx.defs.get_schema(op_type, self.r.opset), *MAKERS[op_type](self.r))

    @property
    def model(self):
        return helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", self.r.opset)], ir_version=10)

    def _add_node(self, schema, inputs, named):
        for slot, formal in enumerate(schema.inputs):
            if slot >= len(inputs):
                setting = named.get(formal.name)
                dtype = "float32" if isinstance(setting, float) else "int64"
                inputs.append(setting if setting is None or hasattr(setting, "dtype") else np.array(setting, dtype))
        while inputs and inputs[-1] is None:
            inputs.pop()
        self.operands = inputs
        names = ["" if each is None else self._operand(np.array(each, order="C")) for each in inputs]
        count = named.get("outputs") or self.r.randint(schema.min_output, schema.max_output)
        node = self.graph.node.add(op_type=schema.name, input=names, output=[f"y{slot}" for slot in range(count)])
        for name, formal in schema.attributes.items():
            if (setting := named.get(name)) is not None:
                setting = setting.tolist() if isinstance(setting, np.ndarray) else setting
                node.attribute.append(helper.make_attribute(name, setting, attr_type=int(formal.type)))
        is_sequence = "Sequence" in schema.name and schema.name != "ReverseSequence"
        results = [self._read_sequence("y0")] if is_sequence else node.output
        self.graph.output.extend(onnx.ValueInfoProto(name=name) for name in results)

    def _read_sequence(self, name):
        position = self._constant(ints(self.r.pick(0, -1)))
        change = self.r.pick(None, None, "SequenceInsert", "SequenceErase")
        if change == "SequenceInsert":
            name = self._op(change, name, self._input(self.r.array(self.r.shape(1), self.operands[0].dtype)))
        elif change:
            name = self._op(change, name)
        reader = self.r.pick("SequenceAt", "SequenceAt", "SequenceAt", "ConcatFromSequence", "SequenceLength")
        if reader == "ConcatFromSequence":
            return self._op(reader, name, axis=self.r.pick(0, -1), new_axis=self.r.pick(0, 1))
        return self._op(reader, name, *[position] * (reader == "SequenceAt"))

    def _operand(self, array):
        """A constant, an input, or integers that the graph puts together as exporters do."""
        if array.dtype == np.int64 and array.ndim <= 1 and array.size and self.r.random() < 0.4:
            joined = self._op("Concat", *map(self._element, array.ravel().tolist()), axis=0)
            return joined if array.ndim else self._op("Gather", joined, self._constant(ints(0)))
        is_setting = array.ndim <= 1 and bool(self.feeds)
        return self._constant(array) if self.r.random() < (0.7 if is_setting else 0.1) else self._input(array)

    def _element(self, number):
        places = [(name, axis) for name, x in self.feeds.items() for axis in range(x.ndim) if x.shape[axis] == number]
        way = self.r.random()
        if way < 0.55 and places:
            return self._length(*self.r.pick(places[0], self.r.choice(places)))
        first = next(iter(self.feeds), None)
        shape = self.feeds[first].shape if first else ()
        for axis in range(len(shape) - 1):
            if way < 0.7 and math.prod(shape[axis : axis + 2]) == number:
                return self._op("Mul", self._length(first, axis), self._length(first, axis + 1))
        if way < 0.7 and 0 <= number < 100:
            return self._length(self._input(np.zeros(number, np.float32)), 0)
        return self._input(ints([number]), 0) if way > 0.9 else self._constant(ints([number]))

    def _length(self, name, axis):
        return self._op("Gather", self._op("Shape", name), self._constant(ints([axis])))

    def _op(self, op_type, *inputs, **attributes):
        name = f"v{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def _constant(self, array):
        name = f"c{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _input(self, array, openness=None):
        name, openness = f"x{len(self.feeds)}", self.openness if openness is None else openness
        shape = [None if self.r.random() < openness else length for length in array.shape]
        has_rank = self.r.random() >= openness / 6
        code = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, code, shape if has_rank else None))
        self.feeds[name] = array
        return name

    def __str__(self):
        shapes = {name: x.tolist() if x.dtype == np.int64 and x.size < 9 else x.shape for name, x in self.feeds.items()}
        return f"{onnx.printer.to_text(self.model)}\nfed {shapes}"


def inferred(model):
    graph = formats.read(model)
    infer_all(dialect_of(graph))
    return graph.scopes[0]


def false_beliefs(model, feeds):
    """What is inferred for the outputs and does not come true. None if the runtime refuses the model or the feeds."""
    try:
        results = run(model, feeds)
    except Exception:  # Its errors share no base class.
        return None
    graph = inferred(model)
    lengths, wrong = {}, []

    def agree(believed, actual):
        return all(
            dim is None or (lengths.setdefault(dim, number) if isinstance(dim, str) else dim) == number
            for dim, number in zip(believed, actual, strict=True)
        )

    values = [*graph.inputs, *graph.outputs]
    for value, array in zip(values, [*(feeds[value.name] for value in graph.inputs), *results], strict=True):
        dtype, shape, contents = value.type[:3]
        holds = (dtype is None or dtype == array.dtype) and (shape is None or len(shape) == array.ndim)
        if not (holds and (not shape or agree(shape, array.shape)) and (not contents or agree(contents, array.flat))):
            wrong.append(f"{value.name} is {array.dtype}{list(array.shape)}, not {value.type[:3]}")
    return wrong
