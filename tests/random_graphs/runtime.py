"""onnxruntime, with a stand-in for the one custom op that the graphs hold."""

import onnx
import onnxruntime
from onnx import helper

TENSORFLOW = "ai.onnx.converters.tensorflow"


class Refused(Exception):
    """The runtime will not load or run a model."""


def runner(model):
    """A function from a feed to the model's outputs."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    source = without_custom_ops(model).SerializeToString()
    session = _refusing(onnxruntime.InferenceSession, source, options, ["CPUExecutionProvider"], enable_fallback=0)
    return lambda feed: _refusing(session.run, None, feed)


def _refusing(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except Exception as error:  # Its errors share no base class.
        raise Refused(" ".join(str(error).split())[-300:]) from None


def copied(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def without_custom_ops(model):
    model = copied(model)
    for node in (node for graph in graphs_in(model.graph) for node in graph.node if node.domain == TENSORFLOW):
        flags = {attribute.name for attribute in node.attribute if attribute.i}
        equation = f"b{'ji' if 'adj_x' in flags else 'ij'},b{'kj' if 'adj_y' in flags else 'jk'}->bik"
        node.CopyFrom(helper.make_node("Einsum", node.input, node.output, node.name, equation=equation))
    return model
