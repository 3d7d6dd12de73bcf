"""Passes each question on to the dialect of the op that it is about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from explorer.errors import Decline
from explorer.formats.dispatch import FORMAT_TITLES
from explorer.formats.mixed import BOUNDARIES, is_boundary, is_converted
from explorer.ir import Graph, Node, Patch, Value, ValueType
from explorer.ops.axes import Permuted
from explorer.ops.builder import Builder
from explorer.ops.dialect import Dialect
from explorer.ops.layer import Layer
from explorer.ops.mixed.kernels import require_kernel
from explorer.ops.mixed.runtime import MixedRuntime
from explorer.ops.onnx.dialect import OnnxDialect
from explorer.ops.permutations import Permutation
from explorer.ops.runtime import StandaloneRuntime
from explorer.ops.tflite.dialect import LiteDialect
from explorer.ops.windows import Padding

_RECOGNISED_AT_ANY_OPSET = ("Gelu", "HardSwish")
"""Where the model's opset lacks these, a pass that recognises one writes TFLite's at once."""


class MixedDialect(Dialect):
    """Questions about no op in particular go to ONNX. `at` gives the dialect in which to rewrite a given op."""

    fuses_activations = True
    sources_hold_names = True
    runtime = MixedRuntime

    def __init__(self, graph: Graph, *, writes_tflite: bool = False) -> None:
        super().__init__(graph)
        self._onnx, self._lite = OnnxDialect(graph), LiteDialect(graph)
        self._home = self._lite if writes_tflite else self._onnx
        self.reshape_copies_lengths = self._home.reshape_copies_lengths
        self._converted = self if writes_tflite else MixedDialect(graph, writes_tflite=True)

    def _of(self, node: Node) -> Dialect:
        return self._lite if is_converted(node) else self._onnx

    def at(self, root: Node) -> Dialect:
        return self._converted if is_converted(root) else self

    def standalone_runtime(self) -> type[StandaloneRuntime]:
        ops = [node for node in self.graph.ops.values() if node.tensor is None]
        self.require_one_format(ops)
        for boundary in filter(is_boundary, ops):
            self.require_known(boundary)
        return (self._lite if any(map(is_converted, ops)) else self._onnx).standalone_runtime()

    def require_one_format(self, nodes: Sequence[Node]) -> None:
        ops = {is_converted(node): node for node in nodes if node.is_op}
        if len(ops) > 1:
            title = FORMAT_TITLES[self.graph.destination]
            raise Decline(f"{ops[True]} is a {title} op, and {ops[False]} is not converted yet.", blame=ops[False])

    def infer(self, node: Node) -> Sequence[ValueType]:
        if not is_boundary(node):
            return self._of(node).infer(node)
        data = node.inputs[0]
        return [ValueType(data.dtype, data.shape and tuple(data.shape[axis] for axis in BOUNDARIES[node.op_type]))]

    def require_known(self, node: Node) -> None:
        if is_boundary(node):
            raise Decline(f"{node} stands for a transpose that the model's caller does, outside the file.", blame=node)
        self._of(node).require_known(node)

    def is_pure(self, node: Node) -> bool:
        return not is_boundary(node) and self._of(node).is_pure(node)

    def require_op(self, kind: str, dtype: np.dtype | None = None) -> None:
        self._writer_of(kind, dtype).require_op(kind, dtype)

    def emit(
        self, out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int = 1
    ) -> Value:
        writer = self._writer_of(kind, inputs[0].dtype if inputs else None)
        return writer.emit(out, kind, inputs, attributes, name, outputs)

    def _writer_of(self, kind: str, dtype: np.dtype | None) -> Dialect:
        if kind in _RECOGNISED_AT_ANY_OPSET:
            try:
                self._home.require_op(kind, dtype)
            except Decline:
                return self._lite
        return self._home

    def require_runnable(self, patch: Patch) -> None:
        for node in patch.added:
            if node.is_op and is_converted(node) and not is_boundary(node):
                require_kernel(node)
        if any(map(is_converted, (*patch.added, *(after for _, after in patch.rewired)))):
            self._lite.require_runnable(patch)

    def spatial_axes(self, rank: int) -> range:
        return self._home.spatial_axes(rank)

    def activate(self, out: Builder, value: Value, activation: str) -> Value:
        return self._lite.activate(out, value, activation)

    def revise_body_inputs(self, node: Node) -> bool:
        return self._of(node).revise_body_inputs(node)

    def evaluate(self, node: Node, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        return self._of(node).evaluate(node, inputs)

    def layer(self, node: Node) -> Layer:
        return self._of(node).layer(node)

    def permutation(self, transpose: Node) -> tuple[int, ...]:
        return self._of(transpose).permutation(transpose)

    def permuted(self, node: Node, order: Permutation) -> Permuted:
        return self._of(node).permuted(node, order)

    def clip_range(self, clip: Node) -> tuple[float, float]:
        return self._of(clip).clip_range(clip)

    def padding(self, pad: Node) -> Padding:
        return self._of(pad).padding(pad)

    def padded_attributes(self, node: Node, data: Value, padding: Padding) -> Mapping[str, Any]:
        return self._of(node).padded_attributes(node, data, padding)

    def adjoint_flags(self, custom_batch_matmul: Node) -> tuple[bool, bool]:
        return self._onnx.adjoint_flags(custom_batch_matmul)

    def attribute(self, node: Node, name: str) -> object:
        return self._of(node).attribute(node, name)

    def is_call(self, node: Node) -> bool:
        return self._onnx.is_call(node)

    def require_inlinable(self, call: Node) -> None:
        self._onnx.require_inlinable(call)

    def expand_call(self, out: Builder, call: Node) -> list[Value | None]:
        return self._onnx.expand_call(out, call)

    def function_calls(self, node: Node) -> set[str] | None:
        return self._of(node).function_calls(node)

    def is_random(self, node: Node) -> bool:
        return self._of(node).is_random(node)

    def activation(self, node: Node) -> str | None:
        return self._of(node).activation(node)
