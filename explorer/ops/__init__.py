"""What ops mean: their families, axes, shapes and results, in each dialect."""

from explorer.ir import Graph
from explorer.ops.builder import Builder
from explorer.ops.dialect import Dialect
from explorer.ops.onnx.dialect import OnnxDialect

__all__ = ["Builder", "Dialect", "dialect_of"]


def dialect_of(graph: Graph) -> Dialect:
    if graph.format == "onnx":
        return OnnxDialect(graph)
    from explorer.ops.tflite.dialect import LiteDialect  # It needs the extra `tflite`.

    return LiteDialect(graph)
