"""Damaged copies of our own small ONNX models."""

import functools

import numpy as np
import onnx

import explorer
from tests.random_graphs import random_graph
from tests.support import saved


@functools.cache
def _originals():
    models = [each.example_model() for each in explorer.catalogue()] + [random_graph(seed)[0] for seed in range(40)]
    return [model.SerializeToString() for model in models if isinstance(model, onnx.ModelProto)]


def damaged(seed):
    """Half have bytes changed. The others still parse, and have ops, operands, attributes or shapes changed."""
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[int(random.integers(len(choices)))]

    data = bytearray(pick(_originals()))
    if seed % 2:
        for _ in range(pick([1, 1, 2, 4])):
            at = int(random.integers(len(data)))
            data[at : at + pick([1] * 6 + [0, 2, 10**6])] = [pick([data[at] ^ 1 << pick(range(8)), 0, 1, 255])]
        return bytes(data)
    model = onnx.load_from_string(bytes(data))
    graph, numbers = model.graph, [0, 1, -1, 2, 5, -7, 2**31, 2**62]
    for _ in range(pick([1, 2])):
        node, tensor = pick(graph.node), pick(graph.initializer or [onnx.TensorProto()])
        attribute = pick(node.attribute or [onnx.AttributeProto()])
        match pick(["op", "drop", "swap", "blank", "attribute", "type", "forget", "dims", "numbers", "input", "opset"]):
            case "op":
                node.op_type = pick(pick([onnx.load_from_string(pick(_originals())).graph.node])).op_type
            case "drop":
                del node.input[-1:]
            case "swap":
                node.input.reverse()
            case "blank" if node.input:
                node.input[pick(range(len(node.input)))] = ""
            case "attribute":
                attribute.i = pick(numbers)
                attribute.ints[:] = [pick(numbers) for _ in range(pick([len(attribute.ints), 0, 1, 3]))]
            case "type":
                attribute.type = pick([1, 2, 3, 6, 7])
            case "forget":
                del node.attribute[-1:]
            case "dims":
                tensor.dims[:] = pick([[int(np.prod(tensor.dims))], [1, *tensor.dims], tensor.dims[::-1]])
            case "numbers" if tensor.data_type == onnx.TensorProto.INT64:
                tensor.raw_data = np.int64([pick(numbers) for _ in range(len(tensor.raw_data) // 8)]).tobytes()
            case "input":
                pick(graph.input).type.CopyFrom(
                    onnx.helper.make_tensor_type_proto(pick([1, 7, 8]), pick([None, [], [0, 2]]))
                )
            case "opset":
                model.opset_import[0].version = pick([1, 6, 9, 13, 23, 99])
    return model.SerializeToString()


def outcome(seed):
    """ "opened" or "refused". Anything else that happens is a fault, and raises."""
    try:
        ex = explorer.load(damaged(seed), "simplify" if seed % 3 else "lower")
        repr(ex.declined())
        for node in ex.nodes[:3]:
            repr(ex.why(node))
        saved(ex.run())
        assert all(verdict.status != "invalid" for verdict in ex.declined())
    except explorer.ExplorerError as error:
        assert len(str(error)) > 20
        return "refused"
    return "opened"
