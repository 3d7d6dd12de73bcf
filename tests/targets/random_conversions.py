"""One random graph converted to TFLite, with LiteRT's results held against onnxruntime's."""

import numpy as np

import explorer
from tests.random_graphs import random_case
from tests.random_graphs.comparison import outputs_mismatch
from tests.targets.support import KERNELS, in_litert, saved_bytes, turned


def converts(seed):
    """Whether the graph was converted whole, which must then be right. A third of the seeds keep their open lengths."""
    case, channels_last = random_case(seed, is_tame=True), seed % 2 == 1
    if not (filled := [feed for feed in case.feeds if all(array.size for array in feed.values())]):
        return False
    shapes = {name: array.shape for name, array in filled[0].items()} if seed % 3 else {}
    case = case._replace(feeds=[feed for feed in filled if all(feed[name].shape == shapes[name] for name in shapes)])
    target = explorer.Target("tflite", channels_last=channels_last)
    ex = explorer.load(case.model, target=target, input_shapes=shapes).run()
    if left := ex.unsupported():
        assert all(verdict.status == "declined" and verdict.reason for verdict in left)
        return False
    content, names = saved_bytes(ex), [value.name for value in case.model.graph.output]
    for kernels in KERNELS:
        feeds = ({name: turned(array, channels_last) for name, array in feed.items()} for feed in case.feeds)
        results = [[_as_in_onnx(y, channels_last) for y in in_litert(content, feed, names, kernels)] for feed in feeds]
        problem = outputs_mismatch(case, results)
        assert problem is None, f"seed {seed}, {kernels.name}: {problem}"
    return True


def _as_in_onnx(array, channels_last):
    """LiteRT's Softmax gives a masked place a subnormal number in place of 0."""
    if array.dtype == np.float32:
        array = np.where(np.abs(array) < np.finfo(np.float32).tiny, np.float32(0), array)
    return np.moveaxis(array, 3, 1) if channels_last and array.ndim == 4 else array
