"""One random node of an op, lowered and compared with onnxruntime."""

import numpy as np
import onnx

import explorer
from tests.shape_sweep.sweep import Trial
from tests.support import assert_close, run, saved
from tests.targets.support import assert_same_in_litert


def _case(op_type, seed):
    """None where onnxruntime refuses the node, or its results are empty or not finite."""
    trial, random = Trial(op_type, seed), np.random.default_rng(seed)
    model, feeds = trial.model, dict(trial.feeds)
    for name, array in feeds.items():
        if array.dtype == np.float32 and array.ndim > 1:
            feeds[name] = np.float32(array * random.uniform(-1 if seed % 2 else 0.1, 1, array.shape))
    if not all(array.size for array in feeds.values()):
        return None
    try:
        results = run(model, feeds)
    except Exception:  # Its errors share no base class.
        return None
    return (
        (model, feeds)
        if all(each.size and each.dtype != object and np.isfinite(each).all() for each in results)
        else None
    )


def converts(op_type, seed):
    """Whether the node was converted, which must then be right. None if the seed gives no case."""
    if not (case := _case(op_type, seed)):
        return None
    model, feeds = case
    shapes = {name: array.shape for name, array in feeds.items()} if seed % 3 else None
    ex = explorer.load(model, target="tflite", input_shapes=shapes).run()
    if not ex.unsupported():
        assert_same_in_litert(ex, model, feeds)
    return not ex.unsupported()


def decomposes(op_type, seed):
    """The same, for a target that has every op but this one."""
    if not (case := _case(op_type, seed)):
        return None
    model, feeds = case
    shapes = {name: array.shape for name, array in feeds.items()} if seed % 3 else None
    ex = explorer.load(model, target=explorer.Target(without=[op_type]), input_shapes=shapes).run()
    result: onnx.ModelProto = saved(ex)
    assert_close(run(result, feeds), run(model, feeds), floor=2e-6)
    assert len(ex.unsupported()) == sum(node.op_type == op_type for node in result.graph.node)
    return not ex.unsupported()
