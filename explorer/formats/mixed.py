"""An ONNX graph on its way to TFLite or Circle, which holds ops of both formats."""

from __future__ import annotations

from collections import Counter
from functools import cache

import onnx

from explorer.errors import ModelError
from explorer.ir import INPUT, Graph, Node, Value, in_order
from explorer.wording import listed, printable

NHWC_INPUT, NHWC_OUTPUT = "NHWC_INPUT", "NHWC_OUTPUT"
TO_NHWC, TO_NCHW = (0, 2, 3, 1), (0, 3, 1, 2)
BOUNDARIES = {NHWC_INPUT: TO_NHWC, NHWC_OUTPUT: TO_NCHW}
"""The transposes that `channels_last` leaves to the model's caller. The file begins and ends on their NHWC side.

Having them in the graph lets every value keep its numbers, so that it can be compared with the original's.
"""


def is_converted(node: Node) -> bool:
    """TFLite names its ops in capitals. So does ONNX a few, such as LSTM, and none of those is ever made here."""
    return node.source is None and not node.domain and _is_builtin_name(node.op_type)


@cache
def _is_builtin_name(op_type: str) -> bool:
    return op_type.isupper() and not onnx.defs.has(op_type)


def is_boundary(node: Node) -> bool:
    return node.op_type in BOUNDARIES and is_converted(node)


def unconverted(graph: Graph) -> list[Node]:
    return in_order(node for node in graph.main.nodes if node.is_op and not is_converted(node))


def require_converted(graph: Graph, title: str) -> None:
    if left := Counter(node.op_type for node in unconverted(graph)):
        ops = listed((f"{count:,} {op_type}" for op_type, count in left.most_common()), most=len(left))
        reason = f"The graph cannot be saved as {title}, since it still has ops of ONNX: {ops}."
        raise ModelError(printable(f"{reason} Run it to the end, and unsupported() says why any are left."))
    for value in graph.main.inputs:
        if has_default(value):
            reason = f"The input {value} has a default, which {title} cannot hold."
            raise ModelError(printable(f"{reason} Load the model with freeze_inputs=True."))


def has_default(value: Value) -> bool:
    return value.producer.kind == INPUT and "default" in value.producer.attributes


def turned(graph: Graph) -> dict[Value, Value]:
    """Each input or output that the file holds as NHWC, with that form of it."""
    inputs, outputs = (filter(is_converted, graph.by_kind.get(kind, ())) for kind in (NHWC_INPUT, NHWC_OUTPUT))
    return {node.inputs[0]: node.output for node in inputs} | {node.output: node.inputs[0] for node in outputs}
