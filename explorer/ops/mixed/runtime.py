"""Runs a graph of both formats in stretches: ONNX's ops in onnxruntime, and TFLite's in LiteRT."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from explorer.formats import mixed
from explorer.ir import ABSENT, CONSTANT, INPUT, Graph, Node, Scope, Value, in_order
from explorer.ir.order import reads
from explorer.ops.onnx.subgraph_runtime import OnnxRuntime
from explorer.ops.runtime import Arrays, RuntimeRefusal, Stopwatch
from explorer.ops.tflite.region import region_model, saved_model
from explorer.ops.tflite.runtime import LiteRuntime, LiteSession

Run = Callable[[Arrays], list[Any]]


class MixedRuntime:
    title = "onnxruntime or LiteRT"
    seeds_random_ops = True
    has_stand_ins = False

    def __init__(self, part: Graph, outputs: Sequence[Value], noise: int, widened: Collection[np.dtype]) -> None:
        self._outputs = outputs
        self._onnx_runtimes: list[OnnxRuntime] = []
        self._stretches: list[tuple[list[Value], list[Value], Run]] = []
        ops = [node for node in in_order(part.main.nodes) if node.is_op and node.tensor is None]
        if widened and any(map(mixed.is_converted, ops)):
            raise RuntimeRefusal("LiteRT does not compute in float64.", is_unsupported=True)
        for runner, group in groupby(ops, _runner):
            nodes = list(group)
            inputs, results = _edges(nodes, outputs)
            if not results:
                continue
            if runner == "onnxruntime":
                whole = part if len(nodes) == len(ops) else _alone(part, nodes)
                self._onnx_runtimes.append(OnnxRuntime(whole, results, noise, widened))
                run: Run = self._onnx_runtimes[-1].run
            else:
                run = _in_litert(part, nodes, inputs, results) if runner == "LiteRT" else _by_the_caller(nodes[0])
            self._stretches.append((inputs, results, run))

    def run(self, arrays: Arrays) -> list[Any]:
        known = dict(arrays)
        for inputs, results, run in self._stretches:
            computed = run({value.name: _array(value, known) for value in inputs})
            known.update(zip((value.name for value in results), computed, strict=True))
        self.has_stand_ins = any(runtime.has_stand_ins for runtime in self._onnx_runtimes)
        return [_array(value, known) for value in self._outputs]

    @staticmethod
    def load_as_saved(graph: Graph) -> Run:
        """A graph that is still mixed cannot be saved, and runs in stretches."""
        if not any(map(mixed.is_converted, graph.ops.values())):
            return OnnxRuntime.load_as_saved(graph)
        inputs, outputs = graph.main.inputs, graph.main.outputs
        if mixed.unconverted(graph):
            return MixedRuntime(graph, outputs, 0, ()).run
        session, turned = LiteSession(saved_model(graph), shares_memory=True), mixed.turned(graph)

        def run(feeds: Arrays) -> list[Any]:
            arrays = [_array(value, feeds) for value in inputs]
            results = session.run(_turned(inputs, arrays, turned, mixed.TO_NHWC))
            return _turned(outputs, results, turned, mixed.TO_NCHW)

        return run

    @staticmethod
    def stopwatch(graph: Graph, feeds: Arrays, *, is_optimized: bool) -> Stopwatch:
        if not any(map(mixed.is_converted, graph.ops.values())):
            return OnnxRuntime.stopwatch(graph, feeds, is_optimized=is_optimized)
        if mixed.unconverted(graph):
            raise RuntimeRefusal("It has ops of both formats.", is_unsupported=True)
        inputs = graph.main.inputs
        arrays = _turned(inputs, [_array(value, feeds) for value in inputs], mixed.turned(graph), mixed.TO_NHWC)
        turned_feeds = {value.name: array for value, array in zip(inputs, arrays, strict=True)}
        return LiteRuntime.stopwatch(graph, turned_feeds, is_optimized=is_optimized)


def _runner(node: Node) -> str | Node:
    """Each boundary is a stretch of its own."""
    if mixed.is_boundary(node):
        return node
    return "LiteRT" if mixed.is_converted(node) else "onnxruntime"


def _edges(nodes: Sequence[Node], wanted: Collection[Value]) -> tuple[list[Value], list[Value]]:
    """What these nodes must be given, and those of their results that are needed elsewhere."""
    inside = {each for node in nodes for each in (node, *(n for body in node.bodies for n in body.walk()))}
    read = dict.fromkeys(value for node in nodes for value in reads(node))
    made = (value for node in nodes for value in node.outputs if value is not ABSENT)
    inputs = [value for value in read if value.producer not in inside and not _is_stored(value)]
    return inputs, [value for value in made if value in wanted or not inside.issuperset(value.uses)]


def _is_stored(value: Value) -> bool:
    return value.is_constant or value.producer.kind == CONSTANT


def _alone(part: Graph, nodes: Sequence[Node]) -> Graph:
    """A view of some nodes as a graph. It links nothing, since they and their values go on belonging to `part`."""
    scope = Scope(part.main.name)
    view = Graph(part.name, part.format, [scope], (), part.opsets, part.source)
    constants = (value.producer for node in nodes for value in reads(node) if _is_stored(value))
    scope.nodes = dict.fromkeys([*constants, *nodes])
    view.values = part.values
    for node in scope.walk():
        view.by_kind[node.kind][node] = None
        if node.is_op:
            view.ops[node.name] = node
    return view


def _in_litert(part: Graph, nodes: Sequence[Node], inputs: Sequence[Value], results: Sequence[Value]) -> Run:
    session = LiteSession(region_model(part, nodes, inputs, results))
    return lambda arrays: session.run([arrays[value.name] for value in inputs])


def _by_the_caller(boundary: Node) -> Run:
    (data,), order = boundary.inputs, mixed.BOUNDARIES[boundary.op_type]
    return lambda arrays: [_transposed(_array(data, arrays), order)]


def _array(value: Value, arrays: Arrays) -> Any:
    """An input that is not fed has a default."""
    if value.name in arrays:
        return arrays[value.name]
    return value.producer.attributes["default"].array if value.producer.kind == INPUT else value.array


def _turned(
    values: Sequence[Value], arrays: Sequence[Any], turned: Collection[Value], order: Sequence[int]
) -> list[Any]:
    return [
        _transposed(array, order) if value in turned else array for value, array in zip(values, arrays, strict=True)
    ]


def _transposed(array: np.ndarray, order: Sequence[int]) -> np.ndarray:
    return np.ascontiguousarray(array.transpose(order))
