"""The facts of TFLite, which Circle shares."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from explorer.errors import Decline, NotConstant
from explorer.formats.dispatch import FORMAT_TITLES
from explorer.formats.tflite import metadata, tensors
from explorer.formats.tflite.operators import kind_of
from explorer.formats.tflite.reader import VARIABLE, widened
from explorer.formats.tflite.schema import schema_of
from explorer.ir import ABSENT, INPUT, Graph, Node, Patch, Tensor, Value, ValueType
from explorer.limits import MAX_DENSE_BYTES
from explorer.ops.axes import Permuted
from explorer.ops.builder import Builder
from explorer.ops.dialect import Dialect
from explorer.ops.layer import Layer
from explorer.ops.permutations import Permutation
from explorer.ops.runtime import RuntimeRefusal, StandaloneRuntime
from explorer.ops.tflite import axes, in_place, kernels, operands, spelling, validity
from explorer.ops.tflite.fused_activations import ACTIVATION, APPLIES_ACTIVATION, CLAMPS
from explorer.ops.tflite.inference import MISFITS, Inference
from explorer.ops.tflite.layers import LAYERS
from explorer.ops.windows import Padding
from explorer.wording import first_line

_ALSO_ON_INTEGERS = frozenset({"Add", "Sub", "Mul", "Div", "Max", "Min", "Neg", "Abs", "Pow"})
_ON_ANY_TYPE = frozenset(
    {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Identity", "Concat", "Pad", "Expand", "Tile"}
)
_ON_BOOLEANS = frozenset({"And", "Or", "Not"})


class LiteDialect(Dialect):
    fuses_activations = True

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._inference = Inference(graph)
        self._is_planned = not graph.destination and metadata.has_binding_memory_plan(graph.source.model)

    @property
    def runtime(self) -> type[StandaloneRuntime]:
        from explorer.ops.tflite.runtime import LiteRuntime  # It spells custom ops out through this dialect.

        return LiteRuntime

    def standalone_runtime(self) -> type[StandaloneRuntime]:
        return self.runtime

    def infer(self, node: Node) -> Sequence[ValueType]:
        return self._inference.types(node)

    def evaluate(self, node: Node, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        validity.require_known(node)
        if node.domain:
            raise Decline(f"There is no kernel to compute the custom op {node} with.", blame=node)
        for value in node.outputs:
            self._require_storable(value.dtype, f"The result of {node}")
        for value in node.inputs + node.outputs:
            if value.type.quantization:
                raise NotConstant(f"{value} is quantised, and its real numbers are not computed.", blame=value)
            if value in node.outputs and math.prod(value.type.static_shape or ()) > MAX_DENSE_BYTES:
                raise Decline(f"{value} is {value.type}, which is too large to compute.", blame=value)
        try:
            with np.errstate(all="ignore"):
                result = kernels.own_result(node, inputs)
        except MISFITS as error:
            raise Decline(f"Its operands do not fit together: {first_line(error)}.", blame=node) from None
        return self._run(node, inputs) if result is NotImplemented else [np.asarray(result)]

    def _run(self, node: Node, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        from explorer.ops.tflite.runtime import LiteSession, region_model

        fed = {value: array for value, array in zip(node.inputs, inputs, strict=True) if array is not None}
        try:
            return list(LiteSession(region_model(self.graph, [node], list(fed), node.outputs)).run(list(fed.values())))
        except RuntimeRefusal as refusal:
            raise Decline(f"LiteRT cannot compute it: {refusal}", blame=node) from None

    def require_known(self, node: Node) -> None:
        if node.is_op:
            validity.require_known(node)

    def require_op(self, kind: str, dtype: np.dtype | None = None) -> None:
        title = FORMAT_TITLES[self.graph.saved_format]
        if kind not in spelling.OP_TYPES:
            raise Decline(f"{title} has no op for {kind}.")
        numbers = [np.float32, np.int32, np.int64] if kind in _ALSO_ON_INTEGERS else [np.float32]
        usual = [bool] if kind in _ON_BOOLEANS else numbers
        takes_any = kind in _ON_ANY_TYPE or kind in ("BatchMatMul", "Relu", "Relu6", "Clip")
        if dtype is not None and not takes_any and dtype not in usual:
            raise Decline(f"{title}'s {spelling.OP_TYPES[kind]} is not sure to have a kernel for {dtype}.")

    def emit(
        self, out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int = 1
    ) -> Value:
        if outputs > 1 or "." in kind:
            raise Decline(f"Only ONNX models can take {kind}{' with several results' if outputs > 1 else ''}.")
        self.require_op(kind, inputs[0].dtype)
        return spelling.spell(out, kind, inputs, attributes, name)

    def settings(self, node: Node) -> Mapping[str, Any]:
        """The attributes of a custom op only sum up its options."""
        return {"options": node.source["custom_options"].tobytes()} if node.domain and node.source else node.attributes

    def declared_form(self, value: Value) -> Hashable:
        return value is ABSENT, value.dtype, value.type.quantization

    def adopted_source(self, node: Node, donor: Graph) -> Any:
        """It holds its operator code itself, since an index would count among the donor's."""
        if len(node.source["intermediates"]):
            raise Decline(f"{node} has tensors of its own inside, which are not copied.", blame=node)
        return node.source.changed(opcode_index=donor.source.model["operator_codes"][node.source["opcode_index"]])

    def conversion(self, source: ValueType, target: ValueType) -> tuple[str, str, Mapping[str, Any]]:
        op_type = "QUANTIZE" if target.quantization else "DEQUANTIZE" if source.quantization else "CAST"
        return op_type, kind_of(op_type, ""), {}

    def layer(self, node: Node) -> Layer:
        return LAYERS[node.kind](node)

    def permutation(self, transpose: Node) -> tuple[int, ...]:
        return operands.permutation(transpose)

    def permuted(self, node: Node, order: Permutation) -> Permuted:
        return axes.permuted(node, order)

    def clip_range(self, clip: Node) -> tuple[float, float]:
        return CLAMPS[clip.op_type]

    def padding(self, pad: Node) -> Padding:
        return operands.padding(pad)

    def spatial_axes(self, rank: int) -> range:
        return range(1, rank - 1)

    def padded_attributes(self, node: Node, data: Value, padding: Padding) -> Mapping[str, Any]:
        return operands.padded_attributes(node, data, padding)

    def adjoint_flags(self, custom_batch_matmul: Node) -> tuple[bool, bool]:
        return operands.adjoint_flags(custom_batch_matmul)

    def is_pure(self, node: Node) -> bool:
        return not validity.has_effects(node) if node.is_op else node.kind != INPUT and node.op_type != VARIABLE

    def require_runnable(self, patch: Patch) -> None:
        if self._is_planned:
            raise Decline(
                "Vela compiled this model for an Ethos-U and fixed the address of every tensor. With other ops or "
                "tensors, some that are needed at the same time could overlap.",
                remedy="Rewrite the model first, and compile it afterwards.",
            )
        in_place.require_no_overwrite(self.graph, patch)

    def activation(self, node: Node) -> str | None:
        is_of_result = node.op_type in APPLIES_ACTIVATION or node.op_type in ("CONCATENATION", "L2_NORMALIZATION")
        return operands.fused_activation(node) if is_of_result else None

    def activate(self, out: Builder, value: Value, activation: str) -> Value:
        node = value.producer
        if node in out.draft.nodes and node.op_type in APPLIES_ACTIVATION and not self.activation(node):
            node.attributes = {**node.attributes, ACTIVATION: activation}  # It is in no graph yet.
            return value
        if value.dtype != np.float32:
            reason = f"The fused {activation} would need an op of its own, and that has no kernel for {value.dtype}."
            raise Decline(reason, blame=out.draft.root)
        return spelling.add_op(out, activation, [value], {}, activation.lower())

    def stored_dtype(self, like: Value) -> np.dtype:
        return np.dtype(np.float16) if _is_stored_as_half(like) else super().stored_dtype(like)

    def store(self, out: Builder, tensor: Tensor, name: str, like: Value | None) -> Value:
        self._require_storable(tensor.dtype, "The new constant")
        if like and _is_stored_as_half(like):
            return _behind_dequantize(out, tensor, name)
        value = out.draft.literal(tensor, name)
        if like and (quantization := like.type.quantization):
            if len(quantization.scale) != 1:
                raise Decline(f"{like} has a scale for each channel, which would not fit a new constant.", blame=like)
            value.type = value.type._replace(quantization=quantization)
        return value

    def store_result(self, out: Builder, tensor: Tensor, name: str, node: Node) -> Value:
        if tensor.dtype == np.float32 and any(map(_is_stored_as_half, node.inputs)):
            with np.errstate(all="ignore"):
                half = tensor.array.astype(np.float16)
            if np.array_equal(half, tensor.array):
                return _behind_dequantize(out, Tensor.of(half, tensor.derivation), name)
        return out.draft.literal(tensor, name)

    def _require_storable(self, dtype: np.dtype | None, what: str) -> None:
        if not tensors.is_storable(dtype, schema_of(self.graph.saved_format)):
            raise Decline(f"{what} would be {ValueType(dtype)}, and constants of that type cannot be written.")


def _is_stored_as_half(value: Value) -> bool:
    return value is not ABSENT and value.producer.kind == "DEQUANTIZE" and value.is_constant


def _behind_dequantize(out: Builder, half: Tensor, name: str) -> Value:
    result = spelling.add_op(out, "DEQUANTIZE", [out.draft.literal(half, out.draft.name(f"{name}_half"))], {}, "widen")
    result.name, result.producer.tensor = name, widened(half)
    return result
