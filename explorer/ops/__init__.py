"""What ops mean: their families, axes, shapes and results, in each dialect."""

from explorer.ir import Graph
from explorer.ops.builder import Builder
from explorer.ops.dialect import Dialect
from explorer.ops.onnx.dialect import OnnxDialect

__all__ = ["Builder", "Dialect", "dialect_of"]


def dialect_of(graph: Graph) -> Dialect:
    if graph.format == "onnx" and not graph.destination:
        return OnnxDialect(graph)
    from explorer.ops.mixed.dialect import MixedDialect  # These need the extra `tflite`.
    from explorer.ops.tflite.dialect import LiteDialect

    return MixedDialect(graph) if graph.destination else LiteDialect(graph)
