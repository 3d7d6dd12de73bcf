"""The graph that every format is read into. No format and no op is known here."""

from explorer.ir.graph import Graph
from explorer.ir.node import ABSENT, CONSTANT, INPUT, OUTPUT, Node, Scope, Value
from explorer.ir.order import in_order, topological
from explorer.ir.patch import Patch
from explorer.ir.tensor import Derivation, Tensor
from explorer.ir.types import UNKNOWN, Dim, Quantization, Shape, ValueType, is_float, shape_text

__all__ = [
    "ABSENT",
    "CONSTANT",
    "INPUT",
    "OUTPUT",
    "UNKNOWN",
    "Derivation",
    "Dim",
    "Graph",
    "Node",
    "Patch",
    "Quantization",
    "Scope",
    "Shape",
    "Tensor",
    "Value",
    "ValueType",
    "in_order",
    "is_float",
    "shape_text",
    "topological",
]
