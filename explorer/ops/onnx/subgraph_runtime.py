"""A subgraph, or a whole graph, as a model that onnxruntime takes."""

import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import helper
from onnx.external_data_helper import uses_external_data

from explorer.formats import write
from explorer.formats.onnx.lowered import FIRST_IR_WITH_FUNCTIONS
from explorer.formats.onnx.raw_data import joined
from explorer.formats.onnx.tensors import DTYPES, TYPE_CODES, type_message
from explorer.formats.onnx.writer import ModelWriter
from explorer.ir import CONSTANT, Graph, Node, Tensor, Value, in_order
from explorer.ir.types import ANY_LENGTH, Dim
from explorer.limits import MAX_MESSAGE_BYTES
from explorer.ops import families
from explorer.ops.onnx.abort_guards import guarded, may_need_guards
from explorer.ops.onnx.operands import adjoint_flags
from explorer.ops.onnx.runtime import OnnxSession
from explorer.ops.runtime import RuntimeRefusal, Stopwatch

Casts = Mapping[np.dtype, np.dtype]

_LARGEST_STORED_BYTES = 2**16
"""A larger weight is fed like an input, so that it is never copied and no model nears protobuf's 2 GiB."""
_IR_VERSION = 10
_FLOAT32 = np.dtype(np.float32)
_BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
_STAND_INS: Casts = {_BFLOAT16: _FLOAT32, np.dtype(np.float64): _FLOAT32}
"""For the types that often have no kernel."""
_SCRIPT = """\
def run_onnx(path, inputs):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"]).run(None, inputs)[0]
"""


class OnnxRuntime:
    title = "onnxruntime"
    suffix = "onnx"
    script = _SCRIPT
    seeds_random_ops = True
    has_stand_ins = False

    def __init__(self, part: Graph, outputs: Sequence[Value], noise: int, widened: Collection[np.dtype]) -> None:
        self._part = part
        self._outputs = outputs
        self._noise = noise
        self._session: OnnxSession | None = None
        self._weights: dict[str, np.ndarray] = {}
        self._casts: Casts = dict.fromkeys(widened, np.dtype(np.float64))

    def run(self, arrays: Mapping[str, Any]) -> list[Any]:
        try:
            return self._run(arrays)
        except RuntimeRefusal:
            dtypes = {value.dtype for value in self._part.values.values()}
            lacks_kernel = self._session is None and not dtypes.isdisjoint(_STAND_INS)
            if self._casts or not (lacks_kernel or _BFLOAT16 in dtypes):
                raise
        self._casts, self._session, self.has_stand_ins = _STAND_INS, None, True
        return self._run(arrays)

    def _run(self, arrays: Mapping[str, Any]) -> list[Any]:
        if self._casts:
            arrays = {name: _cast(array, self._casts) for name, array in arrays.items()}
        if self._session is None:
            writer = _Writer(self._part, _LARGEST_STORED_BYTES, self._noise, self._casts)
            self._session = OnnxSession(writer.serialized(arrays, self._outputs))
            self._weights = writer.weights
        fed = {_carrier(name, each): _carried(each) for name, each in arrays.items()}
        results = self._session.run({**fed, **self._weights})
        return [
            each.astype(value.dtype) if _is_narrow(value) else each
            for value, each in zip(self._outputs, results, strict=True)
        ]

    @staticmethod
    def load_as_saved(graph: Graph) -> Callable[[Mapping[str, Any]], list[Any]]:
        """It is the file, except that external weights are fed, BatchMatMul is defined and Resize is guarded."""
        writer = _Writer(graph, _LARGEST_STORED_BYTES, 0, {})
        if writer.needs_external_data or any(graph.by_kind[kind] for kind in families.CUSTOM_BATCH_MATMULS):
            session = OnnxSession(guarded(writer.whole()))
            return lambda feeds: session.run({**writer.weights, **feeds})
        saved = ModelWriter(graph)
        model = saved.hollow_model()
        return OnnxSession(joined(saved.encoded(guarded(model) if may_need_guards(graph) else model))).run

    @staticmethod
    def stopwatch(graph: Graph, feeds: Mapping[str, Any], *, is_optimized: bool) -> Stopwatch:
        """External weights go through a file, since the runtime neither folds nor packs those that are fed."""
        writer = ModelWriter(graph)
        if writer.needs_external_data:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                session = OnnxSession(
                    write(graph, Path(folder, "model.onnx")), is_optimized=is_optimized, is_timed=True
                )
        else:
            needs_definitions = any(graph.by_kind[kind] for kind in families.CUSTOM_BATCH_MATMULS)
            model = _Writer(graph, MAX_MESSAGE_BYTES, 0, {}).whole() if needs_definitions else writer.model()
            session = OnnxSession(model, is_optimized=is_optimized, is_timed=True)
        return partial(session.seconds_for, feeds)

    @staticmethod
    def standalone(part: Graph, inputs: Sequence[Value], arrays: Mapping[str, Any]) -> bytes:
        own = {value.name: arrays[value.name] for value in part.main.inputs}
        writer = _Writer(part, MAX_MESSAGE_BYTES, 0, {})
        model = writer.filled(writer.runnable(own, part.main.outputs))
        del model.graph.input[:]
        for value in inputs:
            array = np.asarray(arrays[value.name])
            lengths = value.shape if value.rank == array.ndim and value.shape else array.shape
            model.graph.input.append(_declared(value.name, array.dtype, lengths))
        with suppress(RuntimeRefusal):  # That it does not run may be the very fault.
            for declared, result in zip(model.graph.output, OnnxSession(model).run(arrays), strict=True):
                if isinstance(result, np.ndarray):
                    declared.CopyFrom(_declared(declared.name, result.dtype, [ANY_LENGTH] * result.ndim))
        return model.SerializeToString()


def _declared(name: str, dtype: np.dtype, lengths: Sequence[Dim]) -> onnx.ValueInfoProto:
    shape = [length if isinstance(length, int) else None for length in lengths]
    return helper.make_tensor_value_info(name, TYPE_CODES[dtype], shape)


class _Writer(ModelWriter):
    def __init__(self, part: Graph, largest_stored_bytes: int, noise: int, casts: Casts) -> None:
        super().__init__(part)
        self._largest_stored_bytes = largest_stored_bytes
        self._noise = noise
        self._casts = casts
        self.weights: dict[str, np.ndarray] = {}

    def whole(self) -> onnx.ModelProto:
        original = self._source.model
        model = onnx.ModelProto(
            ir_version=original.ir_version, opset_import=original.opset_import, functions=original.functions
        )
        self.write_scope(self._graph.main, model.graph)
        for name, array in self.weights.items():
            model.graph.input.add(name=name).type.CopyFrom(type_message(array.dtype, array.shape))
        for stored in [each for each in model.graph.initializer if uses_external_data(each)]:
            self.weights[stored.name] = self._graph.values[stored.name].producer.attributes["default"].array
            model.graph.initializer.remove(stored)
        self.write_header(model)
        _define_batch_matmuls(self._graph, model)
        return self.filled(model)

    def serialized(self, arrays: Mapping[str, Any], outputs: Sequence[Value]) -> bytes:
        model = self.runnable(arrays, outputs)
        return joined(self.encoded(guarded(model) if may_need_guards(self._graph) else model))

    def runnable(self, arrays: Mapping[str, Any], outputs: Sequence[Value]) -> onnx.ModelProto:
        """A hollow model. No shape is declared, so that the runtime works them out and takes none of ours on trust."""
        part, original = self._graph, self._source.model
        model = onnx.ModelProto(ir_version=_IR_VERSION, opset_import=original.opset_import)
        graph = model.graph
        graph.name = "subgraph"
        if any(node.domain for node in part.ops.values()):
            model.functions.extend(original.functions)
            self._seed_functions(model)
        for node in in_order(part.main.nodes):
            if node.kind == CONSTANT:
                self.write_constant(node, graph)
            elif node.is_op:
                self.write_op(node, graph.node.add())
        for name, array in {**arrays, **self.weights}.items():
            graph.input.add(name=_carrier(name, array)).type.CopyFrom(_type_of(part.values[name], _carried(array)))
            if _is_narrow(array):
                to = TYPE_CODES[array.dtype]
                graph.node.insert(0, helper.make_node("Cast", [_carrier(name, array)], [name], to=to, saturate=0))
        for value in outputs:
            graph.output.add(name=_carrier(value.name, value))
            if _is_narrow(value):
                to = TYPE_CODES[_FLOAT32]
                graph.node.append(helper.make_node("Cast", [value.name], [_carrier(value.name, value)], to=to))
        self.write_header(model)
        model.ir_version = _IR_VERSION
        _define_batch_matmuls(part, model)
        return model

    def _seed(self, name: str) -> int:
        return zlib.crc32(name.encode(), self._noise) % 2**20

    def _seed_functions(self, model: onnx.ModelProto) -> None:
        for node in (node for function in model.functions for node in function.node):
            if node.op_type in families.RANDOM and not node.domain:
                others = [each for each in node.attribute if each.name != "seed"]
                del node.attribute[:]
                node.attribute.extend([*others, helper.make_attribute("seed", float(self._seed(node.output[0])))])

    def write_constant(self, node: Node, message: onnx.GraphProto) -> None:
        if node.tensor is None:
            super().write_constant(node, message)
            return
        array = _cast(node.tensor.array, self._casts)
        if array.nbytes > self._largest_stored_bytes and array.dtype.kind in "fiub":
            self.weights[node.output.name] = array
            return
        stand_in = Value(node.output.name)
        stand_in.uses = node.output.uses
        stand_in.producer = replace(node, outputs=(stand_in,), tensor=Tensor.of(array), source=None)
        super().write_constant(stand_in.producer, message)

    def write_op(self, node: Node, message: onnx.NodeProto) -> None:
        changes: dict[str, Any] = {}
        if node.kind in families.RANDOM or (node.kind == "Dropout" and node.input(2)):
            seed = self._seed(node.name)
            changes["seed"] = seed if node.kind == "Dropout" else float(seed)
        target = DTYPES.get(node.attributes.get("to", 0)) if node.kind == "Cast" else None
        if target is not None and target in self._casts:
            changes["to"] = TYPE_CODES[self._casts[target]]
        if changes:
            node = replace(node, attributes={**node.attributes, **changes}, verbatim=False)
        super().write_op(node, message)
        message.name = node.name  # The file's may be that of another node, once a branch is inlined.
        if node.kind in families.CUSTOM_BATCH_MATMULS:
            message.op_type = _product_name(node)
            del message.attribute[:]


def _cast(array: Any, casts: Casts) -> Any:
    if not isinstance(array, np.ndarray) or array.dtype not in casts:
        return array
    with np.errstate(over="ignore"):
        return array.astype(casts[array.dtype])


def _is_narrow(array: Any) -> bool:
    """onnxruntime cannot exchange float8, int4 and their like with numpy, so they travel as float32."""
    dtype = getattr(array, "dtype", None)
    return dtype is not None and dtype.itemsize == 1 and dtype.type.__module__ == ml_dtypes.__name__


def _carrier(name: str, array: Any) -> str:
    return f"{name} (as float32)" if _is_narrow(array) else name


def _carried(array: Any) -> Any:
    return array.astype(_FLOAT32) if _is_narrow(array) else array


def _type_of(value: Value, array: Any) -> onnx.TypeProto:
    if value.type.opaque:
        return type_message(None, None, value.type.opaque)
    if isinstance(array, list):
        return helper.make_sequence_type_proto(type_message(array[0].dtype if array else _FLOAT32, None))
    return type_message(getattr(array, "dtype", _FLOAT32), None)


def _product_name(node: Node) -> str:
    """A name that says all that decides the op's meaning."""
    flags = adjoint_flags(node)
    return "_".join(
        ["Product", *(str(value.rank if flag else 0) for flag, value in zip(flags, node.inputs, strict=False))]
    )


def _define_batch_matmuls(part: Graph, model: onnx.ModelProto) -> None:
    """No runtime has TensorFlow's op, so the model gets a function for it."""
    nodes = (node for kind in families.CUSTOM_BATCH_MATMULS for node in part.by_kind[kind])
    opset = helper.make_opsetid("", part.opsets.get("", 0))
    for (domain, name), node in {(node.domain, _product_name(node)): node for node in nodes}.items():
        flags = adjoint_flags(node)
        body = [
            _swap_last_axes(operand, value) if flag else helper.make_node("Identity", [operand], [f"{operand}2"])
            for operand, value, flag in zip("xy", node.inputs, flags, strict=False)
        ]
        body.append(helper.make_node("MatMul", ["x2", "y2"], ["z"]))
        model.functions.append(helper.make_function(domain, name, ["x", "y"], ["z"], body, [opset]))
        model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)


def _swap_last_axes(operand: str, value: Value) -> onnx.NodeProto:
    if value.rank is None:
        return helper.make_node("Einsum", [operand], [f"{operand}2"], equation="...ij->...ji")
    order = np.arange(value.rank)
    order[-2:] = order[-2:][::-1].copy()
    return helper.make_node("Transpose", [operand], [f"{operand}2"], perm=order.tolist())
