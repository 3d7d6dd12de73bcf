"""mobile_block as a careless optimiser would leave it."""

import onnx
from onnx import numpy_helper

from explorer import formats
from explorer.examples import mobile_block
from explorer.formats.onnx.writer import ModelWriter
from explorer.passes import pipeline
from explorer.rewrite.options import Options
from explorer.rewrite.timeline import Timeline


def build() -> onnx.ModelProto:
    model = mobile_block.build()
    _fuse_along_the_wrong_axis(model.graph)
    timeline = Timeline(formats.read(model), pipeline("simplify"), Options())
    while timeline.extend():
        pass
    result = ModelWriter(timeline.graph).model()
    result.graph.name = "miscompiled_block"
    return result


def _fuse_along_the_wrong_axis(graph: onnx.GraphProto) -> None:
    """Eight factors for eight columns are taken for those of the eight channels."""
    nodes, stored = {node.name: node for node in graph.node}, {tensor.name: tensor for tensor in graph.initializer}
    conv, taper = nodes["mix"], nodes["taper"]
    scale = numpy_helper.to_array(stored[taper.input[1]])
    for name in conv.input[1:]:
        scaled = (numpy_helper.to_array(stored[name]).T * scale).T
        stored[name].CopyFrom(numpy_helper.from_array(scaled, name))
    conv.output[0] = taper.output[0]
    graph.node.remove(taper)
