"""Second models for comparisons, made without the code under test."""

import itertools
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import explorer
from tests.support import assert_close, run, saved, seeded_inputs


def copied(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def graphs(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from graphs(attribute.g)


def renamed(model):
    """Only the inputs and outputs keep their names."""
    model, numbers = copied(model), itertools.count()
    names = {name: name for name in ("", *(each.name for each in (*model.graph.input, *model.graph.output)))}
    for graph in graphs(model.graph):
        del graph.value_info[:]
        for each in (*graph.input, *graph.initializer, *graph.output):
            each.name = names.setdefault(each.name, f"t{len(names)}")
        for node in graph.node:
            node.name = f"n{next(numbers)}"
            for values in (node.input, node.output):
                values[:] = [names.setdefault(name, f"t{len(names)}") for name in values]
    return model


def by_onnxruntime(model):
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath, options.log_severity_level = str(Path(folder, "after.onnx")), 4
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return onnx.load(options.optimized_model_filepath)


def op_types(model):
    return Counter(node.op_type for graph in graphs(model.graph) for node in graph.node if node.op_type != "Constant")


def with_weight(model, node, slot, change):
    """Gives `node` a changed copy of one of its stored inputs. False if that is no float initializer."""
    stored = {tensor.name: tensor for graph in graphs(model.graph) for tensor in graph.initializer}
    tensor = stored.get(node.input[slot]) if slot < len(node.input) else None
    if tensor is None or tensor.data_type != onnx.TensorProto.FLOAT:
        return False
    node.input[slot] += "_changed"
    array = np.asarray(change(numpy_helper.to_array(tensor)), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(array, node.input[slot]))
    return True


def leads_to(before, after, inputs=None):
    """The comparison at its end, once every graph on the way has proved right, and the last the second model."""
    inputs = seeded_inputs(before) if inputs is None else inputs
    ex = explorer.compare(before, after, inputs=inputs).run()
    expected = run(before, inputs)
    for position in range(len(ex.steps) + 1):
        assert_close(run(saved(ex.goto(position)), inputs), expected)
    assert op_types(saved(ex)) == op_types(after)
    result = ex.verify()
    assert result.ok, result.summary
    return ex


def blamed(before, after, inputs=None):
    """The one wrong step, once skipping it has proved to give a right model."""
    inputs = seeded_inputs(before) if inputs is None else inputs
    ex = explorer.compare(before, after, inputs=inputs).run()
    assert op_types(saved(ex)) == op_types(after)
    assert_close(run(saved(ex), inputs), run(after, inputs))
    result = ex.verify()
    assert [each.status for each in result.steps].count("differs") == 1, result.summary
    assert_close(run(saved(ex.skip(result.step).run()), inputs), run(before, inputs))
    return result.step
