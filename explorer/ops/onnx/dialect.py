"""The facts of ONNX."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx

from explorer.errors import Decline, unknown_name
from explorer.formats.onnx.donors import adopt
from explorer.formats.onnx.lowered import LOWERED_POOL_KIND
from explorer.formats.onnx.tensors import TYPE_CODES
from explorer.ir import ABSENT, INPUT, Graph, Node, Patch, Tensor, Value, ValueType
from explorer.ops import families
from explorer.ops.axes import Permuted
from explorer.ops.builder import Builder
from explorer.ops.dialect import Dialect
from explorer.ops.emptiness import maybe_zero
from explorer.ops.layer import Layer
from explorer.ops.onnx import axes, calls, operands
from explorer.ops.onnx.bodies import forget_unfounded_shapes
from explorer.ops.onnx.evaluation import evaluate
from explorer.ops.onnx.inference import Inference
from explorer.ops.onnx.layers import LAYERS
from explorer.ops.onnx.schemas import NEWEST_OPSET, OLDEST_OPSET, Schema, find_schema, history
from explorer.ops.onnx.signature import fault
from explorer.ops.onnx.spelling import SPELLED_WITH, spell, spell_custom
from explorer.ops.onnx.subgraph_runtime import OnnxRuntime
from explorer.ops.permutations import Permutation
from explorer.ops.shapes import FIX_INPUT_SHAPES
from explorer.ops.windows import Padding

_FIRST_OPSET_WITH_WIDE_CLIP = 12


@cache
def _takes(op_type: str, opset: int, dtype: np.dtype | None) -> bool:
    schema = find_schema(op_type, "", opset)
    if schema is None or dtype is None or not schema.inputs:
        return schema is not None
    return schema.allows(schema.inputs[families.DATA_SLOT.get(op_type, 0)], dtype)


class OnnxDialect(Dialect):
    sources_hold_names = True
    reshape_copies_lengths = True
    runtime = OnnxRuntime

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._inference: dict[int, Inference] = {}

    def standalone_runtime(self) -> type[OnnxRuntime]:
        return OnnxRuntime

    @property
    def opset(self) -> int:
        return self.graph.opsets.get("", 0)

    def _schema(self, node: Node) -> Schema | None:
        """None for an op that we do not know, and for one with the wrong number of inputs or outputs."""
        opset = self.graph.opsets.get(node.domain, 0)
        schema = find_schema(node.op_type, node.domain, opset) if node.domain or opset >= OLDEST_OPSET else None
        if schema is None or not schema.min_input <= len(node.inputs) <= schema.max_input:
            return None
        has_result = schema.max_output > 1 or node.outputs[0] is not ABSENT
        return schema if len(node.outputs) <= schema.max_output and has_result else None

    def infer(self, node: Node) -> Sequence[ValueType]:
        opset = self.opset
        if opset not in self._inference:
            self._inference[opset] = Inference(self.graph.opsets)
        return self._inference[opset].types(node, self._schema(node))

    def revise_body_inputs(self, node: Node) -> bool:
        return forget_unfounded_shapes(node)

    def evaluate(self, node: Node, inputs: Sequence[np.ndarray | None]) -> list[np.ndarray | None]:
        schema = self._schema(node)
        if schema is None:
            raise Decline(f"There is no kernel to compute {node} with.", blame=node)
        return evaluate(node, inputs, schema.since_version)

    def require_known(self, node: Node) -> None:
        if not node.is_op or node.kind in families.CUSTOM_BATCH_MATMULS:
            return
        if schema := self._schema(node):
            if flaw := fault(node, schema):
                raise Decline(f"{node} is malformed: at opset {self.opset}, {node.op_type} {flaw}.", blame=node)
            return
        if node.kind == LOWERED_POOL_KIND:
            return
        if self.is_call(node):
            raise Decline(f"{node} calls a function, whose ops passes see only after inline_function.", blame=node)
        if node.domain:
            raise Decline(f"{node} is a custom op of the domain {node.domain}, so it is left alone.", blame=node)
        if 0 < self.opset < OLDEST_OPSET:
            reason = f"The model has opset {self.opset}, and passes know the ops from opset {OLDEST_OPSET} on."
            raise Decline(reason, blame=node, remedy=f"Load it with opset={OLDEST_OPSET}.")
        if self.opset > NEWEST_OPSET:
            reason = f"The model has opset {self.opset}, and the installed onnx package ends at {NEWEST_OPSET}."
            raise Decline(reason, blame=node, remedy="Upgrade onnx.")
        raise Decline(f"{node} is not an op of opset {self.opset} with these inputs and outputs.", blame=node)

    def require_op(self, kind: str, dtype: np.dtype | None = None) -> None:
        op_type = SPELLED_WITH.get(kind, kind)
        if _takes(op_type, self.opset, dtype):
            return
        if not history(op_type):
            raise unknown_name("ONNX op", kind, {schema.name for schema in onnx.defs.get_all_schemas()})
        needed = next((n for n in range(self.opset + 1, NEWEST_OPSET + 1) if _takes(op_type, n, dtype)), None)
        if needed is None:
            raise Decline(f"{op_type} does not take {dtype} at any opset from {self.opset} on.")
        subject = f"{op_type} on {dtype}" if _takes(op_type, self.opset, None) else op_type
        raise Decline(
            f"{subject} needs opset {needed} and this model has {self.opset}.", remedy=f"Load it with opset={needed}."
        )

    def emit(
        self, out: Builder, kind: str, inputs: list[Value], attributes: dict[str, Any], name: str, outputs: int = 1
    ) -> Value:
        if "." in kind:
            return spell_custom(out, kind, inputs, attributes, name, outputs)
        self.require_op(kind, inputs[families.DATA_SLOT.get(kind, 0)].dtype if inputs else None)
        return spell(out, kind, inputs, attributes, name, self.opset, outputs)

    def attribute(self, node: Node, name: str) -> object:
        schema = self._schema(node)
        return node.attributes.get(name, schema.defaults.get(name) if schema else None)

    def settings(self, node: Node) -> Mapping[str, Any]:
        schema = self._schema(node)
        return operands.settings(node, schema.defaults) if schema else node.attributes

    def adopt(self, donor: Graph) -> Graph:
        return adopt(self.graph, donor)

    def adopted_source(self, node: Node, donor: Graph) -> Any:
        """A tensor among the attributes may lie in the donor's data file, so it is written afresh."""
        has_tensor = node.is_op and any(isinstance(held, Tensor) for held in node.attributes.values())
        return None if has_tensor and not node.bodies else node.source

    def conversion(self, source: ValueType, target: ValueType) -> tuple[str, str, Mapping[str, Any]]:
        assert target.dtype is not None
        return "Cast", "Cast", {"to": TYPE_CODES[target.dtype]}

    def layer(self, node: Node) -> Layer:
        return LAYERS[node.kind](node)

    def permutation(self, transpose: Node) -> tuple[int, ...]:
        rank, order = transpose.inputs[0].rank, transpose.attributes.get("perm")
        if order is None:
            if rank is None:
                raise Decline(f"{transpose} reverses all axes, and the rank of its input is unknown.", blame=transpose)
            return tuple(reversed(range(rank)))
        if not isinstance(order, tuple) or sorted(order) != list(range(len(order) if rank is None else rank)):
            raise Decline(f"{transpose} has perm {order}, which is no permutation of its axes.", blame=transpose)
        return order

    def permuted(self, node: Node, order: Permutation) -> Permuted:
        return axes.permuted(node, order, self.opset)

    def clip_range(self, clip: Node) -> tuple[float, float]:
        return operands.number(clip, 1, "min", -math.inf), operands.number(clip, 2, "max", math.inf)

    def padding(self, pad: Node) -> Padding:
        return operands.padding(pad)

    def spatial_axes(self, rank: int) -> range:
        return range(2, rank)

    def padded_attributes(self, node: Node, data: Value, padding: Padding) -> Mapping[str, Any]:
        attributes, amounts = node.attributes, (*padding.before[2:], *padding.after[2:])
        is_same = attributes.get("auto_pad", "").startswith("SAME")
        own = operands.same_amounts(node) if is_same else attributes.get("pads", (0,) * len(amounts))
        total = tuple(a + b for a, b in zip(own, amounts, strict=True))
        if node.kind not in families.POOLS:
            return {"pads": total, "auto_pad": None}
        if attributes.get("ceil_mode") or max(attributes.get("dilations", (1,))) > 1:
            raise Decline(f"{node} has ceil_mode or dilations, which treat padding unlike real input.", blame=node)
        if any(amount >= kernel for amount, kernel in zip(total, attributes["kernel_shape"] * 2, strict=True)):
            reason = f"{node} would pad by {list(total)}, and a pool's padding must be smaller than its window."
            raise Decline(reason, blame=node)
        _require_filled(node, data, padding)
        if node.kind == "MaxPool":
            if any(value is not ABSENT for value in node.outputs[1:]):
                raise Decline(f"{node} also gives indices, which count the cells that Pad added.", blame=node)
            return {"pads": total, "auto_pad": None}
        if any(own) and not attributes.get("count_include_pad"):
            raise Decline(
                f"{node} leaves its own padding out of the average and counts the zeros from Pad, and the one flag "
                "count_include_pad cannot say both.",
                blame=node,
            )
        return {"pads": total, "auto_pad": None, "count_include_pad": 1}

    def adjoint_flags(self, custom_batch_matmul: Node) -> tuple[bool, bool]:
        return operands.adjoint_flags(custom_batch_matmul)

    def is_pure(self, node: Node) -> bool:
        if not node.is_op:
            return node.kind != INPUT
        if not self._schema(node) and node.kind != LOWERED_POOL_KIND:
            return False
        return not node.bodies or all(self.is_pure(n) for body in node.bodies for n in body.nodes if n.is_op)

    def require_runnable(self, patch: Patch) -> None:
        lacks_kernel = patch.added and self.opset < _FIRST_OPSET_WITH_WIDE_CLIP
        if lacks_kernel and _has_wide_clip(patch.added) and not _has_wide_clip(patch.removed):
            raise Decline(
                f"onnxruntime clips float64 only from opset {_FIRST_OPSET_WITH_WIDE_CLIP} on.",
                remedy=f"Load it with opset={_FIRST_OPSET_WITH_WIDE_CLIP}.",
            )

    def is_call(self, node: Node) -> bool:
        return calls.function_of(self.graph, node) is not None

    def require_inlinable(self, call: Node) -> None:
        calls.require_inlinable(self.graph, call)

    def expand_call(self, out: Builder, call: Node) -> list[Value | None]:
        return calls.expand(out.draft, call)

    def function_calls(self, node: Node) -> set[str] | None:
        return calls.standard_ops_behind(self.graph, node) if self.is_call(node) else None

    def is_random(self, node: Node) -> bool:
        if node.kind == "Dropout":
            ratio, training = node.input(1), node.input(2)
            return training is not None and not any(
                v and v.is_constant and not v.array.any() for v in (ratio, training)
            )
        return super().is_random(node)


def _has_wide_clip(nodes: Sequence[Node]) -> bool:
    return any(node.kind == "Clip" and node.output.dtype == np.float64 for node in nodes)


def _require_filled(pool: Node, data: Value, padding: Padding) -> None:
    for axis, amounts in enumerate(zip(padding.before, padding.after, strict=True)):
        if any(amounts) and (data.shape is None or maybe_zero(data.shape[axis : axis + 1], data.producer)):
            reason = f"Axis {axis} of {data} may be empty, and {pool} takes that only once it has been padded."
            raise Decline(reason, blame=data, remedy=FIX_INPUT_SHAPES)
